"""Random windows of a view, as the convolutional networks train on them."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from regrad.core.arrays import Array
from regrad.core.poses import shifted
from regrad.dataset.records import View
from regrad.perception.learned.mask_inputs import PIXEL_SIZE, MaskInputs, mask_inputs
from regrad.sim import noise
from regrad.sim.surroundings import TABLE_HEIGHT
from regrad.training.augment import misjudged, perhaps_photographed

CROP = 128
BATCH = 10
CROPS_PER_VIEW = 2  # decoding a view costs as much as a crop


@dataclass(frozen=True, eq=False)
class Crop:
    inputs: MaskInputs
    depth: Array
    labels: Array
    """Both at the view's resolution, as the sensor left them."""
    corner: Array
    """Its first row and column in the view."""
    is_mirrored: bool


def random_crop(view: View, centre: Array, sensor: noise.Sensor, rng: Generator, turns: int = 0) -> Crop:
    """Near the row and column `centre`."""
    distance = max(view.depth[*centre] / 1000, 0.3)
    side = round(CROP * PIXEL_SIZE * view.intrinsics.fx / distance * np.exp(rng.uniform(-0.3, 0.3)))
    side = min(max(side, CROP), *view.depth.shape)
    corner = centre - side // 2 + rng.normal(0, side * (0.12 if rng.random() < 0.85 else 0.6), 2)
    top, left = np.clip(corner, 0, np.array(view.depth.shape) - side).astype(int)
    window, flip = np.s_[top : top + side, left : left + side], rng.choice([-1, 1])

    def cut(image: Array) -> Array:
        return np.ascontiguousarray(np.rot90(image[window][:, ::flip], turns))

    depth, labels = sensor(cut(view.depth) / np.float32(1000), cut(view.instances), view.intrinsics.fx, rng)
    color = perhaps_photographed(None if view.color is None else cut(view.color), sensor is noise.protocol, rng)
    T_table_camera = misjudged(shifted(view.T_world_camera, (0, 0, -TABLE_HEIGHT)), distance, rng)
    inputs = mask_inputs(depth.round(3), color, cut(view.intrinsics.rays), T_table_camera, (CROP, CROP))
    return Crop(inputs, depth, labels, np.array([top, left]), flip < 0)
