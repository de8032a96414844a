"""What the relation network sees: points of each object, and for each near pair, points where the two meet."""

from dataclasses import dataclass

import numpy as np

from regrad.core.arrays import Array, unit
from regrad.core.jit import jit
from regrad.core.polygons import footprint, half_planes
from regrad.perception.borders import border_lengths
from regrad.perception.cloud import Cloud

OBJECT_POINTS = 64
NEAREST_POINTS, SPREAD_POINTS = 18, 18
SEARCHED_POINTS, INDEX_BITS = 260, 9
MAX_GAP = 0.06  # m between the seen surfaces of a pair that is judged; the contact itself may be hidden
MAX_HIDDEN_GAP = 0.13  # if one of them hides part of the other
OBJECT_POINT_FEATURES, PAIR_POINT_FEATURES, OBJECT_FEATURES, PAIR_FEATURES = 8, 22, 14, 13
MIRRORED = {"object_points": [1, 4], "pair_points": [1, 4, 7, 10, 13], "objects": [], "pairs": [1]}
"""The features that change sign when the scene is mirrored about the line of sight."""


@dataclass(frozen=True, eq=False)
class RelationInputs:
    object_points: Array
    objects: Array
    pair_points: Array
    """(E, points, features) on the first object of each ordered pair."""
    pairs: Array
    ends: Array
    """(E, 2) indices of objects. Each pair is followed by its reverse."""


def view_axes(cloud: Cloud) -> Array:
    """The table's axes, turned so that x points away from the camera."""
    cos, sin = unit((cloud.points[cloud.owners > 0].mean(axis=0) - cloud.table.eye)[:2] + 1e-9)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


def relation_inputs(cloud: Cloud) -> RelationInputs:
    turn, rng = view_axes(cloud), np.random.default_rng(0)
    chosen = [rng.permutation(members)[:SEARCHED_POINTS] for members in cloud.members.values()]
    points, normals = ([values[which] @ turn for which in chosen] for values in (cloud.points, cloud.normals))
    centres = np.array([own.mean(axis=0) for own in points])
    lows, highs = np.array([own.min(axis=0) for own in points]), np.array([own.max(axis=0) for own in points])
    sight = centres.mean(axis=0) - cloud.table.eye @ turn
    pixel = np.linalg.norm(sight) / cloud.table.frame.intrinsics.fx
    lengths = border_lengths(cloud.instances, list(cloud.members), cloud.table.frame.depth) * pixel / 0.005
    borders, sizes = np.log1p(lengths) / 2, np.sqrt([len(members) for members in cloud.members.values()]) / 25
    objects = np.column_stack([
        (highs - lows) / 0.1, lows[:, 2] / 0.05, np.tanh(lows[:, 2] / 0.015), centres[:, 2] / 0.1, sizes,
        borders[1:, 0], np.log1p(lengths[1:, 1:].sum(axis=1)) / 2, np.full(len(points), unit(sight)[2]),
    ])  # fmt: skip
    object_points = [
        np.resize(
            np.column_stack([(own - centre) / 0.05, normal, own[:, 2] / 0.1, np.tanh(own[:, 2] / 0.015)]),
            (OBJECT_POINTS, OBJECT_POINT_FEATURES),
        )
        for own, normal, centre in zip(points, normals, centres, strict=True)
    ]
    outlines = [half_planes(footprint(own)) for own in points]
    reaches = np.where(lengths[1:, 1:].any(axis=2), MAX_HIDDEN_GAP, MAX_GAP)
    box_gaps = np.linalg.norm(np.maximum(lows[:, None] - highs, lows - highs[:, None]).clip(0), axis=2)
    ends, pair_points, overlaps = [], [], []
    for a, b in np.argwhere(np.triu(box_gaps < reaches, 1)):
        to_b, to_a, gap = _nearest(points[a].T.copy(), points[b].T.copy())
        if gap < reaches[a, b]:
            for own, other, nearest in ((a, b, to_b), (b, a, to_a)):
                features, over = _pair_points(
                    points[own], normals[own], points[other], normals[other], nearest, *outlines[other]
                )
                ends.append((own, other))
                pair_points.append(features)
                overlaps.append((*over, np.tanh(gap / 0.02)))
    first, second = np.array(ends, np.int64).reshape(-1, 2).T
    rises = np.column_stack([(a[first] - b[second])[:, 2] for a, b in ((lows, highs), (lows, lows), (highs, highs))])
    pairs = np.hstack([
        (centres[second] - centres[first]) / 0.08, borders[first + 1, second + 1], np.reshape(overlaps, (-1, 4)),
        np.tanh(rises / 0.03),
    ])  # fmt: skip
    return RelationInputs(
        np.array(object_points, np.float32), objects.astype(np.float32),
        np.array(pair_points, np.float32).reshape(-1, NEAREST_POINTS + SPREAD_POINTS, PAIR_POINT_FEATURES),
        pairs.astype(np.float32), np.column_stack([first, second]),
    )  # fmt: skip


@jit
def _nearest(first: Array, second: Array) -> tuple[Array, Array, float]:
    """Of two (3, N) clouds: for each point of either, the other's nearest; and the gap between them."""
    # A positive float's bits sort as it does, so with the index in the lowest ones a vectorised minimum finds both.
    xs, ys, zs, row = second[0], second[1], second[2], np.empty(second.shape[1], np.float32)
    forth, back = np.empty(first.shape[1], np.int32), np.full(len(xs), 2**31 - 1, np.int32)
    bits, low = row.view(np.int32), np.int32(2**INDEX_BITS - 1)
    for i in range(len(forth)):
        x, y, z, least = first[0, i], first[1, i], first[2, i], np.int32(2**31 - 1)
        for j in range(len(xs)):
            row[j] = (xs[j] - x) ** 2 + (ys[j] - y) ** 2 + (zs[j] - z) ** 2
        for j in range(len(xs)):
            least = min(least, np.int32(bits[j] & ~low | j))
            back[j] = min(back[j], np.int32(bits[j] & ~low | i))
        forth[i] = least
    return forth & low, back & low, float(forth.view(np.float32).min() ** 0.5)


@jit
def _pair_points(
    points: Array, normals: Array, others: Array, other_normals: Array, nearest: Array, inward: Array, limits: Array
) -> tuple[Array, tuple[float, float, float]]:
    """The points nearest the other object and some from all over, each with what it has of the other near and below.

    Also how much of the object is over the other's outline, how much nearly so, and how far it gets.
    """
    offsets, gaps, over = np.empty_like(points), np.zeros(len(points)), np.full(len(points), np.inf)
    for i in range(len(points)):
        for axis in range(3):
            offsets[i, axis] = others[nearest[i], axis] - points[i, axis]
        gaps[i] = (offsets[i, 0] ** 2 + offsets[i, 1] ** 2 + offsets[i, 2] ** 2) ** 0.5
        for k in range(len(limits)):
            over[i] = min(over[i], points[i, 0] * inward[k, 0] + points[i, 1] * inward[k, 1] - limits[k])
    order = np.argsort(gaps)
    centre = points[:, 0].mean(), points[:, 1].mean(), points[:, 2].mean()
    other_centre = others[:, 0].mean(), others[:, 1].mean(), others[:, 2].mean()
    features = np.empty((NEAREST_POINTS + SPREAD_POINTS, PAIR_POINT_FEATURES), np.float32)
    for k, row in enumerate(features):
        i = order[2 * k % len(points)] if k < NEAREST_POINTS else k % len(points)
        across, rise, ahead = np.inf, 0.0, 0.0
        for j in range(len(others)):
            distance = (points[i, 0] - others[j, 0]) ** 2 + (points[i, 1] - others[j, 1]) ** 2
            if distance < across:
                across, rise = distance, points[i, 2] - others[j, 2]
        for axis in range(3):
            row[axis] = (points[i, axis] - centre[axis]) / 0.05
            row[3 + axis] = (points[i, axis] - other_centre[axis]) / 0.08
            row[6 + axis], row[9 + axis] = normals[i, axis], offsets[i, axis] / (gaps[i] + 0.008)
            row[12 + axis] = other_normals[nearest[i], axis]
            ahead -= offsets[i, axis] * other_normals[nearest[i], axis]
        row[15], row[16], row[17] = np.tanh(gaps[i] / 0.025), np.tanh(over[i] / 0.02), np.tanh(ahead / 0.02)
        row[18], row[19] = np.tanh(across**0.5 / 0.02), np.tanh(rise / 0.03)
        row[20], row[21] = points[i, 2] / 0.1, np.tanh(points[i, 2] / 0.015)
    return features, ((over > 0.003).mean(), (over > -0.01).mean(), np.tanh(over.max() / 0.02))
