"""A Cell made of topics and actions. Its methods block, so they are called from a thread other than the executor's."""

import threading
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from action_msgs.msg import GoalStatus
from control_msgs.action import FollowJointTrajectory, GripperCommand
from geometry_msgs.msg import WrenchStamped
from rclpy.action import ActionClient
from rclpy.qos import QoSProfile, ReliabilityPolicy
from regrad_interfaces.srv import Perceive
from sensor_msgs.msg import JointState

from regrad.core.arrays import Array
from regrad.core.errors import Outcome, TaskError
from regrad.core.scene import Scene
from regrad.motion.planner import Trajectory
from regrad_ros import messages
from regrad_ros.running import CellNode, inside

POLL = 0.004  # s; all times here are on the wall clock, which runs on when a simulation's has stopped
STARTUP_TIMEOUT = 60.0
REPLY_TIMEOUT = 10.0
PERCEPTION_TIMEOUT = 120.0  # the first call may compile
MAX_READING_AGE = 3.0
SLOWEST = 10  # times a trajectory's duration; speed scaling and a busy simulator both stretch it
LATEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)


class RosCell:
    def __init__(self, node: CellNode) -> None:
        self._node, self._config, self._robot = node, node.config, node.config.robot
        self.cancelled = threading.Event()
        self._readings: dict[str, tuple[Any, float]] = {}
        self._arm = ActionClient(node, FollowJointTrajectory, inside(self._config.arm.controller))
        self._gripper = ActionClient(node, GripperCommand, inside(self._config.gripper.controller))
        self._perception = node.create_client(Perceive, "regrad/perceive")
        node.create_subscription(
            JointState, "joint_states", self._on_joints, QoSProfile(depth=5, reliability=ReliabilityPolicy.BEST_EFFORT)
        )
        node.create_subscription(WrenchStamped, inside(self._config.arm.wrench_topic), self._on_wrench, LATEST)

    def _on_joints(self, message: JointState) -> None:
        now = time.monotonic()
        self._readings |= {
            name: (position, now) for name, position in zip(message.name, message.position, strict=False)
        }

    def _on_wrench(self, message: WrenchStamped) -> None:
        self._readings[self._config.arm.wrench_topic] = messages.vector_of(message.wrench.force), time.monotonic()

    def wait_until_ready(self) -> None:
        arm, needed = self._config.arm, [*self._robot.joint_names, self._robot.gripper.joint]
        for what, is_ready in {
            f"the controller {arm.controller}": self._arm.server_is_ready,
            f"the controller {self._config.gripper.controller}": self._gripper.server_is_ready,
            "/joint_states": lambda: all(name in self._readings for name in needed),
            arm.wrench_topic: lambda: arm.wrench_topic in self._readings,
        }.items():
            self._wait(is_ready, STARTUP_TIMEOUT, what)
        self._wait(self._perception.service_is_ready, STARTUP_TIMEOUT, "the perception node", Outcome.PERCEPTION_FAILED)

    def joints(self) -> Array:
        return np.array([self._reading(name) for name in self._robot.joint_names])

    def gap(self) -> float:
        return self._robot.gripper.gap_at(self._reading(self._robot.gripper.joint))

    def look(self) -> Scene:
        reply = self._ask(self._perception.call_async, Perceive.Request())
        self._wait(reply.done, PERCEPTION_TIMEOUT, "the perception node", Outcome.PERCEPTION_FAILED)
        if reply.result().outcome.code != Outcome.SUCCESS:
            raise TaskError(Outcome.PERCEPTION_FAILED, reply.result().outcome.message)
        return messages.scene_of(reply.result().scene)

    def move(self, trajectory: Trajectory, max_force: float | None = None) -> bool:
        at_rest, has_touched = self._reading(self._config.arm.wrench_topic), False
        goal = self._send(
            self._arm,
            FollowJointTrajectory.Goal(trajectory=messages.trajectory_message(trajectory, self._robot.joint_names)),
            "arm",
        )
        result = self._ask(goal.get_result_async)

        def is_over() -> bool:
            nonlocal has_touched
            self.joints()  # raises if the driver has gone quiet
            change = np.linalg.norm(self._reading(self._config.arm.wrench_topic) - at_rest)
            has_touched = bool(max_force and change > max_force)
            return has_touched or bool(result.done())

        try:
            self._wait(is_over, REPLY_TIMEOUT + SLOWEST * trajectory.times[-1], "the arm to finish its motion")
        finally:
            if not result.done():
                self._ask(goal.cancel_goal_async)
                self._wait(result.done, MAX_READING_AGE, "the arm to stop", can_cancel=False)
        if not has_touched and result.result().status != GoalStatus.STATUS_SUCCEEDED:
            raise TaskError(
                Outcome.MOTION_FAILED, f"the arm's controller gave up: {result.result().result.error_string}"
            )
        return has_touched

    def grip(self, gap: float) -> float:
        request = GripperCommand.Goal()
        request.command.position, request.command.max_effort = (
            self._robot.gripper.position_at(gap),
            self._config.gripper.force,
        )
        # Closing on an object aborts the goal, so the status says nothing; the gap does.
        self._wait(
            self._ask(self._send(self._gripper, request, "gripper").get_result_async).done,
            3 * REPLY_TIMEOUT,
            "the fingers",
        )
        return self.gap()

    def _ask(self, request: Callable[..., Any], *arguments: Any) -> Any:
        """Send from the executor's thread: rclpy drops a reply that comes while another thread is still sending."""

        async def exchange() -> Any:
            return await request(*arguments)

        return self._node.executor.create_task(exchange)

    def _send(self, client: ActionClient, request: Any, part: str) -> Any:
        self._wait(client.server_is_ready, REPLY_TIMEOUT, f"the {part}'s controller")
        sent = self._ask(client.send_goal_async, request)
        try:
            # A cancel must wait for the goal's handle, or the motion could not be stopped.
            self._wait(sent.done, REPLY_TIMEOUT, f"the {part}'s controller", can_cancel=False)
        except TaskError:
            sent.add_done_callback(lambda late: late.result().cancel_goal_async())
            raise
        if not sent.result().accepted:
            raise TaskError(Outcome.MOTION_FAILED, f"the {part}'s controller rejected the goal")
        return sent.result()

    def _reading(self, name: str) -> Any:
        value, received = self._readings.get(name, (None, -np.inf))
        if time.monotonic() - received > MAX_READING_AGE:
            raise TaskError(Outcome.MOTION_FAILED, f"no reading of {name} has come for {MAX_READING_AGE:g} s")
        return value

    def _wait(
        self,
        is_over: Callable[[], bool],
        timeout: float,
        what: str,
        outcome: Outcome = Outcome.MOTION_FAILED,
        can_cancel: bool = True,
    ) -> None:
        deadline = time.monotonic() + timeout
        while True:
            if can_cancel and self.cancelled.is_set():
                raise TaskError(Outcome.CANCELLED, "cancelled; the arm has stopped and the hand keeps its grip")
            if is_over():
                return
            if time.monotonic() > deadline:
                raise TaskError(outcome, f"waited {timeout:.0f} s in vain for {what}")
            time.sleep(POLL)
