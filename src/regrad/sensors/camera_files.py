"""A camera's intrinsics and pose, as other tools save them."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from regrad.core.arrays import Array, Pose
from regrad.core.errors import InputError
from regrad.core.intrinsics import Intrinsics
from regrad.core.poses import checked_pose
from regrad.core.settings import MAX_FILE_BYTES
from regrad.sensors.images import read_array
from regrad.sensors.lens import Lens, realsense_model
from regrad.sensors.units import MILLIMETRE, checked_unit

CAMERA_FILE_SUFFIXES = (".yaml", ".yml", ".json", ".txt", ".csv", ".npy")
MATRIX_KEYS = ("camera_matrix", "k", "cam_k", "intrinsic_matrix", "intrinsics", "intrinsic")
DISTORTION_KEYS = ("distortion_coefficients", "d", "coeffs", "dist_coeffs", "dist_coeff", "distortion", "dist")
SECTIONS = ("intrinsic", "intrinsics", "camera", "color", "color_intrinsics")
COEFFICIENT_KEYS = ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6")
NOT_YAML = re.compile(rb"!!opencv-matrix|A message was lost!!!\s+total count change: ?\d+\s+total count: \d+")
"""OpenCV's own tag, and a notice that `ros2 topic echo` prints among the messages."""
BOP_SCALES = (0.01, 10)  # BOP's depth_scale is in millimetres; as metres, or units per metre, these fit no camera


@dataclass(frozen=True)
class Calibration:
    """What a file or a message says about a camera."""

    matrix: Array
    size: tuple[int, int] | None = None
    """Width and height. A plain matrix does not give them."""
    model: str = "plumb_bob"
    coefficients: tuple[float, ...] = ()
    depth_unit: float | None = None

    def lens(self, width: int, height: int) -> Lens:
        return Lens(Intrinsics.from_matrix(self.matrix, width, height), self.model, self.coefficients)


def read_calibration(path: Path, image_id: int | None = None) -> Calibration:
    """`image_id` chooses the entry of BOP's `scene_camera.json`."""
    content = _load(path)
    try:
        if not isinstance(content, Mapping):
            return Calibration(_camera_matrix(content))
        return _calibration(_entry(content, image_id))
    except (InputError, TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{path}: {error}; give the camera's intrinsics with --intrinsics") from error


def read_pose(path: Path) -> Pose:
    """The optical frame in a frame whose z is up: a 4×4 matrix, or its first three rows."""
    content = _load(path)
    try:
        values = np.asarray(content, float).ravel()
        return checked_pose(np.append(values, [0, 0, 0, 1] * (values.size == 12)).reshape(4, 4), "it")
    except (InputError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} is not the camera's pose as a rigid 4×4 matrix; give one with --pose, or use --no-pose"
        ) from error


def _load(path: Path) -> Any:
    try:
        if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
            fault = f"is larger than {MAX_FILE_BYTES // 1_000_000} MB" if path.is_file() else "does not exist"
            raise InputError(f"{path} {fault}")
        suffix = path.suffix.lower()
        return read_array(path) if suffix == ".npy" else _parse(path.read_bytes(), suffix)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"cannot parse {path}: {' '.join(str(error).split())[:300]}") from error


@lru_cache(maxsize=4)  # a folder's frames share one file
def _parse(content: bytes, suffix: str) -> Any:
    if suffix == ".json":
        return json.loads(content, object_pairs_hook=_unique_keys)
    if suffix in (".yaml", ".yml") or re.search(rb"(?m)^[^#:\n]{1,80}:", content):
        # `ros2 topic echo` writes one document a message.
        return next(YAML(typ="safe", pure=True).load_all(NOT_YAML.sub(b"", content)), [])
    lines = content.decode("utf-8-sig").splitlines()
    return [value for number, line in enumerate(lines, 1) for value in _row(line, number)]


def _row(line: str, number: int) -> list[float]:
    """One line of a plain matrix, which may be as NumPy prints it. A spreadsheet's `#N/A` is not a comment."""
    line = re.sub(r"^\s*#.*|#(\s.*|$)|^(\w+ *= *)?(np\.)?array", "", line)
    if (comma := re.search(r"\d{1,20},\d{1,20}", line)) and re.search(r"\d[\s;]+-?\d", line):
        raise ValueError(f"line {number} has {comma[0]}; write decimals with a point")
    try:
        return [float(word) for word in re.findall(r"""[^\s,;"()\[\]]+""", line)]
    except ValueError as error:
        raise ValueError(f"line {number}: {error}; a plain matrix has only numbers, and comments after '# '") from error


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        raise ValueError("a key is given twice")
    return fields


def _entry(content: Mapping[Any, Any], image_id: int | None) -> dict[str, Any]:
    fields = {str(key).strip().lower(): value for key, value in content.items()}
    if fields and all(key.isdecimal() for key in fields):
        entries = {int(key): value for key, value in fields.items()}
        if image_id is None and len(entries) == 1:
            (image_id,) = entries
        if not isinstance(entries.get(-1 if image_id is None else image_id), Mapping):
            raise InputError("it has no entry with the depth image's number")
        return _entry(entries[image_id or 0], None)
    section: Mapping[Any, Any] = next((fields[key] for key in SECTIONS if isinstance(fields.get(key), Mapping)), {})
    return fields | {str(key).lower(): value for key, value in section.items()}


def _calibration(fields: dict[str, Any]) -> Calibration:
    def first(*keys: str) -> Any:
        value = next((fields[key] for key in keys if fields.get(key) is not None), None)
        return value.get("data") if isinstance(value, Mapping) else value

    if "fx" in fields:
        pinhole = [first("fx"), first("fy"), first("cx", "ppx"), first("cy", "ppy")]
        if None in pinhole:
            raise InputError("it needs all of fx, fy, cx and cy")
        fx, fy, cx, cy = pinhole
        matrix = _camera_matrix([fx, 0, cx, 0, fy, cy, 0, 0, 1])
    elif first(*MATRIX_KEYS) is not None:
        matrix = _camera_matrix(first(*MATRIX_KEYS))
    else:
        raise InputError("it has none of camera_matrix, k, cam_K, intrinsic_matrix and fx")
    width, height = first("image_width", "width"), first("image_height", "height")
    unit = None if (scale := first("depth_scale")) is None else float(scale)
    if unit is not None:
        unit = unit * MILLIMETRE if BOP_SCALES[0] <= unit <= BOP_SCALES[1] else checked_unit(unit)
    model = first("distortion_model", "model")
    named = [first(key) or 0 for key in COEFFICIENT_KEYS if any(map(first, COEFFICIENT_KEYS))]
    calibration = Calibration(
        matrix,
        (int(width), int(height)) if width and height else None,
        realsense_model(model, is_depth=False) if model and isinstance(model, str) else "plumb_bob",
        tuple(_numbers(first(*DISTORTION_KEYS) or named).tolist()),
        unit,
    )
    calibration.lens(1, 1)  # so that a fault is reported with this file's name
    return calibration


def _numbers(values: Any) -> Array:
    # YAML's aliases can nest a short file into a billion values.
    rows = values if isinstance(values, list | np.ndarray) else [values]
    flat = [value for row in rows[:32] for value in (row[:32] if isinstance(row, list | np.ndarray) else [row])]
    if wrong := [value for value in flat if value is None or isinstance(value, list | Mapping | bool)]:
        raise InputError(f"it has a {type(wrong[0]).__name__} where a number belongs")
    return np.array([float(value) for value in flat])


def _camera_matrix(values: Any) -> Array:
    numbers = _numbers(values)
    if numbers.size not in (9, 12, 16):
        raise InputError(f"the camera matrix has {numbers.size} numbers, not the nine fx 0 cx, 0 fy cy, 0 0 1")
    if not np.isfinite(numbers).all():
        raise InputError(f"the camera matrix has {numbers[~np.isfinite(numbers)][0]} where a number belongs")
    matrix = numbers.reshape(-1, 3 if numbers.size == 9 else 4)[:3, :3]
    is_by_columns = not matrix[:2, 2].any()  # as Open3D and MATLAB write it
    return Intrinsics.from_matrix(matrix.T if is_by_columns else matrix, 1, 1).matrix
