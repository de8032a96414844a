"""A node for a program that is not one itself."""

import os
import threading

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from regrad_ros import isolation


class SpinningNode:
    """It has a context and a thread of its own. Without a simulation's domain, it is on the shell's."""

    def __init__(self, simulation: int | None = None) -> None:
        context = rclpy.Context()
        if simulation:
            # The middleware reads these when it starts; the domain is left alone, for the sake of other clients.
            os.environ.update({k: v for k, v in isolation.environment(simulation).items() if k != "ROS_DOMAIN_ID"})
        rclpy.init(args=[], context=context, domain_id=simulation, signal_handler_options=SignalHandlerOptions.NO)
        namespace = isolation.NAMESPACE if simulation else "/"
        self.node = rclpy.create_node(f"regrad_client_{os.getpid()}", context=context, namespace=namespace)
        self._executor, self._is_over = SingleThreadedExecutor(context=context), threading.Event()
        self._executor.add_node(self.node)
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()

    def _spin(self) -> None:
        while not self._is_over.is_set():
            self._executor.spin_once(0.05)

    def close(self) -> None:
        if not self._is_over.is_set():
            self._is_over.set()
            self._thread.join()
            self.node.destroy_node()
            self.node.context.shutdown()
