"""The motions that picks are made of."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from regrad.core.arrays import Array, Pose
from regrad.core.poses import UP, shifted
from regrad.motion.collision import CollisionModel, Situation
from regrad.motion.obstacles import Obstacles
from regrad.motion.planner import Planner, PlanningError, Trajectory

APPROACH_SPEED = 0.15  # m/s
LIFT_SPEED = 0.25
TOUCH_SPEED = 0.04
MIN_APPROACH = 0.06  # m
CLEARANCE = 0.03  # m beyond the first free pose, since a free move does not set off straight
MAX_LINE = 0.45
NO_TABLE = 10.0  # m below the base, where no arm reaches
MAX_POSTURE_CHANGE = 2.6  # rad of shoulder, elbow or wrist; more is another arm configuration


class SearchError(PlanningError):
    """A search for a free way has failed, which can take seconds."""


@dataclass(frozen=True, eq=False)
class Motion:
    trajectory: Trajectory
    situation: Situation
    speed: float | None = None
    """Of a straight one."""

    @property
    def end(self) -> Array:
        return self.trajectory.end


class Moves:
    def __init__(self, planner: Planner, model: CollisionModel) -> None:
        self.planner, self.model, self.kinematics, self.robot = planner, model, model.kinematics, model.robot
        nothing = Obstacles.empty(-NO_TABLE, np.zeros(2), np.full(2, CLEARANCE))
        self._opened = Situation(nothing, self.robot.gripper.max_opening)

    def free(self, start: Array, goal: Array, situation: Situation) -> Motion:
        try:
            return Motion(self.planner.to_joints(start, goal, situation), situation)
        except PlanningError as error:
            raise SearchError(str(error)) from error

    def line(self, start: Array, shift: Array, speed: float, situation: Situation) -> Motion:
        return Motion(self.planner.straight(start, shift, speed, situation), situation, speed)

    def line_to(self, start: Array, goal: Array, speed: float, situation: Situation) -> Motion:
        shift = (self.kinematics.flange(goal) - self.kinematics.flange(start))[:3, 3]
        return self.line(start, shift, speed, situation)

    def again(self, motion: Motion, start: Array) -> Motion:
        """The same kind of motion to the same end, from elsewhere."""
        if motion.speed is None:
            return self.free(start, motion.end, motion.situation)
        return self.line_to(start, motion.end, motion.speed, motion.situation)

    def rise(self, start: Array, situation: Situation, at_least: float = 0.0) -> Motion:
        """Straight up to where the situation is free. Going up only ever leaves the columns, so they do not bind."""
        return self._up(start, self.way_out(start, UP, situation, at_least)[0], situation)

    def escape(self, start: Array, situation: Situation) -> Motion:
        """As `rise`, but at the edge of the arm's reach it does without the clearance."""
        try:
            return self.rise(start, situation)
        except PlanningError:
            return self._up(start, self.way_out(start, UP, situation, 0, with_clearance=False)[0], situation)

    def _up(self, start: Array, distance: float, situation: Situation) -> Motion:
        leaving = replace(situation, obstacles=situation.obstacles.without_columns(), is_contact=True)
        return self.line(start, distance * UP, LIFT_SPEED, leaving)

    def withdrawal(self, T_base_flange: Pose) -> Array:
        """The shift that takes the open fingers back off an object without dragging it.

        It never goes down, though an object that was turned over can leave the hand pointing up.
        """
        T_base_grasp = T_base_flange[:3, :3] @ self.robot.flange_pose(np.eye(4), 0)[:3, :3].T
        return np.asarray(np.maximum(-MIN_APPROACH * T_base_grasp[:, 2], (-np.inf, -np.inf, 0)))

    def way_out(
        self, start: Array, direction: Array, situation: Situation, at_least: float, with_clearance: bool = True
    ) -> tuple[float, Array]:
        """How far the flange must go that way to be well clear, and the joints there."""
        origin, joints, free_steps, hit = self.kinematics.flange(start), start, 0, None
        for distance in np.arange(max(at_least - CLEARANCE, 0), max(MAX_LINE, at_least + CLEARANCE), CLEARANCE):
            solutions = self.kinematics.solutions(shifted(origin, distance * direction), joints)
            if not solutions:
                raise PlanningError("the straight way in or out leaves the arm's reach")
            joints = solutions[0]
            hit = self.model.first_hit(joints, situation)
            free_steps = 0 if hit else free_steps + 1
            if free_steps > with_clearance:
                return float(distance), joints
        raise PlanningError(f"all along the straight way in or out the robot meets {hit or 'something'}")

    def postures(self, flanges: Sequence[Pose], near: Array, situation: Situation) -> list[Array]:
        """Free joint positions for any of the flange poses, nearest first, in the arm's present configuration.

        The hand has room to open fully in each. Once it is too near the arm, no motion can start.
        """
        solutions = [q for flange in flanges for q in self.kinematics.solutions(flange, near)[:2]]
        side = self.kinematics.elbow_side(near)
        solutions = [q for q in solutions if np.abs(q - near)[[1, 2, 4]].max() < MAX_POSTURE_CHANGE]
        solutions = [q for q in solutions if self.kinematics.elbow_side(q) == side]
        hits = [self.model.first_hit(q, situation) or self.model.first_hit(q, self._opened) for q in solutions]
        if all(hits):
            raise PlanningError(f"the robot would meet {hits[0]}" if hits else "it is out of the arm's reach")
        free = [joints for joints, hit in zip(solutions, hits, strict=True) if not hit]
        return sorted(free, key=lambda joints: np.abs(joints - near).sum())
