"""Image and array files, refused by their headers if they are too large."""

import io
import struct
import warnings
from pathlib import Path
from tokenize import TokenError

import cv2
import numpy as np
from PIL import Image, TiffImagePlugin

from regrad.core.arrays import Array
from regrad.core.errors import InputError
from regrad.core.frame import MAX_IMAGE_SIDE

FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "PPM", "WEBP")  # Pillow would hand some others to outside programs
IMAGE_SUFFIXES = (".png", ".npy", ".tif", ".tiff", ".pgm", ".ppm", ".bmp", ".webp", ".jpg", ".jpeg")


def check_size(name: object, width: int, height: int) -> None:
    if max(width, height) > MAX_IMAGE_SIDE:
        raise InputError(f"{name} is {width}×{height}; the limit is {MAX_IMAGE_SIDE} pixels a side")


def read_image(path: Path, mode: str | None = None) -> Array:
    """The values as stored, or converted to one of Pillow's modes."""
    if not path.is_file():
        raise InputError(f"{path} does not exist" if not path.exists() else f"{path} is not a file")
    if path.suffix.lower() in (".tif", ".tiff") and mode is None:
        return _read_tiff(path)
    return read_array(path) if path.suffix.lower() == ".npy" else decode_image(path, path, mode)


def _read_tiff(path: Path) -> Array:
    """Pillow cannot decode 64-bit floats, which NumPy makes by default, and OpenCV cannot read only the header."""
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            header = file.read(16)
            tags = TiffImagePlugin.ImageFileDirectory_v2(header if b"+" in header[:4] else header[:8])  # + is BigTIFF
            file.seek(tags.next)
            tags.load(file)
            check_size(path, tags[TiffImagePlugin.IMAGEWIDTH], tags[TiffImagePlugin.IMAGELENGTH])
        if (image := cv2.imread(str(path), cv2.IMREAD_UNCHANGED)) is None:
            raise ValueError
    except (SyntaxError, ValueError, LookupError, TypeError, struct.error, cv2.error) as error:
        raise InputError(f"{path} is not a readable TIFF image") from error
    return np.asarray(image)


def read_array(path: Path) -> Array:
    try:
        mapped = np.lib.format.open_memmap(path, mode="r")  # which refuses pickled objects
    except (OSError, ValueError, SyntaxError, TokenError) as error:
        raise InputError(f"{path} is not a NumPy file of plain numbers: {error}") from error
    if mapped.dtype.kind not in "uifb" or mapped.size > 4 * MAX_IMAGE_SIDE**2:
        raise InputError(f"{path} holds {mapped.dtype} of shape {mapped.shape}, not one image or matrix")
    height, width, *_ = (*np.squeeze(mapped).shape, 1, 1)
    check_size(path, width, height)
    return np.array(mapped, mapped.dtype.newbyteorder("="))


def decode_image(content: Path | bytes, name: object, mode: str | None = None) -> Array:
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(io.BytesIO(content) if isinstance(content, bytes) else content, formats=FORMATS) as image,
        ):
            check_size(name, *image.size)
            if mode and image.mode.startswith("I;16"):  # Pillow would clip it to white
                return np.array(Image.fromarray((np.array(image) >> 8).astype(np.uint8)).convert(mode))
            return np.array(image.convert(mode) if mode else image)
    except Image.DecompressionBombError as error:
        raise InputError(f"{name} is too large; the limit is {MAX_IMAGE_SIDE} pixels a side") from error
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(f"{name} is not a readable image: {error}") from error
