"""Running nodes as processes, and leaving none behind."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from typing import TextIO

from regrad.core.processes import end_with_parent
from regrad_ros.graph import NodeProcess

GRACE_SECONDS = 5.0
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def run(nodes: Sequence[NodeProcess], output: TextIO | None = None) -> int:
    """Until one of them ends, or a signal comes. Returns the exit status."""
    received: list[int] = []
    handlers = {one: signal.signal(one, lambda number, _: received.append(number)) for one in STOP_SIGNALS}
    processes: dict[str, subprocess.Popen[bytes]] = {}
    required = [node.name for node in nodes if node.is_required]
    try:
        for node in nodes:
            processes[node.name] = start(node, output)
        while not received:
            for name in required:
                if (status := processes[name].poll()) is not None:
                    if name in ("task", "capture") and status >= 0:
                        return status
                    print(f"error: the {name} node ended with status {status}", file=sys.stderr)
                    return 1
            time.sleep(0.02)
        return 128 + received[0]
    finally:
        stop(processes)
        for number, handler in handlers.items():
            signal.signal(number, handler)


def start(node: NodeProcess, output: TextIO | None, errors: TextIO | None = None) -> subprocess.Popen[bytes]:
    """In a session of its own, a node gets one signal from `stop`, and not a second from the terminal."""
    environment = os.environ | node.environment
    return subprocess.Popen(
        node.command, env=environment, stdout=output, stderr=errors, start_new_session=True, preexec_fn=end_with_parent
    )


def stop(processes: dict[str, subprocess.Popen[bytes]]) -> None:
    # The planner and its watchdog go first, while they can still reach the controllers to stop the arm.
    for name in ("planner", "watchdog"):
        if name in processes:
            processes[name].terminate()
    for process in reversed(processes.values()):
        process.send_signal(signal.SIGINT)  # `ros2 launch` passes only this one on
        try:
            process.wait(GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
