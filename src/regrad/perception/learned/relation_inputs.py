"""What the relation network sees: points of each object, and for each near pair, points where the two meet."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from regrad.core.arrays import Array, unit
from regrad.core.jit import jit
from regrad.core.polygons import footprint, half_planes
from regrad.perception.borders import border_lengths
from regrad.perception.cloud import Cloud

OBJECT_POINTS = 64
NEAREST_POINTS, SPREAD_POINTS = 18, 18
SEARCHED_POINTS = 260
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
    outlines = [half_planes(footprint(own).astype(float)) for own in points]
    reaches = np.where(lengths[1:, 1:].any(axis=2), MAX_HIDDEN_GAP, MAX_GAP)
    box_gaps = np.linalg.norm(np.maximum(lows[:, None] - highs, lows - highs[:, None]).clip(0), axis=2)
    ends, pair_points, pairs = [], [], []
    for a, b in np.argwhere(np.triu(box_gaps < reaches, 1)):
        distances = cdist(points[a], points[b], "sqeuclidean")
        if (gap := distances.min() ** 0.5) < reaches[a, b]:
            for own, other, nearest in ((a, b, distances.argmin(axis=1)), (b, a, distances.argmin(axis=0))):
                inward, limits = outlines[other]
                over = (points[own][:, :2] @ inward.T - limits).min(axis=1)
                rises = np.array([lows[own] - highs[other], lows[own] - lows[other], highs[own] - highs[other]])[:, 2]
                ends.append((own, other))
                pair_points.append(
                    _pair_points(points[own], normals[own], points[other], normals[other], nearest, over)
                )
                pairs.append([
                    *(centres[other] - centres[own]) / 0.08, *borders[own + 1, other + 1], (over > 0.003).mean(),
                    (over > -0.01).mean(), np.tanh(over.max() / 0.02), np.tanh(gap / 0.02), *np.tanh(rises / 0.03),
                ])  # fmt: skip
    return RelationInputs(
        np.array(object_points, np.float32), objects.astype(np.float32),
        np.array(pair_points, np.float32).reshape(-1, NEAREST_POINTS + SPREAD_POINTS, PAIR_POINT_FEATURES),
        np.array(pairs, np.float32).reshape(-1, PAIR_FEATURES), np.array(ends, np.int64).reshape(-1, 2),
    )  # fmt: skip


@jit
def _pair_points(
    points: Array, normals: Array, others: Array, other_normals: Array, nearest: Array, over: Array
) -> Array:
    """The points nearest the other object and some from all over, each with what it has of the other near and below."""
    offsets = others[nearest] - points
    gaps = np.sqrt((offsets**2).sum(axis=1))
    order = np.argsort(gaps)
    centre, other_centre = points.sum(axis=0) / len(points), others.sum(axis=0) / len(others)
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
    return features
