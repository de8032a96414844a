"""A lens's distortion, and removing it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from regrad.core.arrays import Array
from regrad.core.errors import InputError
from regrad.core.frame import Frame
from regrad.core.intrinsics import Intrinsics

INVERSE = "inverse_brown_conrady"
"""The polynomial of `plumb_bob`, but taking a pixel to its ray. The SR300's depth camera has it."""
MODELS = {"plumb_bob": (4, 5, 8), "rational_polynomial": (8, 12, 14), INVERSE: (5,)}
CONVERGED = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 0.01)  # iterations, pixels


@dataclass(frozen=True)
class Lens:
    """A real camera: a pinhole, and distortion with OpenCV's order of coefficients."""

    pinhole: Intrinsics
    model: str = "plumb_bob"
    coefficients: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        if not np.isfinite(self.coefficients).all():
            raise InputError("the distortion coefficients must be finite")
        if self.is_distorted and len(self.coefficients) not in MODELS.get(self.model, ()):
            raise InputError(
                f"cannot undo the distortion '{self.model}' with {len(self.coefficients)} coefficients; "
                "use plumb_bob with 5 or rational_polynomial with 8"
            )

    @property
    def is_distorted(self) -> bool:
        return any(self.coefficients)

    @property
    def rays(self) -> Array:
        """(H, W, 3) each pixel's direction with z = 1."""
        return _rays(self) if self.is_distorted else self.pinhole.rays

    def straighten(self, image: Array, interpolation: int = cv2.INTER_LINEAR) -> Array:
        """The image as the pinhole would have taken it."""
        return np.asarray(cv2.remap(image, _source_pixels(self), None, interpolation)) if self.is_distorted else image


def realsense_model(name: str, *, is_depth: bool) -> str:
    """From librealsense's name. It projects into a colour camera forwards, even one that it calls inverse."""
    name = name.lower().replace(" ", "_").removeprefix("distortion.").removeprefix("rs2_distortion_")
    return "plumb_bob" if name.endswith("brown_conrady") and not (is_depth and name == INVERSE) else name


def undistorted(frame: Frame, model: str, coefficients: Sequence[float]) -> Frame:
    """The frame as a pinhole camera with the same matrix would have taken it."""
    lens = Lens(frame.intrinsics, model, tuple(coefficients))
    if not lens.is_distorted:
        return frame
    color = None if frame.color is None else lens.straighten(frame.color)
    depth = lens.straighten(frame.depth, cv2.INTER_NEAREST)
    return Frame(color, depth, frame.intrinsics, frame.T_base_camera, check_unit=False)


@lru_cache(maxsize=4)
def _rays(lens: Lens) -> Array:
    pixels = _backwards(lens) if lens.model != INVERSE else _forwards(lens)
    camera = lens.pinhole
    slopes = (pixels - [camera.cx, camera.cy]) / [camera.fx, camera.fy]
    return np.dstack([slopes, np.ones(slopes.shape[:2])]).astype(np.float32)


@lru_cache(maxsize=4)
def _source_pixels(lens: Lens) -> Array:
    return _forwards(lens) if lens.model != INVERSE else _backwards(lens)


def _forwards(lens: Lens) -> Array:
    """(H, W, 2) where the polynomial takes each pixel."""
    camera = lens.pinhole
    pixels, _ = cv2.initUndistortRectifyMap(
        camera.matrix, np.array(lens.coefficients), None, camera.matrix, (camera.width, camera.height), cv2.CV_32FC2
    )
    return np.asarray(pixels)


def _backwards(lens: Lens) -> Array:
    """(H, W, 2) what the polynomial takes to each pixel."""
    camera = lens.pinhole
    pixels = np.indices((camera.width, camera.height), np.float32).T.reshape(-1, 1, 2)
    solve = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)  # OpenCV 5 merged the two
    found = solve(pixels, camera.matrix, np.array(lens.coefficients), R=None, P=camera.matrix, criteria=CONVERGED)
    return np.reshape(found, (camera.height, camera.width, 2))
