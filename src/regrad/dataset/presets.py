"""Recipes for scenes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from regrad.core.arrays import Array, Pose
from regrad.core.box import Box
from regrad.core.choices import Preset
from regrad.core.intrinsics import Intrinsics
from regrad.core.poses import from_rpy, invert, look_at, orbit, transform
from regrad.sim import surroundings
from regrad.sim.body import Body
from regrad.sim.layout import Layout
from regrad.sim.objects.library import Library
from regrad.sim.piles import HEAP, STACKS, Site, build_pile
from regrad.sim.surroundings import TABLE_HEIGHT

PAPER_SIZE = (0.08, 0.2)
PAPER_DAMPING = (1.0, 1.5)
PAPER_CAMERA = Intrinsics(1791.3844, 1791.3844, 640, 480, 1280, 960)
PAPER_VIEWS = [(0.8, 0), (0.8, -0.8), (0.8, 0.8), (-0.8, 0), (-0.8, 0.8), (-0.8, -0.8), (0, -0.8), (0, 0), (0, 0.8)]
DISTANCE = (0.4, 1.6)
TILT = (0.0, np.radians(60))
FOCAL_PER_WIDTH = (0.75, 1.0)  # from a Kinect's field of view to a RealSense's
MAX_SIZE = 0.35
SAME_PRINT_SHARE = 0.12


@dataclass(frozen=True)
class Recipe:
    moves: Mapping[str, float]
    count: tuple[int, int]
    share: float
    """Of the mixed preset's scenes."""
    favours: str | None = None
    """Draw mostly "blocky" or "hollow" objects."""
    twins: float = 0.08
    """The chance that an object is a copy of the one before."""
    room: float = 0.35
    largest_first: bool = True


RECIPES = {
    Preset.PAPER: Recipe(HEAP, (5, 20), 0, twins=0, room=0),
    Preset.HEAP: Recipe(HEAP, (4, 16), 0.16),
    Preset.STACKS: Recipe(STACKS, (4, 16), 0.22),
    Preset.TOWERS: Recipe({"beside": 1, "on_top": 3}, (2, 9), 0.15, "blocky"),
    Preset.BRIDGES: Recipe({"beside": 3, "bridge": 2, "on_top": 1}, (3, 10), 0.07, "blocky"),
    Preset.LEANING: Recipe({"beside": 2, "lean": 3, "on_top": 1}, (2, 9), 0.07, "blocky"),
    Preset.NESTED: Recipe({"beside": 2, "nest": 3}, (3, 10), 0.08, "hollow", twins=0.2),
    Preset.FLUSH: Recipe({"beside": 1, "flush": 5, "on_top": 1}, (2, 10), 0.12, "blocky", twins=0.25),
    Preset.OVERHANGS: Recipe({"beside": 1, "on_top": 3, "bridge": 1}, (2, 7), 0, "blocky", largest_first=False),
    Preset.BIN: Recipe({"drop": 2, "beside": 1}, (4, 16), 0.06),
    Preset.ROOM: Recipe({"beside": 5, "on_top": 1, "nest": 0.5}, (2, 12), 0.07, room=1),
}


def build_scene(preset: Preset, library: Library, rng: Generator, count: int | None = None) -> Layout:
    if preset == Preset.MIXED:
        preset = list(RECIPES)[rng.choice(len(RECIPES), p=[recipe.share for recipe in RECIPES.values()])]
    recipe = RECIPES[preset]
    bodies = _draw_bodies(recipe, library, count or int(rng.integers(recipe.count[0], recipe.count[1] + 1)), rng)
    half = 0.5 if preset == Preset.PAPER else 0.22 + 0.012 * len(bodies)
    site = Site(
        Box(min=(-half, -half, TABLE_HEIGHT), max=(half, half, TABLE_HEIGHT + 0.6)), half * rng.uniform(0.3, 0.55)
    )
    table = surroundings.random_table(max(half, 0.31), rng)
    if preset == Preset.PAPER:
        bodies, site, table = (
            [_as_in_paper(body, rng) for body in bodies],
            replace(site, spread=0.15),
            surroundings.table((1, 1), rng),
        )
    fixtures = [table, surroundings.floor(rng)]
    if preset == Preset.BIN:
        bin_fixture, inside = surroundings.random_bin(rng)
        fixtures, site = [*fixtures, bin_fixture], Site(inside, 0.25 * inside.size[:2].min())
    layout = build_pile(bodies, fixtures, site, recipe.moves, rng, recipe.largest_first)
    return replace(layout, fixtures=(*fixtures, *(surroundings.room(table, rng) if rng.random() < recipe.room else [])))


def _draw_bodies(recipe: Recipe, library: Library, count: int, rng: Generator) -> list[Body]:
    bodies: list[Body] = []
    while len(bodies) < count:
        if bodies and rng.random() < recipe.twins:
            bodies.append(bodies[-1])
            continue
        shapes = [library.draw(rng) for _ in range(3 if recipe.favours and rng.random() < 0.7 else 1)]
        if recipe.favours == "hollow":
            shape = max(shapes, key=lambda shape: len(shape.parts))
        else:
            shape = max(shapes, key=lambda shape: shape.hull.volume / shape.size.prod() / len(shape.parts))
        body = Body.random(shape.scaled(MAX_SIZE / shape.size.max()) if shape.size.max() > MAX_SIZE else shape, rng)
        bodies.append(replace(body, texture=bodies[-1].texture) if bodies and rng.random() < SAME_PRINT_SHARE else body)
    return bodies


def _as_in_paper(body: Body, rng: Generator) -> Body:
    resized = Body.random(body.shape.scaled(rng.uniform(*PAPER_SIZE) / body.shape.size.max()), rng)
    return replace(resized, texture=body.texture, damping=(rng.uniform(*PAPER_DAMPING), rng.uniform(*PAPER_DAMPING)))


def paper_camera(index: int, width: int) -> tuple[Pose, Intrinsics]:
    x, y = PAPER_VIEWS[index]
    return look_at((x, y, 2.1), (-0.15 * np.sign(x), -0.15 * np.sign(y), 0)), PAPER_CAMERA.resized(
        width, width * 3 // 4
    )


def place_cameras(
    preset: Preset, layout: Layout, count: int, width: int, rng: Generator
) -> list[tuple[Pose, Intrinsics]]:
    height = width * 3 // 4
    if preset == Preset.PAPER:
        return [paper_camera(index, width) for index in range(count)]
    middle = np.mean([pose[:3, 3] for _, pose in layout.objects], axis=0)
    return [
        (_random_view(middle, layout, rng), Intrinsics.centred(width * rng.uniform(*FOCAL_PER_WIDTH), width, height))
        for _ in range(count)
    ]


def _random_view(middle: Array, layout: Layout, rng: Generator) -> Pose:
    """A view of the pile that no wall or furniture blocks."""
    while True:
        target = middle + rng.normal(0, [0.05, 0.05, 0.01])
        distance, tilt = rng.triangular(DISTANCE[0], 0.75, DISTANCE[1]), rng.triangular(TILT[0], 0.8 * TILT[1], TILT[1])
        pose = orbit(target, distance, tilt, rng.uniform(0, 2 * np.pi)) @ from_rpy(
            (0, 0, 0), (0, 0, rng.normal(0, 0.1))
        )
        sight = np.linspace(middle + np.array([0, 0, 0.25]), pose[:3, 3], 40)
        inside = (np.abs(transform(invert(at), sight)) < body.shape.size / 2 + 0.02 for body, at in layout.fixtures)
        if not any(points.all(axis=1).any() for points in inside):
            return pose
