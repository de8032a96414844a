"""Between arrays and image messages, through ROS 2's cv_bridge where it works and rosbags-image elsewhere."""

import array
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from types import SimpleNamespace

import numpy as np
from ament_index_python import has_resource
from rosbags.image import message_to_cvimage
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from regrad.core.arrays import Array
from regrad.core.errors import InputError

LAYOUTS = {  # the type of a value, and the values to a pixel
    "16UC1": ("uint16", 1),
    "mono16": ("uint16", 1),
    "32FC1": ("float32", 1),
    "32SC1": ("int32", 1),
    "mono8": ("uint8", 1),
    "rgb8": ("uint8", 3),
    "bgr8": ("uint8", 3),
    "rgba8": ("uint8", 4),
    "bgra8": ("uint8", 4),
    "yuv422": ("uint8", 2),
    "yuv422_yuy2": ("uint8", 2),
}
SYNONYMS = {"uyvy": "yuv422", "yuyv": "yuv422_yuy2"}  # not every release of cv_bridge knows the newer names
COLOR_TARGETS = ("rgb8", "bgr8", "rgba8", "bgra8", "mono8")

Decoder = Callable[[Image, str], Array]


def image_message(image: Array, header: Header) -> Image:
    """Three channels are taken to be red, green and blue."""
    layout = (image.dtype.name, image.shape[2] if image.ndim == 3 else 1)
    encoding = next((name for name in LAYOUTS if LAYOUTS[name] == layout), None)
    if encoding is None or image.ndim not in (2, 3) or not image.size:
        raise InputError(f"no image encoding holds an array of {image.dtype.name} with the shape {image.shape}")
    return _packed(image, encoding, header)


def image_of(message: Image, encoding: str | None = None) -> Array:
    """The pixels as they are, or a colour image's in another colour encoding."""
    source = SYNONYMS.get(message.encoding, message.encoding)
    if source not in LAYOUTS:
        known = ", ".join([*LAYOUTS, *SYNONYMS])
        raise InputError(f"cannot decode a '{message.encoding}' image; the known encodings are {known}")
    target = SYNONYMS.get(encoding or source, encoding or source)
    if target != source and (LAYOUTS[source][0] != "uint8" or target not in COLOR_TARGETS):
        raise InputError(f"cannot turn a '{message.encoding}' image into '{encoding}'")
    # Both decoders misread some padded rows, and cv_bridge fails on the other byte order with NumPy 2.
    return decoder()(_packed(_pixels(message, source), source, message.header), target)


@cache
def decoder() -> Decoder:
    """PyPI's cv-bridge is ROS 1's, which misreads depth; only ROS 2's is in the ament index."""
    with suppress(ImportError, OSError):  # OSError: no ROS is sourced
        # Jazzy's is compiled for NumPy 1, and crashes with a later one.
        if np.__version__.startswith("1.") and has_resource("packages", "cv_bridge"):
            from cv_bridge import CvBridge

            bridge: Decoder = CvBridge().imgmsg_to_cv2
            return bridge
    return decode_with_rosbags


def decode_with_rosbags(message: Image, encoding: str) -> Array:
    fields = {name: getattr(message, name) for name in message.get_fields_and_field_types()}
    plain = SimpleNamespace(**fields | {"data": np.frombuffer(message.data, np.uint8)})
    return np.asarray(message_to_cvimage(plain, encoding))  # type: ignore[arg-type]


def _pixels(message: Image, encoding: str) -> Array:
    kind, channels = LAYOUTS[encoding]
    dtype = np.dtype(kind).newbyteorder(">" if message.is_bigendian else "<")
    height, width, step, size = message.height, message.width, message.step, len(message.data)
    name, row_bytes = f"a {width}×{height} '{message.encoding}' image", width * channels * dtype.itemsize
    if not (width and height) or step < row_bytes or size != height * step:
        raise InputError(f"cannot decode {name} from {size} bytes in rows of {step}")
    if channels == 2 and width % 2:
        raise InputError(f"cannot decode {name}: its pixels share their colour in pairs, so the width must be even")
    return np.ndarray((height, width, channels), dtype, message.data, 0, (step, row_bytes // width, dtype.itemsize))


def _packed(pixels: Array, encoding: str, header: Header) -> Image:
    """Without padding, in this machine's byte order."""
    height, width = pixels.shape[:2]
    message = Image(header=header, height=height, width=width, encoding=encoding, step=pixels[0].nbytes)
    message.is_bigendian = int(sys.byteorder == "big")
    native = np.ascontiguousarray(pixels, pixels.dtype.name)
    message.data = array.array("B", native.tobytes())  # any other type is checked byte by byte
    return message
