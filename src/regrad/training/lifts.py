"""Examples for the grasp network: the detector's own proposals, each tried in physics."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from regrad.core.arrays import Array
from regrad.core.poses import shifted
from regrad.core.scene import Grasp
from regrad.dataset.store import SceneFile
from regrad.perception.cloud import Cloud
from regrad.perception.geometric.grasp_score import geometric_scores
from regrad.perception.grasping import ScoredProposals, Scorer
from regrad.perception.learned.grasp_inputs import grasp_inputs
from regrad.perception.stages import Segmenter
from regrad.robots.gripper import Gripper
from regrad.sim.lifting import Trials
from regrad.sim.surroundings import TABLE_HEIGHT
from regrad.sim.true_grasps import Surfaces
from regrad.training.hints import hints
from regrad.training.observe import observed

LIFTS_PER_OBJECT = 5
UNTRIED_PER_OBJECT = 14  # these have only hints
COVERED_SHARE = 0.1  # of the objects that carry others and are tried all the same
HAND_ERROR = (0.0014, 0.0014, 0.0005)  # m; what is left of a calibration's error once the table has corrected it
HEAVY_SHARE, HEAVY = 0.3, (0.2, 0.6)  # kg, whatever the size: a camera cannot tell steel from plastic
WEAKEST_GRIP = 0.5  # of the hand's force, in those scenes
MIN_POINTS = 15
UNTRIED = -1


@dataclass(frozen=True)
class Tester:
    """How proposals are made, chosen and tried."""

    grippers: Sequence[Gripper]
    is_harsh: bool
    """Whether some scenes get heavy objects and a weak grip, so that the best grasps have a margin."""
    scorer: Scorer = geometric_scores
    segmenter: Segmenter | None = None
    """Without one, the true masks are used."""
    rank_scale: float = 12
    """The chance of being tried halves this far down the ranking."""


def lift_examples(tester: Tester, scene: SceneFile, rng: Generator) -> dict[str, Array]:
    """`outcomes` has two columns: the object was lifted alone, and that was also done cleanly."""
    table, truth = observed(scene.view(int(rng.integers(scene.view_count)), bool(tester.segmenter)), rng)
    cloud = Cloud(table, tester.segmenter.segment(table) if tester.segmenter else truth)
    numbers = cloud.commonest(truth)
    gripper, free = tester.grippers[int(rng.integers(len(tester.grippers)))], scene.graph.free(numbers.values())
    ids = [
        i
        for i, own in cloud.members.items()
        if numbers[i] and len(own) >= MIN_POINTS and (numbers[i] in free or rng.random() < COVERED_SHARE)
    ]
    if not ids:
        return {}
    found, scores, _ = ScoredProposals(gripper, tester.scorer).search(cloud, ids, ids, rng)
    if not len(found):
        return {}
    layout, force = scene.layout(), gripper.force
    if tester.is_harsh and rng.random() < HEAVY_SHARE:
        heavy = ((replace(body, mass=max(body.mass, rng.uniform(*HEAVY))), pose) for body, pose in layout.objects)
        layout, force = replace(layout, objects=tuple(heavy)), force * rng.uniform(WEAKEST_GRIP, 1)
    trials, surfaces, order = Trials(layout, gripper, force), Surfaces(layout, TABLE_HEIGHT, rng), np.argsort(-scores)
    kept, truths, outcomes = [], [], list[tuple[int, int]]()
    for object_id in np.unique(found.owners):
        own, number = order[found.owners[order] == object_id], numbers[object_id]
        chances = 1 / (1 + (np.arange(len(own)) / tester.rank_scale) ** 2)
        tried = rng.choice(own, min(LIFTS_PER_OBJECT, len(own)), replace=False, p=chances / chances.sum())
        kept.append(np.append(tried, rng.permutation(np.setdiff1d(own, tried))[:UNTRIED_PER_OBJECT]))
        poses = table.T_scene_table @ found.poses[kept[-1]]
        truths.append(hints(surfaces, poses, found.openings[kept[-1]], number, trials.centres[number], gripper))
        for k, pose in zip(tried, poses, strict=False):
            lift = trials.run(Grasp(shifted(pose, rng.normal(0, HAND_ERROR)), found.openings[k], found.widths[k], 0))
            outcomes.append((lift.holds(number), lift.is_clean(number, scene.graph.above(number))))
        outcomes += [(UNTRIED, UNTRIED)] * (len(poses) - len(tried))
    grids, measures = grasp_inputs(cloud, found.select(np.concatenate(kept)), gripper)
    return {"grids": grids, "measures": measures, "hints": np.vstack(truths), "outcomes": np.array(outcomes, np.int8)}
