"""`regrad compare`"""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from regrad.cli.options import Cell, Json, Objects, Resume, Scenes, Seed, Weights, Workers, show
from regrad.cli.running import each, make_app
from regrad.core.choices import GraspMethod, RelationMethod, Split

if TYPE_CHECKING:
    from regrad.core.shares import Figure

app = make_app("The papers' tables: their methods beside the defaults, on the same scenes.")

DETECTORS = (GraspMethod.LEARNED, GraspMethod.REGNET, GraspMethod.GCN)


@app.command()
def relations(
    frames: Annotated[Path | None, typer.Option(help="Also score these labelled frames.")] = None,
    scenes: Scenes = 100,
    seed: Seed = 0,
    weights: Weights = None,
    workers: Workers = None,
    as_json: Json = False,
) -> None:
    """REGRAD's Table II, for every relation method."""
    from regrad.bench.frames import labelled_frames
    from regrad.bench.relations import relations_frame, relations_reports, relations_scene
    from regrad.bench.trials import Setup
    from regrad.core.methods import Methods

    methods, folders = (
        [Methods(relations=name, weights=weights) for name in RelationMethod],
        frames and labelled_frames(frames),
    )
    runs = {
        split.value: each(
            partial(relations_scene, Setup(None, split, seed, methods[0]), methods), range(scenes), workers, split
        )
        for split in (Split.SEEN_TEST, Split.UNSEEN_TEST)
    } | ({"frames": each(partial(relations_frame, methods), folders, workers, "Frames")} if folders else {})
    report: dict[str, Any] = {"scenes": scenes, "seed": seed}
    for name, run in runs.items():
        table = relations_reports(run)
        errors = _error_ratio([row["wrong_pairs"].value for row in table])
        report[name] = dict(zip(RelationMethod, table, strict=True)) | {"error_ratio": errors}
    show(report, as_json)


@app.command()
def grasps(
    scenes: Annotated[int, typer.Option(min=1, max=10_000_000, help="For Table V.")] = 100,
    piles: Annotated[int, typer.Option(min=0, max=10_000_000, help="To clear with the whole arm, for Table VI.")] = 20,
    objects: Objects = None,
    cell: Cell = Path("sim"),
    resume: Resume = None,
    seed: Seed = 0,
    weights: Weights = None,
    workers: Workers = None,
    as_json: Json = False,
) -> None:
    """REGRAD's Tables V and VI in simulation, for the three grasp detectors."""
    from regrad.bench.closed_loop import clear_report, clear_scene
    from regrad.bench.grasp_quality import quality_reports, quality_scene
    from regrad.bench.trials import Setup
    from regrad.core.methods import Methods

    methods = [Methods(grasps=name, weights=weights) for name in DETECTORS]
    setup = Setup(objects, Split.UNSEEN_TEST, seed, methods[0], cell=str(cell), resume=resume)
    table = quality_reports(each(partial(quality_scene, setup, methods), range(scenes), workers))
    for row, method in zip(table, methods, strict=True):
        row |= clear_report(
            each(partial(clear_scene, replace(setup, methods=method)), range(piles), workers, method.grasps)
        )
    ratios = {
        key: _error_ratio([_shortfall(row[key]) for row in table])
        for key in ("collision_free", "grasp_success", "complete_rate")
    }
    report = {"piles": piles, **dict(zip(DETECTORS, table, strict=True)), "error_ratio": ratios}
    show(setup.describe(scenes) | report, as_json)


@app.command()
def pfn(
    scenes: Annotated[int, typer.Option(min=1, max=10_000_000, help="Poses of each object.")] = 10,
    cell: Cell = Path("sim_m10ia"),
    seed: Seed = 0,
    weights: Weights = None,
    workers: Workers = None,
    as_json: Json = False,
) -> None:
    """PFN's experiment in simulation: twelve objects in arbitrary poses, seven of them taught."""
    from regrad.bench.pfn import is_picked
    from regrad.bench.trials import Setup
    from regrad.core.methods import Methods
    from regrad.core.shares import share
    from regrad.sim.objects.twelve import TAUGHT, UNTAUGHT

    table: dict[str, dict[str, Any]] = {}
    for name in (GraspMethod.LEARNED, GraspMethod.GCN):
        setup = Setup(None, Split.UNSEEN_TEST, seed, Methods(grasps=name, weights=weights), cell=str(cell))
        picked = {
            f: sum(each(partial(is_picked, setup, f), range(scenes), workers, f.__name__)) for f in TAUGHT + UNTAUGHT
        }
        groups = {f.__name__: (f,) for f in picked} | {"taught": TAUGHT, "untaught": UNTAUGHT, "all": tuple(picked)}
        table[name] = {key: share(sum(picked[f] for f in group), scenes * len(group)) for key, group in groups.items()}
    errors = _error_ratio([_shortfall(row["all"]) for row in table.values()])
    show({"scenes": scenes, "seed": seed, **table, "error_ratio": errors}, as_json)


def _shortfall(figure: "Figure") -> float:
    return 100 - (figure.value or 0)


def _error_ratio(errors: list[float]) -> float | None:
    """The default's errors, which come first, over those of the best other method."""
    return round(errors[0] / min(errors[1:]), 2) if all(errors[1:]) else None
