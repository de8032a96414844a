"""What the grasp network sees of a candidate: the depth image sampled in and around the hand, and a few measures."""

import numpy as np

from regrad.core.arrays import Array, unit
from regrad.core.jit import jit_leaf
from regrad.core.polygons import footprint, inside
from regrad.core.poses import invert
from regrad.perception.cloud import Cloud
from regrad.perception.proposals import Proposals
from regrad.robots.gripper import Gripper

ACROSS = np.array([-0.024, -0.01, 0, 0.01, 0.024])  # m along the grasp's x
ALONG = np.linspace(-1, 1, 20)  # along y, as shares of half the opening plus BESIDE, so any hand fills the grid
AHEAD = np.linspace(-0.045, 0.03, 12)  # m along z
BESIDE = 0.02
KINDS = 3  # free or hidden, behind the object itself, behind something else
MEASURES = 34
X_MEASURES, Y_MEASURES = [0, 3, 6, 9], [1, 4, 7, 10, 15, 29]
"""Those that change sign when the grasp is mirrored in x, or in y."""


def grasp_inputs(cloud: Cloud, proposals: Proposals, gripper: Gripper) -> tuple[Array, Array]:
    """int8 grids (N, ALONG, AHEAD, ACROSS, KINDS), and measures (N, MEASURES)."""
    table, camera = cloud.table, cloud.table.frame.intrinsics
    grids = np.zeros((len(proposals), len(ALONG), len(AHEAD), len(ACROSS), KINDS), np.int8)
    _sample(
        invert(table.T_table_camera) @ proposals.poses, proposals.openings, proposals.owners, table.frame.depth,
        table.points, cloud.instances, camera.matrix, grids,
    )  # fmt: skip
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
    for object_id in np.unique(proposals.owners):
        which, points = proposals.owners == object_id, cloud.of(object_id)
        local = (points[:: len(points) // 200 + 1] - position[which, None]) @ axes[which] / 0.05
        low, high = local.min(axis=1), local.max(axis=1)
        measures[which, 6:15] = np.hstack([local.mean(axis=1), (low + high) / 2, (high - low) / 2 - 1])
        others = cloud.points[cloud.owners != object_id]
        others = others[
            ((others > points.min(axis=0) - 0.01) & (others < points.max(axis=0) + 0.01))[:, :2].all(axis=1)
        ]
        near = others[inside(others, footprint(points), 0.01), 2]
        bottom, top = points[:, 2].min(), points[:, 2].max()
        measures[which, 23:28] = (
            np.sqrt(len(points)) / 25 - 1, bottom / 0.05, top / 0.1 - 1,
            np.log1p((near > top).sum()) / 3, np.log1p((near > (top + bottom) / 2).sum()) / 3,
        )  # fmt: skip
        measures[which, 28] = np.linalg.norm((position[which] - points.mean(axis=0))[:, :2], axis=1) / 0.03 - 1
    return grids, measures


@jit_leaf
def _sample(
    T_camera_grasp: Array,
    openings: Array,
    owners: Array,
    depth: Array,
    points: Array,
    instances: Array,
    matrix: Array,
    grids: Array,
) -> None:
    for n in range(len(owners)):
        pose, half = T_camera_grasp[n], openings[n] / 2 + BESIDE
        for j in range(len(ALONG)):
            for k in range(len(AHEAD)):
                for i in range(len(ACROSS)):
                    x, y, z = ACROSS[i], ALONG[j] * half, AHEAD[k]
                    far = pose[2, 0] * x + pose[2, 1] * y + pose[2, 2] * z + pose[2, 3]
                    u = (
                        (pose[0, 0] * x + pose[0, 1] * y + pose[0, 2] * z + pose[0, 3]) / far * matrix[0, 0]
                        + matrix[0, 2]
                        + 0.5
                    )
                    v = (
                        (pose[1, 0] * x + pose[1, 1] * y + pose[1, 2] * z + pose[1, 3]) / far * matrix[1, 1]
                        + matrix[1, 2]
                        + 0.5
                    )
                    if (
                        not (far > 0 and 0 <= v < depth.shape[0] and 0 <= u < depth.shape[1])
                        or depth[int(v), int(u)] == 0
                    ):
                        continue
                    row, column = int(v), int(u)
                    clear = depth[row, column] - far
                    grids[n, j, k, i, 0] = 127 * clear / (abs(clear) + 0.008)
                    if clear < 0.003 and (instances[row, column] or points[row, column, 2] > 0.01):
                        grids[n, j, k, i, 1 if instances[row, column] == owners[n] else 2] = (
                            127 * 0.04 / (0.043 - clear)
                        )
