"""The `regrad-ros` command."""

import json
import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from regrad.cli.running import make_app, run
from regrad.robots.catalogue import SIM_CELL
from regrad_ros import supervisor
from regrad_ros.graph import Task, simulation_nodes

app = make_app("Start regrad's ROS 2 nodes without the ros2 command.")

CellOption = Annotated[Path, typer.Option(help="The cell file.", show_default="the simulated cell")]
TaskOption = Annotated[Task, typer.Option(help="Run this one task, then exit with its status.")]
SeedOption = Annotated[int, typer.Option(min=0, max=2**31, help="Turns and shifts the pile.")]
OutOption = Annotated[Path, typer.Option(help="Where a task's animation and true outcome are saved.")]


@app.command()
def up(
    cell: CellOption = SIM_CELL, task: TaskOption = Task.NONE, seed: SeedOption = 0, out: OutOption = Path("out/demo")
) -> None:
    """Start the simulated cell: the SAPIEN bridge, perception and the planner."""
    processes = simulation_nodes(cell, task, seed, out)
    print(f"Starting the nodes {', '.join(node.name for node in processes)} in simulation.", flush=True)
    if task == Task.NONE:
        settings = " ".join(f"{key}={shlex.quote(value)}" for key, value in processes[0].environment.items())
        print(f"To reach them from another shell:\n  export {settings}", flush=True)
    raise typer.Exit(supervisor.run(processes))


@app.command()
def nodes(
    cell: CellOption = SIM_CELL, task: TaskOption = Task.NONE, seed: SeedOption = 0, out: OutOption = Path("out/demo")
) -> None:
    """Print as JSON the processes that `up` would start. The launch files read this."""
    print(json.dumps([asdict(node) for node in simulation_nodes(cell, task, seed, out)]))


def main() -> None:
    run(app)
