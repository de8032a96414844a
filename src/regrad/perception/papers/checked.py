"""The single-view check, which makes grasps for a given hand out of a network's bare poses."""

from collections.abc import Callable

import numpy as np

from regrad.core.arrays import Array
from regrad.core.graph import SupportGraph
from regrad.core.jit import jit
from regrad.core.poses import HALF_TURN
from regrad.core.scene import SceneObject
from regrad.perception.cloud import Cloud
from regrad.perception.fitting import BLOCKED, EMPTY, MARGIN, MIN_BITE, REASONS, SECOND, TABLE, TABLE_MARGIN
from regrad.perception.grasping import best_distinct
from regrad.perception.hand_fit import OPENINGS, deepest_over_plane, deepest_tip, half_width, in_axes
from regrad.robots.gripper import Gripper

MAX_BACK = 0.015  # m that a pose may be drawn back along its approach to clear something
MIN_OWN = 0.9  # of the points between the fingers
MIN_POINTS = 3
PASSED = -1

PoseModel = Callable[[Cloud], tuple[Array, Array]]
"""Poses in the table's frame, and their scores."""


class CheckedPoses:
    def __init__(self, gripper: Gripper, model: PoseModel) -> None:
        self.gripper, self.model = gripper, model

    def detect(self, cloud: Cloud, graph: SupportGraph, thorough: bool = False) -> list[SceneObject]:
        if not cloud.members:
            return []
        hand, (poses, scores) = self.gripper, self.model(cloud)
        if not hand.is_symmetric:
            poses, scores = np.concatenate([poses, poses @ HALF_TURN]), np.tile(scores, 2)
        owners, reasons, (backs, openings, widths) = _check(
            cloud.points, cloud.owners, poses, OPENINGS * hand.max_opening,
            hand.sections, hand.finger_length, hand.tip_overhang,
        )  # fmt: skip
        poses[:, :3, 3] -= backs[:, None] * poses[:, :3, 2]
        poses, objects = cloud.table.T_scene_table @ poses, []
        for i in cloud.members:
            own = (owners == i) & (reasons == PASSED)
            counts = np.bincount(reasons[(owners == i) & ~own], minlength=len(REASONS))
            rejected = {reason: int(count) for reason, count in zip(REASONS, counts, strict=True) if count}
            objects.append(SceneObject(i, best_distinct(poses[own], openings[own], widths[own], scores[own]), rejected))
        return objects


@jit
def _check(
    points: Array, owners: Array, poses: Array, openings: Array, sections: Array, finger_length: float, tip: float
) -> tuple[Array, Array, Array]:
    """Each pose's object and why it was rejected; and how far it goes back, its opening and its width."""
    holders, reasons = np.zeros(len(poses), np.int64), np.full(len(poses), EMPTY)
    sizes, local, near = np.zeros((3, len(poses))), np.empty_like(points), np.empty_like(owners)
    reach = half_width(sections) + MARGIN
    for g in range(len(poses)):
        origin, axes, count, nearest = poses[g, :3, 3], poses[g, :3, :3], 0, np.inf
        for i in range(len(points)):
            x, y, z = in_axes(points, i, origin, axes)
            if owners[i] and x * x + y * y + z * z < nearest:
                nearest, holders[g] = x * x + y * y + z * z, owners[i]
            if abs(x) < reach and z < tip + MARGIN:
                local[count, 0], local[count, 1], local[count, 2], near[count] = x, y, z, owners[i]
                count += 1
        xs, ys, zs = local[:count].T
        for opening in openings[::-1]:  # the widest that passes is kept
            floor = deepest_over_plane(origin[2] - TABLE_MARGIN, axes[2], opening, sections)
            end = min(floor, deepest_tip(local[:count], 0.0, opening, sections, finger_length, MARGIN, tip)[0])
            held = (np.abs(xs) < sections[0, 2]) & (np.abs(ys) < opening / 2) & (zs < end)
            counts = np.bincount(near[:count][held], minlength=2)
            if tip - end > MAX_BACK:
                reason = TABLE if end == floor else BLOCKED
            elif counts[1:].max() < MIN_POINTS or end - zs[held].min() < MIN_BITE:
                reason = EMPTY
            else:
                reason = PASSED if counts[1:].max() >= MIN_OWN * counts.sum() else SECOND
            if reason == PASSED:
                holders[g], sizes[:, g] = counts.argmax(), (tip - end, opening, np.ptp(ys[held]))
            if reasons[g] != PASSED:
                reasons[g] = reason
    return holders, reasons, sizes
