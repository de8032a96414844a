"""Training the Grasp Configuration Network on demonstrations, real or simulated."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import count
from pathlib import Path
from warnings import catch_warnings

import numpy as np
import torch
from numpy.random import Generator
from scipy.cluster.vq import kmeans2
from torch import Tensor, nn
from torch.nn import functional

from regrad.core.arrays import Array, Pose
from regrad.core.errors import InputError
from regrad.core.poses import invert, transform
from regrad.dataset.demonstrating import worth_showing
from regrad.dataset.records import View
from regrad.dataset.store import SceneFile
from regrad.perception.learned.mask_net import MaskNet
from regrad.perception.learned.weights import load_weights
from regrad.perception.papers.gcn import CLASSES, Gcn, configurations_of, image_axes, surface_depth
from regrad.perception.plane import find_plane
from regrad.perception.tabletop import Tabletop
from regrad.sim import noise
from regrad.teaching.demonstrations import read_demonstration
from regrad.training.augment import random_sensor
from regrad.training.crops import BATCH, CROP, CROPS_PER_VIEW, random_crop
from regrad.training.observe import T_WORLD_TABLE

PLACES = 64  # in a crop, at which the configuration is taught
BEHIND = (-0.025, 0.055)  # m past the seen surface; a grasp outside this is hidden, or in the air
BLOB = 1.5  # pixels, the deviation of a location's mark
LOCATION_WEIGHT, POSITIVE_WEIGHT = 8.0, 8.0
CLASS_BLUR = 0.02  # a label is shared among the classes within about this squared distance
MAX_EMPTY_DRAWS = 200
CLUSTERED_BATCHES = 80


class GcnTask:
    """`sources` are demonstration folders, and generated scenes, whose best labels stand for demonstrations."""

    learning_rate = 0.008
    weight_decay = 0.03

    def __init__(self, sources: Sequence[Path], centres: Tensor) -> None:
        self.sources, self.centres = sources, centres

    def model(self) -> nn.Module:
        """As an FCN starts from a trained classifier, this starts from the mask network."""
        net = Gcn()
        net.load_state_dict(load_weights(MaskNet(), "masks").state_dict(), strict=False)
        net.centres.copy_(self.centres)
        return net

    def batch(self, rng: Generator) -> list[Array]:
        return _batch(self.sources, rng)

    def loss(self, model: nn.Module, batch: list[Tensor]) -> Tensor:
        images, places, marks, configurations, is_shown = batch
        locations, logits = model(images, places)
        located = functional.binary_cross_entropy_with_logits(
            locations, marks, pos_weight=marks.new_tensor(POSITIVE_WEIGHT)
        )
        classes = (-torch.cdist(configurations, self.centres.to(marks)[None]).square() / CLASS_BLUR).softmax(dim=2)
        surprise: Tensor = -(classes * logits.log_softmax(dim=2)).sum(dim=2)
        return LOCATION_WEIGHT * located + (surprise * is_shown).sum() / (is_shown.sum() + 1)


def find_classes(sources: Sequence[Path], seed: int) -> Tensor:
    rng, found = np.random.default_rng(seed), list[Array]()
    while len(found) < min(len(sources), CLUSTERED_BATCHES) or sum(map(len, found)) < CLASSES:
        *_, configurations, is_shown = _batch(sources, rng)
        found.append(configurations[is_shown])
    with catch_warnings(action="ignore"):  # a few demonstrations leave some classes empty
        return torch.from_numpy(kmeans2(np.concatenate(found), CLASSES, 30, minit="points", seed=rng)[0])


def _batch(sources: Sequence[Path], rng: Generator) -> list[Array]:
    crops: list[tuple[Array, ...]] = []
    for draws in count():
        view, poses, sensor = _shown(sources[int(rng.integers(len(sources)))], rng)
        found = [crop for _ in range(CROPS_PER_VIEW) if (crop := _crop(view, poses, sensor, rng))]
        crops += found if any(crop[-1].any() for crop in found) else []
        if len(crops) >= BATCH:
            break
        if draws > MAX_EMPTY_DRAWS:
            raise InputError("hardly any scene has a grasp in view; generate with --grasps, or teach some")
    return [np.stack(column) for column in zip(*crops, strict=True)]


def _shown(source: Path, rng: Generator) -> tuple[View, Array, noise.Sensor]:
    """A view, its grasps in the world, and what noise it still lacks."""
    if source.is_file():
        scene = SceneFile(source)
        view = scene.view(int(rng.integers(scene.view_count)))
        return view, worth_showing(scene.grasps(), view.T_world_camera), random_sensor(rng)
    frame, poses = read_demonstration(source)
    depth, T_world_camera = np.rint(1000 * frame.depth).astype(np.uint16), _camera_pose(source)
    view = View(T_world_camera, frame.intrinsics, depth, np.zeros(depth.shape, np.uint8), frame.color)
    return view, T_world_camera @ poses, lambda depth, labels, *_: (depth, labels)


@lru_cache(maxsize=100_000)
def _camera_pose(demonstration: Path) -> Pose:
    frame = read_demonstration(demonstration)[0]
    return T_WORLD_TABLE @ Tabletop(frame, find_plane(frame)).T_table_camera


def _crop(view: View, poses: Array, sensor: noise.Sensor, rng: Generator) -> tuple[Array, ...] | None:
    """Every place without a demonstration is a negative."""
    points = transform(invert(view.T_world_camera), poses[:, :3, 3])
    pixels = view.intrinsics.project(points)[:, ::-1]
    if not (is_in_view := ((pixels >= 0) & (pixels < view.depth.shape)).all(axis=1)).any():
        return None
    crop = random_crop(view, rng.choice(pixels[is_in_view]).astype(int), sensor, rng)
    places, rotations = (pixels - crop.corner + 0.5) * CROP / len(crop.depth) - 0.5, poses[:, :3, :3]
    rotations = image_axes(view.T_world_camera).T @ rotations
    if crop.is_mirrored:
        places[:, 1], rotations[:, 1] = CROP - 1 - places[:, 1], -rotations[:, 1]
    cells = np.rint(places).astype(int)
    behind = points[:, 2] - surface_depth(crop.depth, crop.inputs)[*cells.clip(0, CROP - 1).T]
    shown = np.flatnonzero(((cells >= 0) & (cells < CROP)).all(axis=1) & (behind > BEHIND[0]) & (behind < BEHIND[1]))
    down, across = np.exp(-(((np.arange(CROP) - places[shown].T[..., None]) / BLOB) ** 2) / 2).astype(np.float32)
    taught = np.resize(rng.permutation(shown), PLACES)
    return (
        crop.inputs.features,
        places[taught].clip(0, CROP - 1).astype(np.float32),
        np.minimum(down.T @ across, 1),
        configurations_of(rotations[taught], behind[taught]),
        np.arange(PLACES) < len(shown),
    )
