"""`regrad demo`"""

from pathlib import Path
from typing import Annotated

import typer

from regrad.cli import options


def demo(
    out: Annotated[Path, typer.Option(help="Where the animation is saved.")] = Path("out/demo"),
    seed: options.Seed = 0,
    cell: options.Cell = Path("sim"),
) -> None:
    """Retrieve a box from under two objects in simulation, without ROS."""
    from regrad.core.errors import Outcome
    from regrad.perception.perceiver import Perceiver
    from regrad.picking.cell import Step
    from regrad.picking.picker import Picker
    from regrad.recording.recorder import Recorder
    from regrad.robots.cell import CellFile
    from regrad.sim.cell import SimCell
    from regrad.sim.film import Film
    from regrad.sim.referee import Referee
    from regrad.sim.scenario import demo_scenario
    from regrad.sim.workcell import Workcell

    config = CellFile.load(cell)
    out.mkdir(parents=True, exist_ok=True)
    scenario = demo_scenario(config, seed)
    workcell = Workcell(config, scenario)
    sim = SimCell(workcell, Perceiver(config.gripper.model, config.workspace, config.perception).perceive)
    referee, film = Referee(workcell), Film(workcell)

    recorder = Recorder(config.changed("recordings", folder=out / "recordings"), "retrieve")

    def on_step(step: Step) -> None:
        recorder.on_step(step)
        print(f"{step.phase:>6}  {step.message}", flush=True)
        film.show(sim.scene)
        film.say(step.message)

    report = Picker(config, sim, on_step).retrieve(scenario.target_point)
    recorder.finish(report)
    print(f"{report.outcome.name}: {report.message}", referee.save(out), sep="\n", flush=True)
    print(film.save(out))
    raise typer.Exit(report.outcome != Outcome.SUCCESS or not referee.is_retrieved)
