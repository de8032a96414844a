"""The drivers against the vendors' own libraries: a software RealSense, and real recordings."""

import os
import signal
import subprocess
import sys
import time
from contextlib import closing
from importlib.resources import files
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


@pytest.mark.parametrize("sr300", ["this Python"], indirect=True)
def test_the_node_publishes_through_an_unplug_and_ends_its_driver(sr300, monkeypatch):
    rclpy = pytest.importorskip("rclpy")
    from rclpy.executors import SingleThreadedExecutor
    from sensor_msgs.msg import CameraInfo, Image

    from regrad_ros import isolation, messages

    domain, cell, log = isolation.free_domain(), sr300.with_name("cell.yaml"), sr300.with_name("log")
    for key, value in isolation.environment(domain).items():
        monkeypatch.setenv(key, value)
    text = (files("regrad.robots") / "data/cells/sim.yaml").read_text()
    cell.write_text(text.replace("\ncamera:\n", "\ncamera:\n  driver: realsense\n  python: python\n"))
    context, received = rclpy.Context(), {}
    rclpy.init(context=context, domain_id=domain)
    listener, executor = rclpy.create_node("test", context=context), SingleThreadedExecutor(context=context)
    executor.add_node(listener)
    for kind, topic in ((Image, "color/image_raw"), (Image, "aligned_depth_to_color/image_raw"), (CameraInfo, "color/camera_info")):  # fmt: skip
        keep = lambda m, t=topic: received.setdefault(messages.seconds_of(m.header.stamp), {}).update({t: m})  # noqa: E731
        listener.create_subscription(kind, f"/camera/{topic}", keep, 2)

    def until(condition):
        deadline = time.monotonic() + 40
        while not (result := condition()):
            assert time.monotonic() < deadline, log.read_text()
            executor.spin_once(0.02)
        return result

    def whole_after(moment):
        return next((stamp for stamp, parts in received.items() if stamp > moment and len(parts) == 3), None)

    command = [sys.executable, "-m", "regrad_ros.camera_node", "--ros-args", "-p", f"cell:={cell}"]
    with closing(isolation.claim(domain)), log.open("w") as file:
        node = psutil.Popen(command, stderr=file)
        try:
            stamp = until(lambda: whole_after(time.time() - 30))
            assert stamp < time.time() - 0.29
            depth, info, color = (message for _, message in sorted(received[stamp].items()))
            assert {part.header.frame_id for part in (depth, info, color)} == {messages.CAMERA_FRAME}
            assert_shows_the_plane(messages.frame_of(color, depth, info, None))
            sr300.with_name("unplugged").touch()
            until(lambda: "trying again" in log.read_text())
            sr300.with_name("unplugged").unlink()
            plugged = time.time()
            until(lambda: whole_after(plugged))
            (driver,) = node.children()
        finally:
            node.send_signal(signal.SIGINT)
            status = node.wait(30)
            context.shutdown()
    assert status == 0
    assert not driver.is_running()
    assert "Traceback" not in log.read_text()
