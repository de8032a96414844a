"""The one way by which trajectories leave, and by which they are stopped."""

import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from action_msgs.msg import GoalStatus
from control_msgs.action import FollowJointTrajectory
from rclpy.action import ActionClient
from unique_identifier_msgs.msg import UUID

from regrad.core.arrays import Array
from regrad.core.errors import Outcome, TaskError
from regrad.motion.planner import Trajectory
from regrad.picking.contact import ContactGuard
from regrad_ros import messages
from regrad_ros.readings import Readings
from regrad_ros.requests import REPLY_TIMEOUT, ask, greeting, wait
from regrad_ros.running import CellNode, inside
from regrad_ros.runs import BLINK
from regrad_ros.watchdog_node import HEARTBEAT

BEAT = 0.05  # s
STOP_TIMEOUT = 3.0
SLOWEST = 10  # times a trajectory's duration; speed scaling, FANUC's own speed and a busy simulator all stretch it


class ArmClient:
    def __init__(self, node: CellNode, readings: Readings, check: Callable[[], None]) -> None:
        """`check` raises whatever must stop the arm."""
        self._node, self._readings, self._check = node, readings, check
        self._names, self._guard = node.config.robot.joint_names, ContactGuard(node.config)
        self._client = ActionClient(node, FollowJointTrajectory, inside(node.config.arm.controller))
        self._heartbeat, self._beaten_at = node.create_publisher(UUID, HEARTBEAT, 10), 0.0
        self._tracking: tuple[Array, Array] | None = None

    def begin_task(self) -> None:
        self._is_answered = greeting(self._node, self._client)

    def awaited(self) -> list[str]:
        present = {
            f"the controller {self._node.config.arm.controller}": self._client.server_is_ready()
            and self._is_answered(),
            "the watchdog node": self._heartbeat.get_subscription_count(),
        }
        return [name for name, is_present in present.items() if not is_present]

    def move(self, trajectory: Trajectory, max_force: float | None) -> bool:
        if missing := self.awaited():
            wait(lambda: not self.awaited(), BLINK, f"{missing[0]}, which is gone")
        self._check()
        at_rest, has_touched, goal_id = self._readings.force, False, UUID(uuid=list(uuid.uuid4().bytes))
        request = FollowJointTrajectory.Goal(trajectory=messages.trajectory_message(trajectory, self._names))
        self._tracking, self._beaten_at = None, 0.0
        self._beat(goal_id)  # the watchdog must know of the goal before the controller does
        goal = self._send(request, goal_id)
        result = ask(self._node, goal.get_result_async)

        def is_over() -> bool:
            nonlocal has_touched
            self._check()
            self._beat(goal_id)
            setpoint, joints = self._tracking or (trajectory.end, trajectory.end)
            change = self._readings.force - at_rest
            has_touched = bool(max_force and self._guard.has_met(max_force, change, setpoint, joints))
            return has_touched or bool(result.done())

        try:
            wait(is_over, REPLY_TIMEOUT + SLOWEST * trajectory.times[-1], "the arm to finish its motion")
        except BaseException:
            with suppress(TaskError):  # the first fault is the one to report, and the watchdog tries again
                self._stop(goal, result)
            raise
        self._stop(goal, result)
        if not has_touched and result.result().status != GoalStatus.STATUS_SUCCEEDED:
            self._readings.check_stops()
            reason = result.result().result.error_string or "the motion was cancelled by another program"
            raise TaskError(Outcome.MOTION_FAILED, f"the arm's controller gave up: {reason}")
        if max_force and not self._node.config.arm.wrench_topic and not self._tracking and trajectory.times[-1] > 0.3:
            raise TaskError(Outcome.MOTION_FAILED, "the controller gives no feedback, so contact cannot be noticed")
        return has_touched

    def _send(self, request: Any, goal_id: UUID) -> Any:
        sent = ask(self._node, self._client.send_goal_async, request, self._on_feedback, goal_id)
        try:
            # No heartbeat here: a goal that is accepted late is then cancelled by the watchdog.
            wait(sent.done, REPLY_TIMEOUT, "the arm's controller")
        except TaskError:
            sent.add_done_callback(lambda late: late.result().cancel_goal_async())
            raise
        if not sent.result().accepted:
            self._readings.check_stops()
            raise TaskError(Outcome.MOTION_FAILED, "the arm's controller rejected the goal")
        return sent.result()

    def _stop(self, goal: Any, result: Any) -> None:
        if not result.done():
            ask(self._node, goal.cancel_goal_async)
            wait(result.done, STOP_TIMEOUT, "the arm to stop")
        self._heartbeat.publish(UUID())

    def _beat(self, goal_id: UUID) -> None:
        """From the loop that watches the motion, so that it falls silent when that loop does."""
        if time.monotonic() - self._beaten_at > BEAT:
            self._beaten_at = time.monotonic()
            self._heartbeat.publish(goal_id)

    def _on_feedback(self, update: Any) -> None:
        feedback = update.feedback
        order = [list(feedback.joint_names).index(name) for name in self._names]
        self._tracking = np.array(feedback.desired.positions)[order], np.array(feedback.actual.positions)[order]
