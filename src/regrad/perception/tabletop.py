"""A frame seen from its supporting plane: what every stage of perception starts from."""

from functools import cached_property

import cv2
import numpy as np

from regrad.core.arrays import Array, Mask
from regrad.core.box import Box
from regrad.core.frame import Frame
from regrad.core.jit import jit
from regrad.core.polygons import footprint, half_planes
from regrad.core.poses import basis_along, invert, make_pose, transform

MAX_PILE_HEIGHT = 0.7  # m
MAX_OVERHANG = 0.03  # m past the table's edge at which an object's middle may lie
MAX_HIDDEN = 0.3  # m of table that may go on unseen behind objects or beyond the image
DROP = 0.04  # m
NORMAL_REACH = 0.004  # m to each side of a pixel


class Tabletop:
    """The table's frame has z = 0 on the plane, and its origin under the camera."""

    def __init__(self, frame: Frame, plane: Array, workspace: Box | None = None) -> None:
        self.frame, self.plane, self.workspace = frame, plane, workspace
        eye = frame.T_scene_camera[:3, 3]
        self.T_scene_table = make_pose(eye - (eye @ plane[:3] + plane[3]) * plane[:3], basis_along(plane[:3]))
        self.T_table_camera = invert(self.T_scene_table) @ frame.T_scene_camera
        self.eye: Array = self.T_table_camera[:3, 3]
        self.seen: Mask = frame.depth > 0

    @cached_property
    def points(self) -> Array:
        """(H, W, 3) in the table's frame."""
        return self.frame.intrinsics.unproject(self.frame.depth, self.T_table_camera)

    @cached_property
    def clearance(self) -> Array:
        """(H, W) the height that noise alone does not reach."""
        return np.asarray(0.004 + 0.004 * self.frame.depth**2)

    @cached_property
    def raised(self) -> Mask:
        """Pixels above the table and within its outline, or within the workspace where one is given."""
        heights = self.points[..., 2]
        raised = self.seen & (heights > self.clearance) & (heights < MAX_PILE_HEIGHT)
        where = np.flatnonzero(raised)
        raised.ravel()[where] = self.is_in_bounds(self.points.reshape(-1, 3).take(where, axis=0))
        return raised

    def is_in_bounds(self, points: Array) -> Mask:
        """Whether points (N, 3) of the table's frame are where objects are looked for."""
        if self.workspace is not None:
            return self.workspace.contains(transform(self.T_scene_table, points))
        inward, limits = self._outline
        return np.asarray((inward @ points[:, :2].T >= limits[:, None]).all(axis=0))

    @cached_property
    def _outline(self) -> tuple[Array, Array]:
        """Half-planes that bound the table."""
        step = max(self.seen.shape[1] // 160, 1)
        points, seen, clearance = (image[::step, ::step] for image in (self.points, self.seen, self.clearance))
        level = (seen & (np.abs(points[..., 2]) < clearance)).astype(np.uint8)
        # Opening drops the thin lines where walls and chairs cross the plane.
        count, regions, stats, _ = cv2.connectedComponentsWithStats(
            cv2.morphologyEx(level, cv2.MORPH_OPEN, np.ones((3, 3)))
        )
        areas = stats[:, cv2.CC_STAT_AREA] * (np.arange(count) > 0)
        table = (areas > 0.1 * areas.max())[regions] if count > 1 else seen
        inward, limits = half_planes(cv2.approxPolyDP(footprint(points[table]), 0.01, True)[:, 0])
        # A side is the table's real edge only where the camera sees past it, down to something lower.
        sunken = seen & (points[..., 2] < -DROP)
        crossings = self.eye[:2] + (points[sunken][:, :2] - self.eye[:2]) * (
            self.eye[2] / (self.eye[2] - points[sunken][:, 2:])
        )
        outside = limits - crossings @ inward.T
        nearest = outside.argmax(axis=1)[np.abs(outside.max(axis=1)) < DROP]
        is_edge = np.bincount(nearest, minlength=len(limits)) >= 5
        return inward, limits - np.where(is_edge, MAX_OVERHANG, MAX_HIDDEN)

    @cached_property
    def smooth_points(self) -> Array:
        """`points` with the sensor's noise filtered out and its edges kept."""
        depth = cv2.bilateralFilter(self.frame.depth, 5, 0.006, 2.0) * self.seen
        return self.frame.intrinsics.unproject(depth, self.T_table_camera)

    def normals_at(self, rows: Array, columns: Array) -> Array:
        """(N, 3) unit normals that face the camera."""
        reach = np.clip(np.rint(NORMAL_REACH * self.frame.intrinsics.fx / self.frame.depth[rows, columns]), 2, 12)
        return _normals(self.smooth_points, self.frame.depth, rows, columns, reach.astype(np.int64), self.eye)


@jit
def _normals(points: Array, depth: Array, rows: Array, columns: Array, reach: Array, eye: Array) -> Array:
    normals, tangents = np.empty((len(rows), 3), np.float32), np.empty((2, 3))
    for i in range(len(rows)):
        v, u = rows[i], columns[i]
        for axis in range(2):
            dv, du = reach[i] * axis, reach[i] * (1 - axis)
            va, ua = max(v - dv, 0), max(u - du, 0)
            vb, ub = min(v + dv, depth.shape[0] - 1), min(u + du, depth.shape[1] - 1)
            before, after = abs(depth[va, ua] - depth[v, u]), abs(depth[vb, ub] - depth[v, u])
            # Beside a jump or a hole, only the side that stays on the surface tells its slope.
            if before > 2 * after + 0.006:
                va, ua = v, u
            elif after > 2 * before + 0.006:
                vb, ub = v, u
            for k in range(3):
                tangents[axis, k] = points[vb, ub, k] - points[va, ua, k]
        length, facing = 1e-20, 0.0
        for k in range(3):
            a, b = (k + 1) % 3, (k + 2) % 3
            normals[i, k] = tangents[0, a] * tangents[1, b] - tangents[0, b] * tangents[1, a]
            length += normals[i, k] ** 2
            facing += normals[i, k] * (eye[k] - points[v, u, k])
        for k in range(3):
            normals[i, k] *= (1 if facing > 0 else -1) / np.sqrt(length)
    return normals
