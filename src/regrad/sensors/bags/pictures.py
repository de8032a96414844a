"""The pixels of ROS image messages."""

from dataclasses import replace
from typing import Any

import numpy as np
from rosbags.image import ImageError, image_to_cvimage
from rosbags.image.image import to_cvtype

from regrad.core.arrays import Array
from regrad.core.errors import InputError
from regrad.sensors.images import check_size, decode_image

DEPTH_HEADER_BYTES = 12  # compressed_depth_image_transport: a format, and two floats that undo its quantisation


def encoding_of(message: Any) -> str:
    """A compressed image's format begins with the encoding that it had, as in `16UC1; compressedDepth png`."""
    return str(message.encoding if hasattr(message, "encoding") else message.format.split(";")[0].strip())


def color_of(message: Any) -> Array:
    if hasattr(message, "encoding"):
        return _pixels(replace(message, encoding="bgr8") if message.encoding == "8UC3" else message, "rgb8")
    return decode_image(message.data.tobytes(), "the colour image", "RGB")


def depth_of(message: Any) -> Array:
    """In the message's own unit."""
    if hasattr(message, "encoding"):
        return _pixels(message, None)
    content = message.data.tobytes()
    if "compressedDepth" not in message.format:
        return decode_image(content, "the depth image")
    if "rvl" in message.format:
        raise InputError("the depth is compressed as RVL; record the raw topic, or set the transport's format to png")
    values = decode_image(content[DEPTH_HEADER_BYTES:], "the depth image")
    if encoding_of(message) != "32FC1":
        return values
    _, scale, offset = np.frombuffer(content, "<f4", 3)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(values > 0, scale / (values - offset), 0)


def _pixels(message: Any, encoding: str | None) -> Array:
    check_size("the image", message.width, message.height)
    try:
        bits, _, _, channels = to_cvtype(message.encoding)
        rows = message.data.reshape(message.height, -1)[:, : message.width * channels * bits // 8]  # may be padded
        return np.asarray(image_to_cvimage(replace(message, data=np.ascontiguousarray(rows).ravel()), encoding))
    except (ImageError, TypeError, ValueError) as error:
        raise InputError(
            f"cannot decode a {message.width}×{message.height} '{message.encoding}' image: {error}"
        ) from error
