"""The planner that needs no MoveIt: OMPL's RRT-Connect, closed-form inverse kinematics and TOPP-RA."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np
from ompl import base, geometric, util

from regrad.core.arrays import Array, Pose
from regrad.core.errors import InputError, TaskError
from regrad.core.poses import UP, shifted
from regrad.motion.check import START_TOLERANCE, check_trajectory
from regrad.motion.collision import CollisionModel, Situation
from regrad.motion.planner import PlanningError, Trajectory, densified
from regrad.motion.timing import timed

HAND_SPEED = 1.5  # m/s at full speed
LINE_STEP = 0.01  # m
MAX_JOINT_STEP = 0.12  # rad for each LINE_STEP; more means a singularity or another arm configuration
WAYPOINT_STEP = 0.12  # rad
SEARCH_STEP = 0.02  # rad; the result is checked again at the fine step
SEARCH_ROOM = 0.9  # rad beyond the start and the goal
SEARCH_ITERATIONS = 1500  # a count, where a time limit would make results depend on the machine's load
SEARCHES = 3
ARCH_HEIGHTS = (0.1, 0.25)  # m


class CheckedPlanner(ABC):
    """What a request and its answer must satisfy, whichever library looks for the way."""

    def __init__(self, model: CollisionModel, speed_share: float) -> None:
        if not 0 < speed_share <= 1:
            raise InputError(f"the share of the arm's speed must be above 0 and at most 1; it is {speed_share}")
        self._model, self._kinematics, self._share = model, model.kinematics, float(speed_share)

    def to_joints(self, start: Array, goal: Array, situation: Situation) -> Trajectory:
        start, goal = self._within_limits(start, "start", START_TOLERANCE), self._within_limits(goal, "goal", 0)
        for name, joints in (("start", start), ("goal", goal)):
            if hit := self._model.first_hit(joints, situation):
                raise PlanningError(f"at the {name} the robot meets {hit}")
        for trajectory in self._candidates(start, goal, situation):
            with suppress(TaskError):
                check_trajectory(trajectory, start, situation, self._model, self._share)
                return trajectory
        raise PlanningError("no free path was found")

    def straight(self, start: Array, shift: Array, speed: float, situation: Situation) -> Trajectory:
        if not (speed > 0 and np.isfinite(shift).all()):
            raise PlanningError(f"a straight line needs a finite shift and a speed above 0, not {shift} and {speed}")
        path = [self._within_limits(start, "start", START_TOLERANCE)]
        origin, shares = self._kinematics.flange(path[0]), np.linspace(0, 1, int(np.linalg.norm(shift) / LINE_STEP) + 3)
        path += self._follow(path[0], [shifted(origin, share * shift) for share in shares[1:]])
        if len(path) < len(shares) or np.abs(np.diff(path, axis=0)).max() > MAX_JOINT_STEP:
            raise PlanningError("the straight line leaves the arm's reach")
        trajectory = self._timed(np.array(path), speed)
        if hit := self._model.first_hit(densified(trajectory.positions), situation):
            raise PlanningError(f"on the straight line the robot meets {hit}")
        return trajectory

    @abstractmethod
    def _candidates(self, start: Array, goal: Array, situation: Situation) -> Iterator[Trajectory]:
        """Motions between two free places, the most desirable first. They need not be free."""

    @abstractmethod
    def _follow(self, start: Array, flanges: list[Pose]) -> list[Array]:
        """Joint positions for the poses, each near the one before, up to the first that has none."""

    def _timed(self, path: Array, hand_speed: float = np.inf) -> Trajectory:
        trajectory = timed(path, self._kinematics, self._share, min(hand_speed, self._share * HAND_SPEED))
        # A spline through a waypoint on a limit passes that limit by a hair.
        return replace(trajectory, positions=np.clip(trajectory.positions, *self._model.robot.limits))

    def _room(self, start: Array, goal: Array) -> Array:
        """The lowest and highest joint positions that a search may visit, so that the arm never swings wide."""
        lower, upper = self._model.robot.limits
        return np.clip([np.minimum(start, goal) - SEARCH_ROOM, np.maximum(start, goal) + SEARCH_ROOM], lower, upper)

    def _within_limits(self, joints: Array, name: str, tolerance: float) -> Array:
        """An arm that rests on a limit may report a position just past it, hence the tolerance."""
        robot = self._model.robot
        if np.shape(joints) != (len(robot.joints),) or not np.isfinite(joints).all():
            raise PlanningError(f"the {name} must be {len(robot.joints)} finite joint positions; it is {joints}")
        inside: Array = np.clip(joints, *robot.limits)
        if (excess := np.abs(inside - joints)).max() > tolerance:
            raise PlanningError(f"at the {name} {robot.joint_names[excess.argmax()]} is past its limit")
        return inside


class EmbeddedPlanner(CheckedPlanner):
    def _candidates(self, start: Array, goal: Array, situation: Situation) -> Iterator[Trajectory]:
        for path in self._paths(start, goal, situation):
            if not self._model.first_hit(densified(path, SEARCH_STEP), situation):
                yield self._timed(path)

    def _follow(self, start: Array, flanges: list[Pose]) -> list[Array]:
        path = [start]
        for flange in flanges:
            if not (solutions := self._kinematics.solutions(flange, path[-1])):
                break
            path.append(solutions[0])
        return path[1:]

    def _paths(self, start: Array, goal: Array, situation: Situation) -> Iterator[Array]:
        """The direct way, then arches over it, which look predictable, and last a random search."""
        yield densified(np.array([start, goal]), WAYPOINT_STEP)
        for height in ARCH_HEIGHTS:
            above = [
                self._kinematics.solutions(shifted(self._kinematics.flange(q), height * UP), q)[:1]
                for q in (start, goal)
            ]
            yield _rounded(np.array([start, *above[0], *above[1], goal]))
        for seed in range(1, SEARCHES + 1):
            if (path := self._search(start, goal, situation, seed)) is not None:
                yield _rounded(path)
                yield densified(path, WAYPOINT_STEP / 3)

    def _search(self, start: Array, goal: Array, situation: Situation, seed: int) -> Array | None:
        util.noOutputHandler()
        util.RNG.setSeed(seed)
        joints, (lower, upper) = range(len(start)), self._room(start, goal)
        space, bounds = base.RealVectorStateSpace(len(start)), base.RealVectorBounds(len(start))
        for j in joints:
            bounds.setLow(j, lower[j])
            bounds.setHigh(j, upper[j])
        space.setBounds(bounds)
        space.setLongestValidSegmentFraction(SEARCH_STEP / space.getMaximumExtent())

        def values(state: Any) -> Array:
            return np.array([state[j] for j in joints])

        setup, ends = geometric.SimpleSetup(space), [space.allocState(), space.allocState()]
        for j in joints:
            ends[0][j], ends[1][j] = start[j], goal[j]
        setup.setStateValidityChecker(lambda state: not self._model.first_hit(values(state), situation))
        setup.setStartAndGoalStates(*ends)
        planner = geometric.RRTConnect(setup.getSpaceInformation())
        planner.setRange(0.5)
        setup.setPlanner(planner)
        iterations = count()
        setup.solve(base.PlannerTerminationCondition(lambda: next(iterations) > SEARCH_ITERATIONS))
        if not setup.haveExactSolutionPath():
            return None
        path = setup.getSolutionPath()
        setup.getPathSimplifier().reduceVertices(path)
        return np.array([values(state) for state in path.getStates()])


def _rounded(path: Array) -> Array:
    """Chaikin's corner cutting, so that the arm need not slow down at each waypoint."""
    for _ in range(3):
        cuts = np.stack([0.75 * path[:-1] + 0.25 * path[1:], 0.25 * path[:-1] + 0.75 * path[1:]], axis=1)
        path = np.vstack([path[:1], cuts.reshape(-1, path.shape[1])[1:-1], path[-1:]])
    return densified(path, WAYPOINT_STEP)
