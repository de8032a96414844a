"""What a planner is asked, and what it returns. A planner plans and never moves anything."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from regrad.core.arrays import Array
from regrad.core.errors import RegradError
from regrad.motion.collision import Situation

CHECK_STEP = 0.005  # rad; under 6 mm at the end of a 1.1 m reach, less than any collision sphere's radius


class PlanningError(RegradError):
    """No such motion was found."""


@dataclass(frozen=True, eq=False)
class Trajectory:
    times: Array
    """(N,) seconds from its start."""
    positions: Array
    velocities: Array

    @property
    def end(self) -> Array:
        return np.asarray(self.positions[-1])


class Planner(Protocol):
    def to_joints(self, start: Array, goal: Array, situation: Situation) -> Trajectory:
        """Any free motion to the goal."""

    def straight(self, start: Array, shift: Array, speed: float, situation: Situation) -> Trajectory:
        """The flange moves by `shift` in the base frame without turning, at up to `speed` m/s."""


def densified(path: Array, step: float = CHECK_STEP) -> Array:
    """The waypoints, and enough between them that no joint moves by more than `step`."""
    counts = np.maximum(np.ceil(np.abs(np.diff(path, axis=0)).max(axis=1) / step), 1)
    knots = np.append(0, np.cumsum(counts))
    return np.column_stack([np.interp(np.arange(knots[-1] + 1), knots, joint) for joint in path.T])
