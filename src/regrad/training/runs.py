"""The recipe for each model: which examples, which network, and in what order."""

from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from regrad.core.choices import RelationMethod
from regrad.core.files import write_atomically
from regrad.dataset.store import SceneFile
from regrad.perception.learned.grasp_scorer import LearnedScorer
from regrad.perception.learned.segmenter import LearnedSegmenter, RegionFinder
from regrad.perception.learned.weights import load_weights
from regrad.perception.papers.gcn import Gcn
from regrad.robots.gripper import Gripper
from regrad.training.examples import Examples, collect, from_scenes, from_views
from regrad.training.fit import fit
from regrad.training.gcn import GcnTask, find_classes
from regrad.training.grasps import GraspTask
from regrad.training.joins import JoinTask, join_examples
from regrad.training.lifts import Tester, lift_examples
from regrad.training.masks import MaskTask
from regrad.training.regnet import RegnetTask, regnet_examples
from regrad.training.relations import RelationTask, relation_examples
from regrad.training.rests import RestTask, rest_examples
from regrad.training.run import Run
from regrad.training.vmrn import VmrnTask, vmrn_examples

RELATION_VIEWS, JOIN_VIEWS = 3, 2  # of each scene; more scenes teach more than more views do
VALIDATION_ROUND = 99  # seeds the validation examples apart from the training ones


def train_masks(run: Run) -> dict[str, Any]:
    """The mask network, and then the join network on its regions."""
    report = fit(run, "masks", MaskTask(run.scenes, run.batch), MaskTask(run.validation), run.out)
    training, validation = from_views(run, f"joins_{run.steps}", JOIN_VIEWS, partial(_joins, run.out))
    brief = replace(run, steps=run.steps // 2 + 1, start=None)
    (run.out / "joins.checkpoint.safetensors").unlink(missing_ok=True)  # it may be of an earlier mask network
    return report | {"joins": fit(brief, "joins", JoinTask(training), JoinTask(validation), run.out)}


def train_relations(run: Run) -> dict[str, float]:
    training, validation = from_views(run, "relations", RELATION_VIEWS, relation_examples)
    return fit(run, "relations", RelationTask(training, run.batch), RelationTask(validation), run.out)


def train_vmrn(run: Run, method: RelationMethod) -> dict[str, float]:
    training, validation = from_views(run, "vmrn", RELATION_VIEWS, vmrn_examples)
    return fit(run, method, VmrnTask(method, training), VmrnTask(method, validation), run.out)


def train_regnet(run: Run) -> dict[str, float]:
    training, validation = from_scenes(run, "regnet", regnet_examples)
    return fit(run, "regnet", RegnetTask(training), RegnetTask(validation), run.out)


def train_rests(run: Run) -> dict[str, float]:
    training, validation = from_scenes(run, "rests", rest_examples)
    return fit(run, "rests", RestTask(training), RestTask(validation), run.out)


def train_gcn(run: Run) -> dict[str, float]:
    """Weights to start from bring their classes."""
    centres = load_weights(Gcn(), "gcn", run.start).centres if run.start else find_classes(run.scenes, run.seed)
    return fit(run, "gcn", GcnTask(run.scenes, centres), GcnTask(run.validation, centres), run.out)


def train_grasps(run: Run, grippers: tuple[str, ...], rounds: int) -> dict[str, float]:
    """The first round tries what geometry ranks best, on true masks, unless there are weights to start from.

    Each later one finds the network's mistakes: it tries what the network so far likes, on the released segmenter's
    masks. Each round takes half the scenes, and all but the last train briefly. Validation keeps to ordinary masses
    and the hands' full force, so that is what the probability is for.
    """
    examples, teacher, report = [], run.start, {}
    for number in range(rounds):
        is_last, scenes = number == rounds - 1, [(path, ()) for path in run.scenes[number % 2 :: 2]]
        examples += collect(run, f"lifts_{number}", scenes, number, partial(_lifts, teacher, grippers, True))
        held_out = [(path, ()) for path in run.validation[:: 1 if is_last else 4]]
        usual = partial(_lifts, teacher, grippers, False)
        validation = collect(run, f"lifts_val_{number}", held_out, VALIDATION_ROUND + number, usual)
        teacher, steps = run.out / f"round_{number}", run.steps if is_last else max(run.steps // 6, 1)
        report = fit(replace(run, steps=steps), "grasps", GraspTask(examples), GraspTask(validation), teacher)
        for name in ("grasps.safetensors", "grasps.png"):
            write_atomically(run.out / name, (teacher / name).read_bytes())
    return report


def _joins(weights: Path, scene: SceneFile, view: int, rng: np.random.Generator) -> Examples:
    return join_examples(_finder(weights), scene, view, rng)


_finder = cache(RegionFinder)


def _lifts(
    teacher: Path | None, grippers: tuple[str, ...], is_harsh: bool, scene: SceneFile, rng: np.random.Generator
) -> Examples:
    return lift_examples(_tester(teacher, grippers, is_harsh), scene, rng)


@cache
def _tester(teacher: Path | None, grippers: tuple[str, ...], is_harsh: bool) -> Tester:
    hands = [Gripper.load(name) for name in grippers]
    return (
        Tester(hands, is_harsh, LearnedScorer(teacher), LearnedSegmenter(), 8) if teacher else Tester(hands, is_harsh)
    )
