"""Calibration views on disk: frame folders, each with the arm's joints."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from regrad.calibration.board import find_corners
from regrad.calibration.hand_eye import BoardView
from regrad.core.arrays import Array
from regrad.core.errors import InputError
from regrad.core.files import write_atomically
from regrad.core.frame import Frame
from regrad.core.poses import invert
from regrad.core.settings import Settings
from regrad.robots.cell import CellFile
from regrad.robots.placement import Angle
from regrad.sensors.files import read_frame
from regrad.sensors.writing import save_frame

JOINTS = "joints.yaml"


class _JointsFile(Settings):
    format: Literal[1]
    joints: dict[str, Angle]


def view_folders(folder: Path) -> list[Path]:
    return sorted(path.parent for path in folder.glob(f"*/{JOINTS}"))


def save_view(folder: Path, frame: Frame, names: Sequence[str], joints: Array) -> None:
    """The joints go last, so a view that was cut short does not count."""
    save_frame(folder, frame)
    write_atomically(
        folder / JOINTS, json.dumps({"format": 1, "joints": dict(zip(names, joints.tolist(), strict=True))}).encode()
    )


def read_joints(folder: Path, names: Sequence[str]) -> Array:
    joints = _JointsFile.read(folder / JOINTS).joints
    if missing := [name for name in names if name not in joints]:
        raise InputError(f"{folder / JOINTS} lacks {missing[0]}; is it from another arm?")
    return np.array([joints[name] for name in names])


def read_view(folder: Path, config: CellFile) -> BoardView | None:
    """None if the board is not seen."""
    frame, robot = read_frame(folder), config.robot
    if frame.color is None or (found := find_corners(frame.color)) is None:
        return None
    flange = robot.link_poses(read_joints(folder, robot.joint_names), 0)[robot.arm.flange]
    return BoardView(folder.name, flange if config.has_wrist_camera else invert(flange), frame.intrinsics, *found)
