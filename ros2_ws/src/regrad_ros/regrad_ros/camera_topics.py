"""Frames from any driver's image topics."""

from collections import deque
from copy import copy
from functools import partial
from typing import Any

import numpy as np
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Empty

from regrad.core.errors import InputError
from regrad.core.frame import Frame
from regrad.core.ros_fields import stamp_of
from regrad_ros import messages
from regrad_ros.running import FRAME_WANTED, CellNode, inside

SAME_MOMENT = 0.05  # s between a colour image and its depth
KEPT_IMAGES = 4
MAX_EARLY = 1.0  # s that a stamp may be ahead of this node's clock

Images = tuple[Image | None, Image]


class CameraTopics:
    def __init__(self, node: CellNode) -> None:
        self._node, self._camera = node, node.config.camera
        self._colors: deque[Image] = deque(maxlen=KEPT_IMAGES)
        self._depths: deque[Image] = deque(maxlen=KEPT_IMAGES)
        self._infos: deque[CameraInfo] = deque(maxlen=1)
        self._subscriptions: dict[str, Any] = {}
        self._has_color = False
        self._wanted = node.create_publisher(Empty, FRAME_WANTED, 1)
        node.every(0.25, self._subscribe)

    def _subscribe(self) -> None:
        """With the publisher's reliability: a reliable reader misses a best-effort one; the reverse loses frames."""
        for kind, topic, kept in (
            (Image, self._camera.color_topic, self._colors),
            (Image, self._camera.depth_topic, self._depths),
            (CameraInfo, self._camera.info_topic, self._infos),
        ):
            publishers = self._node.get_publishers_info_by_topic(self._node.resolve_topic_name(inside(topic)))
            offers = {publisher.qos_profile.reliability for publisher in publishers}
            self._has_color = bool(offers) if kept is self._colors else self._has_color
            wanted = (
                ReliabilityPolicy.BEST_EFFORT if ReliabilityPolicy.BEST_EFFORT in offers else ReliabilityPolicy.RELIABLE
            )
            old = self._subscriptions.get(topic)
            if old is None or (offers and old.qos_profile.reliability != wanted):
                if old:
                    self._node.destroy_subscription(old)
                self._subscriptions[topic] = self._node.create_subscription(
                    kind, inside(topic), partial(self._receive, kept), QoSProfile(depth=2, reliability=wanted)
                )

    def _receive(self, kept: deque[Any], message: Any) -> None:
        kept.append(message)
        self._node.check_waits()

    def want(self) -> float:
        """Ask for a frame, and return the time. Those that have come are forgotten, in case the clock has gone back."""
        self._depths.clear()
        self._wanted.publish(Empty())
        return self._node.now

    def after(self, moment: float) -> Images | None:
        """The newest depth image that has its colour. Without a colour stream, depth alone will do."""
        for depth in reversed(self._depths if self._infos else []):
            taken = stamp_of(depth)
            gaps = [abs(stamp_of(color) - taken) for color in self._colors]
            color = self._colors[int(np.argmin(gaps))] if min(gaps, default=np.inf) < SAME_MOMENT else None
            if moment < taken < self._node.now + MAX_EARLY and (color or not self._has_color):
                return color, depth
        return None

    def why_none(self) -> str:
        if not self._depths or not self._infos:
            return f"nothing has come on {self._camera.info_topic if self._depths else self._camera.depth_topic}"
        age = self._node.now - stamp_of(self._depths[-1])
        if abs(age) < MAX_EARLY:
            return f"no image on {self._camera.color_topic} was taken together with one on {self._camera.depth_topic}"
        return (
            f"the last image on {self._camera.depth_topic} is stamped {age:.1f} s ago; is it stale, or its clock wrong?"
        )

    def frame(self, images: Images) -> Frame:
        (color, depth), info = images, copy(self._infos[-1])
        if len(frames := {one.header.frame_id for one in (color, depth, info) if one} - {""}) > 1:
            raise InputError(f"the camera's topics are in the frames {sorted(frames)}; use depth aligned to colour")
        if "image_rect" in self._camera.depth_topic and any(info.p):
            info.k, info.d = np.reshape(info.p, (3, 4))[:, :3].ravel(), []
        return messages.frame_of(color, depth, info, None)
