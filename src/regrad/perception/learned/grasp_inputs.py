"""What the grasp network sees of a candidate: the depth image sampled in and around the hand, and a few measures."""

from weakref import WeakKeyDictionary

import numpy as np

from regrad.core.arrays import Array, unit
from regrad.core.jit import jit, jit_leaf
from regrad.core.polygons import footprint, inside
from regrad.core.poses import invert
from regrad.perception.cloud import Cloud
from regrad.perception.proposals import Proposals
from regrad.robots.gripper import Gripper

ACROSS = np.array([-0.024, -0.01, 0, 0.01, 0.024])  # m along the grasp's x
ALONG = np.linspace(-1, 1, 20)  # along y, as shares of half the opening plus BESIDE, so any hand fills the grid
AHEAD = np.linspace(-0.045, 0.03, 12)  # m along z
BESIDE = 0.02
SAMPLES = np.array(np.meshgrid(ALONG, AHEAD, ACROSS, indexing="ij"), np.float32).reshape(3, -1)[[2, 0, 1]]
KINDS = 3  # free or hidden, behind the object itself, behind something else
MEASURES = 34
X_MEASURES, Y_MEASURES = [0, 3, 6, 9], [1, 4, 7, 10, 15, 29]
"""Those that change sign when the grasp is mirrored in x, or in y."""

_KNOWN = WeakKeyDictionary[Cloud, dict[int, tuple[Array, Array]]]()


def grasp_inputs(cloud: Cloud, proposals: Proposals, gripper: Gripper) -> tuple[Array, Array]:
    """int8 grids (N, ALONG, AHEAD, ACROSS, KINDS), and measures (N, MEASURES)."""
    table, camera = cloud.table, cloud.table.frame.intrinsics
    grids = np.zeros((len(proposals), len(ALONG), len(AHEAD), len(ACROSS), KINDS), np.int8)
    projections, openings = (
        camera.matrix @ invert(table.T_table_camera)[:3] @ proposals.poses,
        proposals.openings.copy(),
    )
    _sample(projections, openings, proposals.owners, table.frame.depth, table.points, cloud.instances, grids)
    axes, position = proposals.poses[:, :3, :3], proposals.poses[:, :3, 3]
    measures = np.zeros((len(proposals), MEASURES), np.float32)
    measures[:, 0:3] = axes[:, 2]
    measures[:, 3:6] = np.einsum("nij,ni->nj", axes, unit(position - table.eye))
    measures[:, 15:23] = np.column_stack([
        proposals.facing[:, 0] - proposals.facing[:, 1], proposals.facing.sum(axis=1) - 1, 2 * proposals.squareness - 1,
        proposals.widths / 0.04 - 1, (proposals.openings - proposals.widths) / 0.015 - 1, proposals.bites / 0.02 - 1,
        np.tanh(position[:, 2] / 0.02), position[:, 2] / 0.1 - 1,
    ])  # fmt: skip
    tips = gripper.sections[0]
    measures[:, 29:32] = not gripper.is_symmetric, not gripper.is_symmetric, min(tips[2] / 0.012, 2) - 1
    measures[:, 32] = np.tanh((proposals.openings - proposals.widths) / 0.008)
    measures[:, 33] = np.tanh((gripper.max_opening - proposals.widths) / 0.015)
    for object_id in np.unique(proposals.owners).tolist():
        which, points = np.flatnonzero(proposals.owners == object_id), cloud.of(object_id)
        _extents(points[:: len(points) // 200 + 1].T.copy(), proposals.poses, which, measures)
        middle, measures[which, 23:28] = _object_measures(cloud, object_id)
        measures[which, 28] = np.hypot(*(position[which] - middle).T[:2]) / 0.03 - 1
    return grids, measures


def _object_measures(cloud: Cloud, object_id: int) -> tuple[Array, Array]:
    """Its middle; and its size, its heights and how much stands over it. A search asks for them at each round."""
    if object_id not in (known := _KNOWN.setdefault(cloud, {})):
        points, (bottom, top) = cloud.of(object_id), cloud.bounds[object_id, :, 2]
        around = cloud.around(object_id)
        near = around.points[inside(around.points, footprint(points), 0.01) & (around.owners != object_id), 2]
        known[object_id] = points.mean(axis=0), np.array([
            np.sqrt(len(points)) / 25 - 1, bottom / 0.05, top / 0.1 - 1,
            np.log1p((near > top).sum()) / 3, np.log1p((near > (top + bottom) / 2).sum()) / 3,
        ])  # fmt: skip
    return known[object_id]


@jit_leaf
def _extents(columns: Array, poses: Array, which: Array, measures: Array) -> None:
    """Along each of a grasp's axes: the object's mean, the middle of its extent, and half that extent."""
    xs, ys, zs = columns[0], columns[1], columns[2]
    for n in which:
        for k in range(3):
            a, b, c = poses[n, 0, k] / 0.05, poses[n, 1, k] / 0.05, poses[n, 2, k] / 0.05
            origin, total, low, high = (
                a * poses[n, 0, 3] + b * poses[n, 1, 3] + c * poses[n, 2, 3],
                0.0,
                np.inf,
                -np.inf,
            )
            for i in range(len(xs)):
                along = a * xs[i] + b * ys[i] + c * zs[i] - origin
                total, low, high = total + along, min(low, along), max(high, along)
            measures[n, 6 + k], measures[n, 9 + k] = total / len(xs), (low + high) / 2
            measures[n, 12 + k] = (high - low) / 2 - 1


@jit
def _sample(
    projections: Array, openings: Array, owners: Array, depth: Array, points: Array, instances: Array, grids: Array
) -> None:
    """`projections` take a grasp's frame to pixels times depth. All but the fetching of pixels vectorises."""
    f, (height, width), size = np.float32, depth.shape, SAMPLES.shape[1]
    depths, owned, heights = depth.ravel(), instances.ravel(), points.reshape(-1, 3)[:, 2]
    xs, ys, zs, pixels, fars = SAMPLES[0], SAMPLES[1], SAMPLES[2], np.empty(size, np.int32), np.empty(size, f)
    for n in range(len(owners)):
        matrix, grid = projections[n].astype(f), grids[n].reshape(size, KINDS)
        matrix[:, 1] *= openings[n] / 2 + BESIDE
        (a, b, c, d), (e, g, h, j), (k, m, p, q) = matrix[0], matrix[1], matrix[2]
        for i in range(size):
            fars[i] = far = k * xs[i] + m * ys[i] + p * zs[i] + q
            u = (a * xs[i] + b * ys[i] + c * zs[i] + d) / far + f(0.5)
            v = (e * xs[i] + g * ys[i] + h * zs[i] + j) / far + f(0.5)
            is_seen = (far > 0) & (u >= 0) & (u < f(width)) & (v >= 0) & (v < f(height))
            pixels[i] = np.int32(v) * np.int32(width) + np.int32(u) if is_seen else np.int32(-1)
        for i in range(size):
            pixel = pixels[i]
            if pixel >= 0 and depths[pixel] > 0:
                clear = depths[pixel] - fars[i]
                grid[i, 0] = f(127) * clear / (abs(clear) + f(0.008))
                if clear < 0.003 and (owned[pixel] or heights[pixel] > 0.01):
                    grid[i, 1 if owned[pixel] == owners[n] else 2] = f(127 * 0.04) / (f(0.043) - clear)
