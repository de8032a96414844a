"""Examples for the grasp network: the detector's own proposals, each tried in physics."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from regrad.core.arrays import Array
from regrad.core.poses import shifted
from regrad.core.scene import Grasp
from regrad.dataset.store import SceneFile
from regrad.perception.cloud import Cloud
from regrad.perception.geometric.grasp_score import geometric_scores
from regrad.perception.grasping import Scorer, shortlist
from regrad.perception.learned.grasp_inputs import grasp_inputs
from regrad.perception.proposals import Proposals
from regrad.perception.stages import Segmenter
from regrad.robots.gripper import Gripper
from regrad.sim.lifting import FORCE, Trials
from regrad.training.observe import observed

LIFTS_PER_OBJECT = 5
COVERED_SHARE = 0.1  # of the objects that carry others and are tried all the same
HAND_ERROR = 0.0012  # m along each axis, for an imperfect calibration
MIN_POINTS = 15


@dataclass(frozen=True)
class Tester:
    """How proposals are made, chosen and tried."""

    grippers: Sequence[Gripper]
    forces: tuple[float, float] = (FORCE, FORCE)
    scorer: Scorer = geometric_scores
    segmenter: Segmenter | None = None
    """Without one, the true masks are used."""
    rank_scale: float = 10
    """The chance of being tried halves this far down the ranking."""


def lift_examples(tester: Tester, scene: SceneFile, rng: Generator) -> dict[str, Array]:
    """`outcomes` has two columns: the object was lifted alone, and that was also done cleanly."""
    table, truth = observed(scene.view(int(rng.integers(scene.view_count))), rng)
    cloud = Cloud(table, tester.segmenter.segment(table) if tester.segmenter else truth)
    numbers = {
        i: int(np.bincount(truth[cloud.rows[own], cloud.columns[own]]).argmax()) for i, own in cloud.members.items()
    }
    gripper, free, chosen = (
        tester.grippers[int(rng.integers(len(tester.grippers)))],
        scene.graph.free(numbers.values()),
        [],
    )
    for object_id, members in cloud.members.items():
        if len(members) >= MIN_POINTS and (numbers[object_id] in free or rng.random() < COVERED_SHARE):
            proposals = shortlist(cloud, object_id, gripper, rng)[0]
            if len(proposals):
                chances = 1 / (1 + (np.arange(len(proposals)) / tester.rank_scale) ** 2)
                ranks = rng.choice(
                    len(proposals), min(LIFTS_PER_OBJECT, len(proposals)), replace=False, p=chances / chances.sum()
                )
                chosen.append(proposals.select(np.argsort(-tester.scorer(cloud, proposals))[ranks]))
    if not chosen:
        return {}
    proposals, trials, outcomes = (
        Proposals.joined(chosen),
        Trials(scene.layout(), gripper, rng.uniform(*tester.forces)),
        [],
    )
    for owner, pose, opening, width in zip(
        proposals.owners, proposals.poses, proposals.openings, proposals.widths, strict=True
    ):
        lift = trials.run(Grasp(shifted(table.T_scene_table @ pose, rng.normal(0, HAND_ERROR, 3)), opening, width, 0))
        outcomes.append((lift.holds(numbers[owner]), lift.is_clean(numbers[owner], scene.graph.above(numbers[owner]))))
    grids, measures = grasp_inputs(cloud, proposals)
    return {"grids": grids, "measures": measures, "outcomes": np.array(outcomes)}
