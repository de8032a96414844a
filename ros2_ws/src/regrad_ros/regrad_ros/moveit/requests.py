"""What the planner asks of the MoveIt process. Plain data, so that neither side loads the other's libraries."""

from dataclasses import dataclass

from regrad.core.arrays import Array, Pose

GROUP = "arm"
HELD = "regrad_held"


@dataclass(frozen=True, eq=False)
class Setup:
    parameter_file: str
    base: str
    flange: str
    joints: list[str]
    """The arm's, in the order of every array of joint positions."""


@dataclass(frozen=True, eq=False)
class Held:
    vertices: Array
    """In the flange's frame."""
    triangles: Array
    touch_links: list[str]


@dataclass(frozen=True, eq=False)
class World:
    solids: dict[str, Array]
    """By name, boxes (N, 2, 3) as their lowest and highest corners."""
    held: Held | None
    may_touch: list[tuple[str, str]]
    """Pairs of names of solids, links or the held object."""
    hand_joints: dict[str, float]


@dataclass(frozen=True, eq=False)
class Search:
    """Answered with times, positions and velocities, or with None."""

    start: Array
    goal: Array
    room: Array
    """(2, 6) the lowest and highest joint positions on the way."""
    world: World


@dataclass(frozen=True, eq=False)
class Follow:
    """Answered with joint positions for the flange's poses, up to the first that has none."""

    start: Array
    flanges: list[Pose]
