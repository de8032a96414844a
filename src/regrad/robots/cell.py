"""The cell file: one robot, one camera, and the space they work in."""

from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from regrad.core.arrays import Array, Mask, Pose
from regrad.core.box import Box
from regrad.core.errors import InputError
from regrad.core.methods import Methods
from regrad.core.poses import from_rpy, transform
from regrad.core.settings import Settings
from regrad.robots.arm import Arm
from regrad.robots.catalogue import SIM_CELL, find
from regrad.robots.gripper import Gripper
from regrad.robots.parallel import Size
from regrad.robots.robot import Robot

MAX_PLAUSIBLE_LENGTH = 5.0  # m; more means millimetres
CAMERA_HALF_SIZE = 0.07  # m; a cube this size holds an Azure Kinect, the largest camera supported

Length = Annotated[float, Field(ge=-MAX_PLAUSIBLE_LENGTH, le=MAX_PLAUSIBLE_LENGTH)]
Angle = Annotated[float, Field(ge=-2 * np.pi - 1e-3, le=2 * np.pi + 1e-3)]


class Placement(Settings):
    xyz: tuple[Length, Length, Length] = (0, 0, 0)
    rpy: tuple[Angle, Angle, Angle] = (0, 0, 0)

    @property
    def pose(self) -> Pose:
        return from_rpy(self.xyz, self.rpy)


class ArmSettings(Settings):
    model: str
    speed: float = Field(default=0.2, gt=0, le=1)
    """The share of the arm's speed and acceleration limits that plans may use."""
    controller: str = "/scaled_joint_trajectory_controller/follow_joint_trajectory"
    wrench_topic: str | None = "/force_torque_sensor_broadcaster/wrench"
    max_lag: float = Field(default=0.005, gt=0, le=0.05)
    """Without a force sensor, a flange this far behind its controller's setpoint has met something."""


class GripperSettings(Settings):
    model: str
    mount: Placement = Placement()
    """The gripper's base in the arm's flange."""
    force: PositiveFloat | None = None
    """By default, the gripper file's."""
    payload: float = Field(default=2.0, gt=0, le=50)
    """In kilograms. A lift that takes more force than this weighs is given up."""
    controller: str = "/gripper_controller/gripper_cmd"


class CameraSettings(Settings):
    mount: Literal["base", "flange"] = "base"
    calibration: Placement
    """The optical frame, in the frame that it is mounted on."""
    size: tuple[Size, Size, Size] = (0.14, 0.04, 0.04)
    """Of a camera on the flange: the width, height and depth of its body behind the lens."""
    color_topic: str = "/camera/color/image_raw"
    depth_topic: str = "/camera/aligned_depth_to_color/image_raw"
    info_topic: str = "/camera/color/camera_info"


class DropZone(Settings):
    use: Literal["aside", "delivery"]
    """Cleared objects go aside; a retrieved target goes to delivery."""
    min: tuple[Length, Length]
    max: tuple[Length, Length]

    @model_validator(mode="after")
    def _has_area(self) -> Self:
        if not np.less(self.min, self.max).all():
            raise ValueError("each value of min must be below that of max")
        return self

    def contains(self, points: Array) -> Mask:
        return np.asarray(((points[..., :2] >= self.min) & (points[..., :2] <= self.max)).all(axis=-1))


class CellFile(Settings):
    """Every length is in metres, in the frame of the arm's root link, whose z is up."""

    format: Literal[1]
    arm: ArmSettings
    gripper: GripperSettings
    camera: CameraSettings
    perception: Methods = Methods()
    table_height: Length
    workspace: Box
    """Objects are looked for and picked only inside it."""
    obstacles: tuple[Box, ...] = ()
    look_poses: tuple[tuple[Angle, ...], ...] = Field(min_length=1)
    """Joint positions that leave the camera a clear view. The nearest that can be reached is used."""
    drop_zones: tuple[DropZone, ...]

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if {zone.use for zone in self.drop_zones} != {"aside", "delivery"}:
            raise ValueError("drop_zones needs a zone with use 'aside' and one with use 'delivery'")
        for zone in self.drop_zones:
            if np.less(zone.min, self.workspace.max[:2]).all() and np.greater(zone.max, self.workspace.min[:2]).all():
                raise ValueError(
                    f"the drop zone at {zone.min} overlaps the workspace, so objects would be picked again"
                )
        for box in (self.workspace, *self.obstacles):
            if np.abs([box.min, box.max]).max() > MAX_PLAUSIBLE_LENGTH:
                raise ValueError(
                    f"the box at {box.min} lies over {MAX_PLAUSIBLE_LENGTH:g} m away; lengths are in metres"
                )
        if not self.workspace.min[2] < self.table_height < self.workspace.max[2]:
            raise ValueError("the workspace must reach from below the table's top to above it")
        return self

    @classmethod
    def load(cls, name: str | Path = SIM_CELL, gripper: str | None = None) -> "CellFile":
        """Read a built-in cell or a file, check it against its arm, and make its paths absolute.

        `gripper` replaces the file's hand, with that hand's own force.
        """
        cell = cls.read(path := find("cell", name))
        if gripper:
            update = {"model": str(find("gripper", gripper).resolve()), "force": None}
            cell = cell.model_copy(update={"gripper": cell.gripper.model_copy(update=update)})
        parts: dict[str, ArmSettings | GripperSettings] = {"arm": cell.arm, "gripper": cell.gripper}
        cell = cell.model_copy(
            update={
                kind: part.model_copy(update={"model": str(find(kind, part.model, path.parent).resolve())})
                for kind, part in parts.items()
            }
        )
        if weights := cell.perception.weights:
            methods = cell.perception.model_copy(update={"weights": (path.parent / weights.expanduser()).resolve()})
            cell = cell.model_copy(update={"perception": methods})
        lower, upper = cell.robot.limits
        for pose in cell.look_poses:
            if len(pose) != len(lower) or (pose < lower).any() or (pose > upper).any():
                raise InputError(f"{path}: the look pose {pose} must be {len(lower)} angles within the arm's limits")
        return cell

    @cached_property
    def robot(self) -> Robot:
        width, height, depth = self.camera.size
        body = Box(min=(-width / 2, -height / 2, -depth), max=(width / 2, height / 2, -0.001)).corners
        camera = transform(self.camera.calibration.pose, body) if self.has_wrist_camera else None
        return Robot(Arm.load(self.arm.model), Gripper.load(self.gripper.model), self.gripper.mount.pose, camera)

    @property
    def has_wrist_camera(self) -> bool:
        return self.camera.mount == "flange"

    @property
    def grip_force(self) -> float:
        return self.gripper.force or self.robot.gripper.force

    def extent(self, border: float) -> tuple[Array, Array]:
        """The lowest and highest x and y of the arm's base, the workspace and the drop zones, with a border."""
        zones = [corner for zone in self.drop_zones for corner in (zone.min, zone.max)]
        corners = np.array([(0, 0), self.workspace.min[:2], self.workspace.max[:2], *zones])
        return corners.min(axis=0) - border, corners.max(axis=0) + border

    @property
    def fixed_obstacles(self) -> tuple[Box, ...]:
        """The listed obstacles and a fixed camera."""
        if self.has_wrist_camera:
            return self.obstacles
        eye = np.array(self.camera.calibration.xyz)
        return (*self.obstacles, Box(min=tuple(eye - CAMERA_HALF_SIZE), max=tuple(eye + CAMERA_HALF_SIZE)))
