"""Timing a path within the arm's limits, by TOPP-RA."""

from functools import lru_cache

import numpy as np
import toppra
from toppra.constraint import Constraint, JointAccelerationConstraint, JointVelocityConstraint

from regrad.core.arrays import Array
from regrad.motion.kinematics import Kinematics
from regrad.motion.planner import PlanningError, Trajectory

SAMPLE_TIME = 0.02  # s
GRID_POINTS = 60
HAND_ACCELERATION = 2.5  # m/s² along the path at full speed, so that a held object stays put
HEADROOM = 0.95  # the limits hold exactly only at the grid points


def timed(path: Array, kinematics: Kinematics, speed_share: float, hand_speed: float) -> Trajectory:
    """From rest to rest along a spline through the waypoints."""
    robot = kinematics.robot
    # The distance that the flange has travelled is one more joint, with limits of its own.
    flange = np.array([kinematics.flange(joints)[:3, 3] for joints in path])
    points = np.column_stack([path, _lengths(flange)])
    knots = _lengths(points)
    if knots[-1] < 1e-6:
        return Trajectory(np.array([0, SAMPLE_TIME]), path[[0, -1]], np.zeros((2, path.shape[1])))
    speeds = np.append(HEADROOM * speed_share * robot.max_speeds, hand_speed)
    accelerations = HEADROOM * speed_share * np.append([robot.arm.max_acceleration] * path.shape[1], HAND_ACCELERATION)
    constraints = _constraints(tuple(speeds), tuple(accelerations))
    spline = toppra.SplineInterpolator(knots, points, bc_type="natural")
    # The solver now and then fails by rounding on one grid, and not on the next.
    for extra in range(3):
        grid = np.linspace(0, knots[-1], max(GRID_POINTS, 3 * len(path)) + extra)
        solver = toppra.algorithm.TOPPRA(constraints, spline, grid, parametrizer="ParametrizeConstAccel")
        if (motion := solver.compute_trajectory()) is not None:
            break
    else:
        raise PlanningError("the path cannot be timed")
    times = np.linspace(0, motion.duration, int(motion.duration / SAMPLE_TIME) + 3)
    return Trajectory(times, motion(times)[:, :-1], motion(times, 1)[:, :-1])


@lru_cache(maxsize=16)  # each formats a description of itself, which takes a millisecond
def _constraints(speeds: tuple[float, ...], accelerations: tuple[float, ...]) -> list[Constraint]:
    return [JointVelocityConstraint(np.array(speeds)), JointAccelerationConstraint(np.array(accelerations))]


def _lengths(points: Array) -> Array:
    return np.append(0, np.cumsum(np.linalg.norm(np.diff(points, axis=0), axis=1)))
