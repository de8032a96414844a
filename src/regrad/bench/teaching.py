"""`teach`: `regrad teach` on rendered frames of its tool, against the tool's true poses."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

from regrad.bench.calibration import camera_frame, pose_error_report
from regrad.bench.trials import DISTANCE, TILT, Setup
from regrad.core.arrays import Pose
from regrad.core.choices import Preset
from regrad.core.frame import Frame
from regrad.core.poses import from_rpy, gap_between, invert, make_pose, orbit, transform
from regrad.dataset.presets import build_scene
from regrad.sim.body import Body
from regrad.sim.layout import Layout
from regrad.sim.objects.solids import block
from regrad.sim.objects.textures import plain
from regrad.sim.render.raycast import RaycastRenderer
from regrad.sim.render.stage import Lighting, Prop, Skin
from regrad.teaching.tool import FACES, SIDE, SQUARE, cube_net, face_points
from regrad.teaching.watcher import Hold, Watcher

REACH, HOLD, GRASPS = 0.12, 15, 4
MAX_TILT = np.radians(40)  # of the approach, about each level axis
TEXELS_PER_METRE = 4000
TRIANGLES = [[0, 2, 1], [0, 3, 2]]


def lesson_frames(
    layout: Layout, T_world_camera: Pose, grasps: Sequence[Pose], hold: int, rng: Generator
) -> Iterator[Frame]:
    """The scene alone, then the tool on each grasp, in the camera's frame."""
    cube, renderer = _cube_skin(), RaycastRenderer()
    stick = Body(block(0.012, 0.012, REACH - 0.04).shape("stick", "stick"), plain((90, 90, 90))).skin
    tools = [
        [Prop(cube, pose @ make_pose((0, 0, -REACH)), 1), Prop(stick, pose @ make_pose((0, 0, -REACH / 2)), 1)]
        for pose in grasps
    ]
    for tool in ([], *tools):
        renderer.set_stage([*layout.props(), *tool], Lighting.studio())
        take = camera_frame(renderer, T_world_camera)
        yield from (take(rng) for _ in range(hold))


def _cube_skin() -> Skin:
    triangles = np.concatenate([face_points(marker, SIDE * SQUARE)[TRIANGLES] for marker in FACES])
    uv = np.concatenate([(SQUARE + place + 1.5)[TRIANGLES] / 3 for place in FACES.values()])
    texture = np.dstack([np.maximum(cube_net(TEXELS_PER_METRE), 25)] * 3)
    shaded = Skin.wrapped(triangles, texture)
    return Skin(shaded.triangles, shaded.normals, uv.astype(np.float32), texture)


def teaching_scene(setup: Setup, number: int) -> list[tuple[float, float] | None]:
    """Each grasp's error in metres and radians, or None if it was not offered."""
    rng = np.random.default_rng([setup.seed, number])
    layout = build_scene(Preset.HEAP, setup.library(), rng, 1)
    body, pose = layout.objects[0]
    outline = transform(pose, body.shape.outline)
    spot = np.append(pose[:2, 3], outline[:, 2].max() - 0.015)
    grasps = [
        from_rpy(spot, (np.pi + rng.uniform(-1, 1) * MAX_TILT, rng.uniform(-1, 1) * MAX_TILT, turn))
        for turn in rng.uniform(0, 2 * np.pi) + np.arange(GRASPS) * 2 * np.pi / GRASPS
    ]
    T_world_camera, watcher = orbit(spot, rng.uniform(*DISTANCE), rng.uniform(*TILT), 0), Watcher(REACH, HOLD)
    events = enumerate(map(watcher.see, lesson_frames(layout, T_world_camera, grasps, HOLD, rng)))
    shown = {k // HOLD - 1: event.pose for k, event in events if isinstance(event, Hold)}
    return [
        gap_between(invert(T_world_camera) @ pose, shown[k]) if k in shown else None for k, pose in enumerate(grasps)
    ]


def teaching_report(scenes: Iterable[list[tuple[float, float] | None]]) -> dict[str, Any]:
    errors = [error for scene in scenes for error in scene]
    return {"grasps": len(errors)} | pose_error_report(errors)
