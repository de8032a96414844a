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
from regrad.core.errors import InputError
from regrad.core.files import write_atomically
from regrad.core.processes import parallel_map
from regrad.dataset.store import SceneFile
from regrad.perception.learned.grasp_scorer import LearnedScorer
from regrad.perception.learned.segmenter import LearnedSegmenter
from regrad.perception.learned.weights import load_weights, save_weights
from regrad.robots.gripper import Gripper
from regrad.sim.lifting import FORCE
from regrad.training.grasps import GraspTask
from regrad.training.lifts import Tester, lift_examples
from regrad.training.masks import MaskTask
from regrad.training.relations import RelationTask, relation_examples
from regrad.training.trainer import Task, own_share, train, wait_for_others

RELATION_VIEWS = 2  # of each scene; more scenes teach more than more views do
WEAKEST_GRIP = 12.0  # N; grasps that hold at this have a margin
VALIDATION_BATCHES = 100
VALIDATION_ROUND = 99  # seeds the validation examples apart from the training ones

Examples = dict[str, Array]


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


def train_masks(run: Run) -> dict[str, float]:
    return _fit(run, "masks", MaskTask(run.scenes), MaskTask(run.validation), run.out)


def train_relations(run: Run) -> dict[str, float]:
    def examples(name: str, scenes: Sequence[Path]) -> list[Examples]:
        views = range(min(RELATION_VIEWS, SceneFile(scenes[0]).view_count))
        return [
            one for view in views for one in _collect(run, f"{name}_{view}", scenes, view, partial(_relations, view))
        ]

    tasks = RelationTask(examples("relations", run.scenes)), RelationTask(examples("relations_val", run.validation))
    return _fit(run, "relations", *tasks, run.out)


def train_grasps(run: Run, grippers: tuple[str, ...], rounds: int) -> dict[str, float]:
    """The first round tries what geometry ranks best, with the first gripper and true masks.

    Each later one finds the network's mistakes, on half the scenes: it tries what the network so far likes, on the
    released segmenter's masks, with any of the grippers and a weaker grip. Validation keeps to the first gripper
    at full force, so that is what the probability is for.
    """
    examples, teacher, report = [], None, {}
    for number in range(rounds):
        scenes = run.scenes[number % 2 :: 2] if number else run.scenes
        harder = (grippers, WEAKEST_GRIP) if number else (grippers[:1], FORCE)
        examples += _collect(run, f"lifts_{number}", scenes, number, partial(_lifts, teacher, *harder))
        usual = partial(_lifts, teacher, grippers[:1], FORCE)
        validation = _collect(run, f"lifts_val_{number}", run.validation, VALIDATION_ROUND + number, usual)
        teacher = run.out / f"round_{number}"
        report = _fit(run, "grasps", GraspTask(examples), GraspTask(validation), teacher)
        for name in ("grasps.safetensors", "grasps.png"):
            write_atomically(run.out / name, (teacher / name).read_bytes())
    return report


def _relations(view: int, scene: SceneFile, rng: np.random.Generator) -> Examples:
    return relation_examples(scene, view % scene.view_count, rng)


def _lifts(
    teacher: Path | None, grippers: tuple[str, ...], weakest: float, scene: SceneFile, rng: np.random.Generator
) -> Examples:
    return lift_examples(_tester(teacher, grippers, weakest), scene, rng)


@cache
def _tester(teacher: Path | None, grippers: tuple[str, ...], weakest: float) -> Tester:
    tester = Tester([Gripper.load(name) for name in grippers], (weakest, FORCE))
    return (
        replace(tester, scorer=LearnedScorer(teacher), segmenter=LearnedSegmenter(), rank_scale=5)
        if teacher
        else tester
    )


def _collect(run: Run, name: str, scenes: Sequence[Path], stream: int, make: Callable[..., Examples]) -> list[Examples]:
    """Each scene's examples are saved as they are made, so a rerun goes on from there."""
    jobs = [
        (scene, run.out / "examples" / name / f"{k:05d}.npz", (run.seed, stream, k)) for k, scene in enumerate(scenes)
    ]
    missing = [job for job in own_share(jobs) if not job[1].exists()]
    for _ in run.progress(parallel_map(partial(_save_examples, make), missing, run.workers), name, len(missing)):
        pass
    wait_for_others()
    examples = [found for _, path, _ in jobs if (found := dict(np.load(path)))]
    if not examples:
        raise InputError(f"the {len(scenes)} scenes gave no examples for {name}; generate more")
    return examples


def _save_examples(make: Callable[..., Examples], job: tuple[Path, Path, tuple[int, ...]]) -> None:
    scene, path, seed = job
    content = io.BytesIO()
    np.savez(content, **make(SceneFile(scene), np.random.default_rng(seed)))  # type: ignore[arg-type]
    write_atomically(path, content.getvalue())


def _fit(run: Run, name: str, task: Task, validation: Task, folder: Path) -> dict[str, float]:
    start = run.start and load_weights(task.model(), name, run.start)
    if start and hasattr(start, "calibration"):
        start.get_buffer("calibration").copy_(torch.tensor([1.0, 0.0]))
    checkpoint = folder / f"{name}.checkpoint.safetensors"
    model, losses = train(task, run.steps, run.seed, checkpoint, partial(run.progress, description=name), start)
    batches = [
        [torch.from_numpy(array) for array in validation.batch(np.random.default_rng(k))]
        for k in range(VALIDATION_BATCHES)
    ]
    with torch.no_grad():
        report = _calibrate(model, validation, batches) if isinstance(validation, GraspTask | RelationTask) else {}
        report["validation_loss"] = float(np.mean([validation.loss(model, batch).item() for batch in batches]))
    report["training_loss"] = float(np.mean(losses[-100:]))
    for path in own_share([folder / f"{name}.safetensors"]):
        save_weights(model, path)
        _plot(losses, report["validation_loss"], path.with_suffix(".png"))
    wait_for_others()
    return {key: round(value, 4) for key, value in report.items()}


def _calibrate(model: nn.Module, task: GraspTask | RelationTask, batches: list[list[torch.Tensor]]) -> dict[str, float]:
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
