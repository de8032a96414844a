"""Examples for the grasp network: the detector's own proposals, each tried in physics."""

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
from regrad.robots.gripper import Gripper
from regrad.sim.lifting import Trials
from regrad.training.observe import observed

LIFTS_PER_OBJECT = 5
COVERED_SHARE = 0.1  # of the objects that carry others and are tried all the same
HAND_ERROR = 0.0012  # m along each axis, for an imperfect calibration
RANK_SCALE = 10  # the chance of being tried halves about this far down the ranking
MIN_POINTS = 15


def lift_examples(
    scene: SceneFile, gripper: Gripper, rng: Generator, scorer: Scorer = geometric_scores
) -> dict[str, Array]:
    """`outcomes` has two columns: the object was lifted alone, and that was also done cleanly."""
    cloud = Cloud(*observed(scene.view(int(rng.integers(scene.view_count))), rng))
    free, chosen = scene.graph.free(cloud.members), []
    for object_id, members in cloud.members.items():
        if len(members) >= MIN_POINTS and (object_id in free or rng.random() < COVERED_SHARE):
            proposals = shortlist(cloud, object_id, gripper, rng)[0]
            if len(proposals):
                chances = 1 / (1 + (np.arange(len(proposals)) / RANK_SCALE) ** 2)
                ranks = rng.choice(
                    len(proposals), min(LIFTS_PER_OBJECT, len(proposals)), replace=False, p=chances / chances.sum()
                )
                chosen.append(proposals.select(np.argsort(-scorer(cloud, proposals))[ranks]))
    if not chosen:
        return {}
    proposals, trials, outcomes = Proposals.joined(chosen), Trials(scene.layout(), gripper), []
    for owner, pose, opening, width in zip(
        proposals.owners.tolist(), proposals.poses, proposals.openings, proposals.widths, strict=True
    ):
        lift = trials.run(
            Grasp(shifted(cloud.table.T_scene_table @ pose, rng.normal(0, HAND_ERROR, 3)), opening, width, 0)
        )
        outcomes.append((lift.holds(owner), lift.is_clean(owner, scene.graph.above(owner))))
    grids, measures = grasp_inputs(cloud, proposals)
    return {
        "grids": grids,
        "measures": measures,
        "outcomes": np.array(outcomes),
        "geometric": geometric_scores(cloud, proposals),
    }
