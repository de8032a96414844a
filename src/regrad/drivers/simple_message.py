"""ROS-Industrial's `simple_message`, big-endian as FANUC's server speaks it."""

import socket
import struct
from dataclasses import astuple, dataclass

import numpy as np

from regrad.core.arrays import Array
from regrad.core.errors import DeviceError

POSITION, POINT, STATUS = 10, 11, 13
TOPIC, REQUEST, REPLY = 1, 2, 3
SUCCESS, FAILURE = 1, 2
STOP = -4  # in place of a sequence number
MAX_LENGTH = 1024  # bytes; the server's messages have at most 64

_LENGTH, _HEADER, _JOINTS, _STATUS = (struct.Struct(form) for form in (">i", ">3i", ">i10f", ">7i"))


@dataclass(frozen=True, eq=False)
class Joints:
    """A position, a trajectory point, or the reply to one."""

    kind: int
    role: int
    verdict: int
    sequence: int
    angles: Array
    """In the URDF's convention. On the wire, J3 is measured from the horizontal, and so lacks J2."""

    def encode(self) -> bytes:
        wire = np.pad(self.angles - self.angles[1] * (np.arange(6) == 2), (0, 4))
        timing = struct.pack(">2f", 0.1, 0.0) if self.kind == POINT else b""  # the server ignores both
        return _framed(_HEADER.pack(self.kind, self.role, self.verdict) + _JOINTS.pack(self.sequence, *wire) + timing)


@dataclass(frozen=True)
class Status:
    """Flags are 1, 0, or -1 for unknown."""

    drives_powered: int = 1
    e_stopped: int = 0
    error_code: int = 0
    in_error: int = 0
    in_motion: int = 0
    mode: int = 2
    motion_possible: int = 1

    def encode(self) -> bytes:
        return _framed(_HEADER.pack(STATUS, TOPIC, 0) + _STATUS.pack(*astuple(self)))

    @property
    def fault(self) -> str | None:
        if self.e_stopped == 1:
            return "an emergency stop is pressed"
        if self.in_error == 1:
            return f"the controller has the alarm {self.error_code}"
        return "the controller does not allow motion; is its ROS program running?" if not self.motion_possible else None


class Decoder:
    """Takes a stream in pieces of any size. Messages of other kinds are skipped."""

    def __init__(self) -> None:
        self._pending = b""

    def feed(self, data: bytes) -> list[Joints | Status]:
        self._pending += data
        messages: list[Joints | Status] = []
        while len(self._pending) >= _LENGTH.size:
            (length,) = _LENGTH.unpack_from(self._pending)
            if not _HEADER.size <= length <= MAX_LENGTH:
                raise DeviceError(f"a message claims {length} bytes; this is not big-endian simple_message")
            if len(self._pending) < _LENGTH.size + length:
                break
            body, self._pending = self._pending[_LENGTH.size :][:length], self._pending[_LENGTH.size + length :]
            messages += _decoded(body)
        return messages


def _decoded(body: bytes) -> list[Joints | Status]:
    kind, role, verdict = _HEADER.unpack_from(body)
    try:
        if kind == STATUS:
            return [Status(*_STATUS.unpack_from(body, _HEADER.size))]
        if kind not in (POSITION, POINT):
            return []
        sequence, *wire = _JOINTS.unpack_from(body, _HEADER.size)
    except struct.error as error:
        raise DeviceError(f"a message of type {kind} is too short") from error
    if not np.isfinite(angles := np.array(wire[:6])).all():
        raise DeviceError("a joint angle is not a number")
    return [Joints(kind, role, verdict, sequence, angles + angles[1] * (np.arange(6) == 2))]


def _framed(body: bytes) -> bytes:
    return _LENGTH.pack(len(body)) + body


class Connection:
    """One end of a stream of messages."""

    def __init__(self, stream: socket.socket) -> None:
        self._stream, self._decoder = stream, Decoder()
        stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        stream.setblocking(False)

    def send(self, message: Joints | Status) -> None:
        try:
            self._stream.sendall(message.encode())
        except OSError as error:
            raise DeviceError(f"the connection is lost: {error}") from error

    def receive(self) -> list[Joints | Status]:
        try:
            data = self._stream.recv(1 << 16)
        except BlockingIOError:
            return []
        except OSError as error:
            raise DeviceError(f"the connection is lost: {error}") from error
        if not data:
            raise DeviceError("the other end closed the connection")
        return self._decoder.feed(data)

    def close(self) -> None:
        self._stream.close()
