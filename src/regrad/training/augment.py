"""Turning an exact view into what some real camera might have given."""

import cv2
import numpy as np
from numpy.random import Generator

from regrad.core.arrays import Array, Pose
from regrad.core.poses import from_rpy
from regrad.sim import noise

SENSOR_SHARES = {
    noise.structured_light: 0.42,
    noise.active_stereo: 0.18,
    noise.time_of_flight: 0.12,
    noise.protocol: 0.28,
}
NO_COLOR_SHARE = 0.15
SLIVER_WIDTH, SLIVER_REACH = (0.003, 0.012), (0.015, 0.08)  # m


def random_sensor(rng: Generator) -> noise.Sensor:
    return list(SENSOR_SHARES)[rng.choice(len(SENSOR_SHARES), p=list(SENSOR_SHARES.values()))]


def misjudged(T_table_camera: Pose, distance: float, rng: Generator) -> Pose:
    """The pose as an imperfect fit of the plane gives it, turned about a point in view."""
    pivot = T_table_camera[:3, 3] + distance * T_table_camera[:3, 2]
    tilt = from_rpy(pivot + np.array([0, 0, rng.normal(0, 0.0015)]), rng.normal(0, 0.004, 3))
    return tilt @ from_rpy(-pivot, (0, 0, 0)) @ T_table_camera


def with_slivers(instances: Array, pixel: float, count: int, rng: Generator) -> tuple[Array, dict[int, int]]:
    """Masks as a segmenter gets them wrong on real frames: strips of an object's rim have ids of their own.

    `pixel` is a pixel's size in metres. Also returns the object that each sliver was cut from.
    """
    instances, hosts, ids = instances.copy(), {}, np.unique(instances[instances > 0])
    for number, host in enumerate(rng.permutation(ids)[:count], instances.max() + 1):
        own = instances == host
        inward = cv2.distanceTransform(np.pad(own, 1).astype(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
        rim = np.argwhere(own & (inward <= max(rng.uniform(*SLIVER_WIDTH) / pixel, 1)))
        strip = rim[np.linalg.norm(rim - rng.choice(rim), axis=1) < rng.uniform(*SLIVER_REACH) / pixel]
        if len(strip) < own.sum() / 4:
            instances[*strip.T], hosts[number] = number, int(host)
    return instances, hosts


def perhaps_photographed(color: Array | None, is_registered: bool, rng: Generator) -> Array | None:
    """Some cameras give no colour."""
    return None if color is None or rng.random() < NO_COLOR_SHARE else photographed(color, is_registered, rng)


def photographed(color: Array, is_registered: bool, rng: Generator, blur: tuple[float, float] = (0.4, 1.5)) -> Array:
    """Uneven light, glare, blur, grain, and the few pixels by which real colour misses its depth."""
    size = color.shape[1::-1]
    shift = rng.normal(0, 0.5 if is_registered else 2.0, 2)
    moved = cv2.warpAffine(color, np.array([[1, 0, shift[0]], [0, 1, shift[1]]]), size, borderMode=cv2.BORDER_REPLICATE)
    grey = rng.uniform(0, 0.6) ** 2
    mixing = (
        ((1 - grey) * np.eye(3)[rng.permutation(3)] + grey / 3)
        * rng.uniform(0.85, 1.15, (3, 1))
        * rng.uniform(0.6, 1.3)
    )
    image = cv2.transform(cv2.GaussianBlur(moved, (0, 0), rng.uniform(*blur)).astype(np.float32), mixing)
    light, glare = (
        cv2.resize(rng.standard_normal((cells, cells), np.float32), size, interpolation=cv2.INTER_CUBIC)
        for cells in (rng.integers(3, 9), rng.integers(8, 30))
    )
    grain = rng.standard_normal(size[::-1], np.float32) * rng.uniform(0, 6)
    added = 90 * np.maximum(glare - rng.uniform(1, 3), 0) + grain + rng.uniform(-15, 25)
    return np.asarray(
        np.clip(image * (1 + rng.uniform(0, 0.15) * light)[..., None] + added[..., None], 0, 255), np.uint8
    )
