"""Making one scene. It depends on the options and its number alone, so any worker can make any scene."""

from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.random import Generator
from pydantic import Field

from regrad.core.choices import Preset, RendererName, Split
from regrad.core.errors import InputError
from regrad.core.settings import Settings
from regrad.dataset.grasp_labels import label_grasps
from regrad.dataset.presets import PAPER_CAMERA, PAPER_VIEWS, build_scene, place_cameras
from regrad.dataset.records import ObjectLabel, Record, View
from regrad.robots.gripper import Gripper
from regrad.sim.objects.folder import FolderLibrary
from regrad.sim.objects.library import Library, ProceduralLibrary
from regrad.sim.objects.shape import Shape
from regrad.sim.render.choose import make_renderer
from regrad.sim.render.stage import Lighting
from regrad.sim.support import support_graph

DEFAULT_WIDTH = 640
MAX_OBJECTS = 200  # labels are bytes
BUILD_TRIES = 20


class Options(Settings):
    preset: Preset = Preset.MIXED
    split: Split = Split.TRAIN
    seed: int = Field(default=0, ge=0)
    objects: Path | None = None
    procedural_share: float = Field(default=0, ge=0, le=1)
    """With `objects`, the share that is drawn from the procedural families instead."""
    count: int | None = Field(default=None, ge=1, le=MAX_OBJECTS)
    views: int = Field(default=len(PAPER_VIEWS), ge=1, le=len(PAPER_VIEWS))
    width: int | None = Field(default=None, ge=64, le=4096)
    color: bool = True
    grasps: int = Field(default=1000, ge=0, le=100_000)
    lifts: int = Field(default=10, ge=0)
    gripper: str = "robotiq_2f85"
    renderer: RendererName = RendererName.RAYCAST


def generate_scene(options: Options, number: int) -> Record:
    seeds = np.random.SeedSequence([options.seed, list(Split).index(options.split), number]).spawn(3)
    scene_rng, view_rng, grasp_rng = map(np.random.default_rng, seeds)
    layouts = (build_scene(options.preset, library(options), scene_rng, options.count) for _ in range(BUILD_TRIES))
    layout = next((layout for layout in layouts if layout.objects), None)
    if layout is None:
        raise InputError(f"no object stayed on the table in {BUILD_TRIES} tries; they are too large for this preset")
    lighting, renderer = Lighting.random(view_rng), _renderer(options.renderer)
    renderer.set_stage(layout.props(), lighting)
    width = options.width or (PAPER_CAMERA.width if options.preset == Preset.PAPER else DEFAULT_WIDTH)
    views = []
    for pose, intrinsics in place_cameras(options.preset, layout, options.views, width, view_rng):
        picture = renderer.render(pose, intrinsics, options.color)
        views.append(
            View(pose, intrinsics, np.rint(picture.depth * 1000).astype(np.uint16), picture.labels, picture.color)
        )
    objects = [ObjectLabel(body.shape.name, body.shape.category, pose) for body, pose in layout.objects]
    grasps = label_grasps(layout, Gripper.load(options.gripper), options.grasps, options.lifts, grasp_rng)
    return Record(objects, support_graph(layout), views, grasps, layout, lighting)


class _Blend:
    def __init__(self, folder: FolderLibrary, procedural: ProceduralLibrary, procedural_share: float) -> None:
        self.folder, self.procedural, self.procedural_share = folder, procedural, procedural_share

    def draw(self, rng: Generator) -> Shape:
        return (self.procedural if rng.random() < self.procedural_share else self.folder).draw(rng)


@lru_cache(maxsize=1)
def library(options: Options) -> Library:
    procedural = ProceduralLibrary(options.split)
    if options.objects is None:
        return procedural
    folder = FolderLibrary(options.objects, options.split, any_size=options.preset == Preset.PAPER)
    return _Blend(folder, procedural, options.procedural_share)


_renderer = lru_cache(maxsize=1)(make_renderer)
