"""Publishes an Azure Kinect, a RealSense or a recording on the cell file's camera topics."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

from builtin_interfaces.msg import Time
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from regrad.core.errors import InputError
from regrad.robots.cell import CellFile
from regrad.sensors.camera import CameraLostError, Capture, LiveCamera, RecordedCamera
from regrad_ros import messages
from regrad_ros.images import image_message
from regrad_ros.running import CellNode, inside, spin

PERIOD = 0.1  # s; a look waits for the next frame, and each frame costs its registration
RETRY_PERIOD = 1.0  # s
STREAMING = "streaming"


class CameraNode(CellNode):
    """A thread waits for the camera, so that the node still hears a stop signal."""

    def __init__(self) -> None:
        super().__init__("camera")
        settings, self._camera = self.config.camera, _open(self.config)
        if settings.recording:
            self.get_logger().warning(f"playing {settings.recording}: these are not pictures of the cell as it is now")
        self._color = self.create_publisher(Image, inside(settings.color_topic), 2)
        self._depth = self.create_publisher(Image, inside(settings.depth_topic), 2)
        self._info = self.create_publisher(CameraInfo, inside(settings.info_topic), 2)
        self._stopping = threading.Event()
        self._streaming = ThreadPoolExecutor(1).submit(self._stream)
        self.every(PERIOD, self._check)

    def wind_down(self) -> None:
        self._stopping.set()
        if isinstance(self._camera, LiveCamera):
            self._camera.interrupt()

    def _check(self) -> None:
        if self._streaming.done():
            self._streaming.result()
            self.exit_status = 0

    def _stream(self) -> None:
        status, due = "", 0.0
        try:
            while not self._stopping.wait(max(due - time.monotonic(), 0)):
                due = time.monotonic() + PERIOD
                try:
                    capture = self._camera.read()
                except CameraLostError as error:
                    if status != str(error) and not self._stopping.is_set():
                        self.get_logger().warning(f"{error}; trying again every second")
                    status, due = str(error), time.monotonic() + RETRY_PERIOD
                    continue
                if status != STREAMING:
                    self.get_logger().info(f"{STREAMING} at {capture.intrinsics.width}×{capture.intrinsics.height}")
                status = STREAMING
                self._publish(capture)
        finally:
            self._camera.close()

    def _publish(self, capture: Capture) -> None:
        taken = self.now - (time.monotonic() - capture.time)
        header = Header(stamp=Time(**messages.time_fields(max(taken, 0))), frame_id=messages.CAMERA_FRAME)
        self._info.publish(messages.info_message(capture.intrinsics, header))
        if capture.color is not None:
            self._color.publish(image_message(capture.color, header))
        self._depth.publish(image_message(capture.depth, header))


def _open(config: CellFile) -> LiveCamera | RecordedCamera:
    camera = config.camera
    if camera.recording:
        return RecordedCamera(camera.recording)
    if camera.driver == "topics":
        raise InputError("set camera.driver to azure_kinect or realsense; with topics, another program publishes them")
    return LiveCamera(camera.driver, camera.serial, camera.python)


if __name__ == "__main__":
    spin(CameraNode)
