"""The latest word from the arm, the hand and the camera, and whether it is safe to move."""

import time
from importlib.util import find_spec
from typing import Any

import numpy as np
from geometry_msgs.msg import WrenchStamped
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, JointState
from std_msgs.msg import Bool, String

from regrad.core.arrays import Array
from regrad.core.errors import Outcome, RegradError, TaskError
from regrad.core.ros_fields import stamp_of, vector_of
from regrad_ros.running import LATCHED, LATEST, CellNode, inside

ARM_FAULT = "regrad/arm_fault"
UR_STATUS = "io_and_status_controller"


class Joints:
    """By name, since several drivers may publish them, each in any order."""

    def __init__(self, node: CellNode) -> None:
        self._node, self._robot, self._timeout = node, node.config.robot, node.config.safety.driver_timeout
        self._latest: dict[str, tuple[float, float, float]] = {}
        node.create_subscription(JointState, "joint_states", self._on_message, qos_profile_sensor_data)

    def _on_message(self, message: JointState) -> None:
        taken, received = stamp_of(message), time.monotonic()
        pairs = zip(message.name, message.position, strict=False)
        self._latest |= {name: (position, taken, received) for name, position in pairs if np.isfinite(position)}

    @property
    def are_known(self) -> bool:
        return all(name in self._latest for name in (*self._robot.joint_names, self._robot.gripper.joint))

    @property
    def are_fresh(self) -> bool:
        try:
            _ = self.arm, self.gap
        except TaskError:
            return False
        return True

    @property
    def arm(self) -> Array:
        return np.array([self._reading(name)[0] for name in self._robot.joint_names])

    @property
    def gap(self) -> float:
        return self.stamped_gap[0]

    @property
    def stamped_gap(self) -> tuple[float, float]:
        position, taken = self._reading(self._robot.gripper.joint)
        return self._robot.gripper.gap_at(position), taken

    def _reading(self, name: str) -> tuple[float, float]:
        position, taken, received = self._latest.get(name, (0, 0, -np.inf))
        if time.monotonic() - received > self._timeout:
            raise TaskError(Outcome.MOTION_FAILED, f"no joint state of {name} has come for {self._timeout:g} s")
        if (age := self._node.now - taken) > self._timeout:
            message = f"the joint state of {name} is stamped {age:.1f} s ago; is it replayed, or its clock wrong?"
            raise TaskError(Outcome.MOTION_FAILED, message)
        return position, taken


class Readings:
    def __init__(self, node: CellNode) -> None:
        self._config, self.joints = node.config, Joints(node)
        self._force, self._force_at, self._camera_at = np.zeros(3), -np.inf, -np.inf
        self._stops: dict[str, str] = {}
        self._latched = ""
        if self._config.arm.wrench_topic:
            node.create_subscription(WrenchStamped, inside(self._config.arm.wrench_topic), self._on_wrench, LATEST)
        node.create_subscription(CameraInfo, inside(self._config.camera.info_topic), self._on_camera, LATEST)
        node.create_subscription(String, ARM_FAULT, lambda fault: self._on_stop("driver", fault.data), LATCHED)
        node.create_subscription(Bool, f"{UR_STATUS}/robot_program_running", self._on_program, LATCHED)
        if find_spec("ur_dashboard_msgs"):
            from ur_dashboard_msgs.msg import SafetyMode

            node.create_subscription(SafetyMode, f"{UR_STATUS}/safety_mode", self._on_safety_mode, LATCHED)
        elif self._config.arm.driver == "ur":
            raise RegradError("the UR's safety mode cannot be read: sudo apt install ros-jazzy-ur")

    def _on_wrench(self, message: WrenchStamped) -> None:
        if np.isfinite(force := vector_of(message.wrench.force)).all():
            self._force, self._force_at = force, time.monotonic()

    def _on_camera(self, _: CameraInfo) -> None:
        self._camera_at = time.monotonic()

    def _on_program(self, is_running: Bool) -> None:
        self._on_stop("program", "" if is_running.data else "the External Control program is not running")

    def _on_safety_mode(self, state: Any) -> None:
        is_fine = state.mode in (state.NORMAL, state.REDUCED)
        kind = "a protective stop" if state.mode == state.PROTECTIVE_STOP else f"the safety mode {state.mode}"
        self._on_stop("safety", "" if is_fine else f"the arm is in {kind}")

    def _on_stop(self, source: str, reason: str) -> None:
        self._stops[source], self._latched = reason, self._latched or reason

    def begin_task(self) -> None:
        """A stop ends the task even if it is cleared at once. Only a new goal forgets it."""
        self._latched = next(filter(None, self._stops.values()), "")

    def awaited(self) -> list[str]:
        """What has never been heard from."""
        arm, camera = self._config.arm, self._config.camera
        heard = {
            "/joint_states": self.joints.are_known,
            camera.info_topic: self._camera_at > 0,
            f"{arm.wrench_topic} (without a sensor, set arm.wrench_topic to null)": not arm.wrench_topic
            or self._force_at > 0,
        }
        return [name for name, is_heard in heard.items() if not is_heard]

    @property
    def force(self) -> Array:
        topic, timeout = self._config.arm.wrench_topic, self._config.safety.driver_timeout
        if topic and time.monotonic() - self._force_at > timeout:
            raise TaskError(Outcome.MOTION_FAILED, f"no wrench has come on {topic} for {timeout:g} s")
        return self._force

    def check_stops(self) -> None:
        if self._latched:
            raise TaskError(Outcome.PROTECTIVE_STOP, f"{self._latched}; put that right, then send a new goal")

    def check_camera(self) -> None:
        if time.monotonic() - self._camera_at > (timeout := self._config.safety.camera_timeout):
            message = f"the camera is lost: nothing has come on {self._config.camera.info_topic} for {timeout:g} s"
            raise TaskError(Outcome.PERCEPTION_FAILED, message)

    def check(self) -> None:
        """Raise whatever forbids moving now."""
        self.check_stops()
        self.check_camera()
        _ = self.joints.arm, self.joints.gap, self.force
