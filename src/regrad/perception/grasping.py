"""Grasp detection: propose, check, score, and keep the best few that differ."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.random import Generator

from regrad.core.arrays import Array
from regrad.core.graph import SupportGraph
from regrad.core.jit import jit
from regrad.core.processes import threaded_map
from regrad.core.scene import Grasp, SceneObject
from regrad.perception.cloud import Cloud
from regrad.perception.geometric.grasp_score import geometric_scores
from regrad.perception.proposals import Proposals, propose, vary
from regrad.robots.gripper import Gripper


@dataclass(frozen=True)
class Effort:
    """For each object."""

    anchors: int
    shortlist: int
    """Candidates that reach the scorer."""
    refinements: int
    parents: int


QUICK, THOROUGH = Effort(36, 40, 2, 3), Effort(120, 160, 3, 5)
COVERED = Effort(18, 10, 0, 0)  # for an object that carries another, which is searched again once it is free
GOOD_ENOUGH = 0.93  # the best score from which a thorough search finds nothing better
VARIATIONS = 4
WORTH_REFINING = (0.1, 0.97)  # an object's best score
MAX_GRASPS = 24
SAME_PLACE = 0.012  # m
SAME_TURN = np.cos(np.radians(15))

Scorer = Callable[[Cloud, Proposals, Gripper], Array]


class ScoredProposals:
    def __init__(self, gripper: Gripper, scorer: Scorer) -> None:
        self.gripper, self.scorer = gripper, scorer

    def detect(self, cloud: Cloud, graph: SupportGraph, thorough: bool = False) -> list[SceneObject]:
        if not cloud.members:
            return []
        rng = np.random.default_rng(0)  # the same frame always gives the same grasps
        free = graph.free(cloud.members)
        proposals, scores, objects = self.search(cloud, list(cloud.members), free, rng)
        if thorough and (hard := [i for i in free if not (scores[proposals.owners == i] > GOOD_ENOUGH).any()]):
            more, their_scores, _ = self.search(cloud, hard, hard, rng, THOROUGH)
            proposals, scores = Proposals.joined([proposals, more]), np.append(scores, their_scores)
        columns = cloud.table.T_scene_table @ proposals.poses, proposals.openings, proposals.widths, scores
        return [
            replace(found, grasps=best_distinct(*(column[proposals.owners == found.id] for column in columns)))
            for found in objects
        ]

    def search(
        self, cloud: Cloud, ids: Sequence[int], refined: Sequence[int], rng: Generator, effort: Effort = QUICK
    ) -> tuple[Proposals, Array, list[SceneObject]]:
        """Candidates and their scores. Only the `refined` objects get the whole effort."""
        _ = cloud.normals, cloud.bounds  # once, before the threads ask for them
        ids = sorted(ids, key=lambda i: i not in refined)  # the short jobs last, so that the threads end together
        efforts = [effort if i in refined else COVERED for i in ids]
        found = threaded_map(partial(self._shortlist, cloud), efforts, ids, rng.spawn(len(ids)))
        shortlists, objects = zip(*found, strict=True)
        proposals = Proposals.joined(list(shortlists))
        scores = self._scores(cloud, proposals)
        for _ in range(effort.refinements):
            order = np.argsort(-scores)
            best = [order[proposals.owners[order] == i][: effort.parents] for i in refined]
            best = [own for own in best if len(own) and WORTH_REFINING[0] < scores[own[0]] < WORTH_REFINING[1]]
            if best:
                varied = vary(cloud, proposals.select(np.concatenate(best)), VARIATIONS, self.gripper, rng)
                proposals, scores = (
                    Proposals.joined([proposals, varied]),
                    np.append(scores, self._scores(cloud, varied)),
                )
        return proposals, scores, sorted(objects, key=lambda found: found.id)

    def _shortlist(self, cloud: Cloud, effort: Effort, object_id: int, rng: Generator) -> tuple[Proposals, SceneObject]:
        """The likeliest by geometry, and half at random, since geometry misjudges some good ones."""
        proposals, found = propose(cloud, object_id, self.gripper, effort.anchors, rng)
        order, best = np.argsort(-geometric_scores(cloud, proposals, self.gripper)), effort.shortlist // 2
        return proposals.select(
            np.concatenate([order[:best], rng.permutation(order[best:])])[: effort.shortlist]
        ), found

    def _scores(self, cloud: Cloud, proposals: Proposals) -> Array:
        return self.scorer(cloud, proposals, self.gripper) if len(proposals) else np.zeros(0)


def best_distinct(poses: Array, openings: Array, widths: Array, scores: Array) -> tuple[Grasp, ...]:
    kept = _distinct(np.ascontiguousarray(poses, float), np.argsort(-scores))
    return tuple(map(Grasp, poses[kept], *(column[kept].tolist() for column in (openings, widths, scores))))


@jit
def _distinct(poses: Array, order: Array) -> Array:
    count = 0
    for k in order:
        is_new = count < MAX_GRASPS
        for old in order[:count]:
            closing, approach, apart = 0.0, 0.0, 0.0
            for a, b in zip(poses[k, :3], poses[old, :3]):  # noqa: B905
                closing, approach, apart = closing + a[1] * b[1], approach + a[2] * b[2], apart + (a[3] - b[3]) ** 2
            is_new &= not (abs(closing) > SAME_TURN and approach > SAME_TURN and apart < SAME_PLACE**2)
        order[count] = k
        count += is_new
    return order[:count]
