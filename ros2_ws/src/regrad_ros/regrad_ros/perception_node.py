"""The perception node: RGB-D topics in, a Scene out on request."""

import time

from rclpy.callback_groups import ReentrantCallbackGroup
from regrad_interfaces import msg as interfaces
from regrad_interfaces.srv import Perceive
from std_msgs.msg import Header

from regrad.core.errors import InputError, Outcome, TaskError
from regrad.core.frame import Frame
from regrad.core.processes import return_memory
from regrad.core.ros_fields import seconds_of
from regrad.core.scene import Scene
from regrad.perception.perceiver import Perceiver
from regrad.picking.eyes import Eyes
from regrad_ros import messages
from regrad_ros.camera_topics import CameraTopics
from regrad_ros.readings import Joints
from regrad_ros.running import LATCHED, CellNode, spin
from regrad_ros.transforms import Transforms

FRAME_TIMEOUT = 10.0  # s
IDLE = 30.0  # s without a request, after which spare memory is given back
STILL = 0.003  # rad that a joint may move between the request and the frame


class Perception(CellNode):
    def __init__(self) -> None:
        super().__init__("perception")
        config = self.config
        self._eyes = Eyes(config, Perceiver(config.gripper.model, config.workspace, config.perception).perceive)
        self._camera, self._joints = CameraTopics(self), Joints(self)
        self._transforms = Transforms(self) if config.calibration.frame else None
        self._scenes = self.create_publisher(interfaces.Scene, "regrad/scene", LATCHED)
        self.create_service(Perceive, "regrad/perceive", self._perceive, callback_group=ReentrantCallbackGroup())
        self.every(0.02, self.check_waits)
        self._idle = self.every(IDLE, return_memory)

    async def _perceive(self, request: Perceive.Request, response: Perceive.Response) -> Perceive.Response:
        self._idle.reset()
        try:
            response.scene = await self._look(request)
        except (InputError, TaskError) as error:
            outcome = error.outcome if isinstance(error, TaskError) else Outcome.PERCEPTION_FAILED
            response.outcome = interfaces.Outcome(code=outcome.value, message=str(error))
        else:
            if not request.frame_only:
                self._scenes.publish(response.scene)
        return response

    async def _look(self, request: Perceive.Request) -> interfaces.Scene:
        """The joints are the same before and after the frame's stamp, so they are those of the frame."""
        deadline = time.monotonic() + FRAME_TIMEOUT
        # What queued up during the last look is taken in first.
        await self.until(lambda: self._joints.are_fresh or time.monotonic() > deadline)
        while True:
            before, asked_at = self._joints.arm, self._camera.want()
            await self.until(lambda since=asked_at: bool(self._camera.after(since)) or time.monotonic() > deadline)  # type: ignore[misc]
            # Another request may have cleared the frame away meanwhile.
            if (images := self._camera.after(asked_at)) and abs(self._joints.arm - before).max() < STILL:
                break
            if time.monotonic() > deadline:
                raise InputError(
                    f"no frame came in {FRAME_TIMEOUT:g} s with the arm at rest: {self._camera.why_none()}"
                )
        frame, header = self._camera.frame(images), images[1].header
        if self._transforms and (calibrated := self.config.calibration.frame):
            pose = self._transforms.between(calibrated, header.frame_id, seconds_of(header.stamp))
            frame = Frame(frame.color, frame.depth, frame.intrinsics, pose, check_unit=False)
        given = frame, self._joints.arm, self._joints.gap
        scene = (
            Scene.empty(self._eyes.glance(*given)) if request.frame_only else self._eyes.see(*given, request.thorough)
        )
        return messages.scene_message(scene, Header(stamp=header.stamp, frame_id=self.config.robot.base))


if __name__ == "__main__":
    spin(Perception)
