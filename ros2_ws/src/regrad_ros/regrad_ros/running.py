"""What every node does to start, to name things, and to stop."""

import gc
import json
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import rclpy
from pydantic import TypeAdapter
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from rclpy.task import Future
from rclpy.timer import Timer

from regrad.core.errors import RegradError
from regrad.core.processes import for_good
from regrad.robots.cell import CellFile
from regrad_ros.runs import announce

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
FRAME_WANTED = "regrad/frame_wanted"
"""Perception says here when it begins to wait for a frame, so that a simulated camera need not stream quickly."""
LATEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
"""Hears a publisher of either reliability."""


class CellNode(Node):  # type: ignore[misc]
    """A node that works from a cell file, and from what the launch has changed in it."""

    def __init__(self, name: str, **options: Any) -> None:
        super().__init__(name, **options)
        self.config = CellFile.load(Path(self.declare_parameter("cell", "").value))
        for section, values in json.loads(self.declare_parameter("changes", "{}").value).items():
            fields = type(getattr(self.config, section)).model_fields
            typed = {key: TypeAdapter(fields[key].annotation).validate_python(value) for key, value in values.items()}
            self.config = self.config.changed(section, **typed)
        self.exit_status: int | None = None
        """The node ends once this is set."""
        self._waits: list[tuple[Callable[[], bool], Future]] = []

    @property
    def now(self) -> float:
        """ROS time, which is the simulator's in simulation. That is 0 until first heard, and no use for a deadline."""
        return float(self.get_clock().now().nanoseconds * 1e-9)

    def every(self, seconds: float, work: Callable[[], None]) -> Timer:
        """By the wall clock, which runs on when a simulation's has stopped."""
        return self.create_timer(seconds, work, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def until(self, is_over: Callable[[], bool]) -> Future:
        """To be awaited. The condition is looked at by `check_waits`."""
        self._waits.append((is_over, Future(executor=self.executor)))
        return self._waits[-1][1]

    def check_waits(self) -> None:
        for is_over, future in self._waits:
            if is_over():
                future.set_result(True)
        self._waits = [wait for wait in self._waits if not wait[1].done()]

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
        with for_good():
            node, executor = make_node(), SingleThreadedExecutor()
        executor.add_node(node)
        is_announced = False
        while node.exit_status is None:
            if node.now and not is_announced:
                announce(node)
                is_announced = True
            executor.spin_once(timeout_sec=0.05)
            if received:
                node.wind_down()
        node.destroy_node()
        sys.exit(node.exit_status)
    except (RegradError, OSError) as error:
        sys.exit(f"error: {error}")
    finally:
        rclpy.shutdown()
        gc.unfreeze()  # OMPL's bindings report whatever is not collected at the exit as a leak
