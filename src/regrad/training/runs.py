"""One whole training run of each model: examples, training, calibration, and what is saved."""

import hashlib
import io
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from matplotlib.figure import Figure
from scipy.optimize import minimize
from torch import nn

from regrad.core.arrays import Array
from regrad.core.choices import RelationMethod
from regrad.core.errors import InputError
from regrad.core.files import write_atomically
from regrad.core.processes import parallel_map
from regrad.dataset.store import SceneFile
from regrad.perception.learned.grasp_scorer import LearnedScorer
from regrad.perception.learned.segmenter import LearnedSegmenter, RegionFinder
from regrad.perception.learned.weights import load_weights, save_weights
from regrad.perception.papers.gcn import Gcn
from regrad.robots.gripper import Gripper
from regrad.training.gcn import GcnTask, find_classes
from regrad.training.grasps import GraspTask
from regrad.training.joins import JoinTask, join_examples
from regrad.training.lifts import Tester, lift_examples
from regrad.training.masks import MaskTask
from regrad.training.regnet import RegnetTask, regnet_examples
from regrad.training.relations import RelationTask, relation_examples
from regrad.training.rests import RestTask, rest_examples
from regrad.training.trainer import Task, own_share, train, wait_for_others
from regrad.training.vmrn import VmrnTask, vmrn_examples

RELATION_VIEWS, JOIN_VIEWS = 3, 2  # of each scene; more scenes teach more than more views do
VALIDATION_BATCHES, BATCHES_PER_SCENE = 100, 5  # at most
VALIDATION_ROUND = 99  # seeds the validation examples apart from the training ones

Examples = dict[str, Array]
Source = tuple[Path, tuple[int, ...]]
"""A scene, and which of its views if that is not left to chance."""


Calibrated = GraspTask | JoinTask | RelationTask


@dataclass(frozen=True)
class Run:
    scenes: Sequence[Path]
    validation: Sequence[Path]
    out: Path
    steps: int
    seed: int
    workers: int | None
    progress: Callable[..., Iterator[Any]]
    start: Path | None = None
    """A folder of weights to go on from."""

    def claim(self, name: str) -> None:
        """Refuse data that would spoil the run: validation scenes that are trained on, or another run's cache."""
        scenes, validation = ([str(path.resolve()) for path in paths] for paths in (self.scenes, self.validation))
        if set(scenes) & set(validation):
            raise InputError("the validation scenes are among the training scenes; give --data one split's folder")
        digest, path = (
            hashlib.sha256(repr((scenes, validation, self.seed, self.start)).encode()).hexdigest(),
            self.out / f"{name}.data",
        )
        if path.exists() and path.read_text() != digest:
            raise InputError(f"{self.out} holds a run of {name} with other data or another seed; use another --out")
        write_atomically(path, digest.encode())


def train_masks(run: Run) -> dict[str, Any]:
    """The mask network, and then the join network on its regions."""
    report = _fit(run, "masks", MaskTask(run.scenes), MaskTask(run.validation), run.out)
    training, validation = _from_views(run, f"joins_{run.steps}", JOIN_VIEWS, partial(_joins, run.out))
    brief = replace(run, steps=run.steps // 2 + 1, start=None)
    (run.out / "joins.checkpoint.safetensors").unlink(missing_ok=True)  # it may be of an earlier mask network
    return report | {"joins": _fit(brief, "joins", JoinTask(training), JoinTask(validation), run.out)}


def train_relations(run: Run) -> dict[str, float]:
    training, validation = _from_views(run, "relations", RELATION_VIEWS, relation_examples)
    return _fit(run, "relations", RelationTask(training), RelationTask(validation), run.out)


def train_vmrn(run: Run, method: RelationMethod) -> dict[str, float]:
    training, validation = _from_views(run, "vmrn", RELATION_VIEWS, vmrn_examples)
    return _fit(run, method, VmrnTask(method, training), VmrnTask(method, validation), run.out)


def train_regnet(run: Run) -> dict[str, float]:
    training, validation = _from_scenes(run, "regnet", regnet_examples)
    return _fit(run, "regnet", RegnetTask(training), RegnetTask(validation), run.out)


def train_rests(run: Run) -> dict[str, float]:
    training, validation = _from_scenes(run, "rests", rest_examples)
    return _fit(run, "rests", RestTask(training), RestTask(validation), run.out)


def train_gcn(run: Run) -> dict[str, float]:
    """Weights to start from bring their classes."""
    centres = load_weights(Gcn(), "gcn", run.start).centres if run.start else find_classes(run.scenes, run.seed)
    return _fit(run, "gcn", GcnTask(run.scenes, centres), GcnTask(run.validation, centres), run.out)


def train_grasps(run: Run, grippers: tuple[str, ...], rounds: int) -> dict[str, float]:
    """The first round tries what geometry ranks best, on true masks, unless there are weights to start from.

    Each later one finds the network's mistakes: it tries what the network so far likes, on the released segmenter's
    masks. Each round takes half the scenes, and all but the last train briefly. Validation keeps to ordinary masses
    and the hands' full force, so that is what the probability is for.
    """
    examples, teacher, report = [], run.start, {}
    for number in range(rounds):
        is_last, scenes = number == rounds - 1, [(path, ()) for path in run.scenes[number % 2 :: 2]]
        examples += _collect(run, f"lifts_{number}", scenes, number, partial(_lifts, teacher, grippers, True))
        held_out = [(path, ()) for path in run.validation[:: 1 if is_last else 4]]
        usual = partial(_lifts, teacher, grippers, False)
        validation = _collect(run, f"lifts_val_{number}", held_out, VALIDATION_ROUND + number, usual)
        teacher, steps = run.out / f"round_{number}", run.steps if is_last else max(run.steps // 6, 1)
        report = _fit(replace(run, steps=steps), "grasps", GraspTask(examples), GraspTask(validation), teacher)
        for name in ("grasps.safetensors", "grasps.png"):
            write_atomically(run.out / name, (teacher / name).read_bytes())
    return report


def _from_scenes(run: Run, name: str, make: Callable[..., Examples]) -> list[list[Examples]]:
    """The training examples and the validation examples."""
    return [
        _collect(run, name + suffix, [(path, ()) for path in paths], stream, make)
        for stream, (suffix, paths) in enumerate((("", run.scenes), ("_val", run.validation)))
    ]


def _from_views(run: Run, name: str, views: int, make: Callable[..., Examples]) -> list[list[Examples]]:
    """The training examples and the validation examples."""
    found: list[list[Examples]] = []
    for suffix, paths, most in (("", run.scenes, views), ("_val", run.validation, RELATION_VIEWS)):
        jobs = [(path, (view,)) for path in paths for view in range(min(most, SceneFile(path).view_count))]
        found.append(_collect(run, name + suffix, jobs, len(found), make))
    return found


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


def _collect(
    run: Run, name: str, sources: Sequence[Source], stream: int, make: Callable[..., Examples]
) -> list[Examples]:
    """Each source's examples are saved as they are made, so a rerun goes on from there."""
    jobs = [
        (source, run.out / "examples" / name / f"{k:05d}.npz", (run.seed, stream, k))
        for k, source in enumerate(sources)
    ]
    missing = [job for job in own_share(jobs) if not job[1].exists()]
    for _ in run.progress(parallel_map(partial(_save_examples, make), missing, run.workers), name, len(missing)):
        pass
    wait_for_others()
    examples = [found for _, path, _ in jobs if (found := dict(np.load(path)))]
    if not examples:
        raise InputError(f"the scenes gave no examples for {name}; generate more, and with --grasps for REGNet")
    return examples


def _save_examples(make: Callable[..., Examples], job: tuple[Source, Path, tuple[int, ...]]) -> None:
    (scene, arguments), path, seed = job
    content = io.BytesIO()
    np.savez(content, **make(SceneFile(scene), *arguments, np.random.default_rng(seed)))  # type: ignore[arg-type]
    write_atomically(path, content.getvalue())


def _fit(run: Run, name: str, task: Task, validation: Task, folder: Path) -> dict[str, float]:
    start = load_weights(task.model(), name, run.start) if run.start else None
    if start and hasattr(start, "calibration"):
        start.get_buffer("calibration").copy_(torch.tensor([1.0, 0.0]))
    checkpoint = folder / f"{name}.checkpoint.safetensors"
    model, losses = train(task, run.steps, run.seed, checkpoint, partial(run.progress, description=name), start)
    batches = [
        [torch.from_numpy(array) for array in validation.batch(np.random.default_rng(k))]
        for k in range(min(VALIDATION_BATCHES, BATCHES_PER_SCENE * len(run.validation)))
    ]
    with torch.no_grad():
        report = _calibrate(model, validation, batches) if isinstance(validation, Calibrated) else {}
        report["validation_loss"] = float(np.mean([validation.loss(model, batch).item() for batch in batches]))
    report["training_loss"] = float(np.mean(losses[-100:]))
    for path in own_share([folder / f"{name}.safetensors"]):
        save_weights(model, path)
        _plot(losses, report["validation_loss"], path.with_suffix(".png"))
    wait_for_others()
    return {key: round(value, 4) for key, value in report.items()}


def _calibrate(model: nn.Module, task: Calibrated, batches: list[list[torch.Tensor]]) -> dict[str, float]:
    """Platt scaling on the validation examples. Reports the expected calibration error before it, in ten bins."""
    logits, labels = (
        torch.cat(column).numpy().astype(float)
        for column in zip(*(task.predict(model, batch) for batch in batches), strict=True)
    )

    def loss(line: Array) -> float:
        return float(np.logaddexp(0, (1 - 2 * labels) * (line[0] * logits + line[1])).mean())

    line = minimize(loss, np.array([1.0, 0.0]), bounds=[(0.2, 3), (-2, 2)]).x
    model.get_buffer("calibration").copy_(torch.from_numpy(line))
    probabilities = 1 / (1 + np.exp(-logits))
    error = np.abs(np.bincount((probabilities * 10).astype(int), probabilities - labels)).sum() / len(labels)
    return {
        "log_loss": loss(line),
        "error_before_calibration": float(error),
        "calibration_scale": float(line[0]),
        "calibration_shift": float(line[1]),
    }


def _plot(losses: list[float], validation: float, path: Path) -> None:
    window, figure = max(len(losses) // 100, 1), Figure((6, 3.5), layout="constrained")
    axes = figure.subplots(subplot_kw={"xlabel": "step", "ylabel": "loss", "yscale": "log"})
    axes.plot(
        np.arange(window, len(losses) + 1), np.convolve(losses, np.ones(window) / window, "valid"), label="training"
    )
    axes.plot(len(losses), validation, "o", label="validation")
    axes.legend()
    figure.savefig(path)
