"""A gripper as data: its stroke and its outline."""

from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from regrad.core.arrays import Array, Pose
from regrad.core.poses import from_rpy
from regrad.core.settings import Settings
from regrad.robots.catalogue import find
from regrad.robots.parallel import Parallel

MAX_PLAUSIBLE_GAP = 0.5  # m; more means millimetres


class StrokePoint(Settings):
    position: float
    """Of the driven joint."""
    gap: float = Field(ge=0, le=MAX_PLAUSIBLE_GAP)
    reach: PositiveFloat
    """From the gripper's base to its fingertips, along the approach."""
    offset: float = 0.0
    """From the base to midway between the pads, along the closing direction."""


class Section(Settings):
    """A slice of the hand's outline, from the end of the one before to `until` behind the fingertips."""

    until: PositiveFloat
    width: PositiveFloat
    """Across the fingers, along the grasp's x."""
    span: tuple[PositiveFloat, PositiveFloat]
    """Outer size along the closing direction, when closed and when open."""
    shift: float = 0.0
    """How far its middle is from the approach's axis, along the closing direction."""


class Pin(Settings):
    """A joint that closes a loop of the linkage, which URDF cannot express. Only the simulator uses it."""

    links: tuple[str, str]
    at: tuple[float, float, float]
    """In the gripper's base, with all joints at zero."""


class Gripper(Settings):
    """The fingers close along the x axis of the URDF's root link and point along its z, both turned by `tilt`."""

    format: Literal[1]
    urdf: Path | None = None
    """Without one, the hand is a plain parallel gripper whose shape is its outline."""
    joint: str = "finger_joint"
    """The driven joint; the others mimic it."""
    stroke: tuple[StrokePoint, ...] = Field(min_length=2)
    """From closed to open."""
    tip_overhang: PositiveFloat
    """How far the fingertips reach past a grasp's origin."""
    finger_length: PositiveFloat
    """Behind the fingertips, the hand is hollow this far."""
    outline: tuple[Section, ...] = Field(min_length=2)
    pins: tuple[Pin, ...] = ()
    tilt: float = Field(default=0.0, ge=-np.pi / 2, le=np.pi / 2)
    """About the root link's y."""
    force: PositiveFloat = 40.0
    """At each pad, unless the cell file says otherwise."""
    parallel: Parallel | None = None
    """Dimensions, which stand for the stroke, the outline and the two lengths."""

    @model_validator(mode="before")
    @classmethod
    def _from_dimensions(cls, data: Any) -> Any:
        dimensions = data.get("parallel") if isinstance(data, dict) else None
        return Parallel.model_validate(dimensions).gripper_keys() | data if dimensions else data

    @model_validator(mode="after")
    def _is_ordered(self) -> Self:
        if (np.diff([point.gap for point in self.stroke]) <= 0).any():
            raise ValueError("the stroke must run from closed to open")
        if (np.diff([section.until for section in self.outline]) <= 0).any():
            raise ValueError("the outline must run from the fingertips to the wrist")
        return self

    @classmethod
    def load(cls, name: str | Path, folder: Path = Path()) -> "Gripper":
        path = find("gripper", name, folder)
        gripper = cls.read(path)
        return gripper.model_copy(update={"urdf": gripper.urdf and path.parent / gripper.urdf})

    @property
    def max_opening(self) -> float:
        return self.stroke[-1].gap

    @cached_property
    def _stroke(self) -> Array:
        return np.array([(point.position, point.gap, point.reach, point.offset) for point in self.stroke]).T

    @cached_property
    def _gaps(self) -> tuple[Array, Array]:
        order = np.argsort(self._stroke[0])
        return self._stroke[0, order], self._stroke[1, order]

    def position_at(self, gap: float) -> float:
        return float(np.interp(gap, self._stroke[1], self._stroke[0]))

    def gap_at(self, position: float) -> float:
        return float(np.interp(position, *self._gaps))

    def reach_at(self, gap: float) -> float:
        return float(np.interp(gap, self._stroke[1], self._stroke[2]))

    def T_grasp_gripper(self, width: float) -> Pose:
        """The gripper's base in the frame of a grasp on something this wide."""
        offset = np.interp(width, self._stroke[1], self._stroke[3])
        return from_rpy((0, -offset, self.tip_overhang - self.reach_at(width)), (0, -self.tilt, np.pi / 2))

    @cached_property
    def is_symmetric(self) -> bool:
        """Whether a half turn about the approach gives the same grasp."""
        return not (self.tilt or self._stroke[3].any() or self.sections[:, 5].any())

    @cached_property
    def sections(self) -> Array:
        """(N, 6) start, end, half width, half span when closed, the half span gained per metre of gap, and shift."""
        starts = [0.0] + [section.until for section in self.outline[:-1]]
        return np.array(
            [
                (start, s.until, s.width / 2, s.span[0] / 2, (s.span[1] - s.span[0]) / 2 / self.max_opening, s.shift)
                for start, s in zip(starts, self.outline, strict=True)
            ]
        )
