"""Training the grasp network."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from regrad.core.arrays import Array
from regrad.perception.learned.grasp_inputs import X_MEASURES, Y_MEASURES
from regrad.perception.learned.grasp_scorer import GraspNet

BATCH = 256


class GraspTask:
    learning_rate = 0.008
    weight_decay = 0.4  # lifts are costly, so there are few, and the network would learn them by heart

    def __init__(self, examples: Sequence[dict[str, Array]]) -> None:
        self.grids, self.measures, self.outcomes = (
            np.concatenate([example[key] for example in examples]) for key in ("grids", "measures", "outcomes")
        )

    def model(self) -> nn.Module:
        return GraspNet()

    def batch(self, rng: Generator) -> list[Array]:
        """A parallel hand is symmetric, so a mirrored grasp has the same outcome."""
        which = rng.integers(len(self.grids), size=BATCH)
        grids, measures = self.grids[which], self.measures[which]
        for axis, mirrored in ((3, X_MEASURES), (1, Y_MEASURES)):
            flipped = np.flatnonzero(rng.random(BATCH) < 0.5)
            grids[flipped] = np.flip(grids[flipped], axis)
            measures[flipped[:, None], mirrored] *= -1
        return [grids, measures, self.outcomes[which].astype(np.float32)]

    def predict(self, model: nn.Module, batch: list[Tensor]) -> tuple[Tensor, Tensor]:
        return model(*batch[:-1])[:, 1], batch[-1][:, 1]

    def loss(self, model: nn.Module, batch: list[Tensor]) -> Tensor:
        return functional.binary_cross_entropy_with_logits(model(*batch[:-1]), batch[-1])
