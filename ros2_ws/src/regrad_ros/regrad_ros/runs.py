"""Telling that a node has been started anew. To ROS, one that comes back quickly was never gone."""

import math
import time
import uuid
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

BLINK = 2.0  # s
_KEPT = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def announce(node: Any) -> None:
    node.create_publisher(String, "~/run", _KEPT).publish(String(data=uuid.uuid4().hex))


class Run:
    """The id of another node's present run, or "" until it is heard."""

    def __init__(self, node: Any, name: str) -> None:
        self.id, self._unready_since = "", math.inf
        node.create_subscription(String, f"{name}/run", lambda run: setattr(self, "id", run.data), _KEPT)

    def has_ended(self, since: str, is_ready: bool) -> bool:
        """To be asked again and again. A server is unready for a moment when the middleware forgets an earlier run."""
        self._unready_since = math.inf if is_ready else min(self._unready_since, time.monotonic())
        return self.has_changed(since) or time.monotonic() - self._unready_since > BLINK

    def has_changed(self, since: str) -> bool:
        return since not in ("", self.id)
