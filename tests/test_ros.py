"""The nodes as real processes, in simulation."""

import fcntl
import json
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from control_msgs.action import GripperCommand
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import Point, PointStamped
from helpers import doc_example
from rclpy.action import ActionClient
from regrad_interfaces import msg
from regrad_interfaces.action import Clear
from ros_helpers import MockRobot, Participant, free_domain, started, until
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image, JointState, PointCloud2
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from regrad.core.errors import Outcome
from regrad.core.settings import read_yaml
from regrad.recording.reader import read_recording
from regrad_ros import isolation
from regrad_ros.client import Client
from regrad_ros.graph import RVIZ_LAYOUT, Launch, NodeMaker
from regrad_ros.requests import ask
from regrad_ros.running import LATCHED
from regrad_ros.runs import Run

pytestmark = pytest.mark.usefixtures("shared_memory_only")

SAFELY_RETRIEVED = {"format": 1, "target": 1, "delivered": [1], "set_aside": [2, 3], "disturbed": [], "collisions": []}


def shell(*arguments, status=0):
    result = subprocess.run(["regrad-ros", *map(str, arguments), "--sim"], capture_output=True, text=True, timeout=300)
    assert result.returncode == status, result.stdout + result.stderr
    assert "Traceback" not in result.stderr
    return result.stdout + result.stderr


def test_a_retrieval_over_ros_succeeds_and_never_reaches_a_real_robot(config, tmp_path):
    with (
        MockRobot(config, domain=isolation.DOMAINS[0], namespace="/") as in_shell,
        MockRobot(config, domain=free_domain(), namespace="/") as beside,
        started("regrad-ros", "up", "--task", "retrieve", "--out", tmp_path) as up,
    ):
        until(lambda: beside.node.count_publishers(f"{isolation.NAMESPACE}/regrad/step") or up.poll() is not None)
        sockets = [child.net_connections("inet") for child in up.children()]
        output = up.communicate(timeout=400)[0]
        assert up.returncode == 0, output
        assert [robot.trajectories + robot.grips for robot in (in_shell, beside)] == [[], []]
        # The mock does hear a goal that is meant for it.
        client = ActionClient(beside.node, GripperCommand, config.gripper.controller)
        until(client.server_is_ready)
        ask(beside.node, client.send_goal_async, GripperCommand.Goal())
        until(lambda: beside.grips)
    assert (output.count("picking object"), "Traceback" in output) == (3, False)
    assert json.loads((tmp_path / "truth.json").read_text()) == SAFELY_RETRIEVED
    assert (tmp_path / "animation.gif").stat().st_size > 100_000
    assert sockets == [[]] * 5
    recording = read_recording(*(tmp_path / "recordings").iterdir())
    assert (len(recording.looks) >= 4, recording.ending.split(":")[0]) == (True, "SUCCESS")


def test_a_retrieval_through_the_fanuc_and_trx_s_drivers(tmp_path):
    with started(
        "regrad-ros", "up", "--cell", "sim_wire", "--speed", "0.5", "--task", "retrieve", "--out", tmp_path
    ) as up:
        output = up.communicate(timeout=600)[0]
    assert up.returncode == 0, output
    assert "fanuc, trx_s, watchdog, perception, planner" in output
    assert json.loads((tmp_path / "truth.json").read_text()) == SAFELY_RETRIEVED


def skip_domains(count):
    """To reach one that no other test has used, so that no stale shared-memory port of theirs is met."""
    taken = ExitStack()
    for _ in range(count):
        taken.enter_context(isolation.claim(free_domain()))
    return taken


@pytest.mark.parametrize(("name", "skipped"), [("fanuc", 12), ("trx_s", 13)])
def test_a_driver_waits_for_the_simulators_clock(name, skipped, tmp_path):
    """With no device there, its first attempt to connect is a warning."""
    with skip_domains(skipped):
        driver, log = NodeMaker(Launch(Path("sim_wire"), out=tmp_path)).node(name), []
    with (
        Participant(int(driver.environment["ROS_DOMAIN_ID"]), isolation.NAMESPACE) as user,
        started(*driver.command, **driver.environment) as process,
    ):
        threading.Thread(target=log.extend, args=[process.stdout], daemon=True).start()
        run, clock = Run(user.node, name), user.node.create_publisher(Clock, "clock", 1)
        until(lambda: clock.get_subscription_count() and user.node.count_publishers("joint_states"))
        time.sleep(1)
        assert (run.id, "trying again" in "".join(log)) == ("", False)
        until(lambda: clock.publish(Clock(clock=user.header().stamp)) or (run.id and "trying again" in "".join(log)))


@pytest.fixture(scope="class")
def user(tmp_path_factory):
    with ExitStack() as stack:
        with skip_domains(8):
            user = stack.enter_context(Participant(free_domain(), isolation.NAMESPACE))
            user.states, user.client = user.listen(JointState, "joint_states", 1), Client(node=user.node, timeout=120)
            user.up = stack.enter_context(started("regrad-ros", "up", "--out", tmp_path_factory.mktemp("out")))
            until(lambda: user.states or user.up.poll() is not None)
            assert user.states, user.up.stdout.read()
        stack.enter_context(pytest.MonkeyPatch.context()).setenv("ROS_DOMAIN_ID", str(user.domain))
        yield user


class TestARunningSimulation:
    @staticmethod
    def travel(user, since=0):
        return np.ptp([state.position[:6] for state in user.states[since:]], axis=0).max()

    def test_nothing_moves_for_a_look_a_plan_or_an_unknown_target(self, user, tmp_path):
        scene = user.client.scene()
        lower, upper = next((lower, upper) for upper, lower in scene.graph.edges)
        order = user.client.retrieve(lower, plan_only=True).order
        assert order.index(upper) < order.index(lower)
        assert user.client.retrieve((0.3, 0.28, 0)).outcome == Outcome.UNKNOWN_TARGET
        assert shell("scene", "--out", tmp_path).count("rests on") == len(scene.ids)
        assert "UNKNOWN_TARGET: there is no object 99" in shell("pick", 99, status=1)
        assert "not an id" in shell("pick", "box", status=1)
        assert self.travel(user) < 1e-3

    def test_rviz_gets_all_that_its_layout_shows_and_a_click_only_plans(self, user):
        kinds = {"RobotModel": String, "PointCloud2": PointCloud2, "MarkerArray": MarkerArray, "Image": Image}
        heard = {}
        for display in read_yaml(RVIZ_LAYOUT)["Visualization Manager"]["Displays"]:
            topic = (display.get("Topic") or display["Description Topic"])["Value"]
            heard[topic.removeprefix("regrad/")] = user.listen(kinds[display["Class"].split("/")[1]], topic, LATCHED)
        tf, steps, diagnostics = (
            user.listen(TFMessage, "tf"),
            user.listen(msg.Step, "regrad/step"),
            user.listen(DiagnosticArray, "diagnostics"),
        )
        scene, clicks = user.client.scene(), user.node.create_publisher(PointStamped, "clicked_point", 1)
        until(clicks.get_subscription_count)
        x, y, z = scene.points(scene.order[0])[100].tolist()
        clicks.publish(PointStamped(header=user.header("base_link"), point=Point(x=x, y=y, z=z)))
        until(lambda: all(heard.values()) and steps and steps[-1].phase == "end" and len(heard["path"][-1].markers) > 1)
        assert f"would first pick object {scene.order[0]}" in steps[-1].message
        assert {marker.ns for marker in heard["markers"][-1].markers} == {"", "ids", "graph", "grasps"}
        assert heard["cloud"][-1].width > 50_000
        until(lambda: any(one.child_frame_id == "regrad/tool0" for message in tf for one in message.transforms))
        until(lambda: diagnostics and all(status.level == DiagnosticStatus.OK for status in diagnostics[-1].status))
        assert self.travel(user) < 1e-3

    def test_the_docs_script_fetches_an_object(self, user):
        script = doc_example("docs/ros.md", "Client(")
        assert "SUCCESS" in subprocess.check_output([sys.executable, "-c", script], text=True, timeout=300)

    def test_a_cancel_stops_the_arm_and_ctrl_c_leaves_no_process(self, user):
        def start_moving():
            since, sent = len(user.states) - 1, ask(user.node, clear.send_goal_async, Clear.Goal())
            until(lambda: sent.done() and self.travel(user, since) > 0.1)
            return sent.result()

        clear = ActionClient(user.node, Clear, "regrad/clear")
        until(clear.server_is_ready)
        goal = start_moving()
        ask(user.node, goal.cancel_goal_async)
        until((result := ask(user.node, goal.get_result_async)).done)
        assert result.result().result.outcome.code == msg.Outcome.CANCELLED
        count = len(user.states)
        until(lambda: len(user.states) > count + 40)
        assert self.travel(user, count + 10) < 2e-3
        start_moving()
        nodes = user.up.children(recursive=True)
        user.up.send_signal(signal.SIGINT)
        assert (user.up.wait(60), len(nodes)) == (130, 5)
        assert not any(node.is_running() for node in nodes)
        assert "Traceback" not in user.up.stdout.read()


def test_a_launch_keeps_its_domain_while_its_bridge_is_not_running(tmp_path):
    def launched():
        return int(NodeMaker(Launch(Path("sim"), out=tmp_path)).node("planner").environment["ROS_DOMAIN_ID"])

    def chosen_elsewhere():
        program = "from regrad_ros import isolation; print(isolation.reserve_domain())"
        return int(subprocess.check_output([sys.executable, "-c", program]))

    first = launched()
    assert chosen_elsewhere() != first
    assert launched() == first, "one launch after another must not use up the domains"


def test_only_the_domains_ports_that_nobody_holds_are_removed(tmp_path):
    dead, kept = ["port27650", "port27661", "port27661_el"], ["port27660", "port27660_el", "port27900"]
    for name in dead + kept:
        (tmp_path / f"fastrtps_{name}").touch()
    with (tmp_path / "fastrtps_port27660_el").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        isolation.remove_dead_ports(81, tmp_path)
    assert sorted(path.name.removeprefix("fastrtps_") for path in tmp_path.iterdir()) == kept


def test_a_bad_cell_file_starts_nothing(tmp_path):
    (tmp_path / "cell.yaml").write_text("format: 1\narms: {}")
    with started("regrad-ros", "up", "--cell", tmp_path / "cell.yaml") as up:
        assert up.wait(60) == 1
    assert up.stdout.read().endswith("unknown key 'arms'; the nearest valid key is 'arm'\n")


def test_the_message_has_the_librarys_codes():
    assert all(getattr(msg.Outcome, outcome.name) == outcome for outcome in Outcome)
