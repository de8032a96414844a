"""`regrad bench`"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from regrad.cli.options import (
    GraspsName,
    Json,
    Objects,
    RelationsName,
    Resume,
    Scenes,
    Seed,
    SegmenterName,
    Weights,
    Workers,
    show,
)
from regrad.cli.running import each, make_app, progress
from regrad.core.choices import GraspMethod, Method, RelationMethod, Split

if TYPE_CHECKING:
    from regrad.bench.trials import Setup

app = make_app("Measure the product. Figures are percentages, with 95% intervals in brackets.")

SplitName = Annotated[Split, typer.Option(help="Of the procedural objects.")]
Animations = Annotated[Path | None, typer.Option(help="Save an animation of each run in this folder.")]
Measure = Callable[["Setup", range, int | None], dict[str, Any]]


def _benchmark(default_scenes: int) -> Callable[[Measure], Measure]:
    """Make a command of a measure. All that run on simulated scenes take the same options."""

    def register(measure: Measure) -> Measure:
        @app.command(measure.__name__, help=measure.__doc__)
        def command(
            objects: Objects = None,
            split: SplitName = Split.UNSEEN_TEST,
            scenes: Scenes = default_scenes,
            seed: Seed = 0,
            segmenter: SegmenterName = Method.LEARNED,
            relations: RelationsName = RelationMethod.LEARNED,
            grasps: GraspsName = GraspMethod.LEARNED,
            weights: Weights = None,
            cell: Annotated[str, typer.Option(help="With the whole arm: a built-in cell, or a cell file.")] = "sim",
            gripper: Annotated[str | None, typer.Option(help="Replaces the cell's.")] = None,
            true_masks: Annotated[bool, typer.Option(help="With the whole arm: use the simulator's masks.")] = False,
            true_graph: Annotated[bool, typer.Option(help="With the whole arm: use the simulator's graph.")] = False,
            first: Annotated[int, typer.Option(min=0, help="The first scene's number, to run one again.")] = 0,
            animations: Animations = None,
            resume: Resume = None,
            workers: Workers = None,
            as_json: Json = False,
        ) -> None:
            from regrad.bench.trials import Setup
            from regrad.core.methods import Methods

            methods = Methods(masks=segmenter, relations=relations, grasps=grasps, weights=weights)
            setup = Setup(objects, split, seed, methods, animations, cell, gripper, true_masks, true_graph, resume)
            show(setup.describe(scenes) | measure(setup, range(first, first + scenes), workers), as_json)

        return measure

    return register


@_benchmark(20)
def clear(setup: "Setup", scenes: range, workers: int | None) -> dict[str, Any]:
    """Clear piles of 6–12 objects with the whole arm, in simulation."""
    from regrad.bench.closed_loop import clear_report, clear_scene

    return clear_report(each(partial(clear_scene, setup), scenes, workers))


@_benchmark(20)
def retrieve(setup: "Setup", scenes: range, workers: int | None) -> dict[str, Any]:
    """Retrieve a buried target, with the support graph and blind to it, in simulation."""
    from regrad.bench.closed_loop import retrieve_report, retrieve_scene

    return retrieve_report(each(partial(retrieve_scene, setup), scenes, workers))


@_benchmark(50)
def relations(setup: "Setup", scenes: range, workers: int | None) -> dict[str, Any]:
    """The support graph on REGRAD's scenes and nine views, given true masks."""
    from regrad.bench.relations import relations_reports, relations_scene

    return relations_reports(each(partial(relations_scene, setup, [setup.methods]), scenes, workers))[0]


@_benchmark(50)
def vgn(setup: "Setup", scenes: range, workers: int | None) -> dict[str, Any]:
    """The VGN clutter-removal protocol. --objects must hold pile/test and packed/test."""
    from regrad.bench.vgn import KINDS, vgn_report, vgn_round

    if not setup.objects:
        raise typer.BadParameter("give the folder that holds pile/test and packed/test", param_hint="--objects")
    return {kind: vgn_report(each(partial(vgn_round, setup, kind), scenes, workers, kind)) for kind in KINDS}


@_benchmark(30)
def speed(setup: "Setup", scenes: range, _: int | None) -> dict[str, Any]:
    """Time perception, planning, a cold start, the nodes and the closed loop, and Contact-GraspNet if it is here."""
    from regrad.bench.speed import speed_report

    return speed_report(setup, progress([scenes.stop, *scenes], "Scenes", len(scenes) + 1))


@app.command()
def scaling(seed: Seed = 0, as_json: Json = False) -> None:
    """Time and memory at ten times the usual objects, frames and scenes."""
    from regrad.bench.scaling import scaling_report
    from regrad.bench.trials import Setup
    from regrad.core.methods import Methods

    show(scaling_report(Setup(None, Split.UNSEEN_TEST, seed, Methods())), as_json)


@_benchmark(10)
def calibration(setup: "Setup", scenes: range, workers: int | None) -> dict[str, Any]:
    """The error of `regrad calibrate` on twenty rendered views, for the camera of --cell."""
    from regrad.bench.calibration import calibration_scene, pose_error_report

    return pose_error_report(each(partial(calibration_scene, setup), scenes, workers))


@_benchmark(10)
def teach(setup: "Setup", scenes: range, workers: int | None) -> dict[str, Any]:
    """The error of `regrad teach` on a rendered tool, for four grasps in each scene."""
    from regrad.bench.teaching import teaching_report, teaching_scene

    return teaching_report(each(partial(teaching_scene, setup), scenes, workers))


@_benchmark(200)
def graph(setup: "Setup", scenes: range, workers: int | None) -> dict[str, Any]:
    """The generator's graph labels against a literal Algorithm 1: agreement and speed."""
    from regrad.bench.generator import graph_report, graph_scene

    return graph_report(each(partial(graph_scene, setup), scenes, workers))


@app.command()
def generator(
    scenes: Scenes = 30,
    seed: Seed = 0,
    light: Annotated[bool, typer.Option(help="One small view, 20 grasps and one lift, for long runs.")] = False,
    as_json: Json = False,
) -> None:
    """Time and memory of twelve-object scenes with nine 640×480 depth views and 1,000 grasps."""
    from regrad.bench.generator import generator_report
    from regrad.dataset.generator import Options

    options = (
        Options(seed=seed, count=12, views=1, width=160, grasps=20, lifts=1)
        if light
        else Options(seed=seed, count=12, color=False, lifts=0)
    )
    show(
        {"scenes": scenes, "seed": seed} | generator_report(options, progress(range(scenes + 1), "Scenes", scenes + 1)),
        as_json,
    )


@app.command()
def noise(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Each holds one real camera's frames.")],
    scenes: Scenes = 40,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Compare the sensor models with real frames."""
    from regrad.bench.sensors import noise_report

    show(noise_report(folders, seed, progress(range(scenes), "Scenes", scenes)), as_json)


@app.command()
def frames(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Holds frames, each with a truth/ folder.")],
    only: Annotated[str, typer.Option(help="Score the frames whose names match this pattern.")] = "*",
    true_masks: Annotated[bool, typer.Option(help="Give perception the true masks.")] = False,
    segmenter: SegmenterName = Method.LEARNED,
    relations: RelationsName = RelationMethod.LEARNED,
    grasps: GraspsName = GraspMethod.LEARNED,
    weights: Weights = None,
    as_json: Json = False,
) -> None:
    """Score masks, graph and grasps against labelled frames."""
    from regrad.bench.frames import frame_tally, frames_report, labelled_frames
    from regrad.core.methods import Methods
    from regrad.perception.perceiver import Perceiver

    paths = labelled_frames(folder, only)
    perceiver = Perceiver(methods=Methods(masks=segmenter, relations=relations, grasps=grasps, weights=weights))
    show(
        frames_report(frame_tally(path, perceiver, true_masks) for path in progress(paths, "Frames", len(paths))),
        as_json,
    )
