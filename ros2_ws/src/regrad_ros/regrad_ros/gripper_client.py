"""Commanding a gripper through whichever of the two action types its controller has."""

from collections.abc import Callable
from functools import partial
from typing import Any

from control_msgs.action import GripperCommand, ParallelGripperCommand
from rclpy.action import ActionClient
from sensor_msgs.msg import JointState

from regrad.core.errors import Outcome, TaskError
from regrad_ros.readings import Joints
from regrad_ros.requests import REPLY_TIMEOUT, ask, greeting, wait
from regrad_ros.running import CellNode, inside

TYPES = (ParallelGripperCommand, GripperCommand)
AT_REST, REST_SECONDS = 2e-4, 0.15  # m of gap, in this time


class GripperClient:
    def __init__(self, node: CellNode, joints: Joints, check: Callable[[], None]) -> None:
        self._node, self._joints, self._check, self._config = node, joints, check, node.config
        self._name = node.resolve_topic_name(inside(self._config.gripper.controller))
        self._client: Any = None

    def begin_task(self) -> None:
        self._is_answered = self._client and greeting(self._node, self._client)

    def awaited(self) -> list[str]:
        """A client of the wrong type would wait for ever, so the server's type is looked up."""
        if self._client is None:
            offered = dict(self._node.get_topic_names_and_types()).get(f"{self._name}/_action/feedback", [])
            for kind in TYPES:
                if f"control_msgs/action/{kind.__name__}_FeedbackMessage" in offered:
                    self._kind, self._client = kind, ActionClient(self._node, kind, self._name)
                    self.begin_task()
                    break
        is_ready = self._client and self._is_answered()
        return [] if is_ready else [f"the controller {self._config.gripper.controller}"]

    def start(self, gap: float) -> Callable[[], float]:
        """What it returns waits for the fingers to rest. The goal is never cancelled, so a stop keeps the grip."""
        self._check()
        gripper, request = self._config.robot.gripper, self._kind.Goal()
        position, force = gripper.position_at(gap), self._config.grip_force
        if self._kind is GripperCommand:
            request.command.position, request.command.max_effort = position, force
        else:
            request.command = JointState(name=[gripper.joint], position=[position], effort=[force])
        sent = ask(self._node, self._client.send_goal_async, request)
        self._wait(sent.done, "the gripper's controller")
        if not sent.result().accepted:
            raise TaskError(Outcome.MOTION_FAILED, "the gripper's controller rejected the goal")
        return partial(self._finish, ask(self._node, sent.result().get_result_async), gap)

    def _finish(self, result: Any, gap: float) -> float:
        # Closing on an object aborts the goal, and some drivers do so while the fingers still move.
        self._wait(result.done, "the fingers")
        rested_at, since = self._joints.stamped_gap

        def is_at_rest() -> bool:
            """By the readings' own times, since a pause in them is no rest."""
            nonlocal rested_at, since
            reading, taken = self._joints.stamped_gap
            if abs(reading - rested_at) > AT_REST:
                rested_at, since = reading, taken
            return abs(taken - since) > REST_SECONDS or abs(rested_at - gap) < AT_REST

        self._wait(is_at_rest, "the fingers to come to rest")
        return self._joints.gap

    def _wait(self, is_over: Callable[[], bool], what: str) -> None:
        def is_safely_over() -> bool:
            self._check()
            return is_over()

        wait(is_safely_over, 3 * REPLY_TIMEOUT, what)
