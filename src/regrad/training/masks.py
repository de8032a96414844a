"""Training the mask network."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from regrad.core.arrays import Array
from regrad.dataset.records import View
from regrad.dataset.store import SceneFile
from regrad.perception.learned.mask_net import NEIGHBOURS, REACHES, MaskNet
from regrad.training.augment import random_sensor
from regrad.training.crops import BATCH, CROPS_PER_VIEW, random_crop

BORDER_WEIGHT = 3.0  # neighbours on different objects are rare, and they are what matters
ACROSS_WEIGHT = 4.0  # so are pairs on one object with something else between them


class MaskTask:
    learning_rate = 0.012
    weight_decay = 0.03

    def __init__(self, scenes: Sequence[Path], size: int | None = None) -> None:
        self.scenes, self.size = scenes, size or BATCH

    def model(self) -> nn.Module:
        return MaskNet()

    def batch(self, rng: Generator) -> list[Array]:
        crops: list[tuple[Array, Array]] = []
        while len(crops) < self.size:
            scene = SceneFile(self.scenes[int(rng.integers(len(self.scenes)))])
            view = scene.view(int(rng.integers(scene.view_count)))
            if view.instances[::4, ::4].any():
                crops += [_crop(view, rng) for _ in range(CROPS_PER_VIEW)]
        return [np.stack(column) for column in zip(*crops[: self.size], strict=True)]

    def loss(self, model: nn.Module, batch: list[Tensor]) -> Tensor:
        features, labels = batch
        fine, far = model(features)
        is_object = functional.binary_cross_entropy_with_logits(fine[:, 0], (labels > 0).float())
        near = _pair_loss(fine[:, 1:], labels, NEIGHBOURS, BORDER_WEIGHT)
        return is_object + 1.5 * near + 1.5 * _pair_loss(far, labels[:, ::2, ::2], REACHES, 1.0)


def _pair_loss(logits: Tensor, labels: Tensor, offsets: Sequence[tuple[int, int]], apart_weight: float) -> Tensor:
    """Over the pairs whose pixels are both on objects."""
    margin, (height, width) = int(np.abs(offsets).max()), labels.shape[1:]
    padded, own = functional.pad(labels, (margin,) * 4), labels[:, None]

    def at(steps: Iterable[tuple[int, int]]) -> Tensor:
        return torch.stack(
            [padded[:, margin + v : margin + v + height, margin + u : margin + u + width] for v, u in steps], 1
        )

    others, between = at(offsets), at((v // 2, u // 2) for v, u in offsets)
    counted, same = (own > 0) & (others > 0), others == own
    weights = counted * torch.where(same, 1 + (ACROSS_WEIGHT - 1) * (between != own), apart_weight)
    return functional.binary_cross_entropy_with_logits(logits, same.float(), weights, reduction="sum") / (
        counted.sum() + 1
    )


def _crop(view: View, rng: Generator) -> tuple[Array, Array]:
    centre = 4 * rng.choice(np.argwhere(view.instances[::4, ::4]))
    crop = random_crop(view, centre, random_sensor(rng), rng, int(rng.integers(4)) if rng.random() < 0.1 else 0)
    return crop.inputs.features, crop.labels.ravel()[crop.inputs.source]
