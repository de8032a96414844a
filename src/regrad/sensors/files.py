"""Frames saved as folders."""

import warnings
from pathlib import Path
from typing import Annotated

import numpy as np
from PIL import Image
from pydantic import ConfigDict, Field

from regrad.core.arrays import Array
from regrad.core.errors import InputError
from regrad.core.frame import MAX_IMAGE_SIDE, Frame, Intrinsics
from regrad.core.settings import Settings
from regrad.sensors.lens import undistorted

COLOR_NAMES = ("color.png", "color.jpg", "color.jpeg")


class _Matrix(Settings):
    model_config = ConfigDict(extra="ignore")
    data: list[float]


class _CameraInfo(Settings):
    """ROS's calibration file."""

    model_config = ConfigDict(extra="ignore")
    image_width: Annotated[int, Field(gt=0)]
    image_height: Annotated[int, Field(gt=0)]
    camera_matrix: _Matrix
    distortion_model: str = "plumb_bob"
    distortion_coefficients: _Matrix = _Matrix(data=[])


def read_frame(folder: str | Path) -> Frame:
    """Read `depth.png` (uint16 mm), ROS's `camera_info.yaml`, and `color.png` or `color.jpg` if there is one."""
    folder = Path(folder)
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder; a frame is a folder with depth.png and camera_info.yaml")
    files = {path.name.lower(): path for path in folder.iterdir()}
    depth = read_image(files.get("depth.png", folder / "depth.png"))
    color = next((read_image(files[name], "RGB") for name in COLOR_NAMES if name in files), None)
    info = _CameraInfo.read(files.get("camera_info.yaml", folder / "camera_info.yaml"))
    try:
        frame = Frame(
            color, depth, Intrinsics.from_matrix(info.camera_matrix.data, info.image_width, info.image_height)
        )
        return undistorted(frame, info.distortion_model, info.distortion_coefficients.data)
    except InputError as error:
        raise InputError(f"{folder}: {error}") from error


def read_image(path: Path, mode: str | None = None) -> Array:
    try:
        with (
            warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
            Image.open(path) as image,
        ):
            if max(image.size) > MAX_IMAGE_SIDE:
                raise InputError(f"{path} is {image.width}×{image.height}; the limit is {MAX_IMAGE_SIDE} pixels a side")
            return np.array(image.convert(mode) if mode else image)
    except FileNotFoundError as error:
        raise InputError(f"{path} does not exist") from error
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{path} is not a readable image: {error}") from error
