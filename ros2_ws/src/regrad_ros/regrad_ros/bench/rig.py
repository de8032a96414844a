"""A simulated cell whose nodes can be killed and started one by one, and a node that watches it."""

import json
import subprocess
import time
from collections import deque
from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import Any, Self

import numpy as np
import psutil
from rclpy.parameter import Parameter
from rclpy.parameter_client import AsyncParameterClient
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger

from regrad.core.arrays import Array
from regrad.core.errors import RegradError
from regrad.core.files import write_atomically
from regrad.core.settings import read_yaml
from regrad.motion.kinematics import Kinematics
from regrad.robots.catalogue import find
from regrad.robots.cell import CellFile
from regrad_ros import supervisor
from regrad_ros.client import Client
from regrad_ros.graph import Launch, cell_nodes
from regrad_ros.requests import ask, wait
from regrad_ros.runs import Run
from regrad_ros.spinning import SpinningNode

START_TIMEOUT = 120.0  # s
MOVING = 2e-4  # rad between two joint states
KEPT_MOVES = 4000


class Frames(StrEnum):
    SOUND = "sound"
    SILENT = "silent"
    DROPPED = "dropped"
    DELAYED = "delayed"
    REORDERED = "reordered"


def changed_cell(name: str, folder: Path, section: str, values: Mapping[str, object]) -> Path:
    """Write a built-in cell's file there, with other values in one section."""
    settings, path = read_yaml(find("cell", name)), folder / "cell.yaml"
    write_atomically(path, json.dumps(settings | {section: settings[section] | values}).encode())
    return path


class Rig:
    """`cell` is a built-in one. The nodes' output goes to `nodes.log` in `out`."""

    def __init__(self, out: Path, seed: int = 0, cell: str = "sim", web: bool = False, **safety: float) -> None:
        path, self._out = changed_cell(cell, out, "safety", safety), out
        self.config = CellFile.load(path)
        nodes = cell_nodes(Launch(path, web="0" if web else None, seed=seed, out=out, bridge="bench.bridge"))
        self._nodes, self._log = {node.name: node for node in nodes}, (out / "nodes.log").open("w")
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self.moved_at = deque([0.0], KEPT_MOVES)
        """By the wall clock, when the arm was lately seen moving."""
        self._kinematics, self.gap = Kinematics(self.config.robot), np.inf
        self._joints, self._states = np.zeros(len(self.config.robot.joints)), 0

    def __enter__(self) -> Self:
        self._spinning = SpinningNode(int(self._nodes["bridge"].environment["ROS_DOMAIN_ID"]))
        self.node = self._spinning.node
        self.client = Client(timeout=START_TIMEOUT, node=self.node)
        try:
            self._connect()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        supervisor.stop(self.processes)
        self._spinning.close()
        self._log.close()

    def _connect(self) -> None:
        node = self.node
        self._runs = {name: Run(node, name) for name in self._nodes}
        self._bridge, self._reporter = (
            AsyncParameterClient(node, "bridge"),
            node.create_client(Trigger, "bridge/report"),
        )
        node.create_subscription(JointState, "joint_states", self._on_joints, 1)
        self.start(*self._nodes)

    def start(self, *names: str) -> None:
        """Returns once they run."""
        before = {name: self._runs[name].id for name in names}
        self.processes |= {name: supervisor.start(self._nodes[name], self._log, self._log) for name in names}

        def have_started() -> bool:
            self.check()
            return all(self._runs[name].id != before[name] for name in names)

        wait(have_started, START_TIMEOUT, f"{', '.join(names)} to start")

    def kill(self, name: str) -> None:
        self.processes[name].kill()
        self.processes.pop(name).wait()

    def ended(self) -> list[str]:
        return [name for name, process in self.processes.items() if process.poll() is not None]

    def check(self) -> None:
        if ended := self.ended():
            raise RegradError(f"the {ended[0]} node has ended; see {self._log.name}")

    def set(self, **values: Any) -> None:
        """The parameters of `RigBridge`."""
        wait(self._bridge.services_are_ready, START_TIMEOUT, "the bridge")
        parameters = [Parameter(name, value=value) for name, value in values.items()]
        wait(ask(self.node, self._bridge.set_parameters, parameters).done, START_TIMEOUT, "the bridge's answer")

    def empty(self) -> None:
        """Empty the drop zones, as the operator would."""
        self.set(tidy=True)
        self.client.zones_emptied()

    def truth(self) -> dict[str, Any]:
        wait(ask(self.node, self._reporter.call_async, Trigger.Request()).done, START_TIMEOUT, "the bridge's report")
        return dict(json.loads((self._out / "truth.json").read_text()))

    def memory(self) -> dict[str, int]:
        """Each node's resident megabytes."""
        return {name: psutil.Process(one.pid).memory_info().rss >> 20 for name, one in self.processes.items()}

    @property
    def flange(self) -> Array:
        return self._kinematics.flange(self._joints)[:3, 3]

    def is_still(self, states: int) -> bool:
        """Between so many of the next joint states. The last one heard may be from before a driver's restart."""
        first = self._states + 1
        wait(lambda: self._states >= first, START_TIMEOUT, "joint states")
        since = time.monotonic()
        wait(lambda: self._states >= first + states, START_TIMEOUT, "joint states")
        return self.moved_at[-1] < since

    def _on_joints(self, state: JointState) -> None:
        positions, names = dict(zip(state.name, state.position, strict=True)), self.config.robot.joint_names
        gripper = self.config.robot.gripper
        self.gap = gripper.gap_at(positions[gripper.joint]) if gripper.joint in positions else self.gap
        if names[0] in positions:
            joints = np.array([positions[name] for name in names])
            if np.abs(joints - self._joints).max() > MOVING:
                self.moved_at.append(time.monotonic())
            self._joints, self._states = joints, self._states + 1
