"""`regrad teach`"""

from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from regrad.cli import options
from regrad.core.errors import InputError
from regrad.robots.catalogue import USER_CELL

if TYPE_CHECKING:
    from regrad.core.frame import Frame

REACH = (0.04, 0.4)  # m


def teach(
    recording: Annotated[
        Path | None, typer.Argument(help="A bag, an .mkv or a folder of frames.", show_default="the cell's camera")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Gets a folder for each scene. A rerun adds to it.")] = None,
    reach: Annotated[
        float | None, typer.Option(help="Metres from the cube's centre to 1 cm short of the tips.")
    ] = None,
    hold: Annotated[int, typer.Option(min=2, max=60, help="For how many frames the tool must be still.")] = 15,
    yes: Annotated[bool, typer.Option("--yes", help="Keep every grasp without asking.")] = False,
    cell: options.Cell = USER_CELL,
    sheet: Annotated[Path | None, typer.Option(help="Only write the tool's markers to print, as PDF or PNG.")] = None,
) -> None:
    """Show grasps for your own objects with a hand-held tool, for `regrad train gcn`."""
    from regrad.teaching.lesson import Lesson
    from regrad.teaching.tool import save_sheet
    from regrad.teaching.watcher import Watcher

    if sheet:
        save_sheet(sheet)
        print(f"Saved {sheet}. Print it at 100%; it says how to build the tool.")
        return
    if out is None or reach is None:
        raise InputError(
            "give --out and --reach; `regrad teach --sheet tool.pdf` says how to make and measure the tool"
        )
    if not REACH[0] <= reach <= REACH[1]:
        raise InputError(f"--reach is in metres, from {REACH[0]} to {REACH[1]}; it is {reach:g}")
    if recording and out.resolve().is_relative_to(recording.resolve()):
        raise InputError(f"--out is inside the recording {recording}, so its scenes would be read as frames")
    out.mkdir(parents=True, exist_ok=True)
    lesson = Lesson(out, (lambda _: "yes") if yes else input, print)
    print("Waiting for the scene to be still, without the tool. Ctrl-C ends the lesson.")
    try:
        with suppress(KeyboardInterrupt, EOFError):
            lesson.run(_recorded(recording) if recording else _live(cell), Watcher(reach, hold))
    finally:
        print(f"\nKept {len(lesson.notebook.kept)} grasps in {out}.")


def _recorded(recording: Path) -> Iterator["Frame"]:
    from regrad.sensors.sources import Hints, frames_in

    for saved in frames_in(recording, Hints(no_pose=True)):
        try:
            yield saved.read()
        except InputError as error:
            print(f"Skipped {saved.name}: {error}")


def _live(cell: Path) -> Iterator["Frame"]:
    from regrad.robots.cell import CellFile
    from regrad.sensors.camera import LiveCamera

    settings = CellFile.load(cell).camera
    if settings.recording:
        yield from _recorded(settings.recording)
        return
    if settings.driver == "topics":
        raise InputError(f"{cell} takes its camera from ROS topics; record a bag of the lesson, and give that")
    with closing(LiveCamera(settings.driver, settings.serial, settings.python)) as camera:
        while True:
            if (capture := camera.read()).depth.any():
                yield capture.frame()
