"""Convex polygons on the table."""

import cv2
import numpy as np

from regrad.core.arrays import Array, Mask, unit


def footprint(points: Array) -> Array:
    """The corners, counter-clockwise, of the convex outline of points seen from above."""
    return np.asarray(cv2.convexHull(points[:, :2].astype(np.float32))[:, 0])


def half_planes(corners: Array) -> tuple[Array, Array]:
    """Inward normals and limits: a point is inside where `normals @ point >= limits`."""
    sides = unit(np.roll(corners, -1, axis=0) - corners)
    inward = np.column_stack([-sides[:, 1], sides[:, 0]])
    return inward, np.sum(corners * inward, axis=1)


def inside(points: Array, corners: Array, margin: float = 0.0) -> Mask:
    """Whether each point is over the polygon grown by `margin`."""
    inward, limits = half_planes(corners)
    in_box = (points[:, :2] >= corners.min(axis=0) - abs(margin)) & (points[:, :2] <= corners.max(axis=0) + abs(margin))
    return np.asarray((points[:, :2] @ inward.T >= limits - margin).all(axis=1) & in_box.all(axis=1))
