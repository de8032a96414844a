"""Planning one whole pick, from the look pose to the drop zone and away, before any of it is run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from regrad.core.arrays import Array, Pose
from regrad.core.errors import Outcome, TaskError
from regrad.core.poses import UP, from_rpy, invert, shifted, transform
from regrad.core.scene import Grasp
from regrad.motion.collision import CollisionModel, Situation
from regrad.motion.obstacles import Obstacles
from regrad.motion.planner import Planner, PlanningError, Trajectory
from regrad.picking.held import HeldObject
from regrad.picking.placing import free_places
from regrad.robots.cell import DropZone

APPROACH_SPEED = 0.15  # m/s
LIFT_SPEED = 0.25
TOUCH_SPEED = 0.04
MIN_APPROACH = 0.06  # m
MIN_LIFT = 0.05
CLEARANCE = 0.03  # m beyond the first free pose, since a free move does not set off straight
MAX_LINE = 0.45
HOVER = 0.012  # m above the first height at which the object could touch down
FINGER_CLEARANCE = 0.0015  # m over the table
MAX_POSTURE_CHANGE = 2.2  # rad of shoulder, elbow or wrist; more is another arm configuration
MAX_PLACES = 60
HALF_TURN = from_rpy((0, 0, 0), (0, 0, np.pi))


class ZoneFullError(TaskError):
    def __init__(self) -> None:
        super().__init__(Outcome.ZONE_FULL, "the drop zone has no room left within the arm's reach; empty it")


@dataclass(frozen=True, eq=False)
class Motion:
    trajectory: Trajectory
    situation: Situation


@dataclass(frozen=True, eq=False)
class PickPlan:
    grasp: Grasp
    reach: Motion
    approach: Motion
    lift: Motion
    carry: Motion
    lower: Motion
    touch_down: Motion
    held: Array
    """The object's points in the flange's frame."""


def withdrawal(T_base_gripper: Pose) -> Array:
    """The shift that takes the open fingers back off an object without dragging it."""
    return np.asarray(-MIN_APPROACH * T_base_gripper[:3, 2])


class PickPlanner:
    def __init__(self, planner: Planner, model: CollisionModel) -> None:
        self.planner, self.model, self.kinematics = planner, model, model.kinematics

    def plan(
        self, start: Array, grasp: Grasp, held: HeldObject, obstacles: Obstacles, zones: Sequence[DropZone]
    ) -> PickPlan:
        """Raises `PlanningError` if this grasp will not do, and `ZoneFullError` if the object has nowhere to go."""
        open_hand = Situation(obstacles, grasp.opening)
        entering = replace(open_hand, is_contact=True)
        flanges = [self.model.robot.flange_pose(pose, grasp.width) for pose in (grasp.pose, grasp.pose @ HALF_TURN)]
        at_grasp = self._posture(flanges, start, entering)
        flange, inward = self.kinematics.flange(at_grasp), grasp.pose[:3, 2]
        carrying = Situation(obstacles, grasp.width, transform(invert(flange), held.points))
        distance, before = self._way_out(at_grasp, -inward, open_hand, MIN_APPROACH)
        approach = self.line(before, distance * inward, APPROACH_SPEED, entering)
        lift = self.rise(approach.trajectory.end, carrying, MIN_LIFT)
        carry, lower, touch_down = self._place(lift.trajectory.end, flange, held, carrying, grasp.opening, zones)
        reach = self.free(start, before, open_hand)
        return PickPlan(grasp, reach, approach, lift, carry, lower, touch_down, transform(invert(flange), held.points))

    def free(self, start: Array, goal: Array, situation: Situation) -> Motion:
        return Motion(self.planner.to_joints(start, goal, situation), situation)

    def line(self, start: Array, shift: Array, speed: float, situation: Situation) -> Motion:
        return Motion(self.planner.straight(start, shift, speed, situation), situation)

    def rise(self, start: Array, situation: Situation, at_least: float = 0.0) -> Motion:
        """Straight up to where the situation is free. Going up only ever leaves the columns, so they do not bind."""
        distance, _ = self._way_out(start, UP, situation, at_least)
        leaving = replace(situation, obstacles=situation.obstacles.without_columns(), is_contact=True)
        return self.line(start, distance * UP, LIFT_SPEED, leaving)

    def _way_out(self, start: Array, direction: Array, situation: Situation, at_least: float) -> tuple[float, Array]:
        origin, joints, free_steps, hit = self.kinematics.flange(start), start, 0, None
        for distance in np.arange(max(at_least - CLEARANCE, 0), MAX_LINE, CLEARANCE):
            solutions = self.kinematics.solutions(shifted(origin, distance * direction), joints)
            if not solutions:
                raise PlanningError("the straight way in or out leaves the arm's reach")
            joints = solutions[0]
            hit = self.model.first_hit(joints, situation)
            free_steps = 0 if hit else free_steps + 1
            if free_steps == 2:
                return float(distance), joints
        raise PlanningError(f"all along the straight way in or out the robot meets {hit or 'something'}")

    def _posture(self, flanges: Sequence[Pose], near: Array, situation: Situation) -> Array:
        """The nearest free joint positions for any of the flange poses, in the arm's present configuration."""
        solutions = [q for flange in flanges for q in self.kinematics.solutions(flange, near)[:2]]
        solutions = [q for q in solutions if np.abs(q - near)[1:5].max() < MAX_POSTURE_CHANGE and q[2] * near[2] > 0]
        hit = None
        for joints in sorted(solutions, key=lambda q: np.abs(q - near).sum()):
            if not (hit := self.model.first_hit(joints, situation)):
                return joints
        raise PlanningError(f"the robot would meet {hit}" if hit else "it is out of the arm's reach")

    def _place(
        self,
        lifted: Array,
        flange: Pose,
        held: HeldObject,
        carrying: Situation,
        opening: float,
        zones: Sequence[DropZone],
    ) -> tuple[Motion, Motion, Motion]:
        """The object goes down as it lay. Its bottom is unseen, so the last stretch feels for the table."""
        table, touching = carrying.obstacles.table_height, replace(carrying, is_contact=True)
        hand = transform(flange, np.vstack([self.model.hand_points(gap) for gap in (carrying.gap, opening)]))
        last = min(held.middle, hand[:, 2].min() - FINGER_CLEARANCE) - table
        first = min(held.lowest - table, last) - HOVER
        gripper = flange @ self.model.robot.T_flange_gripper
        failure: PlanningError | None = None
        for motion in islice(free_places(carrying.obstacles, zones, held.points, hand), MAX_PLACES):
            try:
                down = self._posture([shifted(motion @ flange, -last * UP)], lifted, touching)
                placed = carrying.obstacles.with_solid(transform(motion, held.points) - first * UP)
                away = self._posture(
                    [shifted(self.kinematics.flange(down), withdrawal(motion @ gripper))], down, touching
                )
                self._way_out(away, UP, Situation(placed, opening), 0)
                height, above = self._way_out(down, UP, carrying, last - first + CLEARANCE)
                lower = self.line(above, -(height - (last - first)) * UP, LIFT_SPEED, touching)
                touch_down = self.line(lower.trajectory.end, (first - last) * UP, TOUCH_SPEED, touching)
            except PlanningError as error:
                failure = error
                continue
            return self.free(lifted, above, carrying), lower, touch_down
        raise PlanningError(f"no place in the drop zone suits this grasp: {failure}") if failure else ZoneFullError()
