"""Options that several commands share, and how reports are printed."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from regrad.core.choices import GraspMethod, Method, RelationMethod

Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]
Scenes = Annotated[int, typer.Option(min=1, max=10_000_000, help="How many scenes.")]
Workers = Annotated[int | None, typer.Option(min=1, max=1024, help="Processes to use.", show_default="all cores")]
Objects = Annotated[Path | None, typer.Option(help="A folder of meshes.", show_default="procedural objects")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Cell = Annotated[Path, typer.Option(help="A cell file, or a built-in cell: sim, sim_wrist, sim_m10ia, sim_wire.")]
GripperName = Annotated[str, typer.Option(help="A built-in gripper, or a gripper file.")]
SegmenterName = Annotated[Method, typer.Option("--segmenter", help="How masks are found.")]
RelationsName = Annotated[RelationMethod, typer.Option("--relations", help="How the support graph is found.")]
GraspsName = Annotated[GraspMethod, typer.Option("--grasps", help="How grasps are found.")]
Resume = Annotated[
    Path | None, typer.Option(help="With the whole arm: keep each scene's result here, and reuse those it holds.")
]
Weights = Annotated[Path | None, typer.Option(help="A folder written by `regrad train`.", show_default="released")]


def show(report: dict[str, Any], as_json: bool, indent: int = 0) -> None:
    from regrad.core.shares import plain

    if as_json:
        print(json.dumps(plain(report)))
        return
    for key, value in report.items():
        print(f"{' ' * indent}{key:<{32 - indent}} {'' if isinstance(value, dict) else value}".rstrip())
        if isinstance(value, dict):
            show(value, False, indent + 2)
