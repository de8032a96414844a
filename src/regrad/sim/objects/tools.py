"""Elongated and handled things."""

import numpy as np
from numpy.random import Generator

from regrad.sim.objects.solids import Solid, bent_rod, block, disc, egg, rod, turned, union


def hammer(rng: Generator) -> Solid:
    length, head = rng.uniform(0.17, 0.3), rng.uniform(0.035, 0.06)
    shaft = rod((0, 0, 0), (length, 0, 0), rng.uniform(0.011, 0.016), 0.009)
    return shaft + rod((length, -head, 0), (length, head, 0), 0.015, rng.uniform(0.005, 0.015), sides=8)


def screwdriver(rng: Generator) -> Solid:
    grip, shaft = rng.uniform(0.07, 0.11), rng.uniform(0.05, 0.13)
    return rod((0, 0, 0), (grip, 0, 0), rng.uniform(0.011, 0.018), sides=8) + rod(
        (grip / 2, 0, 0), (grip + shaft, 0, 0), 0.0035
    )


def wrench(rng: Generator) -> Solid:
    length, width, thickness = rng.uniform([0.12, 0.016, 0.008], [0.24, 0.026, 0.015])
    jaws = [block(0.03, 0.6 * width, thickness).at(length / 2 + 0.02, k * 0.75 * width) for k in (-1, 1)]
    return union(
        [block(length, width, thickness, 0.006), disc(1.1 * width, thickness, 12).at(length / 2 - 0.008), *jaws]
    )


def spatula(rng: Generator) -> Solid:
    length = rng.uniform(0.12, 0.22)
    blade = block(rng.uniform(0.06, 0.1), rng.uniform(0.04, 0.075), 0.004, 0.008)
    return blade + rod((0.02, 0, 0.004), (0.03 + length, 0, rng.uniform(0.01, 0.04)), 0.004, 0.01)


def marker(rng: Generator) -> Solid:
    radius, length = rng.uniform(0.006, 0.012), rng.uniform(0.1, 0.16)
    return rod((0, 0, 0), (length, 0, 0), radius) + rod((0.7 * length, 0, 0), (length + 0.004, 0, 0), radius + 0.0015)


def drill(rng: Generator) -> Solid:
    height, radius = rng.uniform(0.12, 0.18), rng.uniform(0.022, 0.03)
    motor = rod((-0.06, 0, height), (0.06, 0, height), radius) + rod((0.05, 0, height), (0.11, 0, height), 0.016, 0.01)
    battery = block(rng.uniform(0.07, 0.1), rng.uniform(0.05, 0.07), 0.035, 0.008)
    return battery + rod((-0.015, 0, 0.02), (-0.005, 0, height), 0.018) + motor


def pliers(rng: Generator) -> Solid:
    length, spread = rng.uniform(0.08, 0.13), rng.uniform(0.02, 0.04)
    paths = [[(0, 0, 0), (-length / 2, k * 0.8 * spread, 0), (-length, k * spread, 0)] for k in (-1, 1)]
    return union(
        [rod((-0.012, 0, 0), (0.055, 0, 0), 0.013, 0.004, sides=6), *(bent_rod(path, 0.007) for path in paths)]
    )


def dumbbell(rng: Generator) -> Solid:
    radius, length = rng.uniform(0.02, 0.038), rng.uniform(0.05, 0.08)
    ends = [rod((k * length * 0.7, 0, 0), (k * (length + 0.02), 0, 0), radius, sides=6) for k in (-1, 1)]
    return union([rod((-length, 0, 0), (length, 0, 0), 0.012), *ends])


def ladle(rng: Generator) -> Solid:
    size = rng.uniform(0.05, 0.08)
    return egg(size, size, 0.5 * size, 0.8) + rod((0.3 * size, 0, 0.005), (rng.uniform(0.14, 0.22), 0, 0.04), 0.008)


def torch(rng: Generator) -> Solid:
    radius, length = rng.uniform(0.013, 0.02), rng.uniform(0.11, 0.2)
    return turned((radius, 0), (radius, 0.7 * length), (1.6 * radius, 0.85 * length), (1.6 * radius, length), sides=12)


def brush(rng: Generator) -> Solid:
    x, y, z = rng.uniform([0.06, 0.03, 0.025], [0.11, 0.06, 0.045])
    return block(x, y, z, 0.01) + rod((0, 0, z - 0.009), (x / 2 + rng.uniform(0.08, 0.14), 0, z), 0.009, 0.012)


def pipe_elbow(rng: Generator) -> Solid:
    angles = np.linspace(0, rng.uniform(1.0, 1.9), 5)
    path = rng.uniform(0.06, 0.1) * np.column_stack([np.sin(angles), np.cos(angles), 0 * angles])
    return bent_rod(path, rng.uniform(0.014, 0.028), sides=12)
