"""The Planner that MoveIt 2 serves: OMPL and time-optimal timing for free motions, and KDL for straight ones."""

import tempfile
from collections.abc import Iterator
from importlib.machinery import PathFinder
from importlib.util import find_spec
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from regrad.core.arrays import Array, Pose
from regrad.core.errors import RegradError
from regrad.motion.collision import CollisionModel, Situation
from regrad.motion.embedded import HAND_SPEED, CheckedPlanner
from regrad.motion.planner import CHECK_STEP, Trajectory
from regrad.motion.timing import HAND_ACCELERATION
from regrad_ros.moveit.configuration import PLANNING_TIME, write_setup
from regrad_ros.moveit.process import MoveItProcess
from regrad_ros.moveit.requests import Follow, Search
from regrad_ros.moveit.world import WorldMaker

ANSWER_TIMEOUT = PLANNING_TIME + 18  # s; shortening and timing a path come on top of the search
DETOURS = 4
DETOUR_DRAWS = 100
DETOUR_SPREAD = 0.4  # rad


def is_installed() -> bool:
    """Without importing it: its libraries clash with the embedded planner's OMPL."""
    package = find_spec("moveit")
    folders = package.submodule_search_locations if package else None
    return bool(folders and PathFinder.find_spec("moveit.planning", folders))


class MoveItPlanner(CheckedPlanner):
    """Takes the start from each call and publishes no command. Serves one call at a time."""

    def __init__(self, model: CollisionModel, speed_share: float) -> None:
        super().__init__(model, speed_share)
        if not is_installed():
            raise RegradError(
                "moveit_py is not installed; run `sudo apt install ros-jazzy-moveit-py ros-jazzy-moveit-planners-ompl "
                "ros-jazzy-moveit-kinematics` and source ROS, or set `planner: embedded` under `arm` in the cell file"
            )
        self._worlds = WorldMaker(model.robot)
        self._process: MoveItProcess | None = self._started()

    def close(self) -> None:
        if self._process:
            self._process.close()
        self._process = None

    def _candidates(self, start: Array, goal: Array, situation: Situation) -> Iterator[Trajectory]:
        if np.abs(goal - start).max() < CHECK_STEP:  # MoveIt cannot time a motion of next to no length
            yield self._timed(np.array([start, goal]))
            return
        for route in self._routes(start, goal, situation):
            legs = [self._leg(first, last, situation) for first, last in pairwise(route)]
            if not all(legs):
                return
            yield self._gentle(_joined([leg for leg in legs if leg]))

    def _follow(self, start: Array, flanges: list[Pose]) -> list[Array]:
        return list(self._ask(Follow(start, flanges)))

    def _routes(self, start: Array, goal: Array, situation: Situation) -> Iterator[list[Array]]:
        """A shortest way that the check refuses would be found again and again, so later ones go by a stop aside."""
        yield [start, goal]
        draws = np.random.default_rng(0).normal((start + goal) / 2, DETOUR_SPREAD, (DETOUR_DRAWS, len(start)))
        free = (stop for stop in np.clip(draws, *self._room(start, goal)) if not self._model.first_hit(stop, situation))
        for stop in islice(free, DETOURS):
            yield [start, stop, goal]

    def _leg(self, start: Array, goal: Array, situation: Situation) -> Trajectory | None:
        world = self._worlds.world(situation, [start, goal])
        answer = self._ask(Search(start, goal, self._room(start, goal), world))
        return Trajectory(*answer) if answer else None

    def _gentle(self, trajectory: Trajectory) -> Trajectory:
        """MoveIt limits only the joints. Slow the whole motion until the hand keeps its limits too."""
        times, places = trajectory.times, [self._kinematics.flange(q)[:3, 3] for q in trajectory.positions]
        speeds = np.linalg.norm(np.diff(places, axis=0), axis=1) / np.diff(times)
        accelerations = np.abs(np.diff(speeds)) / ((times[2:] - times[:-2]) / 2)
        factor = max(
            1,
            speeds.max() / (self._share * HAND_SPEED),
            np.sqrt(accelerations.max(initial=0) / (self._share * HAND_ACCELERATION)),
        )
        return Trajectory(times * factor, trajectory.positions, trajectory.velocities / factor)

    def _ask(self, request: Search | Follow) -> Any:
        if not self._process:
            raise RegradError("the MoveIt planner has been closed")
        if not self._process.is_running:
            self._process.close()
            self._process = self._started()
        return self._process.ask(request, ANSWER_TIMEOUT)

    def _started(self) -> MoveItProcess:
        with tempfile.TemporaryDirectory(prefix="regrad_moveit_") as folder:  # MoveIt reads it all as it starts
            return MoveItProcess(write_setup(self._model.robot, self._share, Path(folder)))


def _joined(legs: list[Trajectory]) -> Trajectory:
    whole = legs[0]
    for leg in legs[1:]:
        whole = Trajectory(
            np.append(whole.times, whole.times[-1] + leg.times[1:]),
            np.vstack([whole.positions, leg.positions[1:]]),
            np.vstack([whole.velocities, leg.velocities[1:]]),
        )
    return whole
