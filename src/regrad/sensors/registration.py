"""Depth from one camera, redrawn as another sees it."""

from dataclasses import dataclass

import cv2
import numpy as np

from regrad.core.arrays import Array, Pose
from regrad.core.errors import InputError
from regrad.core.frame import Frame
from regrad.core.intrinsics import Intrinsics
from regrad.core.jit import jit
from regrad.sensors.lens import Lens

MAX_WIDTH = 1280  # pixels; no depth camera here has the detail to fill a wider colour image
MAX_STEP = 0.03  # of the depth, between neighbouring pixels; a larger step is one surface in front of another
MAX_SPAN = 32  # pixels; a larger triangle comes from a stray reading next to the lens


@dataclass(frozen=True)
class Rig:
    """A depth camera and the colour camera beside it."""

    depth: Lens
    color: Lens
    T_color_depth: Pose

    def frame(self, color: Array | None, depth: Array, T_base_color: Pose | None = None) -> Frame:
        return Frame(*self.register(color, depth), T_base_color, check_unit=False)

    def register(self, color: Array | None, depth: Array) -> tuple[Array | None, Array, Intrinsics]:
        """From raw RGB and depth in metres, the images of a pinhole camera where the colour camera is."""
        for name, image, camera in (("colour", color, self.color.pinhole), ("depth", depth, self.depth.pinhole)):
            if image is not None and image.shape[:2] != (camera.height, camera.width):
                raise InputError(
                    f"the {name} image is {image.shape[1]}×{image.shape[0]} but its intrinsics are for "
                    f"{camera.width}×{camera.height}"
                )
        camera = self.color.pinhole
        color = None if color is None else self.color.straighten(color)
        if camera.width > MAX_WIDTH:
            camera = camera.resized(MAX_WIDTH, round(camera.height * MAX_WIDTH / camera.width))
            color = None if color is None else resized(color, camera.width, camera.height)
        return color, redraw(self.depth.rays, depth, self.T_color_depth, camera), camera


def resized(color: Array, width: int, height: int) -> Array:
    method = cv2.INTER_AREA if width < color.shape[1] else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(color, (width, height), interpolation=method))


def redraw(rays: Array, depth: Array, T_camera_source: Pose, camera: Intrinsics) -> Array:
    """The depth image that `camera` has of the surface `rays` (H, W, 3) × `depth` (H, W).

    Neighbouring readings are joined into triangles. Unlike drawing each reading as a square, that leaves no steps on a
    slope and does not widen objects.
    """
    projection = camera.matrix @ T_camera_source[:3]
    return _rasterise(_project(rays, np.asarray(depth, np.float32), projection), camera.width, camera.height)


@jit
def _project(rays: Array, depth: Array, projection: Array) -> Array:
    """(H, W, 3) column, row and depth in the other camera, or zeros."""
    seen = np.zeros(rays.shape, np.float32)
    for v in range(depth.shape[0]):
        for u in range(depth.shape[1]):
            z = depth[v, u]
            x, y = rays[v, u, 0] * z, rays[v, u, 1] * z
            ahead = projection[2, 0] * x + projection[2, 1] * y + projection[2, 2] * z + projection[2, 3]
            if z > 0 and 0 < ahead < np.inf:
                for k in range(2):
                    along = projection[k, 0] * x + projection[k, 1] * y + projection[k, 2] * z + projection[k, 3]
                    seen[v, u, k] = along / ahead
                seen[v, u, 2] = ahead
    return seen


@jit
def _rasterise(seen: Array, width: int, height: int) -> Array:
    image = np.zeros((height, width), np.float32)
    slack = 1e-3  # so that rounding leaves no crack along an edge
    for v in range(seen.shape[0] - 1):
        for u in range(seen.shape[1] - 1):
            xa, ya, za = seen[v, u + 1, 0], seen[v, u + 1, 1], seen[v, u + 1, 2]
            xb, yb, zb = seen[v + 1, u, 0], seen[v + 1, u, 1], seen[v + 1, u, 2]
            for k in range(2):
                xc, yc, zc = seen[v + k, u + k, 0], seen[v + k, u + k, 1], seen[v + k, u + k, 2]
                left, right, top, bottom = min(xa, xb, xc), max(xa, xb, xc), min(ya, yb, yc), max(ya, yb, yc)
                if max(za, zb, zc) >= (1 + MAX_STEP) * min(za, zb, zc) or max(right - left, bottom - top) > MAX_SPAN:
                    continue
                area = (xa - xc) * (yb - yc) - (xb - xc) * (ya - yc)
                for y in range(max(int(np.ceil(top - slack)), 0), min(int(bottom + slack) + 1, height)):
                    for x in range(max(int(np.ceil(left - slack)), 0), min(int(right + slack) + 1, width)):
                        a = ((x - xc) * (yb - yc) - (xb - xc) * (y - yc)) / area
                        b = ((xa - xc) * (y - yc) - (x - xc) * (ya - yc)) / area
                        if a >= -slack and b >= -slack and a + b <= 1 + slack:
                            z = a * za + b * zb + (1 - a - b) * zc
                            if image[y, x] == 0 or z < image[y, x]:
                                image[y, x] = z
    return image
