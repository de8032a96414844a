"""A gripper as data: its stroke and its outline."""

from functools import cached_property
from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from regrad.core.arrays import Array, Pose
from regrad.core.poses import from_rpy
from regrad.core.settings import Settings
from regrad.robots.catalogue import find

MAX_PLAUSIBLE_GAP = 0.5  # m; more means millimetres


class StrokePoint(Settings):
    position: float
    """Of the driven joint."""
    gap: float = Field(ge=0, le=MAX_PLAUSIBLE_GAP)
    reach: PositiveFloat
    """From the gripper's base to its fingertips."""


class Section(Settings):
    """A slice of the hand's outline, from the end of the one before to `until` behind the fingertips."""

    until: PositiveFloat
    width: PositiveFloat
    """Across the fingers, along the grasp's x."""
    span: tuple[PositiveFloat, PositiveFloat]
    """Outer size along the closing direction, when closed and when open."""


class Pin(Settings):
    """A joint that closes a loop of the linkage, which URDF cannot express. Only the simulator uses it."""

    links: tuple[str, str]
    at: tuple[float, float, float]
    """In the gripper's base, with all joints at zero."""


class Gripper(Settings):
    """The fingers close along the x axis of the URDF's root link, and point along its z."""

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
        return np.array([(point.position, point.gap, point.reach) for point in self.stroke]).T

    def position_at(self, gap: float) -> float:
        return float(np.interp(gap, self._stroke[1], self._stroke[0]))

    def gap_at(self, position: float) -> float:
        positions, gaps, _ = self._stroke[:, np.argsort(self._stroke[0])]
        return float(np.interp(position, positions, gaps))

    def reach_at(self, gap: float) -> float:
        return float(np.interp(gap, self._stroke[1], self._stroke[2]))

    def T_grasp_gripper(self, width: float) -> Pose:
        """The gripper's base in the frame of a grasp on something this wide."""
        return from_rpy((0, 0, self.tip_overhang - self.reach_at(width)), (0, 0, np.pi / 2))

    @cached_property
    def sections(self) -> Array:
        """(N, 5) start, end, half width, half span when closed, and the half span gained per metre of gap."""
        starts = [0.0] + [section.until for section in self.outline[:-1]]
        return np.array(
            [
                (start, s.until, s.width / 2, s.span[0] / 2, (s.span[1] - s.span[0]) / 2 / self.max_opening)
                for start, s in zip(starts, self.outline, strict=True)
            ]
        )
