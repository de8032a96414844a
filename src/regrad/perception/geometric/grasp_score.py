"""A grasp's promise by rules of thumb. It ranks grasps, and is no probability."""

import numpy as np

from regrad.core.arrays import Array, unit
from regrad.perception.cloud import Cloud
from regrad.perception.proposals import Proposals
from regrad.robots.gripper import Gripper

GOOD_BITE = 0.02  # m
LEVER = 0.07  # m from the object's middle at which its weight has halved the score


def geometric_scores(cloud: Cloud, proposals: Proposals, gripper: Gripper) -> Array:
    position, approach = proposals.poses[:, :3, 3], proposals.poses[:, :3, 2]
    lever = np.linalg.norm((position - cloud.bounds[proposals.owners].mean(axis=1))[:, :2], axis=1)
    # Closing along the line of sight puts a finger behind the object, whose far side is seen only from above.
    sight = unit(position - cloud.table.eye)
    blind = np.abs(np.sum(sight * proposals.poses[:, :3, 1], axis=1)) * (1 - np.sum(sight * approach, axis=1).clip(0))
    return np.asarray(
        (0.3 + 0.7 * proposals.squareness)
        * (0.4 + 0.4 * proposals.facing.max(axis=1) + 0.2 * proposals.facing.min(axis=1))
        * np.minimum(proposals.bites / GOOD_BITE, 1) ** 0.7
        * (0.6 + 0.4 * np.clip((proposals.openings - proposals.widths) / 0.02, 0, 1))
        * (0.7 - 0.3 * approach[:, 2]).clip(0, 1)
        * (1 - 0.7 * blind)
        / (1 + (lever / LEVER) ** 2)
    )
