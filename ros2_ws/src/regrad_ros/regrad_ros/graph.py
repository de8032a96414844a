"""The list of nodes for a cell file. `regrad-ros up` and the launch files both start exactly this."""

import json
import shutil
import socket
import sys
import tempfile
import uuid
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

from regrad.core.errors import InputError
from regrad.core.processes import CALM_THREADS
from regrad.robots.catalogue import DATA, find
from regrad.robots.cell import CellFile
from regrad_ros import isolation

FIRST_SPEED = 0.2  # of a real arm's limits, until `speed` asks for more
DEMO_PILE = -1
RVIZ_LAYOUT = Path(__file__).with_name("regrad.rviz")

Changes = dict[str, dict[str, Any]]


class Task(StrEnum):
    NONE = "none"
    RETRIEVE = "retrieve"
    CLEAR = "clear"


@dataclass(frozen=True)
class Launch:
    cell: Path
    is_real: bool = False
    planner: str | None = None
    speed: float | None = None
    rviz: bool = False
    web: str | None = None
    """Where to serve the page."""
    task: Task = Task.NONE
    seed: int = 0
    out: Path = Path("out/demo")
    benchmark_scene: int = DEMO_PILE
    bridge: str = "bridge"
    """Its module, less `_node`."""


@dataclass(frozen=True)
class NodeProcess:
    name: str
    command: list[str]
    environment: dict[str, str]
    """Set on top of the inherited one."""
    is_required: bool = True
    """When a required node ends, all are stopped, in reverse order, and its status is the result."""


def cell_nodes(launch: Launch) -> list[NodeProcess]:
    """A fault in the cell file is reported once, before anything starts."""
    maker = NodeMaker(launch)
    _ = maker.config.calibration
    if launch.is_real and launch.task != Task.NONE:
        raise InputError("a real arm moves only on a goal; start it, then use `regrad-ros pick`")
    nodes = [*maker.devices(), maker.node("watchdog", use_sim_time=False), *map(maker.node, ("perception", "planner"))]
    if launch.task == Task.NONE or launch.rviz:
        nodes.append(maker.node("monitor", is_required=False))
    if launch.web:
        nodes.append(maker.node("web", address=launch.web))  # its stop button must not vanish from a running cell
    if launch.rviz:
        nodes.append(maker.rviz())
    return nodes if launch.task == Task.NONE else [*nodes, maker.node("task", task=launch.task.value)]


class NodeMaker:
    def __init__(self, launch: Launch) -> None:
        self._launch, self._path = launch, find("cell", launch.cell).resolve()
        self.config = config = CellFile.load(self._path)
        if launch.is_real and self._path.is_relative_to(DATA.resolve()):
            raise InputError(f"{self._path.stem} is a simulated cell; a real one needs its own cell file")
        speed = launch.speed or min(config.arm.speed, FIRST_SPEED if launch.is_real else 1)
        planner = launch.planner or config.arm.planner or ("moveit" if launch.is_real else "embedded")
        self._changes: Changes = {"arm": {"speed": speed, "planner": planner}}
        self._environment: dict[str, str] = {}
        self._arguments: list[str] = []
        if not launch.is_real:
            self._isolate()

    def _isolate(self) -> None:
        """Whatever the file names, drivers reach only the bridge's devices, and recordings stay apart."""
        isolation.remove_dead_ports(domain := isolation.reserve_domain())
        self._environment = isolation.environment(domain)
        self._arguments = ["-r", f"__ns:={isolation.NAMESPACE}", "-p", "use_sim_time:=true"]
        for topic in ("/clock", "/tf", "/tf_static", "/diagnostics", "/clicked_point"):
            self._arguments += ["-r", f"{topic}:={isolation.NAMESPACE}{topic}"]
        if self.config.arm.driver == "fanuc":
            with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
                self._changes["arm"] |= {"address": "127.0.0.1", "ports": [s.getsockname()[1] for s in (first, second)]}
        self._changes["gripper"] = {"port": str(Path(tempfile.gettempdir(), f"regrad-hand-{uuid.uuid4().hex}"))}
        self._changes["camera"] = {"recording": None}
        self._changes["recordings"] = {"folder": str(self._launch.out.resolve() / "recordings")}

    def devices(self) -> list[NodeProcess]:
        launch, config, nodes = self._launch, self.config, []
        if not launch.is_real:
            is_filmed = launch.task != Task.NONE and launch.benchmark_scene == DEMO_PILE
            pile = {"seed": launch.seed, "benchmark_scene": launch.benchmark_scene}
            nodes.append(
                self.node(
                    launch.bridge, True, **pile, out=str(launch.out.resolve()), film=is_filmed, use_sim_time=False
                )
            )
        elif config.camera.driver != "topics" or config.camera.recording:
            nodes.append(self.node("camera"))
        if config.arm.driver == "ur" and launch.is_real:
            nodes.append(self._ur_driver())
        return nodes + [
            self.node(part.driver) for part in (config.arm, config.gripper) if part.driver in ("fanuc", "trx_s")
        ]

    def node(self, name: str, is_required: bool = True, **own: object) -> NodeProcess:
        command = [sys.executable, "-m", f"regrad_ros.{name}_node", "--ros-args", *self._arguments]
        for key, value in {"cell": str(self._path), "changes": json.dumps(self._changes), **own}.items():
            command += ["-p", f"{key}:={json.dumps(value, ensure_ascii=False)}"]
        return NodeProcess(name.rpartition(".")[2], command, CALM_THREADS | self._environment, is_required)

    def rviz(self) -> NodeProcess:
        command = [_installed("rviz2", "rviz2"), "-d", str(RVIZ_LAYOUT), "-f", self.config.robot.base]
        return NodeProcess("rviz", [*command, "--ros-args", *self._arguments], self._environment, is_required=False)

    def _ur_driver(self) -> NodeProcess:
        arm = self.config.robot.arm
        command = [_installed("ros2", "ur"), "launch", "ur_robot_driver", "ur_control.launch.py", "launch_rviz:=false"]
        command += [f"ur_type:={arm.urdf.stem}", f"robot_ip:={self.config.arm.address}"]
        command += [f"kinematics_params_file:={arm.kinematics}"] if arm.kinematics else []
        return NodeProcess("ur_driver", command, self._environment)


def _installed(program: str, package: str) -> str:
    if not shutil.which(program):
        raise InputError(f"{program} is not on the PATH: sudo apt install ros-jazzy-{package}, and source ROS 2")
    return program
