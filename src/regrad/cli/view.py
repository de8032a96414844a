"""`regrad view`"""

import signal
from collections.abc import Callable, Iterator
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from regrad.cli import options

if TYPE_CHECKING:
    from regrad.core.frame import Frame
    from regrad.core.scene import Scene
    from regrad.view.album import Entry

KEPT_SCENES = 8


def view(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Frames, results of `perceive`, or recordings.")
    ],
    address: Annotated[str, typer.Option("--web", metavar="[HOST:]PORT", help="On loopback by default.")] = "8080",
    gripper: options.GripperName = "robotiq_2f85",
    weights: options.Weights = None,
) -> None:
    """Show frames, results and recordings in the browser."""
    from regrad.core.methods import Methods
    from regrad.perception.perceiver import Perceiver
    from regrad.robots.gripper import Gripper
    from regrad.view.album import Album

    perceiver = cache(lambda: Perceiver(gripper, methods=Methods(weights=weights)))
    perceive = lru_cache(KEPT_SCENES)(lambda read: perceiver().perceive(read()))
    album = Album(address, Gripper.load(gripper), [entry for path in paths for entry in _entries(path, perceive)])
    print(f"Open {album.gate.url}", flush=True)
    signal.pause()


def _entries(path: Path, perceive: Callable[[Callable[[], "Frame"]], "Scene"]) -> Iterator["Entry"]:
    from regrad.recording.reader import is_recording, read_recording
    from regrad.recording.snapshot import decode_scene
    from regrad.sensors.sources import frames_in
    from regrad.view.album import Entry
    from regrad.view.results import SNAPSHOT

    def read_result(file: Path) -> "Scene":
        return decode_scene(file.read_bytes(), file)

    if is_recording(path):
        recording = read_recording(path)
        for number, look in enumerate(recording.looks, 1):
            lines = [step.message for step in look.steps] + [recording.ending] * (number == len(recording.looks))
            plan = [one for step in look.steps for one in step.trajectories]
            yield Entry(f"{path.name}, look {number}", look.read, lines, plan, recording.config)
    elif results := sorted([*path.glob(SNAPSHOT), *path.glob(f"*/{SNAPSHOT}")]):
        yield from (Entry(file.parent.name, partial(read_result, file)) for file in results)
    else:
        yield from (Entry(found.name, partial(perceive, found.read)) for found in frames_in(path))
