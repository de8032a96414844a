"""What the pick loop needs from a robot, real or simulated, and what it reports."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol

from regrad.core.arrays import Array
from regrad.core.errors import Outcome
from regrad.core.frame import Frame
from regrad.core.scene import Scene
from regrad.motion.planner import Trajectory

EarlyLook = Callable[[], Scene | None]
"""Waits for the scene. None if the frame was of no use, as when the arm hid the table."""


class Cell(Protocol):
    """Every call returns in bounded time, and raises `TaskError` on a fault or a cancel."""

    def joints(self) -> Array: ...

    def gap(self) -> float: ...

    def look(self, thorough: bool = False) -> Scene:
        """Perceive a frame taken after this call, in the base frame, with ids that last between looks."""

    def begin_look(self) -> EarlyLook:
        """As `look`, but the caller may go on. The frame is of the next moment at which the arm rests."""

    def glance(self) -> Frame:
        """Only a frame taken after this call, without the robot, in the pose that the last look gave the camera."""

    def pause(self, seconds: float) -> None: ...

    def move(self, trajectory: Trajectory, max_force: float | None = None, gap: float | None = None) -> bool:
        """Run it. With `max_force`, stop on meeting something, as `ContactGuard` judges. True if it so stopped.

        With `gap`, the fingers go there meanwhile, and are at rest when this returns.
        """

    def grip(self, gap: float) -> float:
        """Move the fingers toward this gap, and return the one at which they came to rest."""


class Phase(StrEnum):
    LOOK = "look"
    PLAN = "plan"
    PICK = "pick"
    PLACE = "place"
    CHECK = "check"
    RETRY = "retry"
    END = "end"


@dataclass(frozen=True)
class Step:
    phase: Phase
    message: str
    object_id: int = 0
    scene: Scene | None = None
    """What a look showed."""
    trajectories: Sequence[Trajectory] = ()
    """A pick's plan, from the reach to the touch-down."""


@dataclass(frozen=True)
class Report:
    outcome: Outcome
    message: str
    moved: tuple[int, ...]
    """The objects that were set down in a drop zone, in order."""
    attempts: int
    order: tuple[int, ...] = ()
    """Of a plan alone: the objects that would be moved, as far as one look tells."""
