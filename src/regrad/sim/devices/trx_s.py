"""A TRX-S on a pseudo-terminal."""

import os
import tty
from contextlib import suppress
from pathlib import Path

from regrad.drivers import trx_s as wire
from regrad.sim.workcell import Workcell

HOMING_SECONDS = 0.8


class TrxSServer:
    def __init__(self, workcell: Workcell, can_id: int = 1) -> None:
        self._workcell, self._fingers, self._can_id = workcell, workcell.fingers, can_id
        self._line, self._other_end = os.openpty()
        tty.setraw(self._other_end)
        os.set_blocking(self._line, False)
        self.port = Path(os.ttyname(self._other_end))
        self._pending, self._is_open, self._homed_at = b"", False, 0.0
        workcell.observers.append(self._tick)

    def _tick(self) -> None:
        with suppress(BlockingIOError):
            *lines, self._pending = (self._pending + os.read(self._line, 4096)).split(b"\r")
            for line in lines:
                self._is_open = line == b"O" or (self._is_open and line != b"C")
                for frame in wire.Decoder().feed(line) if self._is_open else ():
                    if frame[0] == 0xF0 + self._can_id:
                        self._obey(frame[2], frame[3:])
        if 0 < self._homed_at < self._workcell.time:
            self._homed_at = 0
            self._reply(wire.RUN_SCRIPT, bytes([self._can_id, wire.SCRIPT_ENDED, 0, 0, 0]))

    def _obey(self, command: int, arguments: bytes) -> None:
        if command == wire.READ_POSITION:
            pulses = round(self._fingers.position * wire.PULSES_PER_RADIAN)
            self._reply(command, bytes(2) + pulses.to_bytes(3, signed=True))
        elif command == wire.RUN_SCRIPT and arguments[1] == wire.GRASP:
            self._fingers.command(0)
        elif command == wire.RUN_SCRIPT:
            self._fingers.goal = 0.0
            self._homed_at = self._workcell.time + HOMING_SECONDS if arguments[1] == wire.INITIALISE else 0
        elif command == wire.TIMED_MOVE:
            self._fingers.goal = int.from_bytes(arguments[2:], signed=True) / wire.PULSES_PER_RADIAN
        elif command == wire.STOP:
            self._fingers.goal = self._fingers.position

    def _reply(self, command: int, arguments: bytes) -> None:
        with suppress(BlockingIOError):
            os.write(self._line, b"\r" + wire.encode(self._can_id, command, arguments))

    def close(self) -> None:
        self._workcell.observers.remove(self._tick)
        os.close(self._line)
        os.close(self._other_end)
