"""Training the relation network."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from regrad.core.arrays import Array
from regrad.core.poses import invert, transform
from regrad.dataset.store import SceneFile
from regrad.perception.cloud import Cloud
from regrad.perception.learned.relation_inputs import MIRRORED, relation_inputs, view_axes
from regrad.perception.learned.relations import RelationNet
from regrad.sim.surroundings import TABLE_HEIGHT
from regrad.training.augment import with_slivers
from regrad.training.observe import observed

BATCH = 16  # views
JITTER = 0.04
SLIVERS = (0, 0, 0, 0, 0, 1, 1, 2, 3)  # in a view
TOUCH_WEIGHT, HINT_WEIGHT = 0.6, 0.5


def relation_examples(scene: SceneFile, view: int, rng: Generator) -> dict[str, Array]:
    """An object's hints are its centre of mass from the middle of what is seen, and how low it reaches.

    A sliver rests on nothing and carries nothing: its host does.
    """
    table, instances = observed(scene.view(view, with_color=False), rng)
    if not instances.any():
        return {}
    pixel = float(np.median(table.frame.depth[instances > 0])) / table.frame.intrinsics.fx
    instances, hosts = with_slivers(instances, pixel, rng.choice(SLIVERS), rng)
    cloud = Cloud(table, instances)
    if len(cloud.members) < 2 or not len((given := relation_inputs(cloud)).ends):
        return {}
    ids, edges, (touching, centres, bottoms) = list(cloud.members), scene.graph.edges, _truth(scene.path)
    pairs = [(ids[upper], ids[lower]) for upper, lower in given.ends]
    T_table_world = invert(cloud.table.T_scene_table)
    offsets = np.array([transform(T_table_world, centres[hosts.get(i, i)]) - cloud.of(i).mean(axis=0) for i in ids])
    lowest = np.array([bottoms[hosts.get(i, i)] for i in ids])
    hints = np.column_stack([np.tanh(offsets @ view_axes(cloud) / 0.04) * 2, np.tanh(lowest / 0.003), lowest / 0.04])
    touching = touching | set(hosts.items())
    labels = [(pair in edges, pair in touching or pair[::-1] in touching) for pair in pairs]
    return {**vars(given), "hints": hints.astype(np.float32), "labels": np.array(labels, np.float32)}


@lru_cache(maxsize=1)
def _truth(path: Path) -> tuple[set[tuple[int, int]], dict[int, Array], dict[int, float]]:
    world = SceneFile(path).layout().build()
    world.step(2)
    numbers = {actor: number for number, actor in world.actors.items()}
    return (
        {(numbers[actor], other) for actor, other in world.touching(numbers)},
        {number: world.centre_of_mass(number) for number in world.bodies},
        {number: world.outline(number)[:, 2].min() - TABLE_HEIGHT for number in world.bodies},
    )


class RelationTask:
    learning_rate = 0.008
    weight_decay = 0.15

    def __init__(self, examples: Sequence[dict[str, Array]], size: int | None = None) -> None:
        self.examples, self.size = examples, size or BATCH

    def model(self) -> nn.Module:
        return RelationNet()

    def batch(self, rng: Generator) -> list[Array]:
        views = [_varied(self.examples[k], rng) for k in rng.integers(len(self.examples), size=self.size)]
        starts = np.cumsum([0] + [len(view["objects"]) for view in views])
        views = [view | {"ends": view["ends"] + start} for view, start in zip(views, starts, strict=False)]
        return [np.concatenate([view[key] for view in views]) for key in views[0]]

    def predict(self, model: nn.Module, batch: list[Tensor]) -> tuple[Tensor, Tensor]:
        return model(*batch[:-2])[0], batch[-1][:, 0]

    def loss(self, model: nn.Module, batch: list[Tensor]) -> Tensor:
        (rests, touches, hints), labels = model(*batch[:-2]), batch[-1]
        return (
            functional.binary_cross_entropy_with_logits(rests, labels[:, 0])
            + TOUCH_WEIGHT * functional.binary_cross_entropy_with_logits(touches, labels[:, 1])
            + HINT_WEIGHT * functional.smooth_l1_loss(hints, batch[-2], beta=0.5)
        )


def _varied(example: dict[str, Array], rng: Generator) -> dict[str, Array]:
    """Mirrored half the time, with each feature's scale a little off."""
    varied, mirror = dict(example), rng.choice([-1, 1])
    varied["hints"] = example["hints"] * np.array([1, mirror, 1, 1, 1], np.float32)
    for key, mirrored in MIRRORED.items():
        scales: Array = 1 + JITTER * rng.standard_normal(example[key].shape[-1:], np.float32)
        scales[mirrored] *= mirror
        varied[key] = example[key] * scales
    return varied
