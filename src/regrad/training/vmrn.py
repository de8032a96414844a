"""Training VMRN, with the paper's domain randomisation."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from regrad.core.arrays import Array
from regrad.core.choices import RelationMethod
from regrad.dataset.records import View
from regrad.dataset.store import SceneFile
from regrad.perception.papers.vmrn import CHILD, NONE, PARENT, SIDE, Vmrn, Window, grey_depth, shrunk
from regrad.sim.noise import paper_augmentations
from regrad.sim.render.raycast import RaycastRenderer
from regrad.training.augment import photographed

BATCH = 16  # views
PAIRS, OBJECTS = 14, 12  # of each
DEPTH_SIDE = 2 * SIDE  # the randomisation's grains are a few pixels of a larger picture
RELATED_WEIGHT, NEAR_WEIGHT = 12, 8  # in drawing pairs, beside 1 for two objects far apart
RANDOMISED_SHARE = 0.8
BOX_JITTER = 0.004


def vmrn_examples(scene: SceneFile, number: int, _: Generator) -> dict[str, Array]:
    """As in the paper, pairs that rest on each other are left out."""
    view = scene.view(number)
    if len(ids := list(view.boxes)) < 2:
        return {}
    window, edges = Window.around(view.instances, ids), scene.graph.edges
    rests = np.array([[(upper, lower) in edges for lower in ids] for upper in ids])
    pairs = np.argwhere(~(rests & rests.T) & ~np.eye(len(ids), dtype=bool))
    if not len(pairs):
        return {}
    return {
        "color": shrunk(_rendered(scene, view, window) if view.color is None else window.cut(view.color)),
        "depth": shrunk(grey_depth(window.cut(view.depth) / 1000, window.cut(view.instances)), DEPTH_SIDE),
        "boxes": window.boxes,
        "pairs": pairs,
        "kinds": (CHILD * rests + PARENT * rests.T)[*pairs.T],
    }


def _rendered(scene: SceneFile, view: View, window: Window) -> Array:
    """The colour of a view that was stored without it."""
    renderer, camera, (left, top) = RaycastRenderer(), view.intrinsics, window.corner
    renderer.set_stage(scene.layout().props(), scene.lighting)
    part = replace(camera, cx=camera.cx - left, cy=camera.cy - top, width=window.side, height=window.side)
    return np.asarray(renderer.render(view.T_world_camera, part).color)


class VmrnTask:
    learning_rate = 0.008
    weight_decay = 0.1

    def __init__(self, method: RelationMethod, examples: Sequence[dict[str, Array]]) -> None:
        self.method, self.examples = method, examples

    def model(self) -> nn.Module:
        return Vmrn(self.method)

    def batch(self, rng: Generator) -> list[Array]:
        views = [self._varied(self.examples[k], rng) for k in rng.integers(len(self.examples), size=BATCH)]
        return [np.stack(column) for column in zip(*views, strict=True)]

    def loss(self, model: nn.Module, batch: list[Tensor]) -> Tensor:
        *given, kinds, weights = batch
        losses = functional.cross_entropy(model(*given).transpose(1, 2), kinds, reduction="none")
        return (losses * weights).sum() / weights.sum()

    def _varied(self, example: dict[str, Array], rng: Generator) -> tuple[Array, ...]:
        """The hard pairs are drawn more often, and weigh less for it."""
        picture = self._picture(example, rng)
        boxes = example["boxes"] + rng.normal(0, BOX_JITTER, (len(example["boxes"]), 1, 2)).astype(np.float32)
        if rng.random() < 0.5:
            picture, boxes[..., 0] = picture[:, ::-1], 1 - boxes[:, ::-1, 0]
        kept = np.flatnonzero(np.isin(example["pairs"], rng.permutation(len(boxes))[:OBJECTS]).all(axis=1))
        pairs, kinds = example["pairs"][kept], example["kinds"][kept]
        is_near = (boxes[pairs][:, :, 0].max(axis=1) < boxes[pairs][:, :, 1].min(axis=1)).all(axis=1)
        shares = np.where(kinds != NONE, RELATED_WEIGHT, np.where(is_near, NEAR_WEIGHT, 1))
        drawn = rng.choice(len(pairs), PAIRS, p=shares / shares.sum())
        used, indices = np.unique(pairs[drawn], return_inverse=True)
        weights = (shares.mean() / shares[drawn] * len(pairs) ** 0.5).astype(np.float32)
        return picture, boxes[np.resize(used, OBJECTS)], indices.reshape(-1, 2), kinds[drawn], weights

    def _picture(self, example: dict[str, Array], rng: Generator) -> Array:
        if self.method == RelationMethod.VMRN_RGB:
            return photographed(example["color"], True, rng, blur=(0.2, 0.6))
        grey = example["depth"]
        if self.method == RelationMethod.VMRN_DEPTH and rng.random() < RANDOMISED_SHARE:
            grey = (255 * paper_augmentations(grey / np.float32(255), grey, 0, rng)[0]).clip(0, 255).astype(np.uint8)
        return shrunk(grey)[..., None]
