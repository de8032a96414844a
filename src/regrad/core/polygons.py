"""Convex polygons on the table."""

import cv2
import numpy as np

from regrad.core.arrays import Array, Mask
from regrad.core.jit import jit


def footprint(points: Array) -> Array:
    """The corners, counter-clockwise, of the convex outline of points seen from above."""
    return np.asarray(cv2.convexHull(points[:, :2].astype(np.float32))[:, 0])


def half_planes(corners: Array) -> tuple[Array, Array]:
    """Inward normals and limits: a point is inside where `normals @ point >= limits`."""
    return _half_planes(np.ascontiguousarray(corners, float))


def inside(points: Array, corners: Array, margin: float = 0.0) -> Mask:
    """Whether each point is over the polygon grown by `margin`."""
    return _inside(np.ascontiguousarray(points, float), np.ascontiguousarray(corners, float), float(margin))


@jit
def _half_planes(corners: Array) -> tuple[Array, Array]:
    inward, limits = np.empty_like(corners), np.empty(len(corners))
    for k in range(len(corners)):
        dx, dy = corners[(k + 1) % len(corners), 0] - corners[k, 0], corners[(k + 1) % len(corners), 1] - corners[k, 1]
        length = max(np.hypot(dx, dy), 1e-12)
        inward[k, 0], inward[k, 1] = -dy / length, dx / length
        limits[k] = corners[k, 0] * inward[k, 0] + corners[k, 1] * inward[k, 1]
    return inward, limits


@jit
def _inside(points: Array, corners: Array, margin: float) -> Mask:
    (inward, limits), found = _half_planes(corners), np.empty(len(points), np.bool_)
    left, right = corners[:, 0].min() - abs(margin), corners[:, 0].max() + abs(margin)
    bottom, top = corners[:, 1].min() - abs(margin), corners[:, 1].max() + abs(margin)
    for i in range(len(points)):
        x, y, k = points[i, 0], points[i, 1], 0
        if left <= x <= right and bottom <= y <= top:  # the box also cuts off the spikes of sharp corners
            while k < len(limits) and x * inward[k, 0] + y * inward[k, 1] >= limits[k] - margin:
                k += 1
        found[i] = k == len(limits)
    return found
