"""Training one network on its examples, then calibrating, measuring and saving it."""

from functools import partial
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure
from scipy.optimize import minimize
from torch import nn

from regrad.core.arrays import Array
from regrad.perception.learned.weights import load_weights, save_weights
from regrad.training.grasps import GraspTask
from regrad.training.joins import JoinTask
from regrad.training.relations import RelationTask
from regrad.training.run import Run
from regrad.training.trainer import Task, own_share, train, wait_for_others

VALIDATION_BATCHES, BATCHES_PER_SCENE = 100, 5  # at most

Calibrated = GraspTask | JoinTask | RelationTask


def fit(run: Run, name: str, task: Task, validation: Task, folder: Path) -> dict[str, float]:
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
