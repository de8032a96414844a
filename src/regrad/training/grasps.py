"""Training the grasp network."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from regrad.core.arrays import Array
from regrad.perception.learned.grasp_inputs import X_MEASURES, Y_MEASURES
from regrad.perception.learned.grasp_scorer import GraspNet
from regrad.training.hints import X_HINTS, Y_HINTS

TRIED, UNTRIED = 128, 128  # in a batch
HINT_WEIGHT = 1.5


class GraspTask:
    learning_rate = 0.008
    weight_decay = 0.2

    def __init__(self, examples: Sequence[dict[str, Array]]) -> None:
        self.columns = [
            np.concatenate([example[key] for example in examples]) for key in ("grids", "measures", "hints", "outcomes")
        ]
        self.tried = np.flatnonzero(self.columns[-1][:, 0] >= 0)

    def model(self) -> nn.Module:
        return GraspNet().to(memory_format=torch.channels_last)  # type: ignore[call-overload,no-any-return]

    def batch(self, rng: Generator) -> list[Array]:
        """A mirrored grasp has the same outcome. One measure says which side a thumb is on."""
        which = np.append(rng.choice(self.tried, TRIED), rng.integers(len(self.columns[0]), size=UNTRIED))
        grids, measures, hints, outcomes = (column[which] for column in self.columns)
        for axis, odd_measures, odd_hints in ((3, X_MEASURES, X_HINTS), (1, Y_MEASURES, Y_HINTS)):
            flipped = np.flatnonzero(rng.random(len(which)) < 0.5)
            grids[flipped] = np.flip(grids[flipped], axis)
            measures[flipped[:, None], odd_measures] *= -1
            hints[flipped[:, None], odd_hints] *= -1
        return [grids, measures, hints, outcomes[:TRIED].astype(np.float32)]

    def predict(self, model: nn.Module, batch: list[Tensor]) -> tuple[Tensor, Tensor]:
        return model(*batch[:2])[0][:TRIED, 1], batch[-1][:, 1]

    def loss(self, model: nn.Module, batch: list[Tensor]) -> Tensor:
        logits, hints = model(*batch[:2])
        outcome = functional.binary_cross_entropy_with_logits(logits[:TRIED], batch[-1])
        return outcome + HINT_WEIGHT * functional.smooth_l1_loss(hints, batch[2], beta=0.5)
