"""Furniture-like and irregular things, at the size of toys."""

import numpy as np
from numpy.random import Generator

from regrad.core.arrays import unit
from regrad.sim.objects.solids import Solid, bent_rod, block, circle, disc, egg, hull, rod, turned, union


def _legs(x: float, y: float, height: float, side: float) -> Solid:
    return union(
        [block(side, side, height).at(i * (x - side) / 2, j * (y - side) / 2) for i in (-1, 1) for j in (-1, 1)]
    )


def table(rng: Generator) -> Solid:
    x, y, z = rng.uniform([0.1, 0.06, 0.04], [0.2, 0.12, 0.1])
    return _legs(0.92 * x, 0.92 * y, z + 0.001, rng.uniform(0.008, 0.015)) + block(x, y, 0.009).at(z=z)


def chair(rng: Generator) -> Solid:
    side, height = rng.uniform(0.055, 0.1), rng.uniform(0.04, 0.08)
    back = block(0.008, side, height * rng.uniform(0.8, 1.4)).at((side - 0.008) / 2, 0, height)
    return _legs(side, side, height + 0.001, 0.009) + block(side, side, 0.009).at(z=height) + back


def sofa(rng: Generator) -> Solid:
    x, y, z = rng.uniform([0.11, 0.05, 0.022], [0.2, 0.085, 0.04])
    arms = [block(0.016, y, 1.5 * z).at(k * (x - 0.016) / 2) for k in (-1, 1)]
    return union([block(x, y, z), block(x, 0.018, 2.1 * z).at(y=(y - 0.018) / 2), *arms])


def lamp(rng: Generator) -> Solid:
    foot, shade, height = rng.uniform([0.03, 0.035, 0.06], [0.05, 0.06, 0.13])
    profile = [(foot, 0), (foot, 0.012), (0.007, 0.012), (0.007, height), (shade, height), (0.6 * shade, height + 0.05)]
    return turned(*profile)


def bracket(rng: Generator) -> Solid:
    x, y, z = rng.uniform([0.06, 0.025, 0.04], [0.16, 0.07, 0.11])
    wall = rng.uniform(0.006, 0.025)
    return block(x, y, wall) + block(wall, y, z).at(rng.choice([0, (x - wall) / 2]))


def ball(rng: Generator) -> Solid:
    return egg(*[rng.uniform(0.04, 0.1)] * 3)


def fruit(rng: Generator) -> Solid:
    size = rng.uniform(0.045, 0.08)
    body = egg(size, size * rng.uniform(0.9, 1), size * rng.uniform(0.8, 1.4), rng.uniform(0.8, 1))
    return body + egg(0.55 * size, 0.55 * size, 0.9 * size).at(z=0.45 * size) if rng.random() < 0.3 else body


def banana(rng: Generator) -> Solid:
    angles = np.linspace(-1, 1, 6) * rng.uniform(0.45, 0.9)
    path = rng.uniform(0.1, 0.14) * np.column_stack([np.sin(angles), np.cos(angles), 0 * angles])
    return bent_rod(path, rng.uniform(0.014, 0.02) * np.array([0.4, 0.9, 1, 1, 0.9, 0.4]))


def rock(rng: Generator) -> Solid:
    return hull(
        unit(rng.normal(size=(rng.integers(14, 40), 3))) * rng.uniform([0.03, 0.022, 0.018], [0.07, 0.045, 0.04])
    )


def toy_animal(rng: Generator) -> Solid:
    x, y, leg = rng.uniform([0.07, 0.035, 0.02], [0.15, 0.07, 0.05])
    head = egg(*y * rng.uniform(0.7, 1.1, 3)).at(0.48 * x, 0, leg + 0.75 * y)
    return _legs(0.6 * x, 0.65 * y, leg + 0.3 * y, 0.25 * y) + egg(x, y, y, 0.8).at(z=leg + 0.3 * y) + head


def toy_car(rng: Generator) -> Solid:
    x, y, z = rng.uniform([0.09, 0.04, 0.018], [0.18, 0.07, 0.032])
    axles = [rod((k * 0.3 * x, -0.55 * y, 0), (k * 0.3 * x, 0.55 * y, 0), 0.6 * z) for k in (-1, 1)]
    return union([block(x, y, z, 0.008), block(0.5 * x, 0.9 * y, z, 0.006).at(-0.08 * x, 0, 0.9 * z), *axles])


def stool(rng: Generator) -> Solid:
    radius, height = rng.uniform(0.035, 0.06), rng.uniform(0.05, 0.1)
    feet, tops = circle(radius, 0, 3), circle(0.6 * radius, height + 0.005, 3)
    return union([disc(radius, 0.014).at(z=height), *(rod(a, b, 0.006) for a, b in zip(feet, tops, strict=True))])


def shelf(rng: Generator) -> Solid:
    x, y, z = rng.uniform([0.08, 0.035, 0.08], [0.15, 0.07, 0.16])
    boards = [block(x, y, 0.007).at(z=level) for level in np.linspace(0, z - 0.007, 3)]
    return union([*boards, *(block(0.007, y, z).at(k * (x - 0.007) / 2) for k in (-1, 1))])


def spool(rng: Generator) -> Solid:
    radius, height = rng.uniform(0.025, 0.05), rng.uniform(0.04, 0.09)
    core, top = radius * rng.uniform(0.45, 0.8), height - 0.007
    return turned((radius, 0), (radius, 0.007), (core, 0.007), (core, top), (radius, top), (radius, height))
