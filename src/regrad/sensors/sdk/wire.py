"""What the camera's process sends: NumPy archives, which unlike pickles pass between any two versions."""

import io
from typing import Any, BinaryIO

import numpy as np

Fields = dict[str, Any]
"""Either `error` and `is_sdk_missing`, or one capture:

`time` on the monotonic clock, RGB `color`, `depth` in units of `unit` metres, `rotation` and `translation` of the depth
camera in the colour camera, and for each of the two a `_matrix`, a `_model` and `_coefficients`.
"""
LENGTH_BYTES = 8


class DeviceError(Exception):
    """The camera is absent, busy or lost. Trying again may help."""


def send(stream: BinaryIO, fields: Fields) -> None:
    content = io.BytesIO()
    np.savez(content, **fields)
    stream.write(len(content.getbuffer()).to_bytes(LENGTH_BYTES, "little"))
    stream.write(content.getbuffer())
    stream.flush()


def receive(stream: BinaryIO) -> Fields:
    length = int.from_bytes(stream.read(LENGTH_BYTES), "little")
    content = stream.read(length)
    if not 0 < length == len(content):
        raise EOFError
    with np.load(io.BytesIO(content), allow_pickle=False) as archive:
        return dict(archive)


def chosen_serial(kind: str, found: list[str], wanted: str) -> str:
    """The calibration is that of one camera, so there is no choosing among several by chance."""
    fitting = [serial for serial in found if not wanted or serial.lstrip("0") == wanted.lstrip("0")]
    if len(fitting) != 1:
        raise DeviceError(f"set camera.serial to that of a connected {kind}: {', '.join(found)}")
    return fitting[0]
