"""Planning how a held object goes down in a drop zone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from regrad.core.arrays import Array, Pose
from regrad.core.errors import Outcome, TaskError
from regrad.core.poses import UP, invert, make_pose, shifted, transform
from regrad.core.scene import Grasp
from regrad.motion.collision import Situation
from regrad.motion.obstacles import Obstacles
from regrad.motion.planner import PlanningError
from regrad.picking.held import HeldObject, Righting
from regrad.picking.moves import CLEARANCE, LIFT_SPEED, TOUCH_SPEED, Motion, Moves
from regrad.picking.placing import free_places
from regrad.robots.cell import DropZone

HOVER = 0.012  # m above the first height at which the object could touch down
BLIND_DROP = 0.004  # m that an object is let go from where there is no force sensor
MAX_DROP = 0.012  # m that the hand may hang below the object's likely underside
FINGER_CLEARANCE = 0.002  # m over the table
MAX_PLACES = 24  # for each way up


class ZoneFullError(TaskError):
    def __init__(self) -> None:
        super().__init__(Outcome.ZONE_FULL, "the drop zone has no room left within the arm's reach; empty it")


@dataclass(frozen=True, eq=False)
class Load:
    """An object in the hand, as it was taken."""

    held: HeldObject
    grasp: Grasp
    T_base_flange: Pose
    min_length: float = 0.0
    """How far it may hang under the grip, however little of it was seen."""

    @property
    def points(self) -> Array:
        """In the flange's frame."""
        return transform(invert(self.T_base_flange), self.held.points)

    def rise_to_hang(self, T_base_flange: Pose, table_height: float) -> float:
        """How much higher the hand must be for the object to clear the table, should it pivot between the pads."""
        grip = self.grasp.pose[:3, 3]
        length = max(np.linalg.norm(self.held.points - grip, axis=1).max() + CLEARANCE, self.min_length)
        return float(table_height + length - transform(T_base_flange @ invert(self.T_base_flange), grip[None])[0, 2])

    def rise(self, moves: Moves, start: Array, obstacles: Obstacles, at_least: float = 0.0) -> Motion:
        """Straight up to where it is clear, and could hang."""
        hanging = self.rise_to_hang(moves.kinematics.flange(start), obstacles.table_height)
        return moves.rise(start, Situation(obstacles, self.grasp.width, self.points), max(at_least, hanging))


@dataclass(frozen=True, eq=False)
class PlacePlan:
    carry: Motion
    lower: Motion
    touch_down: Motion


class PlacePlanner:
    def __init__(self, moves: Moves, rightings: Callable[[HeldObject, Array, float], list[Righting]] | None) -> None:
        """Only an arm that can feel for the table has `rightings`: a turned object's underside is a guess."""
        self._moves, self._rightings = moves, rightings

    def plan(
        self, start: Array, load: Load, obstacles: Obstacles, zones: Sequence[DropZone], feel_from: float = 0.0
    ) -> PlacePlan:
        """The object's bottom is unseen, so the last stretch feels for the table, at least from a flange height.

        Raises `PlanningError` if this grasp will not do, and `ZoneFullError` if the object has nowhere to go.
        """
        held, grasp, failure = load.held, load.grasp, None
        hand = [self._moves.model.hand_points(gap) for gap in (grasp.width, grasp.opening)]
        hand_points = transform(load.T_base_flange, np.vstack(hand))
        carrying, table = Situation(obstacles, grasp.width, load.points), obstacles.table_height
        turns = self._rightings(held, hand_points, table) if self._rightings and not held.is_on_table else []
        centre = held.seen.mean(axis=0)
        for righting in (*turns, held.unturned):
            tilt = make_pose(centre, righting.turn) @ make_pose(-centre)
            flange, points, seen, fingers = (
                tilt @ load.T_base_flange,
                *(transform(tilt, part) for part in (held.points, held.seen, hand_points)),
            )
            bottom = seen[:, 2].min() - righting.depth
            if bottom - fingers[:, 2].min() > MAX_DROP:
                failure = PlanningError("the hand would reach the table long before the object")
                continue
            # A mask's stray pixels can lie below the object's bottom, but its median cannot.
            deepest = np.median(seen[:, 2]) if self._rightings else bottom - BLIND_DROP
            last = min(deepest, fingers[:, 2].min() - FINGER_CLEARANCE) - table
            first = min(min(points[:, 2].min(), bottom) - table, last, flange[2, 3] - feel_from) - HOVER
            for motion in islice(free_places(obstacles, zones, points, fingers), MAX_PLACES):
                placed = Situation(obstacles.with_solid(transform(motion, points) - first * UP), grasp.opening)
                try:
                    lowest = shifted(motion @ flange, -last * UP)
                    hanging = load.rise_to_hang(lowest, table)
                    lower, touch_down = self._down(start, lowest, last - first, hanging, carrying, placed)
                except PlanningError as error:
                    failure = error
                else:
                    carry = self._moves.free(start, lower.trajectory.positions[0], carrying)
                    return PlacePlan(carry, lower, touch_down)
        raise PlanningError(f"no place in the drop zone suits this grasp: {failure}") if failure else ZoneFullError()

    def with_load(self, plan: PlacePlan, start: Array, load: Load) -> PlacePlan:
        """To the same place with another load, from higher up if that hangs lower."""
        carrying = replace(plan.carry.situation, held=load.points)
        hanging = load.rise_to_hang(self._moves.kinematics.flange(plan.carry.end), carrying.obstacles.table_height)
        _, above = self._moves.way_out(plan.carry.end, UP, carrying, hanging)
        lower = self._moves.line_to(above, plan.lower.end, LIFT_SPEED, replace(carrying, is_contact=True))
        return PlacePlan(self._moves.free(start, above, carrying), lower, plan.touch_down)

    def _down(
        self, start: Array, lowest: Pose, slowly: float, hanging: float, carrying: Situation, placed: Situation
    ) -> tuple[Motion, Motion]:
        moves, touching = self._moves, replace(carrying, is_contact=True)
        down = moves.postures([lowest], start, touching)[0]
        away = moves.postures([shifted(lowest, moves.withdrawal(lowest))], down, touching)[0]
        moves.way_out(away, UP, placed, 0)
        height, above = moves.way_out(down, UP, carrying, max(slowly + CLEARANCE, hanging))
        lower = moves.line(above, (slowly - height) * UP, LIFT_SPEED, touching)
        return lower, moves.line(lower.end, -slowly * UP, TOUCH_SPEED, touching)
