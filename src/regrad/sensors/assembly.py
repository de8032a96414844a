"""Images that are registered already, and their calibration, made into a frame."""

import logging

from regrad.core.arrays import Array, Pose
from regrad.core.errors import InputError
from regrad.core.frame import MAX_CENTRE_OFFSET, Frame
from regrad.sensors.camera_files import Calibration
from regrad.sensors.lens import undistorted
from regrad.sensors.registration import resized

MAX_ASPECT_CHANGE = 0.01  # 848×480 is the same view as 1280×720
DOUBTFUL_CENTRE_OFFSET = 0.1  # of the image's size; a matrix for 640×480 is off by 0.12 at 848×480

log = logging.getLogger(__name__)


def assemble(color: Array | None, depth: Array, calibration: Calibration, pose: Pose | None, origin: str) -> Frame:
    """The frame has the size of the depth, which is in metres. The calibration may be for either image."""
    size = width, height = depth.shape[1], depth.shape[0]
    sizes = [size]
    if color is not None and (color_size := (color.shape[1], color.shape[0])) != size:
        if abs(color_size[0] * height / (color_size[1] * width) - 1) <= MAX_ASPECT_CHANGE:
            sizes.append(color_size)
            color = resized(color, *size)
        else:
            log.warning(
                "%s: the colour image is %d×%d and the depth %d×%d, so they are not the same view; using depth alone",
                *(origin, *color_size, *size),
            )
            color = None
    lens = calibration.lens(*_calibrated_size(calibration, sizes, origin))
    camera = lens.pinhole if lens.pinhole.width == width else lens.pinhole.resized(*size)
    return undistorted(Frame(color, depth, camera, pose, check_unit=False), lens.model, lens.coefficients)


def _calibrated_size(calibration: Calibration, sizes: list[tuple[int, int]], origin: str) -> tuple[int, int]:
    cx, cy = calibration.matrix[:2, 2]
    image = f"the depth image is {sizes[0][0]}×{sizes[0][1]}"
    advice = "give those for its size with --intrinsics"
    if calibration.size and calibration.size not in sizes:
        raise InputError(f"the intrinsics are for {calibration.size[0]}×{calibration.size[1]} but {image}; {advice}")
    offset, size = min(
        (max(abs(cx / width - 0.5), abs(cy / height - 0.5)), (width, height))
        for width, height in ([calibration.size] if calibration.size else sizes)
    )
    doubt = (
        f"{image} but the principal point is ({cx:.0f}, {cy:.0f}), "
        f"so the intrinsics seem to be for another resolution; {advice}"
    )
    if offset > MAX_CENTRE_OFFSET:
        raise InputError(doubt)
    if offset > DOUBTFUL_CENTRE_OFFSET and not calibration.size:
        log.warning("%s: %s", origin, doubt)
    return size
