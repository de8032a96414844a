"""Tables, bins and rooms."""

import numpy as np
from numpy.random import Generator

from regrad.core.arrays import Pose
from regrad.core.box import Box
from regrad.core.choices import Split
from regrad.core.poses import from_rpy
from regrad.sim.body import Body
from regrad.sim.objects import textures
from regrad.sim.objects.library import ProceduralLibrary
from regrad.sim.objects.solids import Solid, block, disc, open_box

Fixture = tuple[Body, Pose]

TABLE_HEIGHT = 0.5  # REGRAD's; the floor is at zero
TABLE_THICKNESS = 0.04
BIN_WALL = 0.008


def standing(name: str, solid: Solid, rng: Generator, at: tuple[float, float, float], yaw: float = 0.0) -> Fixture:
    """A fixture with the middle of its bottom at `at`."""
    shape = solid.shape(name, name)
    return Body(shape, textures.surface_texture(rng)), from_rpy(np.add(at, (0, 0, shape.size[2] / 2)), (0, 0, yaw))


def floor(rng: Generator) -> Fixture:
    return standing("floor", block(9, 9, 0.1), rng, (0, 0, -0.1))


def table(size: tuple[float, float], rng: Generator, at: tuple[float, float] = (0, 0)) -> Fixture:
    return standing("table", block(*size, TABLE_THICKNESS), rng, (*at, TABLE_HEIGHT - TABLE_THICKNESS))


def random_table(half_pile: float, rng: Generator) -> Fixture:
    """Round or square, with the pile anywhere on it."""
    spare = rng.uniform(0.02, 0.6, 2) * rng.uniform(0.2, 1)
    if rng.random() < 0.15:
        top = disc(half_pile * 1.42 + spare[0], TABLE_THICKNESS, 48)
        return standing("table", top, rng, (0, 0, TABLE_HEIGHT - TABLE_THICKNESS))
    return table(tuple(2 * (half_pile + spare)), rng, tuple(rng.uniform(-1, 1, 2) * spare))


def random_bin(rng: Generator) -> tuple[Fixture, Box]:
    """A bin on the table, and the space above its floor."""
    x, y, z = rng.uniform([0.34, 0.28, 0.06], [0.6, 0.45, 0.2])
    inside = Box(min=(-x / 2, -y / 2, TABLE_HEIGHT + BIN_WALL), max=(x / 2, y / 2, TABLE_HEIGHT + 0.6))
    return standing("bin", open_box(x, y, z, BIN_WALL), rng, (0, 0, TABLE_HEIGHT)), inside


def room(around: Fixture, rng: Generator) -> list[Fixture]:
    """Walls, furniture and oddments beyond the table."""
    top, T_world_table = around
    fixtures, clutter = [], ProceduralLibrary(Split.TRAIN)
    for side in rng.permutation(4)[: rng.integers(3)]:
        axis, sign = side % 2, 1 if side < 2 else -1
        at = T_world_table[:3, 3] * [1, 1, 0]
        at[axis] += sign * (top.shape.size[axis] / 2 + 0.03 + rng.exponential(0.3))
        fixtures.append(standing("wall", block(0.05, 6, rng.uniform(0.7, 2)), rng, tuple(at), axis * np.pi / 2))
    for _ in range(rng.integers(4, 14)):
        shape = clutter.draw(rng)
        shape = shape.scaled(rng.uniform(0.2, 1.0) / shape.size.max())
        angle = rng.uniform(0, 2 * np.pi)
        direction = np.array([np.cos(angle), np.sin(angle)])
        edge = (top.shape.size[:2] / 2 / np.abs(direction)).min()
        xy = T_world_table[:2, 3] + direction * (edge + np.hypot(*shape.size[:2]) / 2 + 0.05 + rng.exponential(0.4))
        pose = from_rpy((*xy, shape.size[2] / 2), (0, 0, rng.uniform(0, 2 * np.pi)))
        fixtures.append((Body(shape, textures.object_texture(rng)), pose))
    return fixtures
