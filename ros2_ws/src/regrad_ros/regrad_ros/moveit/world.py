"""A situation as MoveIt's solids.

MoveIt collides the links' true shapes, while the check that follows keeps a margin around them. So obstacles are grown
by that margin, except where they would then swallow the robot at the start or the goal.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np
from scipy.ndimage import maximum_filter, minimum_filter
from scipy.spatial import ConvexHull

from regrad.core.arrays import Array, one_per_voxel
from regrad.core.poses import transform
from regrad.motion.collision import ARM_SPACING, Situation
from regrad.motion.obstacles import CELL, COARSE, Obstacles
from regrad.motion.spheres import surface_points
from regrad.robots.robot import NEIGHBOURS, TOOL, Robot
from regrad_ros.moveit.requests import HELD, Held, World

TABLE, COLUMNS, BOXES = "regrad_table", "regrad_columns", "regrad_boxes"
MARGIN = ARM_SPACING + 0.011  # m; the largest spheres, and room for a cut corner and the search's step
SPACING = 0.005  # m between the points that stand for the robot's surface
TABLE_HALF_SIDE = 10.0  # m; beyond any arm's reach
TABLE_THICKNESS = 1.0
MIN_THICKNESS = 0.001  # m; gives flat or straight held points a hull


class WorldMaker:
    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        shaped = [link for link in robot.model.links if link.shapes]
        self._fixed = [link.name for link in shaped if not robot.bodies[link.name]]
        self._surfaces = {link.name: _surface(*link.shapes) for link in shaped if robot.bodies[link.name]}
        self._fingers = [link.name for link in robot.gripper_model.links[1:] if link.shapes]

    def world(self, situation: Situation, ends: list[Array]) -> World:
        """`ends` are joint positions that are known to be free."""
        obstacles, gripper = situation.obstacles, self._robot.gripper
        held = None if situation.held is None else self._held(situation.held)
        parts = self._parts(ends, situation.gap, held)
        loose = [*self._fingers, HELD] if situation.is_contact else []
        exempt = {TABLE: [HELD] if situation.is_contact else [], COLUMNS: loose, BOXES: []}
        near = {solid: np.vstack([parts[name] for name in parts if name not in exempt[solid]]) for solid in exempt}
        top, side = obstacles.table_height, TABLE_HALF_SIDE
        solids = {
            TABLE: _grown(np.array([[(-side, -side, top - TABLE_THICKNESS), (side, side, top)]]), near[TABLE]),
            COLUMNS: _columns(obstacles, near[COLUMNS]),
            BOXES: _grown(obstacles.box_corners, near[BOXES]),
        }
        may_touch = [(solid, name) for solid in solids for name in (*self._fixed, *exempt[solid])]
        return World(solids, held, may_touch, {gripper.joint: gripper.position_at(situation.gap)})

    def _held(self, points: Array) -> Held:
        outline = points[ConvexHull(points, qhull_options="QJ").vertices] if len(points) > 3 else points
        thick = (outline[:, None] + MIN_THICKNESS * np.vstack([np.eye(3), -np.eye(3)])).reshape(-1, 3)
        vertices = thick[ConvexHull(thick).vertices]
        bodies = self._robot.bodies
        touching = [name for name in self._surfaces if TOOL - bodies[name] < NEIGHBOURS]
        return Held(vertices, ConvexHull(vertices).simplices, touching)

    def _parts(self, ends: list[Array], gap: float, held: Held | None) -> dict[str, Array]:
        """By link, and for the held object, the surface at all the ends."""
        poses = [self._robot.link_poses(joints, gap) for joints in ends]
        surfaces = {name: (name, points) for name, points in self._surfaces.items()}
        if held:
            surfaces[HELD] = (self._robot.arm.flange, _surface(held.vertices))
        return {
            name: np.vstack([transform(pose[link], points) for pose in poses])
            for name, (link, points) in surfaces.items()
        }


def _surface(*solids: Array) -> Array:
    points = surface_points(solids, 2 * SPACING)
    return np.asarray(points[one_per_voxel(points, SPACING)])


def _grown(boxes: Array, robot: Array) -> Array:
    clearances = np.array([np.maximum(low - robot, robot - high).max(axis=1).min() for low, high in boxes])
    return np.asarray(boxes + np.clip(clearances - SPACING, 0, MARGIN)[:, None, None] * [[-1], [1]])


def _columns(obstacles: Obstacles, robot: Array) -> Array:
    """Blocks of cells become one box each, and are split where they would reach the robot."""
    heights = np.pad(obstacles.heights, COARSE)  # room to grow at the map's edge
    corner, table = obstacles.corner - COARSE * CELL, obstacles.table_height
    wanted = maximum_filter(np.where(heights > 0, heights + MARGIN, 0), 2 * round(MARGIN / CELL) + 1)
    cells = obstacles.cells(robot)[:, ::-1] + COARSE
    is_above = ((cells >= 0) & (cells < heights.shape)).all(axis=1)
    allowed = np.full(heights.shape, np.inf)
    np.minimum.at(allowed, tuple(cells[is_above].T), robot[is_above, 2] - table - SPACING)
    allowed = minimum_filter(allowed, 3)  # the surface goes on between its points

    def boxes(row: int, column: int, side: int) -> Iterator[list[tuple[float, ...]]]:
        block = np.s_[row : row + side, column : column + side]
        height, limit = wanted[block].max(), allowed[block].min()
        if height > max(limit, 0) and side > 1:
            for down, across in product((0, side // 2), repeat=2):
                yield from boxes(row + down, column + across, side // 2)
        elif min(height, limit) > 0:
            low = corner + CELL * np.array([column, row])
            yield [(*low, table), (*(low + CELL * side), table + min(height, limit))]

    starts = product(range(0, heights.shape[0], COARSE), range(0, heights.shape[1], COARSE))
    return np.array([box for row, column in starts for box in boxes(row, column, COARSE)]).reshape(-1, 2, 3)
