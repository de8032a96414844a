"""Which files of a folder make which frame, told from their names."""

import re
from collections import defaultdict
from enum import StrEnum
from pathlib import Path

from regrad.core.errors import InputError
from regrad.sensors.camera_files import CAMERA_FILE_SUFFIXES
from regrad.sensors.images import IMAGE_SUFFIXES

Key = tuple[str, ...]
"""What is left of a name without the words for its role: `input-0.depth.png` and `Input-00_RGB.jpg` have one key."""


class Role(StrEnum):
    """The values are the options that name such a file."""

    DEPTH = "depth"
    COLOR = "color"
    INTRINSICS = "intrinsics"
    POSE = "pose"


COLOR_WORDS = {"color", "colour", "rgb", "colors"}
IMAGE_WORDS = {"image", "img", "images"}
DEPTH_WORDS = {"depth", "depths", "depthmap"}
INTRINSICS_WORDS = {"intrinsics", "intrinsic", "k", "calib", "calibration", "camerainfo", "info", "camera", "cam"}
ALIGNED_WORDS = {"aligned", "registered"}
DERIVED_WORDS = {"vis", "viz", "preview", "colormap", "colorized", "colourised", "colored", "mask", "label", "seg"}
UNKEYED = {*COLOR_WORDS, *IMAGE_WORDS, *DEPTH_WORDS, *INTRINSICS_WORDS, *ALIGNED_WORDS, *DERIVED_WORDS}
UNKEYED |= {"pose", "poses", "raw", "rect", "to", "map", "matrix", "mm", "m"}


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def key_of(path: Path) -> Key:
    return tuple(word.lstrip("0") or "0" for word in _words(path.stem) if word not in UNKEYED)


def numbers_in(key: Key) -> tuple[int, ...]:
    return tuple(int(word) for word in key if word.isdecimal())


def role_of(path: Path) -> Role | None:
    """By the file's name or else, as in `depth/000001.png`, by its folder's."""
    return _role(path.stem, path.suffix.lower()) or (
        _role(path.parent.name, path.suffix.lower()) if is_part(path.parent) and not _is_derived(path) else None
    )


def is_part(folder: Path) -> bool:
    """Whether this is one of a frame folder's own subfolders, such as `rgb` or `aligned_depth`."""
    return not key_of(folder) and _role(folder.name, ".npy") is not None and not _is_derived(folder)


def _is_derived(path: Path) -> bool:
    return not DERIVED_WORDS.isdisjoint(_words(path.stem))


def _role(name: str, suffix: str) -> Role | None:
    words = set(_words(name))
    if name.startswith(".") or words & DERIVED_WORDS:
        return None
    if suffix in CAMERA_FILE_SUFFIXES:
        if words & {"pose", "poses"}:
            return Role.POSE
        # `camera_depth.npy` is an image, and `camera.npy` a matrix.
        is_image = suffix == ".npy" and words & (DEPTH_WORDS | COLOR_WORDS | IMAGE_WORDS)
        if words & (INTRINSICS_WORDS - {"camera", "cam"} if is_image else INTRINSICS_WORDS):
            return None if words & {"extrinsic", "extrinsics"} else Role.INTRINSICS
    if suffix in IMAGE_SUFFIXES:
        if words & DEPTH_WORDS:
            return Role.DEPTH
        if words & (COLOR_WORDS | IMAGE_WORDS):
            return Role.COLOR
    return None


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        files = sorted(
            file
            for entry in path.iterdir()
            for file in (entry.iterdir() if entry.is_dir() and is_part(entry) else [entry])
            if not file.is_dir() and not file.name.startswith(".")
        )
        self._files: dict[Role, dict[Key, list[Path]]] = {role: defaultdict(list) for role in Role}
        self._by_number: dict[tuple[Role, tuple[int, ...]], list[Path]] = defaultdict(list)
        for file in files:
            if role := role_of(file):
                self._files[role][key_of(file)].append(file)
                self._by_number[role, numbers_in(key_of(file))].append(file)

    @property
    def depth_images(self) -> list[Path]:
        """One for each frame, in the order of their numbers."""
        frames = sorted(self._files[Role.DEPTH].items(), key=lambda item: (numbers_in(item[0]), item[0]))
        return [min(files, key=_depth_preference) for _, files in frames]

    def has(self, role: Role) -> bool:
        return bool(self._files[role])

    def companion(self, role: Role, depth: Path) -> Path | None:
        """The file named like this depth image or, failing that, the one that all the folder's frames share."""
        key, files = key_of(depth), self._files[role]
        is_shared = role != Role.COLOR or len(self._files[Role.DEPTH]) <= 1
        numbered = self._by_number.get((role, numbers_in(key)), []) if numbers_in(key) else []
        found = files.get(key) or (numbered if is_shared or len(numbered) == 1 else [])
        if not found and is_shared:
            found = self._by_number.get((role, ()), [])
        if not found and len(files) == 1 and (role == Role.INTRINSICS or len(self._files[Role.DEPTH]) <= 1):
            (found,) = files.values()
        if role == Role.COLOR:
            return min(found, key=_format_preference, default=None)
        if role == Role.INTRINSICS:
            found = _most_telling(found, depth)
        if len(found) > 1:
            raise InputError(f"{' and '.join(file.name for file in found[:3])} all fit; choose one with --{role}")
        return found[0] if found else None


def _format_preference(path: Path) -> tuple[int, int]:
    return IMAGE_SUFFIXES.index(path.suffix.lower()), len(path.name)


def _depth_preference(path: Path) -> tuple[bool, bool, bool, tuple[int, int]]:
    """Where a frame has several, a PNG beside an array is often only a picture of it."""
    words = set(_words(f"{path.parent.name if is_part(path.parent) else ''} {path.stem}"))
    is_aligned = bool(words & ALIGNED_WORDS or "to" in words)
    is_picture = bool(words & COLOR_WORDS) and not is_aligned
    return is_picture, not is_aligned, path.suffix.lower() not in (".npy", ".tif", ".tiff"), _format_preference(path)


def _most_telling(files: list[Path], depth: Path) -> list[Path]:
    """`camera_info` and `intrinsics` say more than `camera` or `info` alone; aligned depth takes the colour's."""

    def rank(path: Path) -> tuple[bool, bool]:
        words = set(_words(path.stem))
        is_vague = not words & (INTRINSICS_WORDS - {"camera", "cam", "info"}) and not {"camera", "info"} <= words
        return is_vague, bool(words & DEPTH_WORDS) and not ALIGNED_WORDS.isdisjoint(_words(depth.stem))

    best = min(map(rank, files), default=None)
    return [path for path in files if rank(path) == best]
