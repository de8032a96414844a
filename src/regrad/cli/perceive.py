"""`regrad perceive`"""

import re
import sys
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from regrad.cli import options
from regrad.cli.running import progress
from regrad.core.choices import GraspMethod, Method, RelationMethod
from regrad.core.errors import InputError
from regrad.core.processes import for_good

if TYPE_CHECKING:
    from regrad.perception.perceiver import Perceiver
    from regrad.sensors.saved import SavedFrame


def perceive(
    out: Annotated[Path, typer.Option(help="Gets a folder of results for each frame.")],
    frames: Annotated[
        list[Path] | None,
        typer.Argument(metavar="FRAME...", help="Frame folders, or .pcd, .ply, .bag, .db3, .mcap and .mkv files."),
    ] = None,
    depth: Annotated[Path | None, typer.Option(help="A depth image of any name, as PNG, TIFF or NPY.")] = None,
    color: Annotated[Path | None, typer.Option(help="The colour image that goes with it.")] = None,
    intrinsics: Annotated[Path | None, typer.Option(help="The camera's intrinsics, for every frame.")] = None,
    depth_scale: Annotated[
        float | None, typer.Option(help="The depth's unit in metres: 0.001 is a millimetre.", show_default="m or mm")
    ] = None,
    pose: Annotated[Path | None, typer.Option(help="The camera's 4×4 pose in a frame whose z is up.")] = None,
    no_pose: Annotated[bool, typer.Option("--no-pose", help="Ignore pose files and a bag's TF.")] = False,
    depth_topic: Annotated[str | None, typer.Option(help="In a bag, the depth images.")] = None,
    color_topic: Annotated[str | None, typer.Option(help="In a bag, the colour images.")] = None,
    info_topic: Annotated[str | None, typer.Option(help="In a bag, the depth's camera info.")] = None,
    base_frame: Annotated[
        str | None, typer.Option(help="In a bag, the TF frame of the results.", show_default="base_link, if any")
    ] = None,
    every: Annotated[int, typer.Option(min=1, max=10**9, help="Take one in so many frames of each source.")] = 1,
    masks: Annotated[Path | None, typer.Option(help="Take the masks from this file in each frame's folder.")] = None,
    gripper: options.GripperName = "robotiq_2f85",
    segmenter: options.SegmenterName = Method.LEARNED,
    relations: options.RelationsName = RelationMethod.LEARNED,
    grasps: options.GraspsName = GraspMethod.LEARNED,
    weights: options.Weights = None,
) -> None:
    """Find the objects, what rests on what, and grasps, in saved frames and recordings."""
    paths = _sources(frames or [], depth, color)
    with for_good():
        from regrad.core.methods import Methods
        from regrad.perception.perceiver import Perceiver
        from regrad.sensors.sources import Hints, frames_in

        hints = Hints(color, intrinsics, pose, no_pose, depth_scale, depth_topic, color_topic, info_topic, base_frame)
        methods = Methods(masks=segmenter, relations=relations, grasps=grasps, weights=weights)
        batch = _Batch(Perceiver(gripper, methods=methods), out, masks)
    for path in progress(paths, "Perceiving", len(paths)):
        try:
            for saved in islice(frames_in(path, hints), 0, None, every):
                batch.add(saved)
        except InputError as error:
            batch.report(error, path)
    raise typer.Exit(batch.has_failed)


def _sources(frames: list[Path], depth: Path | None, color: Path | None) -> list[Path]:
    from regrad.sensors.sources import is_source

    if bool(frames) == bool(depth):
        raise InputError("give either frame folders and recordings, or one depth image with --depth")
    if color and len(frames) > 1:
        raise InputError("--color is for one frame")
    if depth:
        return [depth]
    skipped = [path for path in frames if not is_source(path)] if len(frames) > 1 else []
    if len(skipped) == len(frames):
        raise InputError("none of these is a frame folder or a recording; give a depth image with --depth")
    for path in skipped:
        print(f"skipped {path}, which is not a frame", file=sys.stderr)
    return list({path.absolute(): path for path in frames if is_source(path) or len(frames) == 1}.values())


class _Batch:
    def __init__(self, perceiver: "Perceiver", out: Path, masks: Path | None) -> None:
        self._perceiver, self._out, self._masks = perceiver, out, masks
        self._names: set[str] = set()
        self.has_failed = False

    def add(self, saved: "SavedFrame") -> None:
        from regrad.sensors.images import read_image
        from regrad.view.results import save_results, summary

        folder, masks = self._out / saved.name, self._masks and saved.folder / self._masks
        try:
            if saved.name in self._names:
                raise InputError(
                    f"an earlier frame has this name too, so the one in {saved.folder} needs another --out"
                )
            self._names.add(saved.name)
            if masks and masks.resolve() == (folder / "instances.png").resolve():
                raise InputError(f"the results would overwrite the masks {masks}; use another --out")
            scene = self._perceiver.perceive(saved.read(), read_image(masks) if masks else None)
        except (InputError, OSError) as error:
            self.report(error, saved.name)
            return
        save_results(scene, folder)
        print(f"{folder}: {summary(scene)}")

    def report(self, error: Exception, subject: object) -> None:
        is_named = re.search(rf"(^|/){re.escape(str(subject))}[/: ]", str(error))
        print(f"error: {error}" if is_named else f"error: {subject}: {error}", file=sys.stderr)
        self.has_failed = True
