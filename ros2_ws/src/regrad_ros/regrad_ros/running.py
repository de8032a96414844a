"""What every node does to start, to name things, and to stop."""

import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions

from regrad.core.errors import RegradError
from regrad.robots.cell import CellFile

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class CellNode(Node):  # type: ignore[misc]
    """A node that works from a cell file."""

    def __init__(self, name: str, **options: Any) -> None:
        super().__init__(name, **options)
        self.config = CellFile.load(Path(self.declare_parameter("cell", "").value))
        self.exit_status: int | None = None
        """The node ends once this is set."""

    def wind_down(self) -> None:
        """Called on a stop signal. The node keeps spinning until it sets `exit_status`."""
        self.exit_status = 0


def inside(name: str) -> str:
    """A name from the cell file, put under the node's namespace, which for a real robot is the root."""
    return name.lstrip("/")


def spin(make_node: Callable[[], CellNode]) -> None:
    received: list[int] = []
    for stop_signal in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop_signal, lambda number, _: received.append(number))
    # rclpy's own handlers would close the context before a running motion could be cancelled.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node, executor = make_node(), SingleThreadedExecutor()
        executor.add_node(node)
        while node.exit_status is None:
            executor.spin_once(timeout_sec=0.1)
            if received:
                node.wind_down()
        node.destroy_node()
        sys.exit(node.exit_status)
    except (RegradError, OSError) as error:
        sys.exit(f"error: {error}")
    finally:
        rclpy.shutdown()
