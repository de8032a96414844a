"""ROS participants for tests. All use shared memory alone, a domain of their own and a namespace."""

import os
import subprocess
import threading
import time
from contextlib import contextmanager
from itertools import count

import numpy as np
import psutil
import rclpy
from control_msgs.action import FollowJointTrajectory, GripperCommand
from geometry_msgs.msg import WrenchStamped
from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.executors import SingleThreadedExecutor
from rclpy.task import Future
from regrad_interfaces.srv import Perceive
from sensor_msgs.msg import CameraInfo, JointState
from std_msgs.msg import Bool, Header
from ur_dashboard_msgs.msg import SafetyMode

from regrad.core.ros_fields import seconds_of
from regrad_ros import isolation
from regrad_ros.graph import Launch, cell_nodes
from regrad_ros.running import LATCHED, inside

DOMAIN = 79
_namespaces = (f"/regrad_test_{os.getpid()}_{k}" for k in count())


def until(condition, timeout=120):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return result


class Participant:
    """A node that spins in a thread of its own."""

    def __init__(self, domain=DOMAIN, namespace=None):
        self.context, self.domain = rclpy.Context(), domain
        rclpy.init(args=[], context=self.context, domain_id=domain)
        self.node = rclpy.create_node("test", context=self.context, namespace=namespace or next(_namespaces))
        self.executor, self._is_over = SingleThreadedExecutor(context=self.context), threading.Event()
        self.executor.add_node(self.node)
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()

    def _spin(self):
        while not self._is_over.is_set():
            self.executor.spin_once(0.05)

    def listen(self, kind, topic, qos=10):
        heard = []
        self.node.create_subscription(kind, topic, heard.append, qos)
        return heard

    def header(self, frame="", age=0.0):
        return Header(
            stamp=(self.node.get_clock().now() - rclpy.duration.Duration(seconds=age)).to_msg(), frame_id=frame
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._is_over.set()
        self._thread.join()
        self.node.destroy_node()
        self.context.shutdown()


@contextmanager
def started(*command, **settings):
    """Without the test's own transport settings, so that the command must isolate itself."""
    environment = {key: value for key, value in os.environ.items() if "PROFILES" not in key} | settings
    process = psutil.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    try:
        yield process
    finally:
        if process.poll() is None:
            process.terminate()
        process.wait(60)


def real_node(name, cell, beside):
    """One process of the real cell's list, in the participant's namespace."""
    (node,) = (n for n in cell_nodes(Launch(cell, is_real=True, planner="embedded")) if n.name == name)
    return started(*node.command, "-r", f"__ns:={beside.node.get_namespace()}", **isolation.environment(beside.domain))


def drop_first_replies(server, seconds):
    """As an action server does until it has discovered its client. The time counts from its next reply."""
    handle, times = server._handle, []

    class Lossy:
        def __getattr__(self, name):
            if name in ("send_goal_response", "send_result_response"):
                times.append(time.monotonic())
                if times[-1] < times[0] + seconds:
                    return lambda *_: None
            return getattr(handle, name)

        def __enter__(self):
            return handle.__enter__()

        def __exit__(self, *error):
            return handle.__exit__(*error)

    server._handle = Lossy()


class MockRobot(Participant):
    """A UR's driver, a gripper, a camera's info and perception. A trajectory runs until it is cancelled or `finish`."""

    def __init__(self, config, gripper_action=GripperCommand, **place):
        super().__init__(**place)
        self.config, self.silent, self.age = config, set(), 0.0
        self.joints = np.array(config.look_poses[0]) + np.array([0.4, 0, 0, 0, 0, 0])
        self.gap = self.wanted_gap = config.robot.gripper.max_opening
        self.held_width, self.scene = 0.0, None
        self.trajectories, self.cancels, self.grips, self._waits = [], [], [], []
        node, self._group = self.node, ReentrantCallbackGroup()
        self._topics = {
            "joints": node.create_publisher(JointState, "joint_states", 1),
            "wrench": node.create_publisher(WrenchStamped, inside(config.arm.wrench_topic), 1),
            "camera": node.create_publisher(CameraInfo, inside(config.camera.info_topic), 1),
        }
        self.safety = node.create_publisher(SafetyMode, "io_and_status_controller/safety_mode", LATCHED)
        self.program = node.create_publisher(Bool, "io_and_status_controller/robot_program_running", LATCHED)
        options = {"cancel_callback": self._cancel, "callback_group": self._group}
        self.servers = (
            ActionServer(node, FollowJointTrajectory, inside(config.arm.controller), self._follow, **options),
            ActionServer(node, gripper_action, inside(config.gripper.controller), self._grip, **options),
        )
        self._gripper_action = gripper_action
        node.create_timer(0.02, self._publish)

    def offer_perception(self):
        def answer(_, response):
            response.scene = self.scene
            return response

        self.node.create_service(Perceive, "regrad/perceive", answer)

    def _publish(self):
        robot, header = self.config.robot, self.header()
        self.gap += np.clip(max(self.wanted_gap, self.held_width) - self.gap, -0.001, 0.001)
        state = JointState(  # in another order than the model's, as drivers have it
            header=self.header(age=self.age),
            name=[robot.gripper.joint, *reversed(robot.joint_names)],
            position=[robot.gripper.position_at(self.gap), *self.joints[::-1].tolist()],
        )
        for name, message in (
            ("joints", state),
            ("wrench", WrenchStamped(header=header)),
            ("camera", CameraInfo(header=header)),
        ):
            if name not in self.silent:
                self._topics[name].publish(message)
        for goal, future in self._waits:
            if not future.done() and goal.is_cancel_requested:
                future.set_result(None)

    def _cancel(self, _):
        self.cancels.append(time.monotonic())
        return CancelResponse.ACCEPT

    async def _follow(self, goal):
        self._waits.append((goal, future := Future(executor=self.executor)))
        self.trajectories.append(goal.request.trajectory)
        await future
        goal.canceled()
        return FollowJointTrajectory.Result()

    def _grip(self, goal):
        """Like a driver that reports no velocity, it says "stalled" while the fingers still move."""
        position = np.ravel(goal.request.command.position).item()
        self.grips.append(self.config.robot.gripper.gap_at(position))
        self.wanted_gap = self.grips[-1]
        goal.abort()
        return self._gripper_action.Result(stalled=True)


def seconds(trajectory):
    return np.array([seconds_of(point.time_from_start) for point in trajectory.points])


def free_domain():
    """The one that the next simulation will take."""
    with isolation.reservation:
        return isolation.reserve_domain()
