"""The one check that every trajectory passes before it is sent, whichever planner made it."""

import numpy as np

from regrad.core.arrays import Array
from regrad.core.errors import Outcome, TaskError
from regrad.motion.collision import CollisionModel, Situation
from regrad.motion.planner import Trajectory, densified

START_TOLERANCE = 0.01  # rad
SPEED_TOLERANCE = 1.02
ACCELERATION_TOLERANCE = 1.25  # timing holds the limit at its grid points, and overshoots a little between them


def check_trajectory(
    trajectory: Trajectory, joints: Array, situation: Situation, model: CollisionModel, speed_share: float
) -> None:
    if fault := _fault(trajectory, joints, situation, model, speed_share):
        raise TaskError(Outcome.UNSAFE_TRAJECTORY, f"refused a trajectory that {fault}")


def _fault(
    trajectory: Trajectory, joints: Array, situation: Situation, model: CollisionModel, share: float
) -> str | None:
    times, positions, robot = trajectory.times, trajectory.positions, model.robot
    if len(times) < 2 or not all(np.isfinite(values).all() for values in vars(trajectory).values()):
        return "is empty or not finite"
    if np.abs(positions[0] - joints).max() > START_TOLERANCE:
        return "does not start where the arm is"
    if (positions < robot.limits[0]).any() or (positions > robot.limits[1]).any():
        return "passes a joint's limit"
    steps = np.diff(times)[:, None]
    if (steps <= 0).any():
        return "is not timed"
    speeds = np.diff(positions, axis=0) / steps
    if (np.abs(np.vstack([speeds, trajectory.velocities])) > SPEED_TOLERANCE * share * robot.max_speeds).any():
        return "is too fast"
    accelerations = np.diff(speeds, axis=0, prepend=0, append=0) / (
        (np.pad(steps, ((1, 0), (0, 0))) + np.pad(steps, ((0, 1), (0, 0)))) / 2
    )
    if (np.abs(accelerations) > ACCELERATION_TOLERANCE * share * robot.arm.max_acceleration).any():
        return "accelerates too hard"
    hit = model.first_hit(densified(positions), situation)
    return f"meets {hit}" if hit else None
