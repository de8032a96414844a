"""`regrad perceive`"""

import sys
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from regrad.cli import options
from regrad.cli.running import progress
from regrad.core.choices import Method
from regrad.core.errors import InputError


def perceive(
    frames: Annotated[
        list[Path], typer.Argument(metavar="FRAME...", help="Folders with depth.png and camera_info.yaml.")
    ],
    out: Annotated[Path, typer.Option(help="Gets a folder of results for each frame.")],
    masks: Annotated[Path | None, typer.Option(help="Take the masks from this file in each frame's folder.")] = None,
    gripper: options.GripperName = "robotiq_2f85",
    segmenter: options.SegmenterName = Method.LEARNED,
    relations: options.RelationsName = Method.LEARNED,
    grasps: options.GraspsName = Method.LEARNED,
    weights: options.Weights = None,
) -> None:
    """Find the objects, what rests on what, and grasps, in saved frames."""
    from regrad.core.methods import Methods
    from regrad.perception.perceiver import Perceiver
    from regrad.sensors.files import read_frame, read_image
    from regrad.view.results import save_results

    # A shell's `frames/*` also matches a licence or a readme.
    folders = list(dict.fromkeys(path.absolute() for path in frames if not path.is_file())) or frames
    if twice := [name for name, count in Counter(folder.resolve().name for folder in folders).items() if count > 1]:
        raise InputError(f"two frames are named '{twice[0]}', and their results would overwrite each other")
    for path in frames:
        if path.is_file() and folders is not frames:
            print(f"skipped {path}, which is not a folder", file=sys.stderr)
    perceiver = Perceiver(
        gripper, methods=Methods(masks=segmenter, relations=relations, grasps=grasps, weights=weights)
    )
    failures = 0
    for folder in progress(folders, "Perceiving", len(folders)):
        name = folder.resolve().name
        if masks and (folder / masks).resolve() == (out / name / "instances.png").resolve():
            raise InputError(f"the results would overwrite the masks {folder / masks}; use another --out")
        try:
            scene = perceiver.perceive(read_frame(folder), read_image(folder / masks) if masks else None)
        except InputError as error:
            print(f"error: {error}" if str(folder) in str(error) else f"error: {folder}: {error}", file=sys.stderr)
            failures += 1
            continue
        save_results(scene, out / name)
        graspable = sum(bool(found.grasps) for found in scene.objects)
        print(
            f"{out / name}: {len(scene.objects)} objects, {len(scene.graph.edges)} relations, {graspable} with grasps"
        )
    raise typer.Exit(bool(failures))
