"""Running nodes as processes, and leaving none behind."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence

from regrad.core.processes import end_with_parent
from regrad_ros.graph import NodeProcess

GRACE_SECONDS = 5.0
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def run(nodes: Sequence[NodeProcess]) -> int:
    """Until one of them ends, or a signal comes. Returns the exit status."""
    received: list[int] = []
    for stop_signal in STOP_SIGNALS:
        signal.signal(stop_signal, lambda number, _: received.append(number))
    processes: dict[str, subprocess.Popen[bytes]] = {}
    try:
        for node in nodes:
            # In a session of its own, a node gets one signal from here, and not a second from the terminal.
            processes[node.name] = subprocess.Popen(
                node.command, env=os.environ | node.environment, start_new_session=True, preexec_fn=end_with_parent
            )
        while not received:
            for name, process in processes.items():
                if (status := process.poll()) is not None:
                    if name == "task" and status >= 0:
                        return status
                    print(f"error: the {name} node ended with status {status}", file=sys.stderr)
                    return 1
            time.sleep(0.05)
        return 128 + received[0]
    finally:
        # In reverse, so that the planner can still reach the controllers to stop the arm.
        for process in reversed(processes.values()):
            process.terminate()
            try:
                process.wait(GRACE_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
