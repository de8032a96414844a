"""A live Azure Kinect or RealSense, or a recording that stands in for one."""

import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import BinaryIO, Literal, cast

import numpy as np

from regrad.core.arrays import Array
from regrad.core.errors import InputError, RegradError
from regrad.core.frame import Frame
from regrad.core.intrinsics import Intrinsics
from regrad.core.poses import make_pose
from regrad.sensors.lens import Lens, realsense_model
from regrad.sensors.registration import Rig
from regrad.sensors.sdk.wire import Fields, receive
from regrad.sensors.sources import Hints, SavedFrame, frames_in

START_TIMEOUT = 20.0  # s; a Kinect takes several to load its depth engine
TIMEOUT = 2.0  # s; longer than the SDK's own wait, whose error says more
STOP_TIMEOUT = 1.0  # s
REMEDIES = {
    "realsense": 'in the checkout, run: pip install ".[realsense]"',
    "azure_kinect": 'install libk4a with its headers, and then, in the checkout, run: pip install ".[kinect]"',
}


class CameraLostError(RegradError):
    """The camera gave no image. The next `read` connects again."""


@dataclass(frozen=True)
class Capture:
    """Registered and undistorted. Unlike a frame's, its depth may be empty, as when the lens is close to something."""

    color: Array | None
    depth: Array
    intrinsics: Intrinsics
    time: float
    """When it was taken, by `time.monotonic`."""

    def frame(self) -> Frame:
        return Frame(self.color, self.depth, self.intrinsics, check_unit=False)


class LiveCamera:
    """The SDK runs in a process of its own. So one that hangs can be ended, one that crashes takes nothing with it,
    and one that has no build for this Python can use the interpreter `python`."""

    def __init__(
        self, driver: Literal["azure_kinect", "realsense"], serial: str | None = None, python: Path | None = None
    ) -> None:
        # -E keeps a sourced ROS's packages, which are for this Python, out of the other.
        self._command = [*([str(python.absolute()), "-E"] if python else [sys.executable]), "-m", "sdk", driver]
        self._serial = serial or ""
        self._remedy = f"install it for camera.python, {python}" if python else REMEDIES[driver]
        self._link: tuple[subprocess.Popen[bytes], socket.socket, BinaryIO] | None = None

    def read(self) -> Capture:
        """The next capture. Raises `CameraLostError` if trying again may help, and another `RegradError` if not."""
        timeout = TIMEOUT if self._link else START_TIMEOUT
        process, connection, stream = self._link = self._link or self._start()
        try:
            connection.settimeout(timeout)
            with suppress(ConnectionError):  # it has ended, but may have said why
                connection.sendall(b"?")
            fields = receive(stream)
        except (OSError, EOFError) as error:
            self.close()
            fault = f"gave no image for {timeout:g} s" if isinstance(error, TimeoutError) else "ended"
            if process.returncode == 1:
                raise RegradError(f"{self._command[0]} cannot run the camera's driver; see its error above") from error
            raise CameraLostError(f"the camera's driver {fault}") from error
        if "error" in fields:
            self.close()
            if fields["is_sdk_missing"]:
                raise RegradError(f"the camera's SDK is missing ({fields['error']}); {self._remedy}")
            raise CameraLostError(str(fields["error"]))
        return capture_of(fields)

    def interrupt(self) -> None:
        """From another thread, make a waiting `read` give up."""
        if link := self._link:
            with suppress(OSError):
                link[1].shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.interrupt()
        link, self._link = self._link, None
        if link:
            process, connection, stream = link
            with suppress(subprocess.TimeoutExpired):
                process.wait(STOP_TIMEOUT)
            process.kill()
            with suppress(subprocess.TimeoutExpired):  # a process stuck in a USB call cannot even be killed
                process.wait(STOP_TIMEOUT)
            stream.close()
            connection.close()

    def _start(self) -> tuple[subprocess.Popen[bytes], socket.socket, BinaryIO]:
        ours, theirs = socket.socketpair()
        with theirs:
            try:
                process = subprocess.Popen(
                    [*self._command, self._serial, str(theirs.fileno())],
                    cwd=Path(__file__).parent,
                    stdin=subprocess.DEVNULL,
                    pass_fds=[theirs.fileno()],
                    start_new_session=True,  # Ctrl-C is for the reader, which then lets the SDK stop in order
                )
            except OSError as error:
                ours.close()
                raise InputError(f"cannot run camera.python, {self._command[0]}: {error.strerror}") from error
        return process, ours, cast(BinaryIO, ours.makefile("rb"))


class RecordedCamera:
    """The frames of anything that `frames_in` reads, over and over, each as if it had just been taken."""

    def __init__(self, path: Path) -> None:
        self._start = partial(frames_in, path, Hints(no_pose=True))
        self._frames: Iterator[SavedFrame] = iter(())

    def read(self) -> Capture:
        if (saved := next(self._frames, None)) is None:
            self._frames = self._start()
            saved = next(self._frames)
        try:
            frame = saved.read()
        except InputError as error:
            raise CameraLostError(f"{saved.name}: {error}") from error
        return Capture(frame.color, frame.depth, frame.intrinsics, time.monotonic())

    def close(self) -> None:
        self._frames = iter(())


def capture_of(fields: Fields) -> Capture:
    def lens(name: str) -> Lens:
        pinhole = Intrinsics.from_matrix(fields[f"{name}_matrix"], fields[name].shape[1], fields[name].shape[0])
        model = realsense_model(str(fields[f"{name}_model"]), is_depth=name == "depth")
        return Lens(pinhole, model, tuple(map(float, fields[f"{name}_coefficients"])))

    rig = Rig(lens("depth"), lens("color"), make_pose(fields["translation"], fields["rotation"]))
    return Capture(*rig.register(fields["color"], fields["depth"] * np.float32(fields["unit"])), float(fields["time"]))
