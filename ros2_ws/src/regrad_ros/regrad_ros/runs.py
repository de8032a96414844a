"""Telling that a node has been started anew. To ROS, one that comes back quickly was never gone."""

import uuid
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

_KEPT = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def announce(node: Any) -> None:
    node.create_publisher(String, "~/run", _KEPT).publish(String(data=uuid.uuid4().hex))


class Run:
    """The id of another node's present run, or "" until it is heard."""

    def __init__(self, node: Any, name: str) -> None:
        self.id = ""
        node.create_subscription(String, f"{name}/run", lambda run: setattr(self, "id", run.data), _KEPT)

    def has_changed(self, since: str) -> bool:
        return since not in ("", self.id)
