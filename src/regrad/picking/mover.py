"""Running planned motions on a cell, and noticing when a pick has gone wrong."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from enum import StrEnum

import numpy as np
from scipy.optimize import nnls

from regrad.core.arrays import Array, Pose
from regrad.core.errors import Outcome, TaskError
from regrad.core.poses import UP
from regrad.motion.check import START_TOLERANCE, check_trajectory
from regrad.motion.collision import Situation
from regrad.motion.obstacles import Obstacles
from regrad.motion.planner import PlanningError, densified
from regrad.picking.cell import Cell
from regrad.picking.moves import APPROACH_SPEED, LIFT_SPEED, TOUCH_SPEED, Motion, Moves
from regrad.picking.pick_plan import PickPlan
from regrad.picking.place_plan import MAX_DROP, Load, PlacePlan
from regrad.robots.cell import CellFile

BUMP_FORCE = 25.0  # N that stops an approach
TOUCH_FORCE = 8.0  # N that says the object is down
GRAVITY = 9.81
EMPTY_GAP = 0.0015  # m more than the fingers were sent to
SQUEEZE = 0.008  # m of gap; sent this far past an object, the fingers press with their whole force
CLOSING_STEP = 0.016  # m
STROKE_STEP = 0.01  # m of gap, over which a tip keeps within 0.1 mm of a straight line
ON_THE_WAY = 0.003  # m; under half the margin of the hand's collision spheres
TIP_CLEARANCE = 0.0008  # m over the table


class Fault(StrEnum):
    BUMPED = "the hand met something on its way in"
    EMPTY = "the hand closed on nothing"
    STUCK = "it is stuck, or heavier than the payload"
    LOADED = "something else moved with it, so it was put back"
    AWKWARD = "as it hung, it had no way to a drop zone, so it was put back"
    SLIPPED = "it slipped while being lifted"
    DROPPED = "it slipped while being carried"


class Mover:
    def __init__(self, cell: Cell, moves: Moves, config: CellFile) -> None:
        self._cell, self._moves, self._config, self._gripper = cell, moves, config, config.robot.gripper
        self._max_pull = BUMP_FORCE + GRAVITY * config.gripper.payload
        self.is_gripping: bool | None = None
        """Whether the fingers were last told to close, or None if they have not been told anything."""

    @property
    def flange(self) -> Pose:
        return self._moves.kinematics.flange(self._cell.joints())

    def is_holding(self) -> bool:
        gap, closed = self._cell.gap(), self._gripper.stroke[0].gap
        if self.is_gripping is None and closed + EMPTY_GAP < gap < self._gripper.max_opening - EMPTY_GAP:
            # Closing a little further keeps any hold, and shows whether there is one.
            probe = max(gap - SQUEEZE, closed)
            self.is_gripping = self._cell.grip(probe) > max(probe + EMPTY_GAP, gap - SQUEEZE / 2)
            if self.is_gripping:
                self._cell.grip(0)
        return bool(self.is_gripping) and self._cell.gap() > closed + EMPTY_GAP

    def closes_on_something(self) -> bool:
        """A light thing can stay wedged in the open fingers. If none has, they open again."""
        gap, self.is_gripping = self._cell.gap(), True
        self._cell.grip(0)
        if not self.is_holding():
            self.open(gap)
        return self.is_gripping

    def open(self, gap: float) -> None:
        self._cell.grip(gap)
        self.is_gripping = False

    def to_look_pose(self, poses: Sequence[Array], obstacles: Obstacles) -> None:
        """To the first of these that can be reached."""
        situation, failure = Situation(obstacles, self._cell.gap()), None
        if self._moves.model.first_hit(self._cell.joints(), situation):
            self._run(self._moves.escape(self._cell.joints(), situation))
        for pose in poses:
            if np.abs(pose - self._cell.joints()).max() < START_TOLERANCE:
                return
            try:
                motion = self._moves.free(self._cell.joints(), pose, situation)
            except PlanningError as error:
                failure = error
            else:
                self._travel(motion)
                return
        raise TaskError(Outcome.UNREACHABLE, f"no look pose can be reached: {failure}")

    def take(self, plan: PickPlan) -> Fault | None:
        """Reach for the object, and close on it."""
        gap, reach = plan.load.grasp.opening, plan.reach
        # The fingers move on the way, if that is free with them as they are now, too.
        as_now = replace(reach.situation, gap=self._cell.gap())
        if self._moves.model.first_hit(densified(reach.trajectory.positions), as_now):
            self.open(gap)
        self.is_gripping = False
        self._travel(reach, gap)
        if self._run(plan.approach, BUMP_FORCE):
            return self._back_out(plan, Fault.BUMPED)
        self._close(plan)
        return None if self.is_holding() else self._back_out(plan, Fault.EMPTY)

    def lift(self, plan: PickPlan, taken_at: Array, by: float | None = None) -> Fault | None:
        """All the way, or only this far."""
        motion = self._moves.line(self._cell.joints(), by * UP, LIFT_SPEED, plan.lift.situation) if by else plan.lift
        if self._run(motion, self._max_pull):
            return self.put_back(plan, Fault.STUCK, taken_at)
        if self.is_holding():
            return None
        return self._back_out(plan, Fault.SLIPPED) if by else Fault.SLIPPED

    def put_back(self, plan: PickPlan, fault: Fault, taken_at: Array) -> Fault:
        down = self._down_to(taken_at, APPROACH_SPEED, plan.lift.situation, plan.load.grasp.opening)
        # A stuck object pulls hard on the wrist, and the end of that pull must not count as a contact.
        self._run(down, BUMP_FORCE + self._max_pull if fault == Fault.STUCK else BUMP_FORCE)
        return self._back_out(plan, fault)

    def lower_back(self, plan: PickPlan, taken_at: Array) -> bool:
        """Return a lifted object to its place. If it no longer fits there, rise again and keep hold of it."""
        above, situation = self._cell.joints(), plan.lift.situation
        self._run(self._down_to(taken_at, APPROACH_SPEED, situation, plan.load.grasp.opening), TOUCH_FORCE)
        if self.flange[2, 3] - self._moves.kinematics.flange(taken_at)[2, 3] > MAX_DROP:
            self._run(self._moves.line_to(self._cell.joints(), above, LIFT_SPEED, situation))
            return False
        self._back_out(plan, Fault.AWKWARD)
        return True

    def carry(self, plan: PlacePlan) -> Fault | None:
        self._travel(plan.carry)
        return None if self.is_holding() else Fault.DROPPED

    def lower(self, plan: PlacePlan) -> bool:
        """To just over where the object could touch down. False if it stopped on something before."""
        return not self._run(plan.lower, BUMP_FORCE)

    def touch_down(self, load: Load, plan: PlacePlan) -> None:
        """Should the object slip out here, the fingers would close and advance. So near the table they may not."""
        end, gap = self._moves.kinematics.flange(plan.touch_down.end), self._cell.gap()
        if self._shortfall(end, 0) > 0:
            self._cell.grip(gap := max(gap - SQUEEZE, 0))
        down = self._down_to(plan.touch_down.end, TOUCH_SPEED, plan.touch_down.situation, gap, load.grasp.opening)
        self._run(down, TOUCH_FORCE)

    def rise(self, load: Load, obstacles: Obstacles) -> None:
        self._run(load.rise(self._moves, self._cell.joints(), obstacles))

    def let_go(self, load: Load, plan: PlacePlan) -> None:
        """Open, and withdraw."""
        self.open(load.grasp.opening)
        touching = replace(plan.lower.situation, held=None, gap=load.grasp.opening)
        with suppress(PlanningError):  # the way to the look pose starts by rising instead
            self._run(
                self._moves.line(self._cell.joints(), self._moves.withdrawal(self.flange), APPROACH_SPEED, touching)
            )

    def _close(self, plan: PickPlan) -> None:
        """A linkage's fingertips advance as they close. Near the table it closes in steps, and rises to keep clear.

        An object can give way after the fingers have met it, so the last step allows for their whole stroke.
        """
        self.is_gripping, gap, has_met = True, plan.load.grasp.width, False
        while gap > 0 and self._shortfall(self.flange, 0) > TIP_CLEARANCE / 2:
            gap = 0 if has_met else max(gap - CLOSING_STEP, 0)
            if (rise := self._shortfall(self.flange, gap)) > TIP_CLEARANCE / 2:
                up = self._moves.line(self._cell.joints(), rise * UP, APPROACH_SPEED, plan.approach.situation)
                self._run(up, self._max_pull)
            has_met = self._cell.grip(gap) > gap + EMPTY_GAP
        self._cell.grip(0)

    def _down_to(self, joints: Array, speed: float, situation: Situation, *gaps: float) -> Motion:
        """Or short of there, if the fingers would reach the table on their way to one of these gaps."""
        end = self._moves.kinematics.flange(joints)
        shift = (end - self.flange)[:3, 3] + max(0, *(self._shortfall(end, gap) for gap in gaps)) * UP
        return self._moves.line(self._cell.joints(), shift, speed, situation)

    def _shortfall(self, flange: Pose, gap: float) -> float:
        """How much higher the hand must be for its tips to clear the table, all the way from their gap to this one.

        Those of a tilted hand are lowest partway.
        """
        low, high = sorted((gap, self._cell.gap()))
        gaps = np.clip(np.arange(low // STROKE_STEP, high // STROKE_STEP + 2) * STROKE_STEP, low, high)
        tips = min((self._moves.model.hand_corners(one) @ flange[2, :3]).min() for one in gaps) + flange[2, 3]
        return float(self._config.table_height + TIP_CLEARANCE - tips)

    def _back_out(self, plan: PickPlan, fault: Fault) -> Fault:
        self.open(plan.load.grasp.opening)
        situation = plan.approach.situation
        before, end = (self._moves.kinematics.flange(motion.end)[:3, 3] for motion in (plan.reach, plan.approach))
        # The way in was free of the columns, and so is all that is over it. Elsewhere they must be checked again.
        if nnls(np.column_stack([before - end, UP]), self.flange[:3, 3] - end)[1] < ON_THE_WAY:
            situation = replace(situation, obstacles=situation.obstacles.without_columns())
        self._run(self._moves.line_to(self._cell.joints(), plan.reach.end, APPROACH_SPEED, situation))
        return fault

    def _travel(self, motion: Motion, gap: float | None = None) -> None:
        """Through free space, where the hand, or a part of its object that was not seen, may still catch on something.

        A load's weight counts twice if the hand turns over. At speed any arm lags, so only a force sensor can tell.
        """
        max_force = 2 * self._max_pull if self._config.arm.wrench_topic else None
        if self._run(motion, max_force, gap):
            message = f"the hand or what it holds met something, with over {max_force:.0f} N; the arm has stopped there"
            raise TaskError(Outcome.MOTION_FAILED, message)

    def _run(self, motion: Motion, max_force: float | None = None, gap: float | None = None) -> bool:
        joints = self._cell.joints()
        if np.abs(joints - motion.trajectory.positions[0]).max() > START_TOLERANCE / 4:
            motion = self._moves.again(motion, joints)  # a contact or the closing has moved the arm a little
        check_trajectory(
            motion.trajectory, self._cell.joints(), motion.situation, self._moves.model, self._config.arm.speed
        )
        return self._cell.move(motion.trajectory, max_force, gap)
