"""Grasp detection: propose, check, score, and keep the best few that differ."""

from collections.abc import Callable

import numpy as np

from regrad.core.arrays import Array
from regrad.core.scene import Grasp, SceneObject
from regrad.perception.cloud import Cloud
from regrad.perception.geometric.grasp_score import geometric_scores
from regrad.perception.proposals import Proposals, propose
from regrad.robots.gripper import Gripper

SHORTLIST = 48  # candidates for each object that reach the scorer
MAX_GRASPS = 24
SAME_PLACE = 0.012  # m
SAME_TURN = np.cos(np.radians(15))

Scorer = Callable[[Cloud, Proposals], Array]


def shortlist(
    cloud: Cloud, object_id: int, gripper: Gripper, rng: np.random.Generator
) -> tuple[Proposals, dict[str, int]]:
    """The likeliest by geometry, and a third at random, since geometry misjudges some good ones."""
    proposals, rejected = propose(cloud, object_id, gripper, rng)
    order = np.argsort(-geometric_scores(cloud, proposals))
    best = 2 * SHORTLIST // 3
    return proposals.select(np.concatenate([order[:best], rng.permutation(order[best:])])[:SHORTLIST]), rejected


class ScoredProposals:
    def __init__(self, gripper: Gripper, scorer: Scorer) -> None:
        self.gripper, self.scorer = gripper, scorer

    def detect(self, cloud: Cloud) -> list[SceneObject]:
        rng = np.random.default_rng(0)  # the same frame always gives the same grasps
        found = {i: shortlist(cloud, i, self.gripper, rng) for i in cloud.members}
        if not found:
            return []
        proposals = Proposals.joined([proposals for proposals, _ in found.values()])
        scores = self.scorer(cloud, proposals) if len(proposals) else np.zeros(0)
        poses, order = cloud.table.T_scene_table @ proposals.poses, np.argsort(-scores)
        objects = []
        for object_id, (_, rejected) in found.items():
            kept = _distinct(poses, order[proposals.owners[order] == object_id])
            grasps = (
                Grasp(poses[k], float(proposals.openings[k]), float(proposals.widths[k]), float(scores[k]))
                for k in kept
            )
            objects.append(SceneObject(object_id, tuple(grasps), rejected))
        return objects


def _distinct(poses: Array, order: Array) -> list[int]:
    closing, approach, position = poses[order, :3, 1:].transpose(2, 0, 1)
    alike = (np.abs(closing @ closing.T) > SAME_TURN) & (approach @ approach.T > SAME_TURN)
    alike &= np.linalg.norm(position - position[:, None], axis=2) < SAME_PLACE
    kept: list[int] = []
    for k in range(len(order)):
        if len(kept) < MAX_GRASPS and not alike[k, kept].any():
            kept.append(k)
    return [int(order[k]) for k in kept]
