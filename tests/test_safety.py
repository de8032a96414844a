"""The real cell's planner and watchdog, against a mock robot. With -s, each stop's delay is printed."""

import signal
import threading
import time
from concurrent.futures import Future
from contextlib import contextmanager
from unittest.mock import Mock

import numpy as np
import pytest
from control_msgs.action import GripperCommand, ParallelGripperCommand
from helpers import box, on_table, photograph
from rclpy.action import ActionServer
from regrad_interfaces import msg as interfaces
from regrad_interfaces.action import Clear
from regrad_interfaces.srv import Perceive
from ros_helpers import MockRobot, Participant, drop_first_replies, real_node, seconds, until
from std_msgs.msg import Bool
from ur_dashboard_msgs.msg import SafetyMode

from regrad import InputError, Perceiver
from regrad.core.errors import Outcome, TaskError
from regrad.robots.cell import CellFile
from regrad_ros import messages, requests
from regrad_ros.client import Client
from regrad_ros.graph import Launch, Task, cell_nodes
from regrad_ros.gripper_client import GripperClient

pytestmark = pytest.mark.usefixtures("shared_memory_only")

TIMEOUT = 1.5
TIMEOUTS = "driver_timeout: 4, camera_timeout: 12, planner_timeout: 3"


@pytest.fixture(scope="module")
def cell(write_cell):
    return write_cell((TIMEOUTS, ", ".join(f"{name}_timeout: {TIMEOUT}" for name in ("driver", "camera", "planner"))))


@contextmanager
def running(cell, gripper_action=GripperCommand, held_width=0.0):
    with MockRobot(CellFile.load(cell), gripper_action) as robot:
        robot.offer_perception()
        if held_width:
            robot.gap = robot.wanted_gap = robot.held_width = held_width
        with real_node("watchdog", cell, robot) as robot.watchdog, real_node("planner", cell, robot) as robot.planner:
            robot.client = Client(node=robot.node, timeout=120)
            yield robot


@pytest.fixture(scope="module")
def shared_robot(cell):
    with running(cell) as robot:
        yield robot


@pytest.fixture
def robot(shared_robot):
    yield shared_robot
    shared_robot.silent.clear()
    shared_robot.age = 0.0
    shared_robot.safety.publish(SafetyMode(mode=SafetyMode.NORMAL))
    shared_robot.program.publish(Bool(data=True))
    time.sleep(0.3)


def _settle(future, work):
    try:
        future.set_result(work())
    except Exception as error:  # the planner may have been killed
        future.set_exception(error)


def stopped_by(fault, robot, name, noticed_after=0.0):
    """Start a task, spoil it once the arm moves, and see the stop arrive. Returns the task's future."""
    robot.trajectories.clear()
    robot.cancels.clear()
    task = Future()
    threading.Thread(target=lambda: _settle(task, robot.client.clear), daemon=True).start()
    until(lambda: robot.trajectories or task.done())
    assert not task.done(), task.result()
    time.sleep(0.2)
    began = time.monotonic()
    fault()
    delay = until(lambda: robot.cancels)[0] - began - noticed_after
    print(f"\n{name}: the stop came {1000 * delay:.0f} ms after the fault could be noticed")
    return task


def clear_protective_stop_at_once(robot):
    robot.safety.publish(SafetyMode(mode=SafetyMode.PROTECTIVE_STOP))
    time.sleep(0.1)
    robot.safety.publish(SafetyMode(mode=SafetyMode.NORMAL))


@pytest.mark.parametrize(
    ("name", "fault", "noticed_after", "outcome"),
    [
        ("cancel", lambda robot: robot.client.cancel(), 0, Outcome.CANCELLED),
        ("protective stop", clear_protective_stop_at_once, 0, Outcome.PROTECTIVE_STOP),
        ("program stopped", lambda robot: robot.program.publish(Bool(data=False)), 0, Outcome.PROTECTIVE_STOP),
        ("lost camera", lambda robot: robot.silent.add("camera"), TIMEOUT, Outcome.PERCEPTION_FAILED),
        ("lost driver", lambda robot: robot.silent.add("joints"), TIMEOUT, Outcome.MOTION_FAILED),
        ("lost force sensor", lambda robot: robot.silent.add("wrench"), TIMEOUT, Outcome.MOTION_FAILED),
        ("stale joint state", lambda robot: setattr(robot, "age", 5), 0, Outcome.MOTION_FAILED),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_stops_the_arm_keeps_the_grip_and_nothing_resumes(robot, name, fault, noticed_after, outcome):
    assert stopped_by(lambda: fault(robot), robot, name, noticed_after).result(60).outcome == outcome
    robot.silent.clear()
    time.sleep(0.4)
    assert (len(robot.trajectories), robot.grips) == (1, [])


def test_only_one_goal_runs_and_it_starts_where_the_arm_is_at_a_fifth_of_its_speed(robot):
    def send_another():
        assert robot.client.retrieve(1).outcome == Outcome.BUSY
        robot.client.cancel()

    stopped_by(send_another, robot, "second goal").result(60)
    (trajectory,) = robot.trajectories
    positions = np.array([point.positions for point in trajectory.points])
    speeds = np.diff(positions, axis=0) / np.diff(seconds(trajectory))[:, None]
    assert positions[0] == pytest.approx(robot.joints)
    assert 0.1 < np.abs(speeds / robot.config.robot.max_speeds).max() <= 0.2  # the file asks for 0.7


def test_a_task_runs_though_the_controllers_drop_their_first_replies(robot):
    for server in robot.servers:
        drop_first_replies(server, 1.0)
    assert stopped_by(robot.client.cancel, robot, "cancel").result(60).outcome == Outcome.CANCELLED


def test_a_goal_is_sent_once_to_a_planner_that_drops_its_first_replies():
    with Participant() as both:
        goals = []

        def execute(goal):
            goals.append(goal)
            goal.succeed()
            return Clear.Result(attempts=3)

        drop_first_replies(ActionServer(both.node, Clear, "regrad/clear", execute), 1.0)
        assert (Client(node=both.node).clear().attempts, len(goals)) == (3, 1)


def test_a_look_is_asked_for_again_if_its_reply_is_dropped(monkeypatch):
    monkeypatch.setattr(requests, "PERCEPTION_REPEAT", 0.2)
    with Participant() as both:
        refusal, dropped = interfaces.Outcome(code=Outcome.TABLE_MISMATCH.value, message="answered"), []
        service = both.node.create_service(Perceive, "regrad/perceive", lambda *_: Perceive.Response(outcome=refusal))
        send = service.send_response
        service.send_response = lambda *reply: send(*reply) if dropped else dropped.append(reply)
        with pytest.raises(TaskError, match="answered"):
            Client(node=both.node).scene()
        assert dropped


def test_a_goal_is_refused_during_a_protective_stop(robot):
    robot.trajectories.clear()
    robot.safety.publish(SafetyMode(mode=SafetyMode.PROTECTIVE_STOP))
    time.sleep(0.3)
    assert (robot.client.clear().outcome, robot.trajectories) == (Outcome.PROTECTIVE_STOP, [])


def test_a_plan_alone_moves_nothing_and_a_stale_frame_is_refused(robot):
    robot.trajectories.clear()
    frame = photograph(on_table(box((0.05, 0.05, 0.08), (0.5, 0, 0.04))), robot.config.calibration.pose)[0]
    scene = Perceiver(workspace=robot.config.workspace).perceive(frame)
    robot.scene = messages.scene_message(scene, robot.header("base_link", age=-60))
    report = robot.client.retrieve(1, plan_only=True)
    assert (report.outcome, report.order) == (Outcome.SUCCESS, (1,))
    robot.scene.header = robot.header("base_link", age=5)
    assert "stale" in robot.client.retrieve(1, plan_only=True).message
    assert robot.trajectories == robot.grips == []


@pytest.mark.parametrize(
    ("name", "stop_signal", "noticed_after"),
    [("Ctrl-C", signal.SIGINT, 0), ("killed planner", signal.SIGKILL, TIMEOUT)],
)
def test_the_arm_stops_when_the_planner_ends(cell, name, stop_signal, noticed_after):
    with running(cell) as robot:
        stopped_by(lambda: robot.planner.send_signal(stop_signal), robot, name, noticed_after)
        robot.planner.wait(60)
        assert (len(robot.trajectories), robot.grips) == (1, [])


def test_the_arm_does_not_move_on_a_recordings_frames(write_cell):
    with running(write_cell(("camera:\n", "camera:\n  recording: old.mkv\n"))) as robot:
        assert "camera.recording" in robot.client.clear().message
        assert robot.trajectories == robot.grips == []


@pytest.mark.parametrize("gripper_action", [GripperCommand, ParallelGripperCommand])
def test_started_with_something_in_the_hand_it_keeps_hold_until_told_to_release(cell, gripper_action):
    with running(cell, gripper_action, held_width=0.05) as robot:
        assert [robot.client.clear().outcome for _ in range(2)] == [Outcome.HAND_NOT_EMPTY] * 2
        assert (robot.trajectories, max(robot.grips) < 0.05) == ([], True)
        robot.client.release()
        assert robot.gap == pytest.approx(0.085, abs=0.001)  # it has waited for the fingers, whatever the result said
        assert stopped_by(robot.client.cancel, robot, "cancel").result(60).outcome == Outcome.CANCELLED


def test_a_pause_in_the_joint_states_is_not_the_fingers_coming_to_rest(config):
    node, joints = Mock(config=config, now=0.0), Mock(gap=0.06, stamped_gap=(0.06, 0.0))
    states = [(0.06, 0.0)] * 5 + [(0.07, 0.5), (0.07, 0.6), (0.07, 0.7)]

    def tick():
        node.now += 0.1
        joints.gap, _ = joints.stamped_gap = states.pop(0)

    assert GripperClient(node, joints, tick)._finish(Mock(), 0.085) == 0.07


@pytest.mark.parametrize(
    ("old", "message"),
    [
        ("  calibration: {xyz: [0.99, 0.0, 0.75], rpy: [-2.53, 0.0, 1.5708]}", "regrad calibrate"),
        ("workspace:", "workspace"),
    ],
)
def test_the_real_cell_does_not_start_without_a_calibration_and_a_workspace(write_cell, old, message):
    with pytest.raises(InputError, match=message):
        cell_nodes(Launch(write_cell((old, "  mount: base" if "xyz" in old else "#")), is_real=True))


def test_the_real_cell_runs_no_task_and_no_simulated_cell_file(cell):
    for launch in (Launch(cell, is_real=True, task=Task.CLEAR), Launch("sim", is_real=True)):
        with pytest.raises(InputError, match="real"):
            cell_nodes(launch)


def test_a_simulation_never_gets_the_real_devices_addresses(write_cell):
    path = write_cell(
        ("model: ur5e", "model: ur5e\n  driver: fanuc\n  address: 192.0.2.1"), ("2f85", "2f85\n  driver: trx_s")
    )
    commands = {node.name: " ".join(node.command) for node in cell_nodes(Launch(path))}
    assert "127.0.0.1" in commands["fanuc"]
    assert "regrad-hand-" in commands["trx_s"]
