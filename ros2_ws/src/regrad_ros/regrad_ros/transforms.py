"""TF lookups, which the ROS wheels have no library for."""

from collections import defaultdict, deque

import numpy as np
from geometry_msgs.msg import TransformStamped
from rclpy.qos import DurabilityPolicy, QoSProfile
from tf2_msgs.msg import TFMessage

from regrad.core.arrays import Pose
from regrad.core.errors import InputError
from regrad.core.poses import invert
from regrad.core.ros_fields import stamp_of, transform_of
from regrad_ros.running import CellNode

HISTORY = 1000  # transforms of each frame
MAX_GAP = 0.1  # s to the nearest one; a look is taken at rest, so nothing is interpolated
MAX_DEPTH = 100


class Transforms:
    def __init__(self, node: CellNode) -> None:
        self._static: dict[str, TransformStamped] = {}
        self._moving: dict[str, deque[TransformStamped]] = defaultdict(lambda: deque(maxlen=HISTORY))
        latched = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        node.create_subscription(TFMessage, "tf_static", self._on_static, latched)
        node.create_subscription(TFMessage, "tf", self._on_moving, 100)

    def _on_static(self, message: TFMessage) -> None:
        self._static |= {one.child_frame_id: one for one in message.transforms}

    def _on_moving(self, message: TFMessage) -> None:
        for one in message.transforms:
            self._moving[one.child_frame_id].append(one)

    def between(self, parent: str, child: str, moment: float) -> Pose:
        """The child's pose in the parent."""
        of_parent, of_child = self._ancestors(parent, moment), self._ancestors(child, moment)
        for name, pose in of_child.items():
            if name in of_parent:
                return invert(of_parent[name]) @ pose
        raise InputError(
            f"TF has no way from '{parent}', which was calibrated, to the images' '{child}' at their stamp"
        )

    def _ancestors(self, name: str, moment: float) -> dict[str, Pose]:
        """The frame's pose in itself and in each frame above it."""
        poses = {name: np.eye(4)}
        for _ in range(MAX_DEPTH):
            gaps = [abs(stamp_of(one) - moment) for one in self._moving.get(name, ())]
            is_recent = min(gaps, default=np.inf) < MAX_GAP
            if not (link := self._moving[name][int(np.argmin(gaps))] if is_recent else self._static.get(name)):
                break
            poses[link.header.frame_id] = transform_of(link.transform) @ poses[name]
            name = link.header.frame_id
        return poses
