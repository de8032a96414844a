"""Planning one whole pick, from the look pose to the drop zone and away, before any of it is run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from regrad.core.arrays import Array
from regrad.core.poses import HALF_TURN
from regrad.core.scene import Grasp
from regrad.motion.collision import Situation
from regrad.motion.obstacles import Obstacles
from regrad.motion.planner import PlanningError, Trajectory
from regrad.picking.held import HeldObject
from regrad.picking.moves import APPROACH_SPEED, MIN_APPROACH, Motion, Moves, SearchError
from regrad.picking.place_plan import Load, PlacePlan, PlacePlanner
from regrad.robots.cell import DropZone

MIN_LIFT = 0.05  # m
POSTURES = 2  # tried for each grasp


@dataclass(frozen=True, eq=False)
class PickPlan:
    load: Load
    reach: Motion
    approach: Motion
    lift: Motion
    place: PlacePlan

    @property
    def trajectories(self) -> list[Trajectory]:
        motions = self.reach, self.approach, self.lift, self.place.carry, self.place.lower, self.place.touch_down
        return [motion.trajectory for motion in motions]


class PickPlanner:
    def __init__(self, moves: Moves, placer: PlacePlanner, carry_height: float) -> None:
        self._moves, self.placer, self._carry_height = moves, placer, carry_height

    def plan(
        self, start: Array, grasp: Grasp, held: HeldObject, obstacles: Obstacles, zones: Sequence[DropZone]
    ) -> PickPlan:
        """Raises `PlanningError` if this grasp will not do, and `ZoneFullError` if the object has nowhere to go."""
        moves, open_hand, failures = self._moves, Situation(obstacles, grasp.opening), []
        entering, inward = replace(open_hand, is_contact=True), grasp.pose[:3, 2]
        poses = (grasp.pose, grasp.pose @ HALF_TURN) if moves.robot.gripper.is_symmetric else (grasp.pose,)
        flanges = [moves.robot.flange_pose(pose, grasp.width) for pose in poses]
        for at_grasp in moves.postures(flanges, start, entering)[:POSTURES]:
            load = Load(held, grasp, moves.kinematics.flange(at_grasp), self._carry_height)
            try:
                distance, before = moves.way_out(at_grasp, -inward, open_hand, MIN_APPROACH)
                approach = moves.line(before, distance * inward, APPROACH_SPEED, entering)
                lift, place = self.onward(approach.end, load, obstacles, zones)
                return PickPlan(load, moves.free(start, before, open_hand), approach, lift, place)
            except SearchError:
                raise
            except PlanningError as error:
                failures.append(error)
        raise failures[0]

    def onward(
        self, start: Array, load: Load, obstacles: Obstacles, zones: Sequence[DropZone]
    ) -> tuple[Motion, PlacePlan]:
        """The lift and the placing, once the hand has closed."""
        lift = load.rise(self._moves, start, obstacles, MIN_LIFT)
        return lift, self.placer.plan(lift.end, load, obstacles, zones)
