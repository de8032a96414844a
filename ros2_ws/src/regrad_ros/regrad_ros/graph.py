"""The list of nodes for a cell file. `regrad-ros up` and the launch files both start exactly this."""

import json
import sys
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from regrad.robots.cell import CellFile
from regrad_ros import isolation


class Task(StrEnum):
    NONE = "none"
    RETRIEVE = "retrieve"
    CLEAR = "clear"


@dataclass(frozen=True)
class NodeProcess:
    name: str
    command: list[str]
    environment: dict[str, str]
    """Set on top of the inherited one."""


def simulation_nodes(cell: Path, task: Task, seed: int, out: Path) -> list[NodeProcess]:
    """When any of them ends, all are stopped, and its status is the result."""
    CellFile.load(cell)  # a fault in the file is reported once, before anything starts
    environment = isolation.environment(isolation.free_domain())
    parameters: dict[str, dict[str, object]] = {
        "bridge": {"seed": seed, "out": str(out.resolve()), "film": task != Task.NONE},
        "perception": {"use_sim_time": True},
        "planner": {"use_sim_time": True},
    }
    if task != Task.NONE:
        parameters["task"] = {"task": task.value}
    nodes = []
    for name, own in parameters.items():
        command = [sys.executable, "-m", f"regrad_ros.{name}_node", "--ros-args", "-r", f"__ns:={isolation.NAMESPACE}"]
        command += ["-r", f"/clock:={isolation.NAMESPACE}/clock"]
        for key, value in {"cell": str(cell.resolve()), **own}.items():
            command += ["-p", f"{key}:={json.dumps(value, ensure_ascii=False)}"]
        nodes.append(NodeProcess(name, command, environment))
    return nodes
