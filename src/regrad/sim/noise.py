"""What depth sensors do to an exact depth image. Depth is in metres, with 0 for no reading.

Each model also returns the labels, moved as the surface was, so that they still say whose depth each pixel has.
"""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from regrad.core.arrays import Array, Mask

Sensor = Callable[[Array, Array, float, Generator], tuple[Array, Array]]
"""(depth, labels, focal length in pixels, rng) to (depth, labels)."""

EDGE_JUMP = 0.02  # m between neighbouring pixels
PROTOCOL_NOISE = 0.0015  # m at 1 m, growing with the square of the depth
KINECT_STEP = 1 / (8 * 580 * 0.075)  # 1/m: an eighth of a pixel of disparity, over a 75 mm baseline


def protocol(depth: Array, labels: Array, focal: float, rng: Generator) -> tuple[Array, Array]:
    """The benchmarks' camera: white noise, and holes at edges and grazing angles."""
    noisy = depth + PROTOCOL_NOISE * depth**2 * rng.standard_normal(depth.shape, np.float32)
    holes = (_at_edges(depth) & (rng.random(depth.shape, np.float32) < 0.5)) | (
        _slope(depth, focal) > np.tan(np.radians(80))
    )
    return _without(noisy, holes), labels


def structured_light(depth: Array, labels: Array, focal: float, rng: Generator) -> tuple[Array, Array]:
    """A Kinect v1 or SR300: the projector's shadows, ragged edges, and disparity in steps."""
    holes = _shadows(depth, focal, rng) | (_slope(depth, focal) > np.tan(np.radians(rng.uniform(72, 86))))
    holes |= _field(depth, rng.uniform(4, 16), rng) > rng.uniform(2.3, 5)
    depth, labels, holes = _ragged(
        [depth, labels, holes.astype(np.uint8)], rng.uniform(0.3, 1.3), rng.uniform(3, 7), rng
    )
    depth = _smoothed(depth, rng.uniform(0.6, 2.0), EDGE_JUMP * rng.uniform(0.4, 1.2))
    step = KINECT_STEP * rng.uniform(0.4, 1.3)
    disparity = 1 / np.maximum(depth, 0.05) + step * rng.uniform(0.15, 0.5) * _field(depth, rng.uniform(2, 5), rng)
    disparity += step * rng.uniform(0, 0.8) * _field(depth, 90, rng)
    quantised = 1 / np.maximum(np.rint(disparity / step) * step, step)
    return _without(quantised, (holes > 0) | (depth == 0)), labels


def active_stereo(depth: Array, labels: Array, focal: float, rng: Generator) -> tuple[Array, Array]:
    """A RealSense D400: rounded, swollen shapes and a wavy surface."""
    holes = _shadows(depth, focal, rng) & (_field(depth, 25, rng) > rng.uniform(-1.5, 1))
    holes |= _field(depth, rng.uniform(6, 20), rng) > rng.uniform(2.5, 5)
    depth, labels, holes = _ragged(
        [depth, labels, holes.astype(np.uint8)], rng.uniform(0.5, 1.8), rng.uniform(6, 14), rng
    )
    depth = _smoothed(depth, rng.uniform(1.5, 6), rng.uniform(0.03, 0.25))
    waves = _field(depth, rng.uniform(8, 24), rng) + 0.25 * _field(depth, 3, rng) + _field(depth, 80, rng)
    return _without(depth + rng.uniform(0.0006, 0.0035) * depth**2 * waves, holes > 0), labels


def time_of_flight(depth: Array, labels: Array, focal: float, rng: Generator) -> tuple[Array, Array]:
    """An Azure Kinect: pixels that fly between surfaces, dropouts, and corners pushed back by multipath."""
    edges, slope = _at_edges(depth), _slope(depth, focal)
    mixed = _smoothed(depth, rng.uniform(0.6, 1.2), np.inf)
    # A hollow lies behind its surroundings' mean, and light that bounces in it arrives later still.
    hollow = np.clip(depth - _smoothed(depth, 6, np.inf), 0, 0.01)
    noisy = np.where(edges, mixed, depth) + rng.uniform(0.2, 0.8) * cv2.GaussianBlur(hollow, (0, 0), 2)
    noisy += rng.uniform(0.0005, 0.002) * np.maximum(depth, 0.6) * _field(depth, rng.uniform(1, 2), rng)
    holes = (edges & (_field(depth, 4, rng) > rng.uniform(-1, 1))) | (slope > np.tan(np.radians(rng.uniform(75, 87))))
    dark = np.isin(labels, rng.integers(1, 60, 2)) & (_field(depth, 10, rng) > rng.uniform(0, 1))
    return _without(noisy, holes | dark | (depth == 0)), labels


def paper_augmentations(depth: Array, labels: Array, focal: float, rng: Generator) -> tuple[Array, Array]:
    """REGRAD's six, which treat depth as a grey picture: the result is no longer metric."""
    level = np.float32(depth.max() / 255)
    grey = depth / level
    for _ in range(rng.integers(1, 4)):
        grey = grey + rng.uniform(0, 2.5) * rng.standard_normal(grey.shape, np.float32)
    for _ in range(rng.integers(0, 3)):
        shrink = 1 / rng.uniform(2.5, 5)
        coarse = cv2.resize(grey, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_NEAREST_EXACT)
        grey = cv2.resize(coarse, grey.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    for _ in range(rng.integers(0, 3)):
        grey = cv2.GaussianBlur(grey, (int(rng.choice([3, 5, 7])),) * 2, 0)
    holes = (np.abs(cv2.Laplacian(depth, -1, ksize=3)) > 4 * EDGE_JUMP) & (_field(depth, 6, rng) > rng.uniform(-1, 1))
    stripes = rng.uniform(0, 3) * np.sign(np.sin(np.arange(grey.shape[1]) / rng.uniform(2, 12)))
    return _without((grey + stripes) * rng.uniform(0.6, 1.2) * level, holes | (depth == 0)), labels


SENSORS: dict[str, Sensor] = {
    sensor.__name__: sensor
    for sensor in (protocol, structured_light, active_stereo, time_of_flight, paper_augmentations)
}


def _without(depth: Array, holes: Mask) -> Array:
    return np.where(holes | (depth < 0), 0, depth).astype(np.float32)


def _field(like: Array, grain: float, rng: Generator) -> Array:
    """Smooth noise of about unit variance, whose features are `grain` pixels wide."""
    height, width = like.shape
    coarse = rng.standard_normal((int(height / grain) + 2, int(width / grain) + 2), np.float32)
    return np.asarray(1.15 * cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC))


def _at_edges(depth: Array) -> Mask:
    return np.asarray(
        cv2.morphologyEx(depth, cv2.MORPH_GRADIENT, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))) > EDGE_JUMP
    )


def _slope(depth: Array, focal: float) -> Array:
    """The tangent of the angle of incidence. The gentler side of each pixel counts, so that a jump is not a slope."""
    padded = cv2.copyMakeBorder(depth, 1, 1, 1, 1, cv2.BORDER_REPLICATE)
    across, down = np.abs(np.diff(padded[1:-1], axis=1)), np.abs(np.diff(padded[:, 1:-1], axis=0))
    rise = cv2.magnitude(np.minimum(across[:, 1:], across[:, :-1]), np.minimum(down[1:], down[:-1]))
    return np.asarray(rise * focal / np.maximum(depth, 0.05))


def _shadows(depth: Array, focal: float, rng: Generator) -> Mask:
    """What a projector beside the lens cannot light: where its columns run backward along a row."""
    order = np.s_[:, :: rng.choice([-1, 1])]
    columns = (
        np.arange(depth.shape[1], dtype=np.float32)
        + focal * rng.uniform(0.02, 0.075) / np.where(depth > 0, depth, 9)[order]
    )
    return np.asarray(columns < np.maximum.accumulate(columns, axis=1) - 0.5)[order]


def _ragged(images: list[Array], pixels: float, grain: float, rng: Generator) -> list[Array]:
    rows, columns = np.indices(images[0].shape, np.float32)
    x, y = (axis + pixels * _field(images[0], grain, rng) for axis in (columns, rows))
    return [cv2.remap(image, x, y, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE) for image in images]


def _smoothed(depth: Array, sigma: float, max_jump: float) -> Array:
    """Blurred, except across jumps of more than `max_jump`."""
    seen = (depth > 0).astype(np.float32)
    blurred = cv2.GaussianBlur(depth, (0, 0), sigma) / np.maximum(cv2.GaussianBlur(seen, (0, 0), sigma), 1e-3)
    size = 2 * round(1.5 * sigma) + 1
    spread = cv2.morphologyEx(depth, cv2.MORPH_GRADIENT, np.ones((size, size), np.uint8))
    is_smooth = spread <= max_jump + size * 0.003  # the allowance is for a slanted surface
    return np.asarray(np.where(is_smooth, blurred * seen, cv2.medianBlur(depth, 5)))
