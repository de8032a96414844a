"""Both launch files under upstream's `ros2 launch`. The real cell's devices are simulated at the wire."""

import json
import os
import shutil
import signal
import subprocess
import threading
import time
from contextlib import closing, contextmanager, suppress

import numpy as np
import psutil
import pytest
import yaml
from helpers import box, on_table, save_frame
from ros_helpers import Participant, free_domain, seconds, until
from trajectory_msgs.msg import JointTrajectory

from regrad.core.errors import Outcome
from regrad.core.frame import Frame
from regrad.core.settings import read_yaml
from regrad.motion.embedded import HAND_SPEED
from regrad.motion.kinematics import Kinematics
from regrad.robots.catalogue import find
from regrad.robots.cell import CellFile
from regrad.sim.devices.fanuc import FanucServer
from regrad.sim.devices.trx_s import TrxSServer
from regrad.sim.scenario import Scenario
from regrad.sim.workcell import CAMERA, Workcell
from regrad_ros import isolation
from regrad_ros.client import Client
from regrad_ros.moveit.planner import is_installed
from regrad_ros.running import LATCHED

pytestmark = [
    pytest.mark.skipif(not shutil.which("ros2"), reason="the ros2 command is not installed"),
    pytest.mark.usefixtures("shared_memory_only"),
]
needs_moveit = pytest.mark.skipif(not is_installed(), reason="moveit_py is not installed")

MOVEIT = "regrad_ros.moveit"
SAFELY_RETRIEVED = {"format": 1, "target": 1, "delivered": [1], "set_aside": [2, 3], "disturbed": [], "collisions": []}


class Ros2Launch:
    """As if typed at a terminal. It remembers the processes that it has seen, and ends those that are left."""

    def __init__(self, folder, *arguments, **settings):
        self._log, self._terminal, self.seen = folder / "output.txt", os.openpty(), {}
        # Without the test's own transport settings, so that a simulation must isolate itself.
        environment = {key: value for key, value in os.environ.items() if "PROFILES" not in key}
        with self._log.open("w") as log:
            self.process = psutil.Popen(
                ["ros2", "launch", "regrad_bringup", *arguments],
                env=environment | {"ROS_LOG_DIR": str(folder)} | settings,
                stdin=self._terminal[1], stdout=log, stderr=subprocess.STDOUT, start_new_session=True,
            )  # fmt: skip

    @property
    def output(self):
        return self._log.read_text()

    def modules(self):
        """The Python modules that have run as processes so far."""
        with suppress(psutil.NoSuchProcess):
            for child in self.process.children(recursive=True):
                if "-m" in (words := child.cmdline()):
                    self.seen[child] = words[words.index("-m") + 1]
        return set(self.seen.values())

    def wait_for(self, condition):
        until(lambda: condition() or self.process.poll() is not None)
        self.modules()
        assert self.process.poll() is None, self.output

    def status(self, timeout=60):
        deadline = time.monotonic() + timeout
        while self.process.poll() is None:
            assert time.monotonic() < deadline, self.output
            self.modules()
            time.sleep(0.2)
        return self.process.returncode

    def survivors(self):
        def is_alive(process):
            with suppress(psutil.NoSuchProcess):
                return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

        return [process for process in self.seen if is_alive(process)]

    def ctrl_c(self):
        os.killpg(self.process.pid, signal.SIGINT)

    def close(self):
        if self.process.poll() is None:
            self.ctrl_c()
            with suppress(AssertionError):
                self.status(20)
        for process in (self.process, *self.survivors()):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()
        for end in self._terminal:
            os.close(end)


@pytest.mark.parametrize("planner", ["default", pytest.param("moveit", marks=needs_moveit)])
def test_the_simulation_retrieves_its_target_and_exits(planner, tmp_path):
    arguments = ["task:=retrieve", f"out:={tmp_path}", *(["planner:=moveit"] if planner == "moveit" else [])]
    with closing(Ros2Launch(tmp_path, "sim.launch.py", *arguments)) as launch:
        launch.wait_for(lambda: "picking object" in launch.output)
        assert not any(process.net_connections("inet") for process in (launch.process, *launch.seen))
        assert launch.status(600) == 0, launch.output
        assert not launch.survivors()
    assert (MOVEIT in launch.modules()) == (planner == "moveit")
    assert json.loads((tmp_path / "truth.json").read_text()) == SAFELY_RETRIEVED
    assert "Traceback" not in launch.output


def test_a_node_that_dies_ends_the_launch_with_a_failure(tmp_path):
    with closing(Ros2Launch(tmp_path, "sim.launch.py", f"out:={tmp_path}")) as launch:
        launch.wait_for(lambda: "regrad_ros.monitor_node" in launch.modules())
        next(process for process, module in launch.seen.items() if "watchdog" in module).kill()
        assert launch.status() == 1
        assert not launch.survivors()
    assert "ended with status -9" in launch.output


@pytest.mark.parametrize("stop_signal", [signal.SIGTERM, signal.SIGKILL], ids=lambda number: number.name)
def test_no_node_outlives_the_launch(stop_signal, tmp_path):
    """`ros2 launch` itself passes on only SIGINT."""
    with (
        Participant(free_domain(), isolation.NAMESPACE) as user,
        closing(Ros2Launch(tmp_path, "sim.launch.py", f"out:={tmp_path}")) as launch,
    ):
        launch.wait_for(lambda: user.node.count_publishers("regrad/step"))
        launch.process.send_signal(stop_signal)
        until(lambda: not launch.survivors(), 30)


def test_without_regrads_command_the_error_names_the_fix(tmp_path):
    (tmp_path / "ros2").symlink_to(shutil.which("ros2"))
    with closing(Ros2Launch(tmp_path, "sim.launch.py", PATH=str(tmp_path))) as launch:
        assert launch.status() == 1
    assert "activate" in launch.output


class TestTheRealCell:
    @pytest.fixture
    def workcell(self):
        config = CellFile.load("sim_wire")
        return Workcell(config, Scenario(on_table(box((0.05, 0.05, 0.1), (0.85, 0, 0.05))), config.calibration.pose))

    @pytest.fixture
    def cell(self, workcell, tmp_path):
        """A complete cell file's contents, which ask for more than the first speed."""
        picture, cell = workcell.capture(), read_yaml(find("cell", "sim_wire"))
        frame = save_frame(Frame(picture.color, picture.depth / np.float32(1000), CAMERA), tmp_path / "frame")
        with closing(FanucServer(workcell)) as arm, closing(TrxSServer(workcell)) as hand, real_time(workcell):
            cell["arm"] |= {"address": "127.0.0.1", "ports": list(arm.ports), "speed": 0.7}
            cell["gripper"]["port"] = str(hand.port)
            cell["camera"] |= {"driver": "realsense", "recording": str(frame)}
            cell["perception"] = dict.fromkeys(("masks", "relations", "grasps"), "geometric")
            yield cell | {"recordings": {"folder": "recordings"}}

    @pytest.fixture
    def user(self):
        """The real cell has no namespace, so it gets a domain that no simulation may take."""
        domain = free_domain()
        with isolation.claim(domain), Participant(domain, "/") as user:
            yield user

    @staticmethod
    def launched(cell, user, folder):
        (path := folder / "my cell.yaml").write_text(yaml.safe_dump(cell))
        return closing(Ros2Launch(folder, "real.launch.py", f"cell:={path}", **isolation.environment(user.domain)))

    @pytest.mark.parametrize(
        ("spoil", "cause"),
        [
            (lambda cell: cell["camera"].pop("calibration"), "`regrad calibrate` finds the camera's pose"),
            (lambda cell: cell.pop("workspace"), "workspace"),
        ],
        ids=["calibration", "workspace"],
    )
    def test_it_refuses_to_start_without(self, spoil, cause, cell, user, tmp_path):
        spoil(cell)
        with self.launched(cell, user, tmp_path) as launch:
            assert launch.status() == 1
        assert cause in launch.output.replace(str(tmp_path), "")
        assert "process started" not in launch.output
        assert "Traceback" not in launch.output

    @needs_moveit
    def test_it_plans_with_moveit_at_a_fifth_of_the_speed_and_ends_on_ctrl_c(self, cell, workcell, user, tmp_path):
        robot, start = workcell.config.robot, workcell.joints
        plans = user.listen(JointTrajectory, "regrad/plan", LATCHED)
        with self.launched(cell, user, tmp_path) as launch:
            launch.wait_for(lambda: user.node.count_publishers("regrad/step"))
            report = Client(node=user.node, timeout=120).clear(plan_only=True)
            assert report.outcome == Outcome.SUCCESS, report.message + launch.output
            until(lambda: plans)
            nodes = ("camera", "fanuc", "trx_s", "watchdog", "perception", "planner", "monitor")
            assert launch.modules() == {MOVEIT, *(f"regrad_ros.{name}_node" for name in nodes)}
            sockets = [one for process in launch.seen for one in process.net_connections("inet")]
            assert {one.raddr for one in sockets} == {("127.0.0.1", port) for port in cell["arm"]["ports"]}
            launch.ctrl_c()
            assert launch.status() == 0, launch.output
            assert not launch.survivors()
        assert launch.output.count("process has finished cleanly") == len(nodes), launch.output
        assert "Traceback" not in launch.output
        assert workcell.joints == pytest.approx(start, abs=1e-3)

        positions, steps = np.array([point.positions for point in plans[0].points]), np.diff(seconds(plans[0]))
        flange = Kinematics(robot).flange
        hand_speeds = np.linalg.norm(np.diff([flange(q)[:3, 3] for q in positions], axis=0), axis=1) / steps
        joint_shares = np.abs(np.diff(positions, axis=0)) / steps[:, None] / robot.max_speeds
        assert max(hand_speeds.max() / HAND_SPEED, joint_shares.max()) == pytest.approx(0.2, rel=0.05)


@contextmanager
def real_time(workcell):
    def run():
        origin = time.monotonic() - workcell.time
        while not is_over.wait(max(origin + workcell.time - time.monotonic(), 0)):
            workcell.tick()

    is_over, thread = threading.Event(), threading.Thread(target=run)
    thread.start()
    try:
        yield
    finally:
        is_over.set()
        thread.join()
