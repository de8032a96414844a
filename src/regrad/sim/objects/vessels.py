"""Hollow things."""

import numpy as np
from numpy.random import Generator

from regrad.sim.objects.solids import Solid, bent_rod, block, open_box, rod, union, vessel


def _handle(radius: float, height: float, rng: Generator) -> Solid:
    angles = np.linspace(-np.pi / 2, np.pi / 2, 5)
    reach = rng.uniform(0.025, 0.04)
    path = np.column_stack(
        [radius - 0.002 + reach * np.cos(angles), 0 * angles, height * (0.52 + 0.3 * np.sin(angles))]
    )
    return bent_rod(path, rng.uniform(0.004, 0.007))


def bowl(rng: Generator) -> Solid:
    radius = rng.uniform(0.05, 0.11)
    height, foot = radius * rng.uniform(0.55, 0.95), radius * rng.uniform(0.35, 0.6)
    belly = foot + (radius - foot) * rng.uniform(0.6, 0.8)
    return vessel([(foot, 0), (belly, 0.42 * height), (radius, height)], rng.uniform(0.004, 0.007))


def plate(rng: Generator) -> Solid:
    radius = rng.uniform(0.07, 0.125)
    return vessel([(radius * rng.uniform(0.55, 0.75), 0), (radius, rng.uniform(0.016, 0.03))], 0.005)


def mug(rng: Generator) -> Solid:
    radius, height = rng.uniform(0.033, 0.047), rng.uniform(0.07, 0.115)
    return vessel([(radius * rng.uniform(0.9, 1), 0), (radius, height)], 0.005) + _handle(radius * 0.97, height, rng)


def cup(rng: Generator) -> Solid:
    radius = rng.uniform(0.028, 0.048)
    return vessel([(radius * rng.uniform(0.6, 0.9), 0), (radius, rng.uniform(0.06, 0.14))], 0.004)


def pot(rng: Generator) -> Solid:
    radius, height = rng.uniform(0.06, 0.11), rng.uniform(0.06, 0.12)
    ears = [block(0.03, 0.05, 0.007, 0.008).at(k * (radius + 0.01), 0, height - 0.012) for k in (-1, 1)]
    return union([vessel([(radius * rng.uniform(0.82, 1), 0), (radius, height)], 0.005), *ears])


def pan(rng: Generator) -> Solid:
    radius, height = rng.uniform(0.05, 0.1), rng.uniform(0.025, 0.06)
    grip = rod((radius - 0.005, 0, height - 0.01), (radius + rng.uniform(0.09, 0.14), 0, height + 0.01), 0.009)
    return vessel([(0.85 * radius, 0), (radius, height)], 0.005) + grip


def tray(rng: Generator) -> Solid:
    x, y, z = rng.uniform([0.09, 0.07, 0.02], [0.24, 0.17, 0.09])
    return open_box(x, y, z, rng.uniform(0.004, 0.007))


def tape_roll(rng: Generator) -> Solid:
    radius = rng.uniform(0.03, 0.06)
    return vessel([(radius, 0), (radius, rng.uniform(0.018, 0.11))], radius * rng.uniform(0.2, 0.6), has_floor=False)


def basket(rng: Generator) -> Solid:
    x, y, z = rng.uniform([0.1, 0.08, 0.04], [0.18, 0.13, 0.07])
    angles = np.linspace(0, np.pi, 6)
    arch = np.column_stack([(x / 2 - 0.003) * np.cos(angles), 0 * angles, z - 0.005 + 0.45 * x * np.sin(angles)])
    return open_box(x, y, z, 0.005) + bent_rod(arch, 0.005)


def flowerpot(rng: Generator) -> Solid:
    radius, height = rng.uniform(0.04, 0.07), rng.uniform(0.06, 0.12)
    return vessel([(0.65 * radius, 0), (0.9 * radius, 0.8 * height), (radius, height)], 0.006)


def vase(rng: Generator) -> Solid:
    radius, height = rng.uniform(0.035, 0.06), rng.uniform(0.11, 0.2)
    profile = [(0.65 * radius, 0), (radius, 0.35 * height), (0.5 * radius, 0.8 * height), (0.62 * radius, height)]
    return vessel(profile, 0.005)


def pitcher(rng: Generator) -> Solid:
    radius, height = rng.uniform(0.04, 0.06), rng.uniform(0.11, 0.18)
    return vessel([(radius, 0), (0.85 * radius, height)], 0.005) + _handle(0.9 * radius, height, rng)
