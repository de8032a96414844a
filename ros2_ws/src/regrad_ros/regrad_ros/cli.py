"""The `regrad-ros` command."""

import json
import shlex
import signal
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from regrad.cli import options
from regrad.cli.running import make_app, run
from regrad.core.errors import InputError, Outcome
from regrad.robots.catalogue import SIM_CELL, USER_CELL
from regrad_ros import isolation, supervisor
from regrad_ros.graph import Launch, NodeMaker, Task, cell_nodes

if TYPE_CHECKING:
    from regrad.picking.cell import Step

app = make_app("Start regrad's ROS 2 nodes without the ros2 command, and give them work.")

Simulation = Annotated[bool, typer.Option("--sim", help="Talk to the running simulation instead of the robot.")]
Seed = Annotated[int, typer.Option(min=0, max=2**31, help="Chooses the piles.")]
CellOption = Annotated[Path | None, typer.Option(help="The cell file.", show_default=f"simulated, or {USER_CELL}")]


class PlannerName(StrEnum):
    MOVEIT = "moveit"
    EMBEDDED = "embedded"


@app.command()
def up(
    cell: CellOption = None,
    real: Annotated[bool, typer.Option("--real", help="Drive the robot. Without this, the cell is simulated.")] = False,
    planner: Annotated[PlannerName | None, typer.Option(show_default="moveit with --real")] = None,
    speed: Annotated[
        float | None,
        typer.Option(min=0.01, max=1, help="Share of the arm's limits.", show_default="at most 0.2 with --real"),
    ] = None,
    rviz: Annotated[bool, typer.Option("--rviz", help="Open RViz.")] = False,
    web: Annotated[
        str | None, typer.Option(metavar="[HOST:]PORT", help="Serve the page, on loopback by default.")
    ] = None,
    task: Annotated[
        Task, typer.Option(help="In simulation: run this one task, then exit with its status.")
    ] = Task.NONE,
    seed: Annotated[int, typer.Option(min=0, max=2**31, help="Turns and shifts the simulated pile.")] = 0,
    out: Annotated[Path, typer.Option(help="Gets a simulation's animation, truth and recordings.")] = Path("out/demo"),
    list_only: Annotated[
        bool, typer.Option("--list", help="Print the processes as JSON, for the launch files.")
    ] = False,
) -> None:
    """Start the cell. Nothing moves until a goal arrives."""
    cell = cell or (USER_CELL if real else SIM_CELL)
    processes = cell_nodes(Launch(cell, real, planner and planner.value, speed, rviz, web, task, seed, out))
    if list_only:
        print(json.dumps([asdict(node) for node in processes]))
        return
    names = ", ".join(node.name for node in processes)
    print(f"Starting the nodes {names} {'for the real robot' if real else 'in simulation'}.", flush=True)
    if task == Task.NONE and not real:
        fences = isolation.environment(int(processes[0].environment["ROS_DOMAIN_ID"]))
        settings = " ".join(f"{key}={shlex.quote(value)}" for key, value in fences.items())
        print(f"Try `regrad-ros scene --sim`. For ROS's own tools:\n  export {settings}", flush=True)
    raise typer.Exit(supervisor.run(processes))


@app.command()
def parity(
    scenes: options.Scenes = 20,
    seed: Seed = 0,
    out: Annotated[Path, typer.Option(help="Gets each scene's truth. A rerun resumes.")] = Path("out/parity"),
    as_json: options.Json = False,
) -> None:
    """Run the scenes of `regrad bench retrieve` through the nodes and in one process, and compare."""
    from regrad_ros.bench.parity import parity_report

    options.show(parity_report(scenes, seed, out), as_json)


@app.command()
def endurance(
    picks: Annotated[int, typer.Option(min=1, max=10**6, help="The pile that reaches this many is the last.")] = 1000,
    seed: Seed = 0,
    out: Annotated[Path, typer.Option(help="Gets the nodes' log and recordings.")] = Path("out/endurance"),
    as_json: options.Json = False,
) -> None:
    """Pick from pile after pile through one set of nodes, in simulation, and watch their memory."""
    from regrad_ros.bench.endurance import endurance_report

    options.show(endurance_report(picks, seed, out), as_json)


@app.command()
def faults(
    only: Annotated[str, typer.Option(help="A pattern for the cases' names, such as 'restart * in carry'.")] = "*",
    drivers: Annotated[bool, typer.Option("--drivers", help="Restart the FANUC and TRX-S drivers instead.")] = False,
    out: Annotated[Path, typer.Option(help="Gets the nodes' log and recordings.")] = Path("out/faults"),
    as_json: options.Json = False,
) -> None:
    """Kill nodes, spoil frames, jump the clock and send bursts of goals in each phase of a pick, in simulation."""
    from regrad_ros.bench.faults import faults_report

    options.show(report := faults_report("sim_wire" if drivers else "sim", only, out), as_json)
    raise typer.Exit(bool(report["failed"]))


@app.command()
def scene(
    sim: Simulation = False, out: Annotated[Path | None, typer.Option(help="Save it in this folder.")] = None
) -> None:
    """List the objects in view, safest to remove first."""
    from regrad.view.results import save_results
    from regrad_ros.client import Client

    with Client(sim) as client:
        seen = client.scene()
    for i in seen.order:
        where, below = ",".join(f"{value:.3f}" for value in seen.centre(i)), seen.graph.rests_on(i)
        print(f"{i:>4}  at {where}  rests on {', '.join(map(str, below)) or 'the table'}")
    if out:
        save_results(seen, out)


@app.command()
def pick(
    target: Annotated[str, typer.Argument(help="An id from `scene`, a point x,y,z in metres, or `all` to clear.")],
    plan_only: Annotated[bool, typer.Option("--plan-only", help="Say what would be done, and move nothing.")] = False,
    sim: Simulation = False,
) -> None:
    """Fetch an object. Ctrl-C stops the arm."""
    from regrad_ros.client import Client

    def show(step: "Step") -> None:
        print(f"{step.phase:>6}  {step.message}", flush=True)

    try:
        wanted = None if target == "all" else [float(x) for x in target.split(",")] if "," in target else int(target)
    except ValueError as error:
        raise InputError(f"'{target}' is not an id, a point x,y,z or `all`") from error
    for stop_signal in supervisor.STOP_SIGNALS:
        signal.signal(stop_signal, signal.default_int_handler)  # so that a closed terminal stops the arm too
    with Client(sim) as client:
        report = client.clear(plan_only, show) if wanted is None else client.retrieve(wanted, plan_only, show)
    print(f"{report.outcome.name}: {report.message}" + (f"; the order is {list(report.order)}" if report.order else ""))
    raise typer.Exit(report.outcome != Outcome.SUCCESS)


def _simple_command(name: str, method: str, summary: str) -> None:
    @app.command(name, help=summary)
    def command(sim: Simulation = False) -> None:
        from regrad_ros.client import Client

        with Client(sim) as client:
            getattr(client, method)()


_simple_command("stop", "cancel", "Stop the running task. The hand keeps its grip.")
_simple_command("release", "release", "Open the hand where it is. Whatever it holds falls.")
_simple_command("zones-emptied", "zones_emptied", "Say that the drop zones are empty again.")


@app.command()
def capture(
    out: Annotated[Path, typer.Option(help="Gets a folder for each view.")],
    cell: Annotated[Path, typer.Option(help="The cell file.")] = USER_CELL,
    views: Annotated[int, typer.Option(min=1, max=200, help="End once the folder has this many.")] = 20,
) -> None:
    """Collect views for `regrad calibrate`. Move the arm yourself; each new pose in which it rests is saved."""
    maker = NodeMaker(Launch(cell, is_real=True))
    raise typer.Exit(supervisor.run([*maker.devices(), maker.node("capture", out=str(out.resolve()), views=views)]))


def main() -> None:
    run(app)
