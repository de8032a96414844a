"""THK's TRX-S hand, over ASCII CAN on a serial port."""

import re
from contextlib import suppress
from pathlib import Path

import serial

from regrad.core.errors import DeviceError

BAUD_RATE = 115200
READ_POSITION, STOP, RUN_SCRIPT, TIMED_MOVE = 0x42, 0x51, 0x5F, 0x64
INITIALISE, GRASP = 1, 2
SCRIPT_ENDED = 0xFF
PULSES_PER_RADIAN = 52_000 / 1.2  # of the fingers' base joint
SPEED = 1.0  # rad/s
HOMING_SECONDS = 15.0

_FRAME = re.compile(rb"t[0-9A-F]{3}8([0-9A-F]{16})", re.IGNORECASE)
_FRAME_LENGTH = 21


def encode(can_id: int, command: int, arguments: bytes = b"") -> bytes:
    payload = bytes([0xF0 + can_id, 0, command]) + arguments.ljust(5, b"\0")
    return f"t3{can_id:02X}8{payload.hex().upper()}\r".encode()


class Decoder:
    """Takes the line's bytes in pieces of any size, and gives the eight bytes of each frame. Noise is skipped."""

    def __init__(self) -> None:
        self._pending = b""

    def feed(self, data: bytes) -> list[bytes]:
        found = list(_FRAME.finditer(text := self._pending + data))
        self._pending = text[found[-1].end() if found else 0 :][-_FRAME_LENGTH:]
        return [bytes.fromhex(frame[1].decode()) for frame in found]


class TrxS:
    """Connecting moves nothing. The hand is homed, which opens it, only when it is first told to open."""

    def __init__(self, port: Path, can_id: int) -> None:
        try:
            self._line = serial.Serial(str(port), BAUD_RATE, timeout=0, write_timeout=0.2, exclusive=True)
        except OSError as error:
            raise DeviceError(f"cannot open the TRX-S at {port}: {error}") from error
        self._can_id, self._decoder = can_id, Decoder()
        self.position: float | None = None
        """Of the fingers' base joint, in radians from open."""
        self._is_homed = False
        self._homing: tuple[float, float] | None = None
        """The deadline, and where to go afterwards."""
        self._write(b"S8\rO\r")

    @property
    def is_homing(self) -> bool:
        return self._homing is not None

    def grasp(self) -> None:
        """By the hand's own script, which holds with its set force."""
        self._send(RUN_SCRIPT, bytes([self._can_id, GRASP]))

    def move(self, position: float, now: float) -> None:
        # Before homing, a hand that was just switched on reads zero.
        if not self._is_homed and (not self.position or position < self.position):
            self._send(RUN_SCRIPT, bytes([self._can_id, INITIALISE]))
            self._homing = now + HOMING_SECONDS, position
            return
        milliseconds = round(1000 * abs(position - (self.position or 0)) / SPEED) + 20
        self._send(STOP)  # the grasp script may still be running
        self._send(TIMED_MOVE, milliseconds.to_bytes(2) + round(position * PULSES_PER_RADIAN).to_bytes(3, signed=True))

    def poll(self, now: float) -> bool:
        """Call about twenty times a second. True if the hand is there."""
        try:
            frames = self._decoder.feed(self._line.read(4096))
        except OSError as error:
            raise DeviceError(f"the TRX-S is unplugged: {error}") from error
        for frame in frames:
            if frame[2] == READ_POSITION:
                self.position = int.from_bytes(frame[5:], signed=True) / PULSES_PER_RADIAN
            elif self._homing and frame[4] == SCRIPT_ENDED:
                position, self._homing, self._is_homed, self.position = self._homing[1], None, True, 0.0
                self.move(position, now)
        if self._homing and now > self._homing[0]:
            raise DeviceError(f"the TRX-S did not finish homing in {HOMING_SECONDS:g} s")
        if not self._homing:  # THK's driver asks nothing meanwhile either
            self._send(READ_POSITION, bytes([self._can_id]))
        return self.position is not None and bool(frames or self._homing)

    def close(self) -> None:
        """The motor stays as it is, so a grip is kept."""
        with suppress(DeviceError):
            self._write(b"C\r")
        self._line.close()

    def _send(self, command: int, arguments: bytes = b"") -> None:
        self._write(encode(self._can_id, command, arguments))

    def _write(self, data: bytes) -> None:
        try:
            self._line.write(data)
        except OSError as error:
            raise DeviceError(f"the TRX-S is unplugged: {error}") from error
