"""Frames saved as image files."""

import logging
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from regrad.core.arrays import Array, Pose
from regrad.core.errors import InputError
from regrad.core.frame import Frame
from regrad.sensors.assembly import assemble
from regrad.sensors.camera_files import read_calibration, read_pose
from regrad.sensors.folders import Folder, Role, is_part, key_of, numbers_in
from regrad.sensors.images import read_image
from regrad.sensors.saved import NO_HINTS, Hints, SavedFrame
from regrad.sensors.units import in_metres

__all__ = ["frame_of_image", "frames_of_folder", "given_pose", "no_depth", "read_frame", "read_image"]


def read_frame(folder: str | Path, hints: Hints = NO_HINTS) -> Frame:
    """Read a folder that holds one frame: a depth image, intrinsics, and perhaps colour and the camera's pose."""
    folder = Path(folder)
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder; a frame is a folder with depth.png and camera_info.yaml")
    frames = list(frames_of_folder(folder, hints))
    if not frames:
        raise no_depth(folder)
    if len(frames) > 1:
        raise InputError(f"{folder} holds {len(frames)} frames; read them with regrad.sensors.sources.frames_in")
    try:
        return frames[0].read()
    except InputError as error:
        raise InputError(str(error) if str(folder) in str(error) else f"{folder}: {error}") from error


def no_depth(folder: Path) -> InputError:
    return InputError(
        f"{folder / 'depth.png'} does not exist, nor any other image with 'depth' in its name; give one with --depth"
    )


def frames_of_folder(path: Path, hints: Hints) -> Iterator[SavedFrame]:
    folder, name = Folder(path), path.resolve().name
    images = folder.depth_images
    if hints.color and len(images) > 1:
        raise InputError(f"{path} holds {len(images)} frames, and --color is for one; choose it with --depth")
    for depth in images:
        own_name = name if len(images) == 1 else f"{name}/{_frame_name(depth)}"
        yield SavedFrame(own_name, path, partial(_read, depth, folder, hints))


def frame_of_image(depth: Path, hints: Hints) -> SavedFrame:
    """Whatever the hints do not give is looked for beside the depth image."""
    parent = depth.absolute().parent
    path = parent.parent if is_part(parent) else parent
    name = _frame_name(depth) if key_of(depth) else path.resolve().name or depth.stem
    return SavedFrame(name, path, lambda: _read(depth, Folder(path), hints))


def given_pose(hints: Hints) -> Pose | None:
    return read_pose(hints.pose) if hints.pose and not hints.no_pose else None


def _frame_name(depth: Path) -> str:
    stem = depth.stem
    return stem[: -len(".depth")] if stem.lower().endswith((".depth", "-depth", "_depth")) and key_of(depth) else stem


def _read(depth: Path, folder: Folder, hints: Hints) -> Frame:
    raw = read_image(depth)
    intrinsics = hints.intrinsics or folder.companion(Role.INTRINSICS, depth)
    if intrinsics is None:
        raise InputError(
            f"{folder.path / 'camera_info.yaml'} does not exist, nor other intrinsics; give them with --intrinsics"
        )
    calibration = read_calibration(intrinsics, next(reversed(numbers_in(key_of(depth))), None))
    metres = in_metres(raw, str(depth), hints.depth_scale, calibration.depth_unit)
    color = hints.color or folder.companion(Role.COLOR, depth)
    pose = None if hints.no_pose else hints.pose or folder.companion(Role.POSE, depth)
    if color is None and folder.has(Role.COLOR):
        logging.getLogger(__name__).warning(
            "%s: no colour image is named like it; using depth alone, unless you give one with --color", depth
        )
    picture = None if color is None else _read_color(color)
    return assemble(picture, metres, calibration, None if pose is None else read_pose(pose), str(depth))


def _read_color(path: Path) -> Array:
    picture = read_image(path, "RGB")
    if picture.dtype != "uint8" or picture.shape[2:] not in ((3,), (4,)) or not picture.size:
        raise InputError(
            f"{path} holds {picture.dtype} of shape {picture.shape}, not uint8 of shape (H, W, 3); "
            "give the colour image with --color"
        )
    return picture[..., :3].copy()
