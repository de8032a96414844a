"""Simulated demonstrations: of the grasps on the true shapes, those that a person would show."""

from pathlib import Path

import numpy as np

from regrad.core.arrays import Array, Pose, unit
from regrad.core.choices import Preset
from regrad.core.frame import Frame
from regrad.core.poses import invert
from regrad.dataset.grasp_labels import label_grasps
from regrad.dataset.presets import build_scene, place_cameras
from regrad.dataset.records import GraspLabels
from regrad.perception.proposals import MIN_FACING
from regrad.robots.gripper import Gripper
from regrad.sensors.writing import save_frame
from regrad.sim import noise
from regrad.sim.objects.twelve import TAUGHT, OneObject
from regrad.sim.render.raycast import RaycastRenderer
from regrad.sim.render.stage import Lighting
from regrad.teaching.demonstrations import GRASPS, save_grasps

MIN_ANTIPODAL, MIN_CENTRE = 0.7, 0.3
SEARCHED = 150  # grasps on each placement
WIDTH = 640


def worth_showing(labels: GraspLabels, T_world_camera: Pose) -> Array:
    """The poses that are square to their object, not at its far end, and do not come from behind it."""
    sight = unit(labels.poses[:, :3, 3] - T_world_camera[:3, 3])
    facing = (sight * labels.poses[:, :3, 2]).sum(axis=1)
    is_good = (labels.antipodal > MIN_ANTIPODAL) & (labels.centre > MIN_CENTRE) & (facing > MIN_FACING)
    return np.asarray(labels.poses[is_good], float)


def demonstrate(folder: Path, gripper: Gripper, seed: int, number: int) -> None:
    """One placement of one of the taught objects, saved as `regrad teach` saves it."""
    scene, rng = folder / f"simulated_{seed}_{number:05d}", np.random.default_rng([seed, number])
    if (scene / GRASPS).exists():
        return
    preset = Preset.HEAP if rng.random() < 0.5 else Preset.TOWERS  # dropped, or set down
    layout = build_scene(preset, OneObject(TAUGHT[number % len(TAUGHT)]), rng, 1)
    if not layout.objects:
        return
    ((T_world_camera, camera),), renderer = place_cameras(preset, layout, 1, WIDTH, rng), RaycastRenderer()
    renderer.set_stage(layout.props(), Lighting.random(rng))
    picture = renderer.render(T_world_camera, camera)
    depth = noise.protocol(picture.depth, picture.labels, camera.fx, rng)[0]
    poses = worth_showing(label_grasps(layout, gripper, SEARCHED, 0, rng), T_world_camera)
    save_frame(scene, Frame(picture.color, depth, camera, check_unit=False))
    save_grasps(scene, list(invert(T_world_camera) @ poses), is_simulated=True)
