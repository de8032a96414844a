"""The Matroska files of `k4arecorder`. They are read with FFmpeg, because the Kinect's SDK is hard to install."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import av
import numpy as np

from regrad.core.errors import InputError
from regrad.core.frame import Frame
from regrad.core.intrinsics import Intrinsics
from regrad.core.poses import make_pose
from regrad.sensors.files import given_pose
from regrad.sensors.images import check_size, decode_image
from regrad.sensors.lens import Lens
from regrad.sensors.registration import Rig
from regrad.sensors.saved import Hints, SavedFrame
from regrad.sensors.units import MILLIMETRE, in_metres

DEPTH_MODES = {
    (320, 288): (512, 96, 90),
    (640, 576): (1024, 192, 180),
    (512, 512): (512, 0, 0),
    (1024, 1024): (1024, 0, 0),
}
"""For each image size: the side of the binned sensor, and the left and top of the part that is read out."""
MAX_SKEW = 0.016  # s, half a frame at the highest rate


def frames_of_kinect_recording(path: Path, hints: Hints) -> Iterator[SavedFrame]:
    try:
        with av.open(str(path.absolute()), format="matroska") as file:
            tracks = {stream.metadata.get("title"): stream for stream in file.streams.video}
            calibration = next((s.data for s in file.streams.attachments if s.name == "calibration.json"), None)
            if "DEPTH" not in tracks or calibration is None:
                raise InputError(f"{path} is not an Azure Kinect recording with a depth track and its calibration")
            depth, color = tracks["DEPTH"], tracks.get("COLOR")
            codec = color.codec_context if color else None
            rig = _rig(path, calibration, depth.codec_context, codec)
            layout = (codec.name, codec.pix_fmt) if codec else None
            delay = float(file.metadata.get("K4A_DEPTH_DELAY_NS", 0)) * 1e-9
            packets = file.demux([track for track in (depth, color) if track])
            for index, (stamp, raw, picture) in enumerate(_captures(packets, depth.index, delay)):
                read = partial(_read, path, rig, raw, picture, layout, hints)
                yield SavedFrame(f"{path.stem}/{index:06d}", path.parent, read, stamp)
    except av.FFmpegError as error:
        raise InputError(f"{path} is not a readable Matroska file: {error.strerror}") from error


def _captures(packets: Iterator[Any], depth_track: int, delay: float) -> Iterator[tuple[float, bytes, bytes | None]]:
    """Each depth image with its time and its colour image, which may be stored before it or after it."""
    waiting: tuple[float, bytes] | None = None
    color_time, color = -np.inf, b""
    for packet in packets:
        if packet.pts is None:
            continue
        time = float(packet.pts * packet.time_base)
        if packet.stream.index != depth_track:
            color_time, color = time + delay, bytes(packet)
        else:
            if waiting:
                yield *waiting, None
            waiting = time, bytes(packet)
        if waiting and abs(waiting[0] - color_time) < MAX_SKEW:
            yield *waiting, color
            waiting = None
    if waiting:
        yield *waiting, None


def _rig(path: Path, calibration: bytes, depth: Any, color: Any) -> Rig:
    try:
        cameras = json.loads(calibration.rstrip(b"\0"))["CalibrationInformation"]["Cameras"]
        located = {camera["Location"].removeprefix("CALIBRATION_CameraLocation"): camera for camera in cameras}
        side, left, top = DEPTH_MODES[depth.width, depth.height]
        depth_lens = _lens(located["D0"], depth, (side, side), (left, top))
        if color is None:
            return Rig(depth_lens, Lens(depth_lens.pinhole), np.eye(4))
        check_size(path, color.width, color.height)
        # Every colour mode has the sensor's whole width, and the wide ones are cut from the middle of its height.
        camera = located["PV0"]
        height = color.width * camera["SensorHeight"] / camera["SensorWidth"]
        color_lens = _lens(camera, color, (color.width, height), (0, (height - color.height) / 2))
        T_color_depth = make_pose(camera["Rt"]["Translation"], np.reshape(camera["Rt"]["Rotation"], (3, 3)))
        return Rig(depth_lens, color_lens, T_color_depth)
    except (ValueError, LookupError, TypeError, ZeroDivisionError) as error:
        raise InputError(f"{path} has a calibration or a depth mode that no Azure Kinect has: {error}") from error


def _lens(camera: Any, track: Any, sensor: tuple[float, float], corner: tuple[float, float]) -> Lens:
    """The factory's numbers are shares of the whole sensor, measured from its outer corner."""
    cx, cy, fx, fy, k1, k2, k3, k4, k5, k6, _, _, p2, p1 = camera["Intrinsics"]["ModelParameters"]
    centre = cx * sensor[0] - corner[0] - 0.5, cy * sensor[1] - corner[1] - 0.5
    pinhole = Intrinsics(fx * sensor[0], fy * sensor[1], *centre, track.width, track.height)
    return Lens(pinhole, "rational_polynomial", (k1, k2, p1, p2, k3, k4, k5, k6))


def _read(path: Path, rig: Rig, raw: bytes, picture: bytes | None, layout: Any, hints: Hints) -> Frame:
    camera = rig.depth.pinhole
    if len(raw) != 2 * camera.width * camera.height:
        raise InputError("the depth image is cut short")
    depth = np.frombuffer(raw, ">u2").reshape(camera.height, camera.width)
    color = None if picture is None else _color(picture, layout, rig.color.pinhole)
    return rig.frame(color, in_metres(depth, str(path), hints.depth_scale, MILLIMETRE), given_pose(hints))


def _color(picture: bytes, layout: tuple[str, str], camera: Intrinsics) -> Any:
    codec, pixel_format = layout
    if codec == "mjpeg":
        return decode_image(picture, "the colour image", "RGB")
    try:
        decoder = av.CodecContext.create("rawvideo", "r")
        decoder.width, decoder.height, decoder.pix_fmt = camera.width, camera.height, pixel_format
        return decoder.decode(av.Packet(picture))[0].to_ndarray(format="rgb24")
    except (av.FFmpegError, ValueError) as error:
        raise InputError(f"the colour image is not readable as {pixel_format}") from error
