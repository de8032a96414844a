"""The planner that needs no MoveIt: OMPL's RRT-Connect, closed-form inverse kinematics and TOPP-RA."""

from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np
from ompl import base, geometric, util

from regrad.core.arrays import Array
from regrad.core.poses import UP, shifted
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


class EmbeddedPlanner:
    def __init__(self, model: CollisionModel, speed_share: float) -> None:
        self._model, self._kinematics, self._share = model, model.kinematics, speed_share
        util.noOutputHandler()

    def to_joints(self, start: Array, goal: Array, situation: Situation) -> Trajectory:
        for name, joints in (("start", start), ("goal", goal)):
            if hit := self._model.first_hit(joints, situation):
                raise PlanningError(f"at the {name} the robot meets {hit}")
        for path in self._paths(start, goal, situation):
            if not self._model.first_hit(densified(path, SEARCH_STEP), situation):
                trajectory = timed(path, self._kinematics, self._share, self._share * HAND_SPEED)
                if not self._model.first_hit(densified(trajectory.positions), situation):
                    return trajectory
        raise PlanningError("no free path was found")

    def straight(self, start: Array, shift: Array, speed: float, situation: Situation) -> Trajectory:
        origin, path = self._kinematics.flange(start), [start]
        for share in np.linspace(0, 1, int(np.linalg.norm(shift) / LINE_STEP) + 3)[1:]:
            solutions = self._kinematics.solutions(shifted(origin, share * shift), path[-1])
            if not solutions or np.abs(solutions[0] - path[-1]).max() > MAX_JOINT_STEP:
                raise PlanningError("the straight line leaves the arm's reach")
            path.append(solutions[0])
        trajectory = timed(np.array(path), self._kinematics, self._share, min(speed, self._share * HAND_SPEED))
        if hit := self._model.first_hit(densified(trajectory.positions), situation):
            raise PlanningError(f"on the straight line the robot meets {hit}")
        return trajectory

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
        util.RNG.setSeed(seed)
        joints, (lower, upper) = range(len(start)), self._kinematics.robot.limits
        space, bounds = base.RealVectorStateSpace(len(start)), base.RealVectorBounds(len(start))
        for j in joints:
            bounds.setLow(j, max(min(start[j], goal[j]) - SEARCH_ROOM, lower[j]))
            bounds.setHigh(j, min(max(start[j], goal[j]) + SEARCH_ROOM, upper[j]))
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
