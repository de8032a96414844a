"""The simulated arm and gripper behind the actions that real controllers offer."""

from typing import Any

import numpy as np
from control_msgs.action import FollowJointTrajectory, GripperCommand
from rclpy.task import Future

from regrad.motion.planner import Trajectory
from regrad.sim.cell import FINGERS_AT_REST, GRIP_TOLERANCE, MAX_GRIP_SECONDS, MAX_TRACKING_ERROR, SETTLE_SECONDS
from regrad.sim.workcell import Workcell
from regrad_ros.controllers import feedback, serve
from regrad_ros.messages import trajectory_of
from regrad_ros.running import CellNode


class SimControllers:
    def __init__(self, node: CellNode, workcell: Workcell) -> None:
        self._node, self._workcell, self._robot = node, workcell, node.config.robot
        self._arm_goal: Any = None
        config, self._until = node.config, node.until
        if config.arm.driver != "fanuc":
            serve(node, FollowJointTrajectory, config.arm.controller, self._follow, self._trajectory)
        if config.gripper.driver != "trx_s":
            serve(node, GripperCommand, config.gripper.controller, self._grip, lambda _: None)

    def _pause(self) -> Future:
        end = self._workcell.time + SETTLE_SECONDS
        return self._until(lambda: self._workcell.time >= end)

    def _trajectory(self, request: FollowJointTrajectory.Goal) -> Trajectory:
        return trajectory_of(request.trajectory, self._robot.joint_names, self._workcell.joints)

    async def _follow(self, goal: Any) -> FollowJointTrajectory.Result:
        workcell, Result = self._workcell, FollowJointTrajectory.Result
        trajectory = self._trajectory(goal.request)
        self._arm_goal = goal
        workcell.follow(trajectory)

        def is_over() -> bool:
            if not self._node.config.arm.wrench_topic:
                goal.publish_feedback(feedback(self._robot.joint_names, np.array(workcell.setpoint), workcell.joints))
            return goal.is_cancel_requested or self._arm_goal is not goal or not workcell.is_moving

        await self._until(is_over)
        if self._arm_goal is not goal:
            goal.abort()
            return Result(error_code=Result.INVALID_GOAL, error_string="replaced by a newer trajectory")
        if goal.is_cancel_requested:
            workcell.stop()
        await self._pause()
        if goal.is_cancel_requested:
            goal.canceled()
        elif np.abs(workcell.joints - trajectory.end).max() > MAX_TRACKING_ERROR:
            goal.abort()
            return Result(
                error_code=Result.GOAL_TOLERANCE_VIOLATED, error_string="the arm did not reach the last point"
            )
        else:
            goal.succeed()
        return Result()

    async def _grip(self, goal: Any) -> GripperCommand.Result:
        fingers, command = self._workcell.fingers, goal.request.command
        gap = self._robot.gripper.gap_at(command.position)
        fingers.force = command.max_effort if command.max_effort > 0 else self._node.config.grip_force
        fingers.command(gap)
        for _ in range(round(MAX_GRIP_SECONDS / SETTLE_SECONDS)):
            before = fingers.gap
            await self._pause()
            if abs(fingers.gap - before) < FINGERS_AT_REST:
                break
        has_arrived = abs(fingers.gap - gap) < GRIP_TOLERANCE
        # Like ros2_control's gripper controller, it aborts a goal that stalls, and keeps on gripping.
        goal.succeed() if has_arrived else goal.abort()
        return GripperCommand.Result(
            position=fingers.position, effort=fingers.force, stalled=not has_arrived, reached_goal=has_arrived
        )
