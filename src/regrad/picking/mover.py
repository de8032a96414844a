"""Running planned motions on a cell, and noticing when a pick has gone wrong."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from regrad.core.arrays import Array
from regrad.core.errors import Outcome, TaskError
from regrad.core.poses import transform
from regrad.motion.check import check_trajectory
from regrad.motion.collision import Situation
from regrad.motion.obstacles import Obstacles
from regrad.motion.planner import PlanningError
from regrad.picking.cell import Cell
from regrad.picking.pick_plan import APPROACH_SPEED, Motion, PickPlan, PickPlanner, withdrawal

BUMP_FORCE = 25.0  # N that stops an approach
TOUCH_FORCE = 8.0  # N that says the object is down
EMPTY_GAP = 0.0015  # m more than fully closed


class Mover:
    def __init__(self, cell: Cell, planner: PickPlanner, speed_share: float) -> None:
        self._cell, self._planner, self._speed_share = cell, planner, speed_share
        self._gripper = planner.model.robot.gripper
        self.is_gripping = False
        """Whether the fingers were last told to close."""

    def is_holding(self) -> bool:
        return self.is_gripping and self._cell.gap() > self._gripper.stroke[0].gap + EMPTY_GAP

    def open(self, gap: float) -> None:
        self._cell.grip(gap)
        self.is_gripping = False

    def to_look_pose(self, poses: Sequence[Sequence[float]], obstacles: Obstacles) -> None:
        situation, failure = Situation(obstacles, self._cell.gap()), None
        if self._planner.model.first_hit(self._cell.joints(), situation):
            self._run(self._planner.rise(self._cell.joints(), situation))
        joints = self._cell.joints()
        for pose in sorted(map(np.array, poses), key=lambda pose: np.abs(pose - joints)[:3].max()):
            if np.abs(pose - joints).max() < 0.01:
                return
            try:
                motion = self._planner.free(joints, pose, situation)
            except PlanningError as error:
                failure = error
            else:
                self._run(motion)
                return
        raise TaskError(Outcome.UNREACHABLE, f"no look pose can be reached: {failure}")

    def pick(self, plan: PickPlan) -> str | None:
        """Take the object and lift it. Return what went wrong, if anything did."""
        self.open(plan.grasp.opening)
        self._run(plan.reach)
        if self._run(plan.approach, BUMP_FORCE):
            self._back_out(plan)
            return "the hand met something on its way in"
        self.is_gripping = True
        self._cell.grip(0)
        if not self.is_holding():
            self.open(plan.grasp.opening)
            self._back_out(plan)
            return "the hand closed on nothing"
        self._run(plan.lift)
        return None if self.is_holding() else "it slipped while being lifted"

    def carry(self, plan: PickPlan) -> Array | None:
        """Take the object down onto its place. Return its points there, or None if it was lost on the way."""
        self._run(plan.carry)
        if self.is_holding() and not self._run(plan.lower, BUMP_FORCE):
            self._run(plan.touch_down, TOUCH_FORCE)
        flange = self._planner.kinematics.flange(self._cell.joints())
        return transform(flange, plan.held) if self.is_holding() else None

    def let_go(self, plan: PickPlan) -> None:
        """Open, and withdraw."""
        self.open(plan.grasp.opening)
        joints, touching = self._cell.joints(), replace(plan.lower.situation, held=None, gap=plan.grasp.opening)
        shift = withdrawal(self._planner.kinematics.flange(joints) @ self._planner.model.robot.T_flange_gripper)
        try:
            motion = self._planner.line(joints, shift, APPROACH_SPEED, touching)
        except PlanningError:
            return  # the way to the look pose starts by rising instead
        self._run(motion)

    def _back_out(self, plan: PickPlan) -> None:
        flange, joints = self._planner.kinematics.flange, self._cell.joints()
        shift = (flange(plan.reach.trajectory.end) - flange(joints))[:3, 3]
        self._run(self._planner.line(joints, shift, APPROACH_SPEED, plan.approach.situation))

    def _run(self, motion: Motion, max_force: float | None = None) -> bool:
        check_trajectory(
            motion.trajectory, self._cell.joints(), motion.situation, self._planner.model, self._speed_share
        )
        return self._cell.move(motion.trajectory, max_force)
