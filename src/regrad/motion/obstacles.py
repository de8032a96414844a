"""What the arm must keep out of."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from regrad.core.arrays import Array
from regrad.core.box import Box
from regrad.core.frame import Frame
from regrad.core.jit import jit_leaf
from regrad.core.polygons import footprint

CELL = 0.005  # m
COARSE = 8  # cells to a side of the blocks used to skip empty space
FLAT = 0.012  # m; lower than this is the table's own noise
UNSEEN_HEIGHT = 0.2  # m; a large patch without depth may be a black or glass object this tall
UNSEEN_SIDE = 0.03  # m; smaller patches are the sensor's shadows
ROBOT_ROOM = 0.025  # m; more than its collision spheres reach from its surface
FAR = 1e3  # m
NO_POINTS = np.empty((0, 3))


@dataclass(frozen=True, eq=False)
class Obstacles:
    """Solid columns that stand on the table, and boxes.

    A column's top is the highest place that is seen or hidden, so the space behind the pile is occupied.
    """

    table_height: float
    corner: Array
    """x and y of the first cell's corner."""
    heights: Array
    """(Y, X) above the table."""
    boxes: tuple[Box, ...]

    @classmethod
    def empty(cls, table_height: float, low: Array, high: Array, boxes: tuple[Box, ...] = ()) -> "Obstacles":
        blocks = np.ceil((high - low)[::-1] / CELL / COARSE).astype(int)
        return cls(table_height, low, np.zeros(blocks * COARSE, np.float32), boxes)

    def with_frame(self, frame: Frame, workspace: Box, robot: Array = NO_POINTS, foot: float = 0.0) -> "Obstacles":
        """The columns that the frame shows. Where the workspace is out of its view, the old ones stay.

        `robot` is the surface of a robot whose pixels have lost their depth. Nothing can be hidden within `foot` of
        its base, where the shoulder turns, unless the workspace reaches there.
        """
        eye, heights = frame.T_scene_camera[:3, 3], np.zeros_like(self.heights)
        (left, bottom), (right, top) = self.cells(np.array([workspace.min, workspace.max]))
        rows, columns = np.mgrid[bottom:top, left:right].reshape(2, -1)
        floor = np.column_stack(
            [self.corner + CELL * (np.column_stack([columns, rows]) + 0.5), 0 * rows + self.table_height]
        )
        is_out = frame.pixels_of(floor) < 0
        heights[rows[is_out], columns[is_out]] = self.heights[rows[is_out], columns[is_out]]
        points = frame.points[(frame.depth > 0) & (frame.points[..., 2] > self.table_height + FLAT)]
        unseen, unknown, inside = self._unseen(frame, robot), np.zeros_like(heights), np.s_[bottom:top, left:right]
        foot = min(foot, float(np.linalg.norm(np.clip(0, workspace.min[:2], workspace.max[:2]))))
        for surface, columns in ((points, heights), (unseen[workspace.contains(unseen)], unknown)):
            _cast_shadows(np.ascontiguousarray(surface, np.float32), eye, self.corner, self.table_height, foot, columns)
        if unknown.any():
            heights[inside] = np.maximum(heights, np.minimum(unknown, self._room_under(robot)))[inside]
        return replace(self, heights=heights)

    def _room_under(self, robot: Array) -> Array:
        """How high each column may be to clear the robot. What is only guessed at must not trap it."""
        ceiling, cells = np.full_like(self.heights, FAR), self.cells(robot)
        on_map = ((cells >= 0) & (cells < ceiling.shape[::-1])).all(axis=1)
        np.minimum.at(ceiling, (cells[on_map, 1], cells[on_map, 0]), robot[on_map, 2].astype(ceiling.dtype))
        side = 2 * round(ROBOT_ROOM / CELL) + 1
        return np.asarray(cv2.erode(ceiling, np.ones((side, side), np.uint8)) - self.table_height - ROBOT_ROOM)

    def _unseen(self, frame: Frame, robot: Array) -> Array:
        """Where the rays of large holes in the depth come down to UNSEEN_HEIGHT, or later meet the robot."""
        pose = frame.T_scene_camera
        side = round(UNSEEN_SIDE * frame.intrinsics.fx / max(pose[2, 3] - self.table_height, 0.3))
        holes = cv2.morphologyEx((frame.depth == 0).astype(np.uint8), cv2.MORPH_OPEN, np.ones((side, side), np.uint8))
        pixels, robot_depth = frame.pixels_of(robot), np.full(frame.depth.size, FAR, np.float32)
        np.minimum.at(robot_depth, pixels[pixels >= 0], (robot[pixels >= 0] - pose[:3, 3]) @ pose[:3, 2])
        robot_depth = cv2.erode(robot_depth.reshape(holes.shape), np.ones((3 * side, 3 * side), np.uint8))
        rays, free = frame.intrinsics.rays[holes > 0] @ pose[:3, :3].T, robot_depth[holes > 0]
        rays, free = rays[rays[:, 2] < -0.05], np.where(free < FAR, free, 0)[rays[:, 2] < -0.05]
        depths = np.maximum((self.table_height + UNSEEN_HEIGHT - pose[2, 3]) / rays[:, 2], free)
        return np.asarray(pose[:3, 3] + rays * depths[:, None])

    def with_surface(self, points: Array, eye: Array, foot: float) -> "Obstacles":
        """Add the columns under these points and behind them."""
        heights, raised = self.heights.copy(), points[points[:, 2] > self.table_height + FLAT]
        _cast_shadows(np.ascontiguousarray(raised, np.float32), eye, self.corner, self.table_height, foot, heights)
        return replace(self, heights=heights)

    def with_solid(self, points: Array) -> "Obstacles":
        """Add a column with the points' outline, up to the highest."""
        column = np.zeros_like(self.heights)
        cv2.fillConvexPoly(column, self.cells(footprint(points)), float(points[:, 2].max() - self.table_height))
        return replace(self, heights=np.maximum(self.heights, column))

    def without_columns(self) -> "Obstacles":
        return replace(self, heights=np.zeros_like(self.heights))

    def cells(self, points: Array) -> Array:
        """Column and row under each point."""
        return np.asarray(np.floor((points[..., :2] - self.corner) / CELL), np.int32)

    @cached_property
    def block_heights(self) -> Array:
        rows, columns = self.heights.shape
        return np.asarray(self.heights.reshape(rows // COARSE, COARSE, columns // COARSE, COARSE).max(axis=(1, 3)))

    @cached_property
    def box_corners(self) -> Array:
        return np.array([(box.min, box.max) for box in self.boxes]).reshape(-1, 2, 3)


@jit_leaf
def _cast_shadows(points: Array, eye: Array, corner: Array, table_height: float, foot: float, heights: Array) -> None:
    """Raise the columns along each ray, from the point that it met down to the table."""
    for i in range(len(points)):
        x, y, z = (points[i, 0] - corner[0]) / CELL, (points[i, 1] - corner[1]) / CELL, points[i, 2] - table_height
        dx, dy, dz = points[i, 0] - eye[0], points[i, 1] - eye[1], points[i, 2] - eye[2]
        run = max(abs(dx), abs(dy), 1e-9)
        while z > 0 and 0 <= x < heights.shape[1] and 0 <= y < heights.shape[0]:
            heights[int(y), int(x)] = max(heights[int(y), int(x)], z)
            x, y, z = x + dx / run, y + dy / run, z + dz / run * CELL
            if (x * CELL + corner[0]) ** 2 + (y * CELL + corner[1]) ** 2 < foot**2:
                break
