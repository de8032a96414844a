"""Serves `FollowJointTrajectory` and `/joint_states` for a FANUC controller."""

import time
from contextlib import suppress
from typing import Any, cast

import numpy as np
from control_msgs.action import FollowJointTrajectory
from sensor_msgs.msg import JointState
from std_msgs.msg import Header, String

from regrad.core.errors import DeviceError
from regrad.drivers.fanuc import Fanuc
from regrad.motion.check import START_TOLERANCE
from regrad.motion.planner import Trajectory
from regrad_ros import messages
from regrad_ros.controllers import feedback, serve
from regrad_ros.readings import ARM_FAULT
from regrad_ros.running import LATCHED, CellNode, spin

PERIOD = 0.01  # s
RETRY_PERIOD = 1.0


class FanucDriver(CellNode):
    """After a lost connection it connects again, and never takes up the trajectory that was running."""

    def __init__(self) -> None:
        super().__init__("fanuc")
        self._names = self.config.robot.joint_names
        self._arm: Fanuc | None = None
        self._goal: Any = None
        self._fault, self._retry_at, self._heard_at = "", 0.0, 0.0
        self._joints = self.create_publisher(JointState, "joint_states", 5)
        self._faults = self.create_publisher(String, ARM_FAULT, LATCHED)
        serve(self, FollowJointTrajectory, self.config.arm.controller, self._follow, self._trajectory)
        self.every(PERIOD, self._poll)

    def _poll(self) -> None:
        try:
            if self._arm is None and self.now and time.monotonic() > self._retry_at:
                self._retry_at, self._heard_at = time.monotonic() + RETRY_PERIOD, time.monotonic()
                self._arm = Fanuc(str(self.config.arm.address), self.config.arm.ports, self.now)
            if self._arm:
                self._exchange(self._arm)
        except DeviceError as error:
            self.get_logger().warning(f"{error}; trying again every second", throttle_duration_sec=10)
            self._disconnect()
        self.check_waits()

    def _exchange(self, arm: Fanuc) -> None:
        if self._goal and self._goal.is_cancel_requested:
            arm.stop("cancelled")
        if arm.poll(self.now) and arm.joints is not None and arm.setpoint is not None:
            self._heard_at, header = time.monotonic(), Header(stamp=self.get_clock().now().to_msg())
            self._joints.publish(JointState(header=header, name=self._names, position=arm.joints.tolist()))
            if self._goal:
                self._goal.publish_feedback(feedback(self._names, arm.setpoint, arm.joints))
        if (fault := arm.status.fault or "") != self._fault:
            self._fault = fault
            self._faults.publish(String(data=fault))
        if time.monotonic() - self._heard_at > self.config.safety.driver_timeout + RETRY_PERIOD * (arm.joints is None):
            raise DeviceError("the FANUC controller has stopped sending its position")

    def _disconnect(self) -> None:
        if self._arm:
            with suppress(DeviceError):
                self._arm.stop("the connection to the controller was lost")
            self._arm.close()
        self._arm = None

    def _trajectory(self, request: FollowJointTrajectory.Goal) -> Trajectory:
        if self._arm is None or self._arm.joints is None:
            raise DeviceError("the FANUC controller is not connected")
        if self._fault or self._arm.is_following:
            raise DeviceError(self._fault or "a trajectory is running; cancel it first")
        trajectory, (lower, upper) = (
            messages.trajectory_of(request.trajectory, self._names, self._arm.joints),
            self.config.robot.limits,
        )
        if np.abs(trajectory.positions[0] - self._arm.joints).max() > START_TOLERANCE:
            raise DeviceError("the trajectory does not start where the arm is")
        if ((trajectory.positions < lower) | (trajectory.positions > upper)).any():
            raise DeviceError("the trajectory passes a joint's limit")
        return trajectory

    async def _follow(self, goal: Any) -> FollowJointTrajectory.Result:
        Result = FollowJointTrajectory.Result
        try:
            trajectory, arm = self._trajectory(goal.request), cast(Fanuc, self._arm)
        except DeviceError as error:
            goal.abort()
            return Result(error_code=Result.INVALID_GOAL, error_string=str(error))
        self._goal = goal
        arm.follow(trajectory.times, trajectory.positions)
        await self.until(lambda: self._arm is not arm or arm.is_at_rest or not (arm.is_following or arm.failure))
        self._goal = None if self._goal is goal else self._goal
        if not arm.failure:
            goal.succeed()
            return Result()
        goal.canceled() if goal.is_cancel_requested else goal.abort()
        return Result(error_code=Result.PATH_TOLERANCE_VIOLATED, error_string=arm.failure)

    def wind_down(self) -> None:
        self._disconnect()
        super().wind_down()


if __name__ == "__main__":
    spin(FanucDriver)
