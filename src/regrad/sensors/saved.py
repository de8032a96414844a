"""What every reader of saved frames takes and gives."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from regrad.core.frame import Frame


@dataclass(frozen=True)
class Hints:
    """What the user knows and the files do not say. Each field is the `regrad perceive` option of that name."""

    color: Path | None = None
    intrinsics: Path | None = None
    pose: Path | None = None
    no_pose: bool = False
    depth_scale: float | None = None
    """Metres per unit or, if above 1, units per metre."""
    depth_topic: str | None = None
    color_topic: str | None = None
    info_topic: str | None = None
    base_frame: str | None = None
    """The TF frame to give a bag's camera pose in. By default `base_link`, if the bag has it."""


NO_HINTS = Hints()


@dataclass(frozen=True)
class SavedFrame:
    name: str
    """A relative path that is unique within the source: `first`, `bin/input-0`, `run/000012`."""
    folder: Path
    """Where the frame's files lie."""
    read: Callable[[], Frame]
    """Decodes and checks the frame, or raises `InputError`. It can be called after the iteration has ended."""
    stamp: float | None = None
    """In a recording, when the frame was taken, in seconds on the recording's clock."""
