"""The RealSense SR300 and D400 series, through pyrealsense2."""

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pyrealsense2 as rs

from .wire import DeviceError, Fields, chosen_serial

MODES = (  # the depth's width, the colour's width, and frames a second; all are 480 high
    (848, 848, 30),  # D400
    (640, 848, 30),  # SR300
    (640, 640, 15),  # D400 on USB 2
    (640, 640, 30),
)
HEIGHT = 480
FIRST_TIMEOUT_MS, TIMEOUT_MS = 5000, 1000
MAX_LATENCY = 0.5  # s from exposure to arrival; beyond it, the SDK has not yet learnt the camera's clock


def captures(serial: str) -> Iterator[Fields]:
    try:
        context = rs.context()
        pipeline = rs.pipeline(context)
        profile = pipeline.start(_config(pipeline, _serial(context, serial)))
        try:
            calibration, timeout = _calibration(profile), FIRST_TIMEOUT_MS
            while True:
                frames, timeout = pipeline.wait_for_frames(timeout), TIMEOUT_MS
                depth, color = frames.get_depth_frame(), frames.get_color_frame()
                if depth and color:
                    yield calibration | {
                        "time": min(_time_of(depth), _time_of(color)),
                        "depth": np.asarray(depth.get_data()),
                        "color": np.asarray(color.get_data()),
                    }
        finally:
            with suppress(RuntimeError):  # it was unplugged
                pipeline.stop()
    except RuntimeError as error:
        raise DeviceError(f"the RealSense failed: {error}") from error


def _serial(context: Any, wanted: str) -> str:
    """Webcams are listed too, and a camera in recovery mode has no serial."""
    devices = [device for device in context.query_devices() if device.supports(rs.camera_info.serial_number)]
    found = [
        device.get_info(rs.camera_info.serial_number)
        for device in devices
        if any(sensor.supports(rs.option.depth_units) for sensor in device.query_sensors())
    ]
    if not found:
        raise DeviceError(
            "no RealSense is connected; check its cable and udev rules. "
            "An SR300 is seen only by pyrealsense2 2.54 or older: see camera.python"
        )
    return chosen_serial("RealSense", found, wanted)


def _config(pipeline: Any, serial: str) -> Any:
    for depth_width, color_width, rate in MODES:
        config = rs.config()
        config.enable_device(serial)
        config.enable_stream(rs.stream.depth, depth_width, HEIGHT, rs.format.z16, rate)
        config.enable_stream(rs.stream.color, color_width, HEIGHT, rs.format.rgb8, rate)
        if config.can_resolve(rs.pipeline_wrapper(pipeline)):
            return config
    raise DeviceError(f"the RealSense {serial} cannot stream depth and colour at 640×{HEIGHT}; use a USB 3 port")


def _calibration(profile: Any) -> Fields:
    depth, color = (profile.get_stream(kind).as_video_stream_profile() for kind in (rs.stream.depth, rs.stream.color))
    sensor = next(sensor for sensor in profile.get_device().query_sensors() if sensor.supports(rs.option.depth_units))
    extrinsics = depth.get_extrinsics_to(color)
    fields = {
        "unit": sensor.get_option(rs.option.depth_units),
        "rotation": np.reshape(extrinsics.rotation, (3, 3)).T,  # stored by columns
        "translation": extrinsics.translation,
    }
    for name, lens in (("depth", depth.get_intrinsics()), ("color", color.get_intrinsics())):
        fields[f"{name}_matrix"] = [[lens.fx, 0, lens.ppx], [0, lens.fy, lens.ppy], [0, 0, 1]]
        fields[f"{name}_model"], fields[f"{name}_coefficients"] = lens.model.name, lens.coeffs
    return fields


def _time_of(frame: Any) -> float:
    """A D400's stamp is the exposure on the wall clock. An SR300's is on its own clock, so its arrival must do."""
    wall, monotonic = time.time(), time.monotonic()
    arrival = rs.frame_metadata_value.time_of_arrival
    arrived = (frame.supports_frame_metadata(arrival) and frame.get_frame_metadata(arrival) / 1000) or wall
    taken = frame.get_timestamp() / 1000
    is_on_wall_clock = frame.get_frame_timestamp_domain() != rs.timestamp_domain.hardware_clock
    moment = taken if is_on_wall_clock and 0 <= arrived - taken <= MAX_LATENCY else arrived
    return float(monotonic - max(wall - moment, 0))
