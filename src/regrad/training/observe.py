"""A stored view as perception would meet it."""

import numpy as np
from numpy.random import Generator

from regrad.core.arrays import Array
from regrad.core.frame import Frame
from regrad.core.poses import UP, make_pose, shifted
from regrad.dataset.records import View
from regrad.perception.tabletop import Tabletop
from regrad.sim import noise
from regrad.sim.surroundings import TABLE_HEIGHT
from regrad.training.augment import misjudged, perhaps_photographed, random_sensor

T_WORLD_TABLE = make_pose(TABLE_HEIGHT * UP)


def observed(view: View, rng: Generator, sensor: noise.Sensor | None = None) -> tuple[Tabletop, Array]:
    """A noisy frame in the world, with a slightly wrong pose, and its true masks."""
    sensor = sensor or random_sensor(rng)
    depth, instances = sensor(view.depth / np.float32(1000), view.instances, view.intrinsics.fx, rng)
    distance = float(np.linalg.norm(view.T_world_camera[:3, 3] - TABLE_HEIGHT * UP))
    T_world_camera = T_WORLD_TABLE @ misjudged(shifted(view.T_world_camera, -TABLE_HEIGHT * UP), distance, rng)
    frame = Frame(
        perhaps_photographed(view.color, sensor is noise.protocol, rng),
        depth.round(3),
        view.intrinsics,
        T_world_camera,
        check_unit=False,
    )
    return Tabletop(frame, np.append(UP, -TABLE_HEIGHT)), instances.astype(np.int32) * (frame.depth > 0)
