"""A Cell made of topics and actions. Its methods block, so they are called from a thread other than the executor's."""

import threading
from collections.abc import Callable
from functools import partial

from regrad_interfaces.srv import Perceive

from regrad.core.arrays import Array
from regrad.core.errors import Outcome, TaskError
from regrad.core.frame import Frame
from regrad.core.ros_fields import stamp_of
from regrad.core.scene import Scene
from regrad.motion.planner import Trajectory
from regrad.picking.cell import EarlyLook
from regrad_ros import messages
from regrad_ros.arm_client import ArmClient
from regrad_ros.gripper_client import GripperClient
from regrad_ros.readings import Readings
from regrad_ros.requests import PERCEPTION_TIMEOUT, REPLY_TIMEOUT, perceiving, wait
from regrad_ros.running import CellNode
from regrad_ros.runs import Run

STARTUP_TIMEOUT = 60.0  # s
CLOCK_SLACK = 0.1  # s by which two nodes' ROS times may differ


class RosCell:
    def __init__(self, node: CellNode) -> None:
        self._node, self._readings = node, Readings(node)
        self.cancelled = threading.Event()
        self._arm = ArmClient(node, self._readings, self._check)
        self._gripper = GripperClient(node, self._readings.joints, self._check_cancel)
        self._perception = node.create_client(Perceive, "regrad/perceive")
        self._perception_run, self._seen_by = Run(node, "perception"), ""

    def begin_task(self, needs_everything: bool = True) -> None:
        """Wait for the other nodes. Releasing the hand needs only the gripper."""
        for part in (self._readings, self._arm, self._gripper):
            part.begin_task()
        self._is_releasing, self._seen_by = not needs_everything, ""

        def awaited() -> list[str]:
            self._check_cancel()
            perception = [] if self._perception.service_is_ready() else ["the perception node"]
            others = [*self._arm.awaited(), *self._readings.awaited(), *perception] if needs_everything else []
            return [*self._gripper.awaited(), *others]

        try:
            wait(lambda: not awaited(), STARTUP_TIMEOUT, "")
        except TaskError as error:
            raise TaskError(error.outcome, f"{error}{', and '.join(awaited())}") from error

    def joints(self) -> Array:
        return self._readings.joints.arm

    def gap(self) -> float:
        return self._readings.joints.gap

    def look(self, thorough: bool = False) -> Scene:
        return messages.scene_in(self._ask(Perceive.Request(thorough=thorough))())

    def begin_look(self) -> EarlyLook:
        answer = self._ask(Perceive.Request())
        return lambda: messages.scene_of(reply.scene) if (reply := answer()).outcome.code == Outcome.SUCCESS else None

    def glance(self) -> Frame:
        return messages.scene_in(self._ask(Perceive.Request(frame_only=True))()).frame

    def _ask(self, request: Perceive.Request) -> Callable[[], Perceive.Response]:
        """What it returns waits for the answer."""
        asked_at, reply = self._node.now, perceiving(self._node, self._perception, request)
        reply()  # sends it
        return partial(self._answer, reply, asked_at)

    def _answer(self, reply: Callable[[], Perceive.Response], asked_at: float) -> Perceive.Response:
        def is_over() -> bool:
            self._check()
            self._seen_by = self._seen_by or self._perception_run.id
            if self._perception_run.has_ended(self._seen_by, self._perception.service_is_ready()):
                raise TaskError(
                    Outcome.PERCEPTION_FAILED, "the perception node has ended, and with it the objects' ids"
                )
            return bool(reply())

        wait(is_over, PERCEPTION_TIMEOUT, "the perception node", Outcome.PERCEPTION_FAILED)
        answer = reply()
        if answer.outcome.code == Outcome.SUCCESS and (age := asked_at - stamp_of(answer.scene)) > CLOCK_SLACK:
            raise TaskError(Outcome.PERCEPTION_FAILED, f"the frame is stale: it was taken {age:.1f} s before the look")
        return answer

    def pause(self, seconds: float) -> None:
        start = self._node.now

        def is_over() -> bool:
            self._check()
            return abs(self._node.now - start) > seconds

        wait(is_over, REPLY_TIMEOUT + seconds, "the clock")

    def move(self, trajectory: Trajectory, max_force: float | None = None, gap: float | None = None) -> bool:
        self._check()
        fingers = None if gap is None else self._gripper.start(gap)
        has_touched = self._arm.move(trajectory, max_force)
        if fingers:
            fingers()
        return has_touched

    def grip(self, gap: float) -> float:
        if not self._is_releasing:
            self._check()  # after a stop, nothing but a release opens the hand
        return self._gripper.start(gap)()

    def _check_cancel(self) -> None:
        if self.cancelled.is_set():
            raise TaskError(Outcome.CANCELLED, "cancelled; the arm has stopped and the hand keeps its grip")

    def _check(self) -> None:
        self._check_cancel()
        self._readings.check()
