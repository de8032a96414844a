"""One RGB-D image and the camera that took it."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from regrad.core.arrays import Array, Pose
from regrad.core.errors import InputError
from regrad.core.intrinsics import Intrinsics
from regrad.core.jit import jit
from regrad.core.poses import checked_pose, invert

MAX_IMAGE_SIDE = 4096
MIN_IMAGE_SIDE = 32
PLAUSIBLE_DEPTH = (0.15, 4.0)  # m; a median outside this means another unit, for any camera over a table
MAX_CENTRE_OFFSET = 0.15  # of the image's size; real lenses are within a few percent of the middle


class Frame:
    """A checked RGB-D image.

    Args:
        color: (H, W, 3) uint8 RGB registered to the depth, or None.
        depth: (H, W) floats in metres or integers in millimetres. Zero, NaN and infinity mean no reading.
        intrinsics: `Intrinsics`, or the 3×3 camera matrix.
        T_base_camera: The optical frame's pose in a frame whose z is up. Results are in that frame if it is
            given, and in the camera's otherwise.
        check_unit: Refuse depth whose median is implausible for a camera over a table.
    """

    def __init__(
        self,
        color: Array | None,
        depth: Array,
        intrinsics: Intrinsics | ArrayLike,
        T_base_camera: ArrayLike | None = None,
        *,
        check_unit: bool = True,
    ) -> None:
        self.depth = _depth_in_metres(np.asarray(depth))
        if check_unit:
            self.check_unit()
        height, width = self.depth.shape
        self.color = None if color is None else _checked_color(np.asarray(color), width, height)
        if not isinstance(intrinsics, Intrinsics):
            intrinsics = Intrinsics.from_matrix(intrinsics, width, height)
        self.intrinsics = _checked_intrinsics(intrinsics, width, height)
        self.T_base_camera = None if T_base_camera is None else checked_pose(T_base_camera, "T_base_camera")

    def check_unit(self) -> None:
        depth = self.depth.ravel()
        sample = depth[:: 1 + np.count_nonzero(depth > 0) // 5000 | 1]  # odd, so that it does not keep to a few columns
        readings = sample[sample > 0] if sample.any() else depth[depth > 0]
        if not PLAUSIBLE_DEPTH[0] <= (median := np.median(readings)) <= PLAUSIBLE_DEPTH[1]:
            raise InputError(
                f"with floats read as metres and integers as millimetres, the median depth is {median:.3g} m, outside "
                f"{PLAUSIBLE_DEPTH[0]}–{PLAUSIBLE_DEPTH[1]} m; the depth is probably in another unit"
            )

    @property
    def T_scene_camera(self) -> Pose:
        """The camera's pose in the frame that results are given in."""
        return np.eye(4) if self.T_base_camera is None else self.T_base_camera

    @cached_property
    def points(self) -> Array:
        """(H, W, 3) in the scene's frame. Meaningless where the depth is zero."""
        return self.intrinsics.unproject(self.depth, self.T_scene_camera)

    def pixels_of(self, points: Array) -> Array:
        """The flat index of the pixel that shows each point (N, 3) of the scene, or -1 if it is out of view."""
        return self._project(points)[0]

    def beyond(self, points: Array) -> Array:
        """How far past each point the camera sees: negative if it is hidden, and NaN where there is no reading."""
        return self._project(points)[1]

    def _project(self, points: Array) -> tuple[Array, Array]:
        return _project(np.ascontiguousarray(points, float), self._projection, self.depth)

    @cached_property
    def _projection(self) -> Array:
        return np.asarray(self.intrinsics.matrix @ invert(self.T_scene_camera)[:3])


@jit
def _project(points: Array, projection: Array, depth: Array) -> tuple[Array, Array]:
    pixels, beyond, scaled = np.full(len(points), -1), np.full(len(points), np.nan), np.empty(3)
    for i in range(len(points)):
        for k in range(3):
            row = projection[k]
            scaled[k] = row[0] * points[i, 0] + row[1] * points[i, 1] + row[2] * points[i, 2] + row[3]
        u, v = np.rint(scaled[0] / scaled[2]), np.rint(scaled[1] / scaled[2])
        if scaled[2] > 0 and 0 <= u < depth.shape[1] and 0 <= v < depth.shape[0]:
            pixels[i] = v * depth.shape[1] + u
            beyond[i] = depth[int(v), int(u)] - scaled[2] if depth[int(v), int(u)] else np.nan
    return pixels, beyond


def _depth_in_metres(depth: Array) -> Array:
    if depth.ndim != 2 or depth.dtype.kind not in "uif" or depth.dtype.itemsize == 1:
        raise InputError(
            f"depth must be one channel of metres (float) or millimetres (16-bit), not {depth.dtype} of shape "
            f"{depth.shape}; an 8-bit or colourised picture of depth has lost the distances"
        )
    if not MIN_IMAGE_SIDE <= min(depth.shape) <= max(depth.shape) <= MAX_IMAGE_SIDE:
        raise InputError(
            f"the depth image is {depth.shape[1]}×{depth.shape[0]}; "
            f"each side must be {MIN_IMAGE_SIDE} to {MAX_IMAGE_SIDE} pixels"
        )
    metres = np.divide(depth, 1 if depth.dtype.kind == "f" else 1000, dtype=np.float32, order="C")
    seen = np.isfinite(metres) & (metres > 0)
    if not seen.any():
        raise InputError("the depth image is empty: no pixel has a reading")
    metres[~seen] = 0
    return metres


def _checked_color(color: Array, width: int, height: int) -> Array:
    if color.ndim != 3 or color.shape[2] != 3 or color.dtype != np.uint8:
        raise InputError(f"colour must be uint8 RGB of shape (H, W, 3), not {color.dtype} of shape {color.shape}")
    if color.shape[:2] != (height, width):
        raise InputError(
            f"the colour image is {color.shape[1]}×{color.shape[0]} but the depth image is {width}×{height}"
        )
    return color


def _checked_intrinsics(intrinsics: Intrinsics, width: int, height: int) -> Intrinsics:
    if (intrinsics.width, intrinsics.height) != (width, height):
        raise InputError(
            f"the intrinsics are for {intrinsics.width}×{intrinsics.height} but the depth image is {width}×{height}"
        )
    if max(abs(intrinsics.cx / width - 0.5), abs(intrinsics.cy / height - 0.5)) > MAX_CENTRE_OFFSET:
        raise InputError(
            f"the principal point ({intrinsics.cx:g}, {intrinsics.cy:g}) is far from the middle of the "
            f"{width}×{height} image; the intrinsics are probably for another resolution"
        )
    return intrinsics
