"""The Azure Kinect DK, through pyk4a."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pyk4a

from .wire import DeviceError, Fields, chosen_serial

FIRST_TIMEOUT_MS, TIMEOUT_MS = 5000, 1000


def captures(serial: str) -> Iterator[Fields]:
    config = pyk4a.Config(
        color_resolution=pyk4a.ColorResolution.RES_720P,
        color_format=pyk4a.ImageFormat.COLOR_BGRA32,
        depth_mode=pyk4a.DepthMode.NFOV_UNBINNED,
        camera_fps=pyk4a.FPS.FPS_15,
    )
    device = pyk4a.PyK4A(config, _index(serial))
    try:
        device.start()
        calibration, timeout = calibration_fields(device.calibration), FIRST_TIMEOUT_MS
        while True:
            capture, timeout = device.get_capture(timeout), TIMEOUT_MS
            if capture.depth is not None and capture.color is not None:
                yield calibration | {
                    # When the images reached this computer, on its monotonic clock.
                    "time": min(capture.depth_system_timestamp_nsec, capture.color_system_timestamp_nsec) * 1e-9,
                    "depth": capture.depth,
                    "color": capture.color[..., 2::-1],
                }
    except pyk4a.K4AException as error:  # which has no message
        raise DeviceError(
            "the Azure Kinect stopped sending images"
            if device.is_running
            else "the Azure Kinect did not start; it needs its power supply, USB 3, libdepthengine and OpenGL 4.4"
        ) from error
    finally:
        with suppress(pyk4a.K4AException):  # it was unplugged
            if device.is_running:
                device.stop()


def calibration_fields(calibration: Any) -> Fields:
    depth, color = pyk4a.CalibrationType.DEPTH, pyk4a.CalibrationType.COLOR
    rotation, translation = calibration.get_extrinsic_parameters(depth, color)
    fields = {"unit": 0.001, "rotation": rotation, "translation": translation.ravel()}
    for name, camera in (("depth", depth), ("color", color)):
        fields[f"{name}_matrix"] = calibration.get_camera_matrix(camera)
        fields[f"{name}_model"] = "rational_polynomial"
        fields[f"{name}_coefficients"] = calibration.get_distortion_coefficients(camera)
    return fields


def _index(wanted: str) -> int:
    count, indices = pyk4a.connected_device_count(), {}
    if not count:
        raise DeviceError("no Azure Kinect is connected; check its cable and its power supply")
    for index in range(count):
        with suppress(pyk4a.K4AException):  # another program has it
            device = pyk4a.PyK4A(device_id=index)
            device.open()
            indices[device.serial] = index
            device.close()
    if not indices:
        raise DeviceError("the Azure Kinect cannot be opened; close other programs that use it, and check udev's rules")
    return indices[chosen_serial("Azure Kinect", list(indices), wanted)]
