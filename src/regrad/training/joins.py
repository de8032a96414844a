"""Training the join network, on the regions that a trained mask network gives."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from regrad.core.arrays import Array
from regrad.dataset.store import SceneFile
from regrad.perception.learned.joining import JoinNet
from regrad.perception.learned.segmenter import RegionFinder
from regrad.training.observe import observed

BATCH = 512
JITTER = 0.05


def join_examples(finder: RegionFinder, scene: SceneFile, view: int, rng: Generator) -> dict[str, Array]:
    table, truth = observed(scene.view(view), rng)
    regions, pairs, features = finder.regions(table)
    if not len(pairs):
        return {}
    shared = np.zeros((regions.max() + 1, truth.max() + 1))
    np.add.at(shared, (regions[regions > 0], truth[regions > 0]), 1)
    first, second = shared.argmax(axis=1)[pairs.T]
    return {"features": features, "labels": ((first == second) & (first > 0)).astype(np.float32)}


class JoinTask:
    learning_rate = 0.006
    weight_decay = 0.2

    def __init__(self, examples: Sequence[dict[str, Array]]) -> None:
        self.features, self.labels = (np.concatenate([one[key] for one in examples]) for key in ("features", "labels"))

    def model(self) -> nn.Module:
        return JoinNet()

    def batch(self, rng: Generator) -> list[Array]:
        which = rng.integers(len(self.labels), size=BATCH)
        features = self.features[which]
        return [features + JITTER * rng.standard_normal(features.shape, np.float32), self.labels[which]]

    def predict(self, model: nn.Module, batch: list[Tensor]) -> tuple[Tensor, Tensor]:
        return model(batch[0]), batch[1]

    def loss(self, model: nn.Module, batch: list[Tensor]) -> Tensor:
        return functional.binary_cross_entropy_with_logits(*self.predict(model, batch))
