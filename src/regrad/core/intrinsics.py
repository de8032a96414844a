"""A pinhole camera."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from regrad.core.arrays import Array, Pose
from regrad.core.errors import InputError
from regrad.core.jit import jit


@dataclass(frozen=True)
class Intrinsics:
    """A pinhole camera without distortion. Pixel centres are at whole coordinates, as in ROS and OpenCV."""

    fx: float
    fy: float
    cx: float
    cy: float
    width: int
    height: int

    def __post_init__(self) -> None:
        if not (np.isfinite([self.fx, self.fy, self.cx, self.cy]).all() and self.fx > 0 and self.fy > 0):
            raise InputError(f"the focal lengths must be positive and all intrinsics finite: {self}")

    @classmethod
    def from_matrix(cls, matrix: ArrayLike, width: int, height: int) -> "Intrinsics":
        values = np.asarray(matrix, dtype=float).ravel()
        if values.size != 9 or not np.allclose(values[[3, 6, 7, 8]], [0, 0, 0, 1]):
            raise InputError("the camera matrix must be the nine numbers fx 0 cx, 0 fy cy, 0 0 1")
        fx, _, cx, _, fy, cy = values[:6].tolist()
        return cls(fx, fy, cx, cy, width, height)

    @classmethod
    def centred(cls, focal: float, width: int, height: int) -> "Intrinsics":
        return cls(focal, focal, (width - 1) / 2, (height - 1) / 2, width, height)

    @property
    def matrix(self) -> Array:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    @property
    def rays(self) -> Array:
        """(H, W, 3) directions with z = 1, so that a point is its depth times its ray. Read-only."""
        return _rays(self)

    def project(self, points: Array) -> Array:
        """Pixel coordinates (..., 2), column first, of points in the camera's frame."""
        pixels: Array = points[..., :2] / points[..., 2:] * [self.fx, self.fy] + [self.cx, self.cy]
        return pixels

    def unproject(self, depth: Array, T_a_camera: Pose, step: int = 1) -> Array:
        """(H, W, 3) the points of a depth image, or of every `step`-th row and column, in the frame a."""
        to_ray, depth = T_a_camera[:3, :3] @ np.linalg.inv(self.matrix), np.ascontiguousarray(depth[::step, ::step])
        return _unproject(depth, to_ray * [step, step, 1], T_a_camera[:3, 3].copy())

    def resized(self, width: int, height: int) -> "Intrinsics":
        x, y = width / self.width, height / self.height
        return Intrinsics(self.fx * x, self.fy * y, (self.cx + 0.5) * x - 0.5, (self.cy + 0.5) * y - 0.5, width, height)


@lru_cache(maxsize=4)  # each frame of a camera brings equal intrinsics
def _rays(camera: Intrinsics) -> Array:
    rays = np.ones((camera.height, camera.width, 3), np.float32)
    rays[..., 0] = (np.arange(camera.width) - camera.cx) / camera.fx
    rays[..., 1] = ((np.arange(camera.height) - camera.cy) / camera.fy)[:, None]
    rays.flags.writeable = False
    return rays


@jit
def _unproject(depth: Array, to_ray: Array, eye: Array) -> Array:
    points = np.empty((*depth.shape, 3), np.float32)
    for v in range(depth.shape[0]):
        for u in range(depth.shape[1]):
            for k in range(3):
                points[v, u, k] = (to_ray[k, 0] * u + to_ray[k, 1] * v + to_ray[k, 2]) * depth[v, u] + eye[k]
    return points
