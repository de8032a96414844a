"""The simulated arm and gripper behind the actions that real controllers offer."""

from collections.abc import Callable
from typing import Any

import numpy as np
from control_msgs.action import FollowJointTrajectory, GripperCommand
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future

from regrad.core.errors import InputError
from regrad.sim.cell import FINGERS_AT_REST, MAX_GRIP_SECONDS, MAX_TRACKING_ERROR, SETTLE_SECONDS
from regrad.sim.workcell import Workcell
from regrad_ros.messages import trajectory_of
from regrad_ros.running import CellNode, inside

GRIP_TOLERANCE = 0.001  # m of gap


class SimControllers:
    def __init__(self, node: CellNode, workcell: Workcell) -> None:
        self._node, self._workcell, self._robot = node, workcell, node.config.robot
        self._waits: list[tuple[Callable[[], bool], Future]] = []
        self._arm_goal: Any = None
        common = {"callback_group": ReentrantCallbackGroup(), "cancel_callback": lambda _: CancelResponse.ACCEPT}
        self._servers = (
            ActionServer(
                node,
                FollowJointTrajectory,
                inside(node.config.arm.controller),
                self._follow,
                goal_callback=self._vet,
                **common,
            ),
            ActionServer(node, GripperCommand, inside(node.config.gripper.controller), self._grip, **common),
        )

    def update(self) -> None:
        """Call after the simulation has advanced."""
        for is_over, future in self._waits:
            if is_over():
                future.set_result(True)
        self._waits = [wait for wait in self._waits if not wait[1].done()]

    def _until(self, is_over: Callable[[], bool]) -> Future:
        self._waits.append((is_over, Future(executor=self._node.executor)))
        return self._waits[-1][1]

    def _pause(self) -> Future:
        end = self._workcell.time + SETTLE_SECONDS
        return self._until(lambda: self._workcell.time >= end)

    def _vet(self, goal: FollowJointTrajectory.Goal) -> GoalResponse:
        try:
            trajectory_of(goal.trajectory, self._robot.joint_names, self._workcell.joints)
        except InputError as error:
            self._node.get_logger().error(str(error))
            return GoalResponse.REJECT
        return GoalResponse.ACCEPT

    async def _follow(self, goal: Any) -> FollowJointTrajectory.Result:
        workcell, Result = self._workcell, FollowJointTrajectory.Result
        trajectory = trajectory_of(goal.request.trajectory, self._robot.joint_names, workcell.joints)
        self._arm_goal = goal
        workcell.follow(trajectory)
        await self._until(lambda: goal.is_cancel_requested or self._arm_goal is not goal or not workcell.is_moving)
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
        fingers.force = command.max_effort if command.max_effort > 0 else self._node.config.gripper.force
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
