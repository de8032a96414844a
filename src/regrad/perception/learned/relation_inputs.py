"""What the relation network sees: points of each object, and for each near pair, points where the two meet."""

from dataclasses import dataclass

import numpy as np

from regrad.core.arrays import Array, unit
from regrad.core.jit import jit, jit_leaf
from regrad.core.polygons import footprint, half_planes
from regrad.perception.cloud import Cloud

OBJECT_POINTS = 48
NEAREST_POINTS, SPREAD_POINTS = 16, 16
SEARCHED_POINTS = 260
MAX_GAP = 0.07  # m between the seen surfaces of a pair that is judged; the contact itself may be hidden
TOUCHING = 0.008  # m of depth across a border
OBJECT_POINT_FEATURES, PAIR_POINT_FEATURES, OBJECT_FEATURES, PAIR_FEATURES = 8, 16, 11, 13
MIRRORED = {"object_points": [1, 4], "pair_points": [1, 4, 7, 10], "objects": [], "pairs": [1]}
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


def relation_inputs(cloud: Cloud) -> RelationInputs:
    """Axes are the table's, turned so that x points away from the camera."""
    eye, rng = cloud.table.eye, np.random.default_rng(0)
    sight = unit(cloud.points[cloud.owners > 0].mean(axis=0) - eye)
    cos, sin = unit(sight[:2] + 1e-9)
    turn = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
    chosen = [rng.permutation(members)[:SEARCHED_POINTS] for members in cloud.members.values()]
    points, normals = ([values[which] @ turn for which in chosen] for values in (cloud.points, cloud.normals))
    centres = np.array([own.mean(axis=0) for own in points])
    lows, highs = np.array([own.min(axis=0) for own in points]), np.array([own.max(axis=0) for own in points])
    index = np.zeros(cloud.instances.max() + 1, np.int64)
    index[list(cloud.members)] = np.arange(1, len(points) + 1)
    borders = np.zeros((len(points) + 1, len(points) + 1, 3))
    _count_borders(cloud.instances, index, cloud.table.frame.depth, borders)
    borders = (
        np.log1p(
            borders * np.linalg.norm(centres.mean(axis=0) @ turn.T - eye) / cloud.table.frame.intrinsics.fx / 0.005
        )
        / 2
    )
    sizes = np.sqrt([len(members) for members in cloud.members.values()]) / 25
    objects = np.column_stack(
        [
            (highs - lows) / 0.1,
            lows[:, 2] / 0.05,
            np.tanh(lows[:, 2] / 0.015),
            centres[:, 2] / 0.1,
            sizes,
            borders[1:, 0],
            np.full(len(points), sight[2]),
        ]
    )
    object_points = [
        np.resize(
            np.column_stack([(own - centre) / 0.05, normal, _heights(own)]), (OBJECT_POINTS, OBJECT_POINT_FEATURES)
        )
        for own, normal, centre in zip(points, normals, centres, strict=True)
    ]
    outlines = [half_planes(footprint(own)) for own in points]
    ends, pair_points, pairs = [], [], []
    for a, b in np.argwhere(
        np.triu(((lows[:, None] < highs + MAX_GAP) & (highs[:, None] > lows - MAX_GAP)).all(axis=2), 1)
    ):
        to_b, to_a = _to_nearest(points[a], points[b])
        if np.linalg.norm(to_b, axis=1).min() < MAX_GAP:
            for own, other, offsets in ((a, b, to_b), (b, a, to_a)):
                inward, limits = outlines[other]
                over = (points[own][:, :2] @ inward.T - limits).min(axis=1)
                rises = np.array([lows[own] - highs[other], lows[own] - lows[other], highs[own] - highs[other]])[:, 2]
                ends.append((own, other))
                pair_points.append(_pair_points(points[own], normals[own], offsets, centres[own], centres[other], over))
                pairs.append(
                    [
                        *(centres[other] - centres[own]) / 0.08,
                        *borders[own + 1, other + 1],
                        (over > 0.003).mean(),
                        (over > -0.01).mean(),
                        np.tanh(over.max() / 0.02),
                        np.tanh(np.linalg.norm(offsets, axis=1).min() / 0.02),
                        *np.tanh(rises / 0.03),
                    ]
                )
    return RelationInputs(
        np.array(object_points, np.float32), objects.astype(np.float32),
        np.array(pair_points, np.float32).reshape(-1, NEAREST_POINTS + SPREAD_POINTS, PAIR_POINT_FEATURES),
        np.array(pairs, np.float32).reshape(-1, PAIR_FEATURES), np.array(ends, np.int64).reshape(-1, 2),
    )  # fmt: skip


def _heights(points: Array) -> Array:
    return np.column_stack([points[:, 2] / 0.1, np.tanh(points[:, 2] / 0.015)])


def _pair_points(
    points: Array, normals: Array, offsets: Array, centre: Array, other_centre: Array, over: Array
) -> Array:
    gaps = np.linalg.norm(offsets, axis=1)
    nearest = np.resize(np.argsort(gaps)[: 2 * NEAREST_POINTS : 2], NEAREST_POINTS)
    which = np.append(nearest, np.arange(SPREAD_POINTS) % len(points))
    points, gaps = points[which], gaps[which, None]
    return np.column_stack(
        [
            (points - centre) / 0.05,
            (points - other_centre) / 0.08,
            normals[which],
            offsets[which] / (gaps + 0.008),
            np.tanh(gaps / 0.025),
            np.tanh(over[which] / 0.02),
            _heights(points),
        ]
    )


@jit
def _to_nearest(a: Array, b: Array) -> tuple[Array, Array]:
    """From each point to the other set's nearest."""
    best_a, best_b = np.full(len(a), np.inf), np.full(len(b), np.inf)
    in_b, in_a = np.zeros(len(a), np.int64), np.zeros(len(b), np.int64)
    for i in range(len(a)):
        for j in range(len(b)):
            distance = (a[i, 0] - b[j, 0]) ** 2 + (a[i, 1] - b[j, 1]) ** 2 + (a[i, 2] - b[j, 2]) ** 2
            if distance < best_a[i]:
                best_a[i], in_b[i] = distance, j
            if distance < best_b[j]:
                best_b[j], in_a[j] = distance, i
    return b[in_b] - a, a[in_a] - b


@jit_leaf
def _count_borders(instances: Array, index: Array, depth: Array, counts: Array) -> None:
    """For each pair, the length of border along which the first is in front of, level with, and behind the second."""
    height, width = depth.shape
    for v in range(height):
        for u in range(width):
            if instances[v, u]:
                for dv, du in ((0, 1), (1, 0), (0, -1), (-1, 0)):
                    for step in range(1, 9):  # across the sensor's holes
                        y, x = v + step * dv, u + step * du
                        if 0 <= y < height and 0 <= x < width and depth[y, x] > 0:
                            if instances[y, x] != instances[v, u]:
                                jump = depth[y, x] - depth[v, u]
                                counts[
                                    index[instances[v, u]],
                                    index[instances[y, x]],
                                    0 if jump > TOUCHING else 1 + (jump < -TOUCHING),
                                ] += 1
                            break
