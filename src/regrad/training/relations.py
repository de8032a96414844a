"""Training the relation network."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from regrad.core.arrays import Array
from regrad.dataset.store import SceneFile
from regrad.perception.cloud import Cloud
from regrad.perception.learned.relation_inputs import MIRRORED, relation_inputs
from regrad.perception.learned.relations import RelationNet
from regrad.training.observe import observed

BATCH = 16  # views
JITTER = 0.04


def relation_examples(scene: SceneFile, view: int, rng: Generator) -> dict[str, Array]:
    cloud = Cloud(*observed(scene.view(view, with_color=False), rng))
    if len(cloud.members) < 2:
        return {}
    given, ids, edges = relation_inputs(cloud), list(cloud.members), scene.graph.edges
    labels = np.array([(ids[upper], ids[lower]) in edges for upper, lower in given.ends], np.float32)
    return {**vars(given), "labels": labels} if len(labels) else {}


class RelationTask:
    learning_rate = 0.008
    weight_decay = 0.2

    def __init__(self, examples: Sequence[dict[str, Array]]) -> None:
        self.examples = examples

    def model(self) -> nn.Module:
        return RelationNet()

    def batch(self, rng: Generator) -> list[Array]:
        views = [_varied(self.examples[k], rng) for k in rng.integers(len(self.examples), size=BATCH)]
        starts = np.cumsum([0] + [len(view["objects"]) for view in views])
        views = [view | {"ends": view["ends"] + start} for view, start in zip(views, starts, strict=False)]
        return [np.concatenate([view[key] for view in views]) for key in views[0]]

    def predict(self, model: nn.Module, batch: list[Tensor]) -> tuple[Tensor, Tensor]:
        return model(*batch[:-1]), batch[-1]

    def loss(self, model: nn.Module, batch: list[Tensor]) -> Tensor:
        return functional.binary_cross_entropy_with_logits(*self.predict(model, batch))


def _varied(example: dict[str, Array], rng: Generator) -> dict[str, Array]:
    """Mirrored half the time, with each feature's scale a little off."""
    varied, mirror = dict(example), rng.choice([-1, 1])
    for key, mirrored in MIRRORED.items():
        scales: Array = 1 + JITTER * rng.standard_normal(example[key].shape[-1:], np.float32)
        scales[mirrored] *= mirror
        varied[key] = example[key] * scales
    return varied
