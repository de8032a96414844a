"""The nodes as real processes. Every participant here, the mock robot included, uses shared memory only."""

import json
import os
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager

import numpy as np
import psutil
import pytest
import rclpy
from control_msgs.action import FollowJointTrajectory, GripperCommand
from rclpy.action import ActionClient, ActionServer
from rclpy.executors import SingleThreadedExecutor
from regrad_interfaces import msg
from regrad_interfaces.action import Clear, Retrieve
from regrad_interfaces.srv import Perceive
from sensor_msgs.msg import JointState

from regrad.core.errors import Outcome
from regrad_ros import isolation

SHELL_DOMAIN = isolation.DOMAINS[0]


@pytest.fixture
def domain(monkeypatch):
    """The one that a simulation will take, in a shell that is set to its first choice."""
    for key, value in isolation.environment(SHELL_DOMAIN).items():
        monkeypatch.setenv(key, value)
    return isolation.free_domain()


class Participant:
    def __init__(self, domain, namespace="/"):
        self.context = rclpy.Context()
        rclpy.init(context=self.context, domain_id=domain)
        self.node = rclpy.create_node("test", context=self.context, namespace=namespace)
        self.executor = SingleThreadedExecutor(context=self.context)
        self.executor.add_node(self.node)

    def until(self, condition, timeout=120):
        deadline = time.monotonic() + timeout
        while not condition():
            assert time.monotonic() < deadline
            self.executor.spin_once(0.02)

    def result(self, future):
        self.until(future.done)
        return future.result()


class MockRobot(Participant):
    """A real cell's controllers, which record whatever reaches them."""

    def __init__(self, domain, config):
        super().__init__(domain)
        self.received = []
        self.servers = [
            ActionServer(self.node, action, name, lambda goal, action=action: self.record(goal, action))
            for action, name in (
                (FollowJointTrajectory, config.arm.controller),
                (GripperCommand, config.gripper.controller),
            )
        ]
        self.node.create_subscription(JointState, "/joint_states", self.received.append, 1)

    def record(self, goal, action):
        self.received.append(goal.request)
        goal.succeed()
        return action.Result()


@contextmanager
def started(*command):
    """Without the test's own transport settings, so that the command must isolate itself."""
    environment = {key: value for key, value in os.environ.items() if "PROFILES" not in key}
    process = psutil.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    try:
        yield process
    finally:
        if process.poll() is None:
            process.terminate()
        process.wait(60)


def test_a_retrieval_over_ros_succeeds_and_never_reaches_a_real_robot(domain, config, tmp_path):
    robots, sockets, deadline = [MockRobot(SHELL_DOMAIN, config), MockRobot(domain, config)], [], time.monotonic() + 400
    with started("regrad-ros", "up", "--task", "retrieve", "--out", tmp_path) as up:
        while up.poll() is None and time.monotonic() < deadline:
            for robot in robots:
                robot.executor.spin_once(0.25)
            if not sockets and robots[1].node.count_publishers(f"{isolation.NAMESPACE}/regrad/step"):
                sockets = [child.net_connections("inet") for child in up.children()]
    output = up.stdout.read()
    assert up.returncode == 0, output
    assert output.count("picking object") == 3
    assert "Traceback" not in output
    truth = json.loads((tmp_path / "truth.json").read_text())
    assert truth == {"format": 1, "target": 1, "delivered": [1], "set_aside": [2, 3], "disturbed": [], "collisions": []}
    assert (tmp_path / "animation.gif").stat().st_size > 100_000
    assert sockets == [[]] * 4
    assert [robot.received for robot in robots] == [[], []]
    # The mock does hear a goal that is meant for it.
    client = ActionClient(robots[1].node, GripperCommand, config.gripper.controller)
    robots[1].until(client.server_is_ready)
    client.send_goal_async(GripperCommand.Goal())
    robots[1].until(lambda: robots[1].received)


def test_errors_cancel_and_ctrl_c(domain):
    user, joints = Participant(domain, isolation.NAMESPACE), []
    user.node.create_subscription(
        JointState, "joint_states", lambda state: joints.append(np.array(state.position[:6])), 1
    )
    retrieve, clear = (
        ActionClient(user.node, Retrieve, "regrad/retrieve"),
        ActionClient(user.node, Clear, "regrad/clear"),
    )
    perceive = user.node.create_client(Perceive, "regrad/perceive")

    def until_moving():
        before = joints[-1]
        user.until(lambda: np.abs(joints[-1] - before).max() > 0.1)

    with started("regrad-ros", "up") as up:
        user.until(
            lambda: joints and retrieve.server_is_ready() and clear.server_is_ready() and perceive.service_is_ready()
        )
        scene = user.result(perceive.call_async(Perceive.Request())).scene
        assert (scene.header.frame_id, len(scene.objects)) == ("base_link", len(scene.order))
        assert len(scene.objects) >= 6
        for request in (Retrieve.Goal(target_id=99), Retrieve.Goal()):
            goal = user.result(retrieve.send_goal_async(request))
            assert user.result(goal.get_result_async()).result.outcome.code == msg.Outcome.UNKNOWN_TARGET
        assert np.abs(joints[-1] - joints[0]).max() < 1e-3

        goal = user.result(clear.send_goal_async(Clear.Goal()))
        assert not user.result(retrieve.send_goal_async(Retrieve.Goal(target_id=1))).accepted
        until_moving()
        goal.cancel_goal_async()
        assert user.result(goal.get_result_async()).result.outcome.code == msg.Outcome.CANCELLED
        count = len(joints)
        user.until(lambda: len(joints) > count + 40)
        assert np.ptp(joints[count + 10 :], axis=0).max() < 2e-3

        assert user.result(clear.send_goal_async(Clear.Goal())).accepted
        until_moving()
        nodes = up.children(recursive=True)
        up.send_signal(signal.SIGINT)
        assert up.wait(60) == 130
    assert len(nodes) == 3
    assert not any(node.is_running() for node in nodes)
    assert "Traceback" not in up.stdout.read()


def test_a_bad_cell_file_starts_nothing(tmp_path):
    with started("regrad-ros", "up", "--cell", tmp_path / "absent.yaml") as up:
        assert up.wait(60) == 1
    assert up.stdout.read() == f"error: cannot read {tmp_path}/absent.yaml: No such file or directory\n"


def test_the_message_has_the_librarys_codes():
    assert {outcome.name: getattr(msg.Outcome, outcome.name) for outcome in Outcome} == {
        o.name: o.value for o in Outcome
    }


@pytest.mark.skipif(not shutil.which("ros2"), reason="the ros2 command is not installed")
def test_ros2_launch_runs_one_task(domain, tmp_path):
    with started("ros2", "launch", "regrad_bringup", "sim.launch.py", "task:=retrieve", f"out:={tmp_path}") as launch:
        output = launch.communicate(timeout=400)[0]
    assert launch.returncode == 0, output
    assert json.loads((tmp_path / "truth.json").read_text())["delivered"] == [1]
