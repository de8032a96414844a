"""The drivers against the vendors' own libraries: a software RealSense, and real recordings."""

import os
import signal
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import psutil
import pytest

from regrad import RegradError
from regrad.sensors import camera as cameras
from regrad.sensors.camera import CameraLostError, LiveCamera, capture_of
from regrad.sensors.lens import Lens
from regrad.sensors.sources import frames_in

SOFTWARE_REALSENSE = '''
"""Stands in for an interpreter. It runs the driver on a software device, which streams unless a file says not to."""
import runpy, sys, threading, time
from pathlib import Path
import numpy as np
import pyrealsense2 as rs

here, context, device, streams = Path(sys.argv[0]).parent, rs.context(), rs.software_device(), []
device.register_info(rs.camera_info.serial_number, "617205001")
with np.load(here / "view.npz") as view:
    for uid, (name, layout, size) in enumerate((("depth", rs.format.z16, 2), ("color", rs.format.rgb8, 3))):
        lens, stream, image = rs.intrinsics(), rs.video_stream(), view[name]
        lens.height, lens.width = stream.height, stream.width = image.shape[:2]
        lens.fx, lens.fy, lens.ppx, lens.ppy, *lens.coeffs = view[name + "_lens"].tolist()
        lens.model = rs.distortion.inverse_brown_conrady if name == "depth" else rs.distortion.none
        stream.type, stream.fmt, stream.bpp, stream.uid = getattr(rs.stream, name), layout, size, uid
        stream.fps, stream.intrinsics, sensor = 30, lens, device.add_sensor(name)
        streams.append((sensor, sensor.add_video_stream(stream, True), image, size))
    extrinsics = rs.extrinsics()
    extrinsics.rotation, extrinsics.translation = view["pose"][:3, :3].T.ravel().tolist(), view["pose"][:3, 3].tolist()
streams[0][0].add_read_only_option(rs.option.depth_units, 0.000125)
streams[0][1].register_extrinsics_to(streams[1][1], extrinsics)
device.create_matcher(rs.matchers.default)

def expose(number):
    taken = (time.time() - 0.3) * 1000
    for sensor, profile, image, size in streams:
        frame = rs.software_video_frame()
        frame.pixels, frame.bpp, frame.stride, frame.frame_number = image, size, size * image.shape[1], number
        frame.timestamp, frame.domain = taken, rs.timestamp_domain.global_time
        frame.profile = profile.as_video_stream_profile()
        sensor.on_video_frame(frame)
    time.sleep(1 / 30)

def stream():
    for number in range(10**6):
        expose(number) if not (here / "unplugged").exists() else time.sleep(0.1)

if sys.argv[1] == "record":
    recorder = rs.recorder(sys.argv[2], device)
    for sensor, profile, *_ in streams:
        sensor.open(profile)
        sensor.start(lambda _: None)
    expose(1)
    for sensor, *_ in streams:
        sensor.stop()
        sensor.close()
    del recorder
else:
    # A software device is not on USB, so each release needs its own help to list it and to open it.
    device.add_to(context)
    pipeline = rs.pipeline(context)
    if hasattr(pipeline, "set_device"):
        pipeline.set_device(device)
    rs.context.query_devices = lambda _: [] if (here / "unplugged").exists() else [device]
    rs.pipeline, rs.config.enable_device = lambda _: pipeline, lambda *_: None
    threading.Thread(target=stream, daemon=True).start()
    sys.path.insert(0, "")
    module, *sys.argv[1:] = sys.argv[sys.argv.index("-m") + 1 :]
    runpy.run_module(module, run_name="__main__")
'''
PLAYED_KINECT = '''
"""Stands in for an interpreter. It runs the driver on pyk4a, whose calls to a device are answered from a recording."""
import runpy, sys, time
from pathlib import Path
import cv2, k4a_module as k4a, pyk4a

here, SUCCEEDED, FAILED = Path(sys.argv[0]).parent, 0, 1
playback = pyk4a.PyK4APlayback(here / "recording.mkv")
playback.open()
recorded, calibration = playback.get_next_capture(), playback.calibration_raw
depth, color = recorded.depth, cv2.cvtColor(cv2.imdecode(recorded.color, cv2.IMREAD_COLOR), cv2.COLOR_BGR2BGRA)

def get_capture(*_):
    time.sleep(1 / 30)
    return FAILED if (here / "unplugged").exists() else SUCCEEDED, time.monotonic_ns() - 300_000_000

k4a.device_get_installed_count = lambda: 0 if (here / "unplugged").exists() else 2
k4a.device_open = lambda index, _: (SUCCEEDED, index)
k4a.device_get_serialnum = lambda index, _: ("000111", "000222")[index]
k4a.device_start_cameras = lambda index, *_: SUCCEEDED if index == 1 else FAILED
for name in ("close", "start_imu", "stop_imu", "stop_cameras"):
    setattr(k4a, "device_" + name, lambda *_: SUCCEEDED)
k4a.device_get_calibration = lambda _, safe, *modes: k4a.calibration_get_from_raw(safe, calibration, *modes)
k4a.device_get_capture = get_capture
k4a.capture_get_depth_image = lambda stamp, _: (depth, 0, stamp)
k4a.capture_get_color_image = lambda stamp, _: (color, 0, stamp)
sys.path.insert(0, "")
module, *sys.argv[1:] = sys.argv[sys.argv.index("-m") + 1 :]
runpy.run_module(module, run_name="__main__")
'''
PLANE = np.array([0.25, -0.5, 1.0]), 0.6  # normal · point = offset, in the colour camera's frame
COLOR_LENS = 615.0, 616.0, 420.0, 243.0


def plane_depth(rays, T_color_camera):
    normal, offset = PLANE
    return (offset - normal @ T_color_camera[:3, 3]) / (rays @ T_color_camera[:3, :3].T @ normal)


def assert_shows_the_plane(frame):
    fx, fy, cx, cy = COLOR_LENS
    assert frame.intrinsics.matrix == pytest.approx(np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]]))
    assert frame.color[240, 400].tolist() == [200, 100, 50]
    assert (frame.depth[40:-40, 100:-100] > 0).all()
    assert np.abs(frame.depth - plane_depth(frame.intrinsics.rays, np.eye(4)))[frame.depth > 0].max() < 0.0003


@pytest.fixture(params=["this Python", "REGRAD_SR300_PYTHON"])
def sr300(request, tmp_path):
    """An interpreter that sees a camera with an SR300's unit, distortion and offset, looking at a slope."""
    python = sys.executable
    if request.param == "this Python":
        pytest.importorskip("pyrealsense2")
    elif not (python := os.environ.get(request.param)):
        pytest.skip(f"{request.param} does not name a Python with pyrealsense2 2.54")
    (k1, k2, p1, p2, k3), (rows, columns) = (0.14, 0.08, 0.004, 0.002, 0.03), np.indices((480, 640))
    x, y = (columns - 311) / 475, (rows - 246) / 475
    r2 = x * x + y * y
    radial = 1 + k1 * r2 + k2 * r2**2 + k3 * r2**3
    x, y = x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x), y * radial + 2 * p2 * x * y + p1 * (r2 + 2 * y * y)
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = cv2.Rodrigues(np.array([0.01, -0.02, 0.015]))[0], (0.0257, 0.001, 0.004)
    np.savez(
        tmp_path / "view.npz",
        depth=np.rint(plane_depth(np.dstack([x, y, np.ones_like(x)]), pose) / 0.000125).astype(np.uint16),
        depth_lens=[475, 475, 311, 246, k1, k2, p1, p2, k3],
        color=np.full((480, 848, 3), (200, 100, 50), np.uint8),
        color_lens=[*COLOR_LENS, 0, 0, 0, 0, 0],
        pose=pose,
    )
    (tmp_path / "python").write_text(f"#!{python}\n{SOFTWARE_REALSENSE}")
    (tmp_path / "python").chmod(0o755)
    return tmp_path / "python"


def test_a_realsense_is_registered_stamped_and_found_again_after_an_unplug(sr300):
    with closing(LiveCamera("realsense", "617205001", sr300)) as camera:
        capture = camera.read()
        assert_shows_the_plane(capture.frame())
        assert capture.time < time.monotonic() - 0.29  # the device dates its exposures 0.3 s back
        sr300.with_name("unplugged").touch()
        with pytest.raises(CameraLostError):
            [camera.read() for _ in range(5)]
        with pytest.raises(CameraLostError, match=r"no RealSense is connected.*SR300"):
            camera.read()
        sr300.with_name("unplugged").unlink()
        assert camera.read().time > capture.time


def test_another_serial_is_not_used_and_a_frozen_sdk_is_ended(sr300, monkeypatch):
    with pytest.raises(CameraLostError, match=r"camera\.serial.*617205001"):
        LiveCamera("realsense", "999", sr300).read()
    monkeypatch.setattr(cameras, "TIMEOUT", 0.2)
    with closing(LiveCamera("realsense", python=sr300)) as camera:
        camera.read()
        (driver,) = (child for child in psutil.Process().children() if str(sr300) in child.cmdline())
        driver.suspend()
        with pytest.raises(CameraLostError, match="gave no image"):
            camera.read()
        assert not driver.is_running()


def test_what_librealsense_records_is_read_without_it(sr300):
    for path in (sr300.with_name("run.bag"), sr300.with_name("run.db3")):  # each release writes one of the two
        if subprocess.run([sr300, "record", path], capture_output=True, timeout=60, check=False).returncode == 0:
            break
    (saved,) = frames_in(path)
    assert_shows_the_plane(saved.read())


def test_a_real_d435_recording_agrees_with_librealsense(data):
    rs = pytest.importorskip("pyrealsense2")
    path, config, pipeline = data / "recordings/realsense/single_depth_color_640x480.bag", rs.config(), rs.pipeline()
    config.enable_device_from_file(str(path))
    pipeline.start(config)
    theirs = np.asarray(rs.align(rs.stream.color).process(pipeline.wait_for_frames()).get_depth_frame().get_data())
    theirs = theirs / 1000
    pipeline.stop()
    errors = {}
    for frame in [saved.read() for saved in frames_in(path)]:  # its playback gives either of the two depth images
        for shift in ((0, 0), (0, 2), (0, -2), (2, 0), (-2, 0)):
            ours = np.roll(frame.depth, shift, (0, 1))
            is_shared = (theirs > 0) & (ours > 0)
            assert is_shared.sum() > 0.9 * (theirs > 0).sum()
            errors[np.mean(np.abs(theirs - ours)[is_shared] / theirs[is_shared])] = shift
    assert min(errors) < 0.01
    assert errors[min(errors)] == (0, 0)


def test_a_real_kinect_recording_shows_its_mug(data):
    (saved,) = frames_in(data / "recordings/azure_kinect/recording.mkv")
    frame = saved.read()
    assert frame.color.shape == (720, 1280, 3)
    assert frame.intrinsics.matrix[:2].ravel() == pytest.approx([611.795, 0, 639.304, 0, 611.927, 365.853], abs=0.001)
    assert frame.depth[[480, 240], [480, 760]] == pytest.approx([0.29, 2.07], abs=0.06)  # the mug, and the window


def test_the_kinect_driver_and_the_recording_reader_agree_with_libk4a(data):
    pyk4a = pytest.importorskip("pyk4a")
    from regrad.sensors.sdk.azure_kinect import calibration_fields

    path = data / "recordings/azure_kinect/recording.mkv"
    with pyk4a.PyK4APlayback(path) as playback:
        raw, fields = playback.get_next_capture(), calibration_fields(playback.calibration)
        color = cv2.imdecode(raw.color, cv2.IMREAD_COLOR)[..., ::-1]
        capture, theirs = capture_of(fields | {"time": 0, "depth": raw.depth, "color": color}), raw.transformed_depth
    lens = Lens(capture.intrinsics, "rational_polynomial", tuple(fields["color_coefficients"]))
    theirs = lens.straighten(theirs, cv2.INTER_NEAREST) / 1000
    is_shared = (theirs > 0) & (capture.depth > 0)
    assert is_shared.sum() > 0.98 * (theirs > 0).sum()
    assert np.percentile(np.abs(theirs - capture.depth)[is_shared], 95) < 0.003
    frame = next(frames_in(path)).read()
    assert np.mean(np.abs(frame.depth - capture.depth) < 1e-4) > 0.999
    assert np.abs(frame.color.astype(int) - capture.color).mean() < 1


def test_the_node_streams_the_chosen_kinect_through_an_unplug(data, tmp_path, camera_node):
    pytest.importorskip("pyk4a")
    (tmp_path / "recording.mkv").symlink_to(data / "recordings/azure_kinect/recording.mkv")
    (python := tmp_path / "python").write_text(f"#!{sys.executable}\n{PLAYED_KINECT}")
    python.chmod(0o755)
    with pytest.raises(CameraLostError, match=r"camera\.serial.*000111, 000222"):
        LiveCamera("azure_kinect", python=python).read()
    with pytest.raises(CameraLostError, match="did not start"):
        LiveCamera("azure_kinect", "000111", python).read()
    with camera_node(driver="azure_kinect", python=python, serial='"000222"') as node:
        stamp, frame = node.frame_after(time.time())
        assert stamp < time.time() - 0.29
        (tmp_path / "unplugged").touch()
        node.until(lambda: "no Azure Kinect is connected" in node.log.read_text())
        (tmp_path / "unplugged").unlink()
        node.frame_after(time.time())
    assert "stopped sending images" in node.log.read_text()
    recorded = next(frames_in(tmp_path / "recording.mkv")).read()
    assert np.mean(np.abs(frame.depth - recorded.depth) < 1e-4) > 0.999
    assert np.abs(frame.color.astype(int) - recorded.color).mean() < 1


@pytest.mark.parametrize(
    ("driver", "module", "extra"), [("realsense", "pyrealsense2", "realsense"), ("azure_kinect", "pyk4a", "kinect")]
)
def test_a_missing_sdk_is_named_with_its_command(driver, module, extra, tmp_path, monkeypatch):
    (tmp_path / f"{module}.py").write_text(f"raise ModuleNotFoundError('No module named {module}')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(RegradError, match=rf'{module}.*pip install "\.\[{extra}\]"') as caught:
        LiveCamera(driver).read()
    assert not isinstance(caught.value, CameraLostError)
    with pytest.raises(RegradError, match=r"cannot run camera\.python"):
        LiveCamera(driver, python=Path("/no/python")).read()


class RunningNode:
    """The camera node in a process of its own, and the messages heard from it, by stamp."""

    def __init__(self, process, executor, log):
        self.process, self.log, self._executor, self.heard = process, log, executor, defaultdict(dict)

    def hear(self, part, message):
        self.heard[message.header.stamp.sec + message.header.stamp.nanosec * 1e-9][part] = message

    def until(self, condition):
        deadline = time.monotonic() + 40
        while not (result := condition()):
            assert time.monotonic() < deadline, self.log.read_text()
            self._executor.spin_once(0.02)
        return result

    def frame_after(self, moment):
        from regrad_ros import messages

        def whole():
            return next((stamp for stamp, parts in self.heard.items() if stamp > moment and len(parts) == 3), None)

        parts = [self.heard[stamp := self.until(whole)][part] for part in TOPICS]
        assert {part.header.frame_id for part in parts} == {messages.CAMERA_FRAME}
        return stamp, messages.frame_of(*parts, None)


TOPICS = ("color/image_raw", "aligned_depth_to_color/image_raw", "color/camera_info")


@pytest.fixture
def camera_node(write_cell, tmp_path, monkeypatch):
    """Runs the node with these keys under `camera`, and checks that Ctrl-C ends it and its driver."""
    rclpy = pytest.importorskip("rclpy")
    from rclpy.executors import SingleThreadedExecutor
    from ros_helpers import free_domain
    from sensor_msgs.msg import CameraInfo, Image

    from regrad_ros import isolation

    domain, log = free_domain(), tmp_path / "log"
    for key, value in isolation.environment(domain).items():
        monkeypatch.setenv(key, value)

    @contextmanager
    def run(**keys):
        cell = write_cell(("\ncamera:\n", "\ncamera:\n" + "".join(f"  {key}: {keys[key]}\n" for key in keys)))
        command = [sys.executable, "-m", "regrad_ros.camera_node", "--ros-args", "-p", f"cell:={cell}"]
        with closing(isolation.claim(domain)), log.open("w") as file:
            rclpy.init(args=[], context=(context := rclpy.Context()), domain_id=domain)
            listener, executor = rclpy.create_node("test", context=context), SingleThreadedExecutor(context=context)
            executor.add_node(listener)
            node = RunningNode(psutil.Popen(command, stderr=file), executor, log)
            try:
                for kind, topic in zip((Image, Image, CameraInfo), TOPICS, strict=True):
                    listener.create_subscription(kind, f"/camera/{topic}", partial(node.hear, topic), 2)
                yield node
                drivers = node.process.children()
            finally:
                node.process.send_signal(signal.SIGINT)
                status = node.process.wait(30)
                listener.destroy_node()
                context.shutdown()
        assert status == 0
        assert not any(driver.is_running() for driver in drivers)
        assert "Traceback" not in log.read_text()

    return run


def test_the_node_publishes_through_an_unplug(sr300, camera_node):
    with camera_node(driver="realsense", python=sr300, serial='"617205001"') as node:
        stamp, frame = node.frame_after(time.time())
        assert stamp < time.time() - 0.29
        assert_shows_the_plane(frame)
        sr300.with_name("unplugged").touch()
        node.until(lambda: "trying again" in node.log.read_text())
        sr300.with_name("unplugged").unlink()
        node.frame_after(time.time())
        assert len(node.process.children()) == 1


def test_the_node_plays_a_recording_over_and_over_in_ros_time(data, camera_node):
    path = data / "recordings/azure_kinect/recording.mkv"
    with camera_node(driver="azure_kinect", recording=path) as node:
        first, _ = node.frame_after(time.time())
        second, frame = node.frame_after(first)
    assert second < time.time()
    assert np.array_equal(frame.depth, next(frames_in(path)).read().depth)
