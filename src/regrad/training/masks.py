"""Training the mask network."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from regrad.core.arrays import Array
from regrad.core.poses import shifted
from regrad.dataset.records import View
from regrad.dataset.store import SceneFile
from regrad.perception.learned.mask_inputs import PIXEL_SIZE, mask_inputs
from regrad.perception.learned.mask_net import NEIGHBOURS, REACHES, MaskNet
from regrad.sim import noise
from regrad.sim.surroundings import TABLE_HEIGHT
from regrad.training.augment import misjudged, photographed, random_sensor

CROP = 128
BATCH = 10
CROPS_PER_VIEW = 2  # decoding a view costs as much as a crop
BORDER_WEIGHT = 3.0  # neighbours on different objects are rare, and they are what matters
ACROSS_WEIGHT = 4.0  # so are pairs on one object with something else between them


class MaskTask:
    learning_rate = 0.012
    weight_decay = 0.03

    def __init__(self, scenes: Sequence[Path]) -> None:
        self.scenes = scenes

    def model(self) -> nn.Module:
        return MaskNet().to(memory_format=torch.channels_last)  # type: ignore[call-overload,no-any-return]

    def batch(self, rng: Generator) -> list[Array]:
        crops: list[tuple[Array, Array]] = []
        while len(crops) < BATCH:
            scene = SceneFile(self.scenes[int(rng.integers(len(self.scenes)))])
            view = scene.view(int(rng.integers(scene.view_count)))
            instances = view.instances
            if instances[::4, ::4].any():
                crops += [_crop(view, instances, rng) for _ in range(CROPS_PER_VIEW)]
        return [np.stack(column) for column in zip(*crops, strict=True)]

    def loss(self, model: nn.Module, batch: list[Tensor]) -> Tensor:
        features, labels = batch
        fine, far = model(features.contiguous(memory_format=torch.channels_last))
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


def _crop(view: View, instances: Array, rng: Generator) -> tuple[Array, Array]:
    rows, columns = np.nonzero(instances[::4, ::4])
    pick = rng.integers(len(rows))
    centre = 4 * np.array([rows[pick], columns[pick]])
    distance = max(view.depth[*centre] / 1000, 0.3)
    side = round(CROP * PIXEL_SIZE * view.intrinsics.fx / distance * np.exp(rng.uniform(-0.3, 0.3)))
    side = int(np.clip(side, CROP, min(view.depth.shape)))
    corner = centre - side // 2 + rng.normal(0, side * (0.12 if rng.random() < 0.85 else 0.6), 2)
    top, left = np.clip(corner, 0, np.array(view.depth.shape) - side).astype(int)
    window = np.s_[top : top + side, left : left + side]
    flip, turns = rng.choice([-1, 1]), int(rng.integers(4)) if rng.random() < 0.1 else 0

    def cut(image: Array) -> Array:
        return np.ascontiguousarray(np.rot90(image[window][:, ::flip], turns))

    sensor = random_sensor(rng)
    depth, labels = sensor(cut(view.depth) / np.float32(1000), cut(instances), view.intrinsics.fx, rng)
    color = photographed(None if view.color is None else cut(view.color), sensor is noise.protocol, rng)
    T_table_camera = misjudged(shifted(view.T_world_camera, (0, 0, -TABLE_HEIGHT)), distance, rng)
    inputs = mask_inputs(depth.round(3), color, cut(view.intrinsics.rays), T_table_camera, (CROP, CROP))
    return inputs.features, labels.ravel()[inputs.source]
