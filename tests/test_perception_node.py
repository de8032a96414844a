"""The perception and capture nodes, fed as vendors' drivers would feed them."""

import array

import numpy as np
import pytest
from helpers import CAMERA, photograph, tower_and_neighbour
from rclpy.qos import qos_profile_sensor_data
from regrad_interfaces.srv import Perceive
from ros_helpers import MockRobot, real_node, started, until
from sensor_msgs.msg import Image
from tf2_msgs.msg import TFMessage

from regrad.bench.calibration import render_views
from regrad.calibration.views import read_joints, view_folders
from regrad.core.errors import Outcome, TaskError
from regrad.core.frame import Frame
from regrad.core.poses import from_rpy, invert, shifted
from regrad.robots.cell import CellFile
from regrad.robots.placement import Placement
from regrad.sensors.files import read_frame
from regrad_ros import isolation, messages
from regrad_ros.client import Client
from regrad_ros.graph import Launch, NodeMaker
from regrad_ros.requests import perceiving
from regrad_ros.running import inside

pytestmark = pytest.mark.usefixtures("shared_memory_only")

T_LINK_OPTICAL = from_rpy((0, 0.03, 0), (-np.pi / 2, 0, -np.pi / 2))


class Camera(MockRobot):
    """Best effort, BGRA, depth in metres with NaN, padded rows, and the optical frame on TF."""

    def __init__(self, config):
        super().__init__(config)
        self.silent, self.frame, self.depth_frame_id = {"camera"}, None, "optical"
        topics = config.camera.color_topic, config.camera.depth_topic
        self._images = [self.node.create_publisher(Image, inside(name), qos_profile_sensor_data) for name in topics]
        self._tf = self.node.create_publisher(TFMessage, "tf", 10)
        self.node.create_timer(0.25, self._shoot)

    def _shoot(self):
        if frame := self.frame:
            header, parent = self.header("optical"), self.header("camera_link")
            self._tf.publish(TFMessage(transforms=[messages.transform_message(T_LINK_OPTICAL, parent, "optical")]))
            self._topics["camera"].publish(messages.info_message(CAMERA, header))
            color, depth = (
                np.dstack([frame.color[..., ::-1], frame.color[..., 0]]),
                np.where(frame.depth > 0, frame.depth, np.nan),
            )
            for publisher, pixels, encoding in zip(self._images, (color, depth), ("bgra8", "32FC1"), strict=True):
                rows = np.pad(np.ascontiguousarray(pixels).view(np.uint8).reshape(480, -1), ((0, 0), (0, 64)))
                image = Image(header=header, width=640, height=480, encoding=encoding, step=rows.shape[1])
                image.data = array.array("B", rows.tobytes())
                publisher.publish(image)
                header.frame_id = self.depth_frame_id


def test_a_vendors_topics_give_the_scene_and_faults_are_named(write_cell, config):
    true_pose, layout = config.calibration.pose, tower_and_neighbour(0.5)
    link = Placement.of(true_pose @ invert(T_LINK_OPTICAL))
    cell = write_cell(
        (
            "xyz: [0.99, 0.0, 0.75], rpy: [-2.53, 0.0, 1.5708]",
            f"xyz: {list(link.xyz)}, rpy: {list(link.rpy)}, frame: camera_link",
        )
    )
    with Camera(CellFile.load(cell)) as camera, real_node("perception", cell, camera):
        client, camera.frame = Client(node=camera.node, timeout=120), photograph(layout, true_pose)[0]
        scene = client.scene()
        assert np.array_equal(scene.frame.color, camera.frame.color)
        assert (len(scene.ids), scene.frame.T_base_camera) == (4, pytest.approx(true_pose, abs=0.002))
        camera.frame = photograph(layout, shifted(true_pose, (0, 0, 0.025)))[0]
        with pytest.raises(TaskError, match="check table_height") as raised:
            client.scene()
        assert raised.value.outcome == Outcome.TABLE_MISMATCH
        camera.frame = Frame(camera.frame.color, np.full((480, 640), 0.1), CAMERA, check_unit=False)
        with pytest.raises(TaskError, match="another unit"):
            client.scene()
        glance = perceiving(camera.node, client._service("perceive"), Perceive.Request(frame_only=True))
        until(glance)
        assert np.median(messages.scene_of(glance().scene).frame.depth) == pytest.approx(0.1)
        camera.depth_frame_id = "depth_optical"
        with pytest.raises(TaskError, match="aligned to colour"):
            client.scene()


def test_capture_saves_a_view_for_each_pose_in_which_the_arm_rests(write_cell, config, tmp_path):
    render_views(config, tmp_path / "true", np.random.default_rng(0), count=2)
    node = NodeMaker(Launch(write_cell(), is_real=True)).node("capture", out=str(tmp_path / "saved"), views=2)
    with (
        Camera(config) as camera,
        started(
            *node.command, "-r", f"__ns:={camera.node.get_namespace()}", **isolation.environment(camera.domain)
        ) as capture,
    ):
        for folder in view_folders(tmp_path / "true"):
            camera.joints, camera.frame = read_joints(folder, config.robot.joint_names), read_frame(folder)
            assert any(line.startswith("Saved view") for line in capture.stdout)
        assert (capture.wait(60), camera.trajectories) == (0, [])
    for true, saved in zip(view_folders(tmp_path / "true"), view_folders(tmp_path / "saved"), strict=True):
        assert (true / "joints.yaml").read_text() == (saved / "joints.yaml").read_text()
        assert np.array_equal(read_frame(true).color, read_frame(saved).color)
