"""The perception node: RGB-D topics in, a Scene out on request."""

import time
from collections import deque

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.task import Future
from regrad_interfaces import msg as interfaces
from regrad_interfaces.srv import Perceive
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from regrad.core.errors import InputError, Outcome
from regrad.perception.perceiver import Perceiver
from regrad.perception.tracking import Tracker
from regrad_ros import messages
from regrad_ros.running import LATCHED, CellNode, inside, spin

FRAME_TIMEOUT = 10.0  # s
SAME_MOMENT = 0.05  # s between a colour image and its depth
KEPT_IMAGES = 4


class Perception(CellNode):
    def __init__(self) -> None:
        super().__init__("perception")
        config = self.config
        self._perceiver, self._tracker = Perceiver(config.gripper.model, config.workspace, config.perception), Tracker()
        self._colors: deque[Image] = deque(maxlen=KEPT_IMAGES)
        self._depths: deque[Image] = deque(maxlen=KEPT_IMAGES)
        self._infos: deque[CameraInfo] = deque(maxlen=1)
        self._requests: list[tuple[float, float, Future]] = []
        for kind, topic, kept in (
            (Image, config.camera.color_topic, self._colors),
            (Image, config.camera.depth_topic, self._depths),
            (CameraInfo, config.camera.info_topic, self._infos),
        ):
            self.create_subscription(kind, inside(topic), lambda message, kept=kept: self._receive(kept, message), 2)
        self._scenes = self.create_publisher(interfaces.Scene, "regrad/scene", LATCHED)
        self.create_service(Perceive, "regrad/perceive", self._perceive, callback_group=ReentrantCallbackGroup())
        self.create_timer(0.5, self._answer, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def _receive(self, kept: deque[Image | CameraInfo], message: Image | CameraInfo) -> None:
        kept.append(message)
        self._answer()

    def _answer(self) -> None:
        for not_before, deadline, future in self._requests:
            if (images := self._images_after(not_before)) or time.monotonic() > deadline:
                future.set_result(images)
        self._requests = [request for request in self._requests if not request[2].done()]

    def _images_after(self, moment: float) -> tuple[Image | None, Image, CameraInfo] | None:
        """The newest depth image that has its colour. Without a colour stream, depth alone will do."""
        has_color = self.count_publishers(self.resolve_topic_name(inside(self.config.camera.color_topic)))
        for depth in reversed(self._depths if self._infos else []):
            taken = messages.seconds_of(depth.header.stamp)
            color = next(
                (c for c in reversed(self._colors) if abs(messages.seconds_of(c.header.stamp) - taken) < SAME_MOMENT),
                None,
            )
            if taken > moment and (color or not has_color):
                return color, depth, self._infos[-1]
        return None

    async def _perceive(self, _: Perceive.Request, response: Perceive.Response) -> Perceive.Response:
        future, camera = Future(executor=self.executor), self.config.camera
        self._requests.append((self.get_clock().now().nanoseconds * 1e-9, time.monotonic() + FRAME_TIMEOUT, future))
        try:
            if (images := await future) is None:
                topics = f"{camera.depth_topic}, {camera.color_topic} and {camera.info_topic}"
                raise InputError(f"no new frame came on {topics} within {FRAME_TIMEOUT:g} s")
            scene = self._tracker.update(self._perceiver.perceive(messages.frame_of(*images, camera.calibration.pose)))  # type: ignore[call-arg]
        except InputError as error:
            response.outcome = interfaces.Outcome(code=Outcome.PERCEPTION_FAILED.value, message=str(error))
            return response
        response.scene = messages.scene_message(
            scene, Header(stamp=images[1].header.stamp, frame_id=self.config.robot.base)
        )
        self._scenes.publish(response.scene)
        return response


if __name__ == "__main__":
    spin(Perception)
