"""Removing a lens's distortion."""

from collections.abc import Sequence

import cv2
import numpy as np

from regrad.core.errors import InputError
from regrad.core.frame import Frame

MODELS = {"plumb_bob": (4, 5), "rational_polynomial": (8,)}


def undistorted(frame: Frame, model: str, coefficients: Sequence[float]) -> Frame:
    """The frame as a pinhole camera with the same matrix would have taken it."""
    if not any(coefficients):
        return frame
    if len(coefficients) not in MODELS.get(model, ()):
        raise InputError(
            f"cannot undo the distortion '{model}' with {len(coefficients)} coefficients; "
            "use plumb_bob with 5 or rational_polynomial with 8"
        )
    camera = frame.intrinsics
    maps = cv2.initUndistortRectifyMap(
        camera.matrix, np.array(coefficients), None, camera.matrix, (camera.width, camera.height), cv2.CV_32FC1
    )
    color = None if frame.color is None else cv2.remap(frame.color, *maps, cv2.INTER_LINEAR)
    return Frame(color, cv2.remap(frame.depth, *maps, cv2.INTER_NEAREST), camera, frame.T_base_camera)
