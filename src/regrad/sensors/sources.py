"""The frames in any file or folder that regrad can read."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from regrad.core.errors import InputError
from regrad.core.frame import Frame
from regrad.sensors.clouds import CLOUD_SUFFIXES, read_cloud
from regrad.sensors.files import frame_of_image, frames_of_folder, no_depth
from regrad.sensors.folders import Role, role_of
from regrad.sensors.images import IMAGE_SUFFIXES
from regrad.sensors.saved import NO_HINTS, Hints, SavedFrame

__all__ = ["Hints", "SavedFrame", "frames_in", "is_source"]

BAG_SUFFIXES = (".bag", ".db3", ".mcap")
KINECT_SUFFIX = ".mkv"
SELF_CONTAINED = (*CLOUD_SUFFIXES, *BAG_SUFFIXES, KINECT_SUFFIX)


def frames_in(path: Path, hints: Hints = NO_HINTS) -> Iterator[SavedFrame]:
    """Each frame of a folder, depth image, point cloud, bag or Kinect recording, in order.

    A fault of the whole source raises `InputError` here, and a fault of one frame raises it from that frame's `read`.
    """
    count = 0
    try:
        for saved in _frames(Path(path), hints):
            count += 1
            yield saved
    except OSError as error:
        raise InputError(f"cannot read {error.filename or path}: {error.strerror}") from error
    if not count:
        raise no_depth(Path(path)) if Path(path).is_dir() else InputError(f"{path} holds no depth images")


def is_source(path: Path) -> bool:
    """False for the other files that a shell's `frames/*` matches, such as a licence or a colour image."""
    return not path.is_file() or path.suffix.lower() in SELF_CONTAINED or role_of(path) == Role.DEPTH


def _frames(path: Path, hints: Hints) -> Iterator[SavedFrame]:
    suffix = path.suffix.lower()
    if path.is_dir():
        yield from _frames_of_tree(path, hints)
    elif not path.is_file():
        raise InputError(f"{path} is not a folder or a file")
    elif suffix in CLOUD_SUFFIXES:
        yield SavedFrame(path.stem, path.parent, partial(read_cloud, path, hints))
    elif suffix in BAG_SUFFIXES:
        yield from _frames_of_bag(path, hints)
    elif suffix == KINECT_SUFFIX:
        from regrad.sensors.kinect_recordings import frames_of_kinect_recording

        yield from frames_of_kinect_recording(path, hints)
    elif suffix in IMAGE_SUFFIXES:
        yield frame_of_image(path, hints)
    else:
        raise InputError(f"{path} is not a folder, a depth image, or one of {', '.join(SELF_CONTAINED)}")


def _frames_of_bag(path: Path, hints: Hints) -> Iterator[SavedFrame]:
    from regrad.sensors.bags.frames import frames_of_bag

    return frames_of_bag(path, hints)


def _frames_of_tree(path: Path, hints: Hints, may_descend: bool = True) -> Iterator[SavedFrame]:
    """A folder's own images or, if it has none, the clouds, recordings and frame folders in it."""
    entries = sorted(entry for entry in path.iterdir() if not entry.name.startswith("."))
    if (path / "metadata.yaml").is_file() and any({".db3", ".mcap"} & set(entry.suffixes) for entry in entries):
        yield from _frames_of_bag(path, hints)
        return
    if own := list(frames_of_folder(path, hints)):
        yield from own
        return
    for entry in entries:
        inner: Iterator[SavedFrame] = iter(())
        if entry.is_dir() and may_descend:
            inner = _frames_of_tree(entry, hints, may_descend=False)
        elif entry.is_file() and entry.suffix.lower() in SELF_CONTAINED:
            inner = _frames(entry, hints)
        prefix = path.resolve().name
        try:
            yield from (replace(saved, name=f"{prefix}/{saved.name}") for saved in inner)
        except (InputError, OSError) as error:
            yield SavedFrame(f"{prefix}/{entry.stem}", path, partial(_fail, str(error)))


def _fail(message: str) -> Frame:
    raise InputError(message)
