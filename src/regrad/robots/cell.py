"""The cell file: one robot, one camera, and the space they work in."""

from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from regrad.core.arrays import Array, Mask
from regrad.core.box import Box
from regrad.core.errors import InputError
from regrad.core.methods import Methods
from regrad.core.poses import transform
from regrad.core.settings import Settings
from regrad.robots.arm import Arm
from regrad.robots.catalogue import SIM_CELL, find
from regrad.robots.devices import ArmSettings, CameraSettings, GripperSettings, RecordingSettings, SafetySettings
from regrad.robots.gripper import Gripper
from regrad.robots.placement import MAX_PLAUSIBLE_LENGTH, Angle, Calibration, Length, read_calibration
from regrad.robots.robot import Robot

CAMERA_HALF_SIZE = 0.07  # m; a cube this size holds an Azure Kinect, the largest camera supported
PATHS = (
    ("arm", "kinematics"), ("camera", "calibration_file"), ("camera", "recording"), ("camera", "python"),
    ("perception", "weights"), ("recordings", "folder"),
)  # fmt: skip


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
    safety: SafetySettings = SafetySettings()
    recordings: RecordingSettings = RecordingSettings()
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
        for section, key in PATHS:
            if given := getattr(getattr(cell, section), key):
                cell = cell.changed(section, **{key: (path.parent / given.expanduser()).absolute()})
        cell = cell.changed("arm", model=str(find("arm", cell.arm.model, path.parent).resolve()))
        if gripper:
            cell = cell.changed("gripper", model=str(find("gripper", gripper).resolve()), force=None, driver="topics")
        cell = cell.changed("gripper", model=str(find("gripper", cell.gripper.model, path.parent).resolve()))
        if (source := cell.camera.calibration_file) and cell.camera.calibration:
            raise InputError(f"{path} has both camera.calibration and camera.calibration_file; keep one")
        if source and source.exists():
            mount, calibration = read_calibration(source, cell.robot)
            if mount != cell.camera.mount:
                raise InputError(
                    f"{source} is for a camera on the {mount}, but {path} has camera.mount {cell.camera.mount}"
                )
            cell = cell.changed("camera", calibration=calibration)
        lower, upper = cell.robot.limits
        for pose in cell.look_poses:
            if len(pose) != len(lower) or (pose < lower).any() or (pose > upper).any():
                raise InputError(f"{path}: the look pose {pose} must be {len(lower)} angles within the arm's limits")
        return cell

    def changed(self, section: str, **values: Any) -> "CellFile":
        sections = dict(self) | {section: getattr(self, section).model_copy(update=values)}
        return CellFile.model_construct(**{key: sections[key] for key in CellFile.model_fields})

    @property
    def calibration(self) -> Calibration:
        if self.camera.calibration is None:
            missing = f"{self.camera.calibration_file} does not exist" if self.camera.calibration_file else ""
            raise InputError(
                f"{missing or 'the cell file has no camera.calibration or camera.calibration_file'}; "
                "`regrad calibrate` finds the camera's pose"
            )
        return self.camera.calibration

    @cached_property
    def robot(self) -> Robot:
        arm, camera, at = Arm.load(self.arm.model), None, self.camera.calibration
        if self.has_wrist_camera and at:
            width, height, depth = self.camera.size
            body = Box(min=(-width / 2, -height / 2, -depth), max=(width / 2, height / 2, -0.001)).corners
            # A frame other than the optical one has x ahead and z up.
            camera = transform(at.pose, body[:, [2, 0, 1]] if at.frame and "optical" not in at.frame else body)
        arm = arm.model_copy(update={"kinematics": self.arm.kinematics or arm.kinematics})
        return Robot(arm, Gripper.load(self.gripper.model), self.gripper.mount.pose, camera)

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
        if self.has_wrist_camera or self.calibration.frame == self.robot.base:
            return self.obstacles
        eye = np.array(self.calibration.xyz)
        return (*self.obstacles, Box(min=tuple(eye - CAMERA_HALF_SIZE), max=tuple(eye + CAMERA_HALF_SIZE)))
