"""Random prints and surfaces. Prints have strong edges, so that a change of colour does not give away an object."""

import colorsys

import cv2
import numpy as np
from numpy.random import Generator

from regrad.core.arrays import Array

SIDE = 128
LETTERS = list("ABCDEFGHKLMNOPRSTUVWaeghmnorst0123456789")
PLAIN_SHARE = 0.3


def random_color(rng: Generator) -> tuple[float, ...]:
    saturation = rng.uniform(0, 0.2) if rng.random() < 0.35 else rng.uniform(0.3, 1)
    return tuple(255 * c for c in colorsys.hsv_to_rgb(rng.random(), saturation, rng.uniform(0.01, 1) ** 0.5))


def plain(color: tuple[float, ...]) -> Array:
    return np.full((SIDE, SIDE, 3), color, np.uint8)


def object_texture(rng: Generator) -> Array:
    return plain(random_color(rng)) if rng.random() < PLAIN_SHARE else printed(rng)


def printed(rng: Generator) -> Array:
    """Packaging: bands, panels, pictures and lettering in a few colours."""
    palette = [random_color(rng) for _ in range(rng.integers(2, 6))]
    image = plain(palette[0])
    for _ in range(rng.integers(2, 14)):
        color, kind = palette[rng.integers(len(palette))], rng.random()
        x, y = rng.integers(0, SIDE, 2).tolist()
        width, height = rng.integers(5, SIDE // 2, 2).tolist()
        if kind < 0.15:
            (image if rng.random() < 0.5 else image.swapaxes(0, 1))[y : y + height] = color
        elif kind < 0.33:
            image[y : y + height, x : x + width] = color
        elif kind < 0.48:
            cv2.ellipse(image, (x, y), (width // 2, height // 2), rng.uniform(0, 180), 0, 360, color, -1, cv2.LINE_AA)
        elif kind < 0.62:
            picture = np.s_[y : y + height, x : x + width]
            image[picture] = _mottled(color, 0.5, tuple(rng.integers(12, 48, 2)), rng)[picture]
        else:
            text = "".join(rng.choice(LETTERS, rng.integers(3, 10)))
            size = rng.uniform(0.25, 1)
            cv2.putText(image, text, (x - 30, y), int(rng.integers(5)), size, color, 1 + int(2 * size), cv2.LINE_AA)
    return image


def surface_texture(rng: Generator) -> Array:
    """A table, floor or wall: plain, grained like wood, speckled, or printed."""
    kind = rng.random()
    if kind < 0.15:
        return printed(rng)
    wood = tuple(255 * c for c in colorsys.hsv_to_rgb(*rng.uniform([0.04, 0.15, 0.3], [0.12, 0.6, 0.95])))
    if kind < 0.55:
        return _mottled(wood, rng.uniform(0.02, 0.2), (rng.integers(2, 6), rng.integers(20, SIDE)), rng)
    return _mottled(random_color(rng), rng.uniform(0, 0.15), (rng.integers(3, SIDE),) * 2, rng)


def _mottled(color: tuple[float, ...], contrast: float, cells: tuple[int | np.integer, ...], rng: Generator) -> Array:
    noise = rng.normal(size=(*cells, 1)) + 0.3 * rng.normal(size=(*cells, 3))
    smooth = cv2.resize(noise, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
    return np.asarray(np.clip(np.multiply(color, 1 + contrast * smooth), 0, 255), dtype=np.uint8)
