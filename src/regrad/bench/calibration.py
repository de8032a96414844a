"""`calibration`: `regrad calibrate` on rendered views of its board, against the camera's true pose."""

from collections.abc import Callable, Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from regrad.bench.trials import Setup
from regrad.calibration.board import SQUARE, SQUARES, board_image
from regrad.calibration.hand_eye import solve
from regrad.calibration.views import read_view, save_view, view_folders
from regrad.core.arrays import Pose
from regrad.core.errors import InputError
from regrad.core.frame import Frame
from regrad.core.poses import from_rpy, gap_between, invert, make_pose
from regrad.motion.kinematics import Kinematics
from regrad.robots.cell import CellFile
from regrad.sim import noise
from regrad.sim.render.raycast import RaycastRenderer
from regrad.sim.render.stage import Lighting, Prop, Skin
from regrad.sim.workcell import CAMERA

VIEWS = 20
DISTANCE, TILT, ROLL = (0.4, 0.7), 0.5, 0.7  # m, and rad to either side
JOINT_ERROR = 3e-4  # rad; about 0.3 mm at the flange
PRINT_SCALE = (0.96, 1.0)
GRAIN = 3.0  # of 255
TEXELS = 100  # to a square
T_FLANGE_BOARD = from_rpy((-0.126, 0.084, 0.2), (np.pi, 0, 0))


def render_views(config: CellFile, folder: Path, rng: Generator, tilt: float = TILT, count: int = VIEWS) -> None:
    """The cell file's calibration is the truth."""
    kinematics, T_mount_camera = Kinematics(config.robot), config.calibration.pose
    skin, renderer, near = _board_skin(rng.uniform(*PRINT_SCALE)), RaycastRenderer(), np.array(config.look_poses[0])
    middle = make_pose((*(-SQUARE * np.array(SQUARES) / 2), 0))
    on_table = from_rpy((*config.workspace.centre[:2], config.table_height), (np.pi, 0, np.pi / 2)) @ middle
    while len(view_folders(folder)) < count:
        position = rng.uniform(*DISTANCE) * np.array([*rng.uniform(-1, 1, 2) * (0.25, 0.15), 1])
        T_camera_board = from_rpy(position, rng.uniform(-1, 1, 3) * (tilt, tilt, ROLL)) @ middle
        flange: Pose = (
            on_table @ invert(T_mount_camera @ T_camera_board)
            if config.has_wrist_camera
            else T_mount_camera @ T_camera_board @ invert(T_FLANGE_BOARD)
        )
        for joints in kinematics.solutions(flange, near)[:1]:
            renderer.set_stage(
                [Prop(skin, T_camera_board, 1)], Lighting(rng.uniform(0.3, 0.8), np.eye(3)[2:], np.zeros((1, 3)))
            )
            frame = camera_frame(renderer, np.eye(4))(rng)
            measured = joints + rng.normal(0, JOINT_ERROR, len(joints))
            save_view(folder / f"{len(view_folders(folder)):03d}", frame, config.robot.joint_names, measured)


def camera_frame(renderer: RaycastRenderer, T_world_camera: Pose) -> Callable[[Generator], Frame]:
    """Takes frames of the stage as a lens and a sensor give them: smooth at edges, and each with its own noise."""
    picture = renderer.render(T_world_camera, CAMERA.resized(3 * CAMERA.width, 3 * CAMERA.height))
    color = cv2.resize(picture.color, (CAMERA.width, CAMERA.height), interpolation=cv2.INTER_AREA)
    color, depth = cv2.GaussianBlur(color, (0, 0), 0.6), picture.depth[1::3, 1::3].copy()

    def take(rng: Generator) -> Frame:
        grainy = (color + GRAIN * rng.standard_normal(color.shape, np.float32)).clip(0, 255).astype(np.uint8)
        return Frame(grainy, noise.protocol(depth, depth, CAMERA.fx, rng)[0].round(3), CAMERA)

    return take


def _board_skin(scale: float) -> Skin:
    side, texture = SQUARES[0] + 1, np.full((TEXELS * (SQUARES[0] + 1),) * 2 + (3,), 255, np.uint8)
    board = board_image(TEXELS)
    texture[TEXELS // 2 :, TEXELS // 2 :][: board.shape[0], : board.shape[1]] = np.maximum(board, 25)[..., None]
    uv = np.array([[(0, 0), (1, 1), (1, 0)], [(0, 0), (0, 1), (1, 1)]], np.float32)
    triangles = np.pad((uv * side - 0.5) * SQUARE * scale, ((0, 0), (0, 0), (0, 1))).astype(np.float32)
    return Skin(triangles, np.array([(0, 0, -1)] * 2, np.float32), uv, texture)


def calibration_scene(setup: Setup, number: int) -> tuple[float, float] | None:
    """The error in metres and radians, or None if the views were refused."""
    config = setup.config()
    with TemporaryDirectory() as folder:
        render_views(config, Path(folder), np.random.default_rng([setup.seed, number]))
        views = [read_view(path, config) for path in view_folders(Path(folder))]
    try:
        return gap_between(config.calibration.pose, solve([view for view in views if view]).T_mount_camera)
    except InputError:
        return None


def pose_error_report(runs: Iterable[tuple[float, float] | None]) -> dict[str, Any]:
    results = list(runs)
    errors = np.array([error for error in results if error] or [(np.nan, np.nan)]) * (1000, np.degrees(1))
    (median_mm, median_degrees), (worst_mm, worst_degrees) = np.percentile(errors, (50, 100), axis=0).round(2).tolist()
    return {
        "refused": results.count(None), "median_mm": median_mm, "worst_mm": worst_mm,
        "median_degrees": median_degrees, "worst_degrees": worst_degrees,
    }  # fmt: skip
