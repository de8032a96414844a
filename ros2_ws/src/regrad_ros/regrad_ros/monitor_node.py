"""Publishes what RViz shows and `/diagnostics`, and previews the plan for a clicked point. It never starts motion."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PointStamped
from rclpy.action import ActionClient
from regrad_interfaces import msg as interfaces
from regrad_interfaces.action import Retrieve
from sensor_msgs.msg import Image, PointCloud2
from std_msgs.msg import Header, String
from tf2_msgs.msg import TFMessage
from trajectory_msgs.msg import JointTrajectory
from visualization_msgs.msg import MarkerArray

from regrad.core.errors import Outcome, TaskError
from regrad.motion.kinematics import Kinematics
from regrad.picking.cell import Phase
from regrad.robots.urdf import to_urdf
from regrad.view import shapes
from regrad.view.overview import overview
from regrad_ros import messages
from regrad_ros.images import image_message
from regrad_ros.markers import cloud_message, marker_array
from regrad_ros.readings import Readings
from regrad_ros.running import LATCHED, CellNode, spin

PREFIX = "regrad/"
"""Of the model's TF frames, so that they do not clash with a driver's own."""
FINE_ENDINGS = (Outcome.SUCCESS.name, Outcome.CANCELLED.name)


class Monitor(CellNode):
    """Pictures are drawn only for topics that have a subscriber."""

    def __init__(self) -> None:
        super().__init__("monitor")
        robot, self._readings, self._meshes = self.config.robot, Readings(self), TemporaryDirectory(prefix="regrad-")
        self._base, self._kinematics, self._step = robot.base, Kinematics(robot), interfaces.Step(message="idle")
        kinds = {"robot_description": String, "cloud": PointCloud2, "overview": Image}
        kinds |= dict.fromkeys(("markers", "cell", "path"), MarkerArray)
        self._topics = {name: self.create_publisher(kind, f"regrad/{name}", LATCHED) for name, kind in kinds.items()}
        self._due: dict[str, Callable[[], Any]] = {
            "robot_description": lambda: String(data=to_urdf(robot, Path(self._meshes.name))),
            "cell": lambda: marker_array(shapes.cell_shapes(self.config), self._base),
        }
        self._tf = self.create_publisher(TFMessage, "tf", 10)
        self._diagnostics = self.create_publisher(DiagnosticArray, "diagnostics", 1)
        self._planner = ActionClient(self, Retrieve, "regrad/retrieve")
        self.create_subscription(interfaces.Scene, "regrad/scene", self._on_scene, LATCHED)
        self.create_subscription(JointTrajectory, "regrad/plan", self._on_plan, LATCHED)
        self.create_subscription(interfaces.Step, "regrad/step", lambda step: setattr(self, "_step", step), 10)
        self.create_subscription(PointStamped, "clicked_point", self._on_click, 1)
        self.every(0.05, self._publish)
        self.every(1.0, self._diagnose)

    def _on_scene(self, message: interfaces.Scene) -> None:
        scene, gripper = cache(lambda: messages.scene_of(message)), self.config.robot.gripper
        self._due["cloud"] = lambda: cloud_message(*shapes.cloud(scene()), self._base)
        self._due["markers"] = lambda: marker_array(shapes.scene_shapes(scene(), gripper), self._base)
        self._due["overview"] = lambda: image_message(np.asarray(overview(scene())), message.header)

    def _on_plan(self, plan: JointTrajectory) -> None:
        positions = np.array([point.positions for point in plan.points])
        self._due["path"] = lambda: marker_array(shapes.path_shapes(self._kinematics, positions), self._base)

    def _on_click(self, point: PointStamped) -> None:
        self._planner.send_goal_async(Retrieve.Goal(target_point=point, plan_only=True))

    def _publish(self) -> None:
        for name in [name for name in self._due if self._topics[name].get_subscription_count()]:
            self._topics[name].publish(self._due.pop(name)())
        joints, robot = self._readings.joints, self.config.robot
        if self._topics["robot_description"].get_subscription_count() and joints.are_fresh:
            header = Header(stamp=self.get_clock().now().to_msg(), frame_id=self._base)
            poses = robot.link_poses(joints.arm, joints.gap)
            links = [messages.transform_message(pose, header, PREFIX + name) for name, pose in poses.items()]
            self._tf.publish(TFMessage(transforms=links))

    def _diagnose(self) -> None:
        readings, step = self._readings, self._step
        readings.begin_task()

        def check_planner() -> None:
            if not self._planner.server_is_ready():
                raise TaskError(Outcome.MOTION_FAILED, "the planner is not running")

        def check_arm() -> object:
            readings.check_stops()
            return readings.joints.arm, readings.force

        checks: dict[str, Callable[[], object]] = {
            "arm": check_arm,
            "gripper": lambda: readings.joints.gap,
            "camera": readings.check_camera,
            "planner": check_planner,
        }
        has_failed = step.phase == Phase.END and not step.message.startswith(FINE_ENDINGS)
        states = {"task": (DiagnosticStatus.WARN if has_failed else DiagnosticStatus.OK, step.message)}
        for name, check in checks.items():
            try:
                check()
                states[name] = DiagnosticStatus.OK, "fine"
            except TaskError as error:
                states[name] = DiagnosticStatus.ERROR, str(error)
        status = [
            DiagnosticStatus(level=level, name=f"regrad: {name}", message=text)
            for name, (level, text) in states.items()
        ]
        self._diagnostics.publish(DiagnosticArray(header=Header(stamp=self.get_clock().now().to_msg()), status=status))


if __name__ == "__main__":
    spin(Monitor)
