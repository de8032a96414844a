"""The child process that holds moveit_py, which keeps the GIL while it plans and takes over the signals."""

import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing import Pipe
from typing import Any

from regrad.core.errors import RegradError
from regrad.motion.planner import PlanningError
from regrad_ros.moveit.requests import Follow, Search, Setup

START_TIMEOUT = 60.0  # s
EXIT_TIMEOUT = 2.0
LOG_LINES = 6


class MoveItProcess:
    """A process that crashes or hangs is ended, and `is_running` turns false."""

    def __init__(self, setup: Setup) -> None:
        self._log = tempfile.TemporaryFile("a+", errors="replace")  # noqa: SIM115 (open until `close`)
        self._connection, theirs = Pipe()
        # Linux ends the child with the thread that started it, and the caller's may be short-lived.
        self._starter = ThreadPoolExecutor(1)
        with theirs:
            self._process = self._starter.submit(self._start, theirs.fileno()).result()
        try:
            self.ask(setup, START_TIMEOUT)
        except PlanningError as error:
            raise RegradError(f"cannot start MoveIt: {error}") from error

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def ask(self, request: Setup | Search | Follow, timeout: float) -> Any:
        try:
            self._connection.send(request)
            if not self._connection.poll(timeout):
                raise TimeoutError
            answer = self._connection.recv()
        except BaseException as error:  # after any interruption, the next request would get this one's answer
            self._log.seek(0)
            last_words = "".join(self._log.readlines()[-LOG_LINES:]).rstrip()
            self.close()
            if not isinstance(error, EOFError | OSError):
                raise
            fault = f"gave no answer in {timeout:g} s" if isinstance(error, TimeoutError) else "died"
            raise PlanningError(f"the MoveIt process {fault}\n{last_words}".rstrip()) from error
        self._log.truncate(0)
        return answer

    def close(self) -> None:
        self._connection.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(EXIT_TIMEOUT)
        self._process.kill()
        self._process.wait()
        self._starter.shutdown()
        self._log.close()

    def _start(self, descriptor: int) -> "subprocess.Popen[bytes]":
        """In a session of its own, so that Ctrl-C reaches only the planner, which stops the arm first."""
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "regrad_ros.moveit", str(descriptor)],
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=self._log,
            pass_fds=[descriptor],
            start_new_session=True,
        )
