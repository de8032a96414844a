"""Poses as people write them, and the camera's calibration in each form that it comes in."""

import json
from itertools import count
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import ConfigDict, Field
from scipy.spatial.transform import Rotation

from regrad.core.arrays import Pose
from regrad.core.errors import InputError
from regrad.core.files import write_atomically
from regrad.core.poses import from_quaternion, from_rpy, invert
from regrad.core.settings import Settings, read_yaml
from regrad.robots.robot import ARM_JOINTS, Robot

MAX_PLAUSIBLE_LENGTH = 5.0  # m; more means millimetres

Length = Annotated[float, Field(ge=-MAX_PLAUSIBLE_LENGTH, le=MAX_PLAUSIBLE_LENGTH)]
Angle = Annotated[float, Field(ge=-2 * np.pi - 1e-3, le=2 * np.pi + 1e-3)]
Mount = Literal["base", "flange"]


class Placement(Settings):
    xyz: tuple[Length, Length, Length] = (0, 0, 0)
    rpy: tuple[Angle, Angle, Angle] = (0, 0, 0)

    @classmethod
    def of(cls, pose: Pose, **others: Any) -> Self:
        rpy = Rotation.from_matrix(pose[:3, :3]).as_euler("xyz")
        return cls(xyz=tuple(pose[:3, 3].tolist()), rpy=tuple(rpy.tolist()), **others)

    @property
    def pose(self) -> Pose:
        return from_rpy(self.xyz, self.rpy)


class Calibration(Placement):
    """The camera's pose in what it is mounted on."""

    xyz: tuple[Length, Length, Length]
    rpy: tuple[Angle, Angle, Angle]
    frame: str | None = None
    """The TF frame that this is the pose of, if it is not the images' optical frame."""


class CalibrationFile(Calibration):
    """What `regrad calibrate` writes."""

    format: Literal[1]
    mount: Mount
    views: int
    residual_px: float
    uncertainty_mm: float
    uncertainty_degrees: float

    def save(self, path: Path) -> Path | None:
        """A file that is there already is kept under another name, which is returned."""
        kept = None
        if path.exists():
            kept = next(old for k in count(1) if not (old := path.with_name(f"{path.name}.{k}")).exists())
            write_atomically(kept, path.read_bytes())
        lines = (f"{key}: {json.dumps(value)}\n" for key, value in self.model_dump(exclude_none=True).items())
        write_atomically(path, "".join(lines).encode())
        return kept


class _Vector(Settings):
    x: Length
    y: Length
    z: Length


class _Quaternion(_Vector):
    w: float


class _Transform(Settings):
    translation: _Vector
    rotation: _Quaternion


class _Parameters(Settings):
    model_config = ConfigDict(extra="ignore")
    calibration_type: Literal["eye_in_hand", "eye_on_base"]
    robot_base_frame: str
    robot_effector_frame: str
    tracking_base_frame: str


class _EasyHandeye(Settings):
    parameters: _Parameters
    transform: _Transform


def read_calibration(path: Path, robot: Robot) -> tuple[Mount, Calibration]:
    """From `regrad calibrate` or from easy_handeye2."""
    if not (isinstance(content := read_yaml(path), dict) and "transform" in content):
        own = CalibrationFile.read(path)
        return own.mount, own
    theirs = _EasyHandeye.read(path)
    names, at, turn = theirs.parameters, theirs.transform.translation, theirs.transform.rotation
    if abs(np.linalg.norm(xyzw := [turn.x, turn.y, turn.z, turn.w]) - 1) > 0.01:
        raise InputError(f"{path}: the rotation is not a unit quaternion")
    is_on_wrist = names.calibration_type == "eye_in_hand"
    parent, mount = (
        (names.robot_effector_frame, robot.arm.flange) if is_on_wrist else (names.robot_base_frame, robot.base)
    )
    fixed = [link.name for link in robot.arm_model.links if robot.bodies[link.name] == ARM_JOINTS * is_on_wrist]
    if parent not in fixed:
        raise InputError(f"{path} is relative to '{parent}'; calibrate against one of {', '.join(fixed)}")
    poses = robot.arm_model.link_poses({})
    pose = invert(poses[mount]) @ poses[parent] @ from_quaternion((at.x, at.y, at.z), xyzw)
    return "flange" if is_on_wrist else "base", Calibration.of(pose, frame=names.tracking_base_frame)
