"""Whether the robot, in given joint positions, meets anything."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from scipy.spatial import KDTree

from regrad.core.arrays import Array, Mask
from regrad.core.frame import Frame
from regrad.core.jit import jit, jit_leaf
from regrad.core.poses import invert, transform
from regrad.motion.kinematics import Kinematics, body_motions
from regrad.motion.obstacles import CELL, COARSE, Obstacles
from regrad.motion.spheres import Part, Spheres, surface_points
from regrad.robots.robot import CAMERA, NEIGHBOURS, TOOL

ARM_SPACING = 0.014  # m
HAND_SPACING = 0.007
HELD_SPACING = 0.014
SELF_MARGIN = 0.8  # of two spheres' radii; the wrist's links pass closer to each other than to anything else
SHOULDER = 0.08  # m around the second axis
ROBOT_IN_VIEW = 0.03  # m; seen surface this near the robot is the robot
MEETS = (None, "the table", "the pile or the space hidden behind it", "an obstacle", "itself")
_FREE, _TABLE, _PILE, _BOX, _SELF = range(len(MEETS))
_BASE, _FINGER, _HELD = int(Part.BASE), int(Part.FINGER), int(Part.HELD)


@dataclass(frozen=True, eq=False)
class Situation:
    """Everything besides the joints that decides whether a motion is free."""

    obstacles: Obstacles
    gap: float
    held: Array | None = None
    """Points that bound the held object, in the flange's frame."""
    is_contact: bool = False
    """While grasping and placing, the fingers and the held object may enter the columns and touch the table."""


class CollisionModel:
    def __init__(self, kinematics: Kinematics) -> None:
        self.kinematics, self.robot = kinematics, kinematics.robot
        at_zero, arm = self.robot.model.link_poses({}), []
        links = [link for link in self.robot.model.links if self.robot.bodies[link.name] < TOOL or link.name == CAMERA]
        for link in sorted(links, key=lambda link: self.robot.bodies[link.name]):
            if link.shapes:
                body, points = self.robot.bodies[link.name], surface_points(link.shapes, ARM_SPACING)
                part = Part.ARM if body else Part.BASE
                arm.append(Spheres.covering(transform(at_zero[link.name], points), ARM_SPACING, body, part))
        self._arm = Spheres.joined(arm)
        hand = self.robot.gripper_model.links
        self._hand = {link.name: surface_points(link.shapes, HAND_SPACING) for link in hand if link.shapes}
        self._palm = hand[0].name
        self._spheres = lru_cache(maxsize=16)(self._spheres_for)
        self._hits = lru_cache(maxsize=64)(self._hit)  # a trajectory is checked when planned, and again when sent
        self._hand_spheres = lru_cache(maxsize=128)(self._hand_spheres_at)

    def first_hit(self, path: Array, situation: Situation) -> str | None:
        """What the robot meets at any of the joint positions (N, 6), or None."""
        return self._hits(np.asarray(path, float).tobytes(), situation)

    def _hit(self, path: bytes, situation: Situation) -> str | None:
        spheres, obstacles, kinematics = self._spheres(situation), situation.obstacles, self.kinematics
        return MEETS[
            _first_hit(
                np.frombuffer(path).reshape(-1, len(kinematics.axes)).copy(), kinematics.axes, kinematics.pivots,
                spheres.centres, spheres.clusters, spheres.members, obstacles.heights, obstacles.block_heights,
                obstacles.corner, obstacles.table_height, obstacles.box_corners, situation.is_contact,
            )
        ]  # fmt: skip

    def hand_points(self, gap: float) -> Array:
        """The hand's surface in the flange's frame."""
        return transform(invert(self.kinematics.T_base_flange_at_zero), self._hand_spheres(round(gap, 3)).centres)

    def foot_radius(self) -> float:
        """How far from the first axis the shoulder sweeps as the arm turns, with its margin."""
        shoulder, points = self.kinematics.pivots[1], self._arm.centres
        axis, bodies = self.kinematics.axes[1], np.repeat(self._arm.members[:, 1], self._arm.members[:, 0])
        is_swept = (bodies < 2) | (
            (bodies == 2) & (np.linalg.norm(np.cross(points - shoulder, axis), axis=1) < SHOULDER)
        )
        return float(np.linalg.norm(points[is_swept, :2], axis=1).max() + 2 * ARM_SPACING)

    def in_view(self, frame: Frame, joints: Array, gap: float, table_height: float) -> Mask:
        """The pixels that show the robot."""
        surface = self.surface(joints, gap)
        surface, near = surface[frame.pixels_of(surface) >= 0], np.zeros(frame.depth.shape, bool)
        if len(surface):
            low, high = surface.min(axis=0) - ROBOT_IN_VIEW, surface.max(axis=0) + ROBOT_IN_VIEW
            low[2] = max(low[2], table_height + 0.005)
            near = (frame.depth > 0) & (cv2.inRange(frame.points, tuple(low), tuple(high)) > 0)
            near[near] = np.isfinite(KDTree(surface).query(frame.points[near], distance_upper_bound=ROBOT_IN_VIEW)[0])
        return np.asarray(near)

    def surface(self, joints: Array, gap: float) -> Array:
        """Points all over the robot, in the base frame."""
        spheres = Spheres.joined([self._arm, self._hand_spheres(round(gap, 3))])
        motions = body_motions(joints, self.kinematics.axes, self.kinematics.pivots)[
            np.repeat(spheres.members[:, 1], spheres.members[:, 0])
        ]
        return np.asarray(np.einsum("nij,nj->ni", motions[:, :3, :3], spheres.centres) + motions[:, :3, 3])

    def _hand_spheres_at(self, gap: float) -> Spheres:
        poses = self.robot.link_poses(np.zeros(len(self.robot.joints)), gap)
        placed = {name: transform(poses[name], points) for name, points in self._hand.items()}
        palm = Spheres.covering(placed.pop(self._palm), HAND_SPACING, TOOL, Part.ARM)
        return Spheres.joined(
            [palm, Spheres.covering(np.concatenate(list(placed.values())), HAND_SPACING, TOOL, Part.FINGER)]
        )

    def _spheres_for(self, situation: Situation) -> Spheres:
        parts = [self._arm, self._hand_spheres(round(situation.gap, 3))]
        if situation.held is not None:
            points = transform(self.kinematics.T_base_flange_at_zero, situation.held)
            parts.append(Spheres.covering(points, HELD_SPACING, TOOL, Part.HELD))
        return Spheres.joined(parts)


@jit
def _first_hit(
    path: Array, axes: Array, pivots: Array, centres: Array, clusters: Array, members: Array, heights: Array,
    blocks: Array, corner: Array, table: float, boxes: Array, is_contact: bool,
) -> int:  # fmt: skip
    placed, bounds = np.empty((len(clusters), 3)), np.empty((TOOL + 1, 2, 3))
    starts = np.zeros(TOOL + 2, np.int64)
    for c in range(len(clusters)):
        starts[members[c, 1] + 1 :] = c + 1
    for joints in path:
        motions = body_motions(joints, axes, pivots)
        hit = _hits_world(
            motions, centres, clusters, members, heights, blocks, corner, table, boxes, is_contact, placed
        )
        if hit:
            return hit
        if _hits_itself(motions, centres, clusters, members, placed, starts, bounds):
            return _SELF
    return _FREE


@jit_leaf
def _moved(motions: Array, body: int, points: Array, i: int) -> tuple[float, float, float]:
    x, y, z = points[i, 0], points[i, 1], points[i, 2]
    return (
        motions[body, 0, 0] * x + motions[body, 0, 1] * y + motions[body, 0, 2] * z + motions[body, 0, 3],
        motions[body, 1, 0] * x + motions[body, 1, 1] * y + motions[body, 1, 2] * z + motions[body, 1, 3],
        motions[body, 2, 0] * x + motions[body, 2, 1] * y + motions[body, 2, 2] * z + motions[body, 2, 3],
    )


@jit_leaf
def _hits_world(
    motions: Array, centres: Array, clusters: Array, members: Array, heights: Array, blocks: Array, corner: Array,
    table: float, boxes: Array, is_contact: bool, placed: Array,
) -> int:  # fmt: skip
    for c in range(len(clusters)):
        count, body, part, start = members[c, 0], members[c, 1], members[c, 2], members[c, 3]
        x, y, z = _moved(motions, body, clusters, c)
        placed[c, 0], placed[c, 1], placed[c, 2] = x, y, z
        reach, radius = clusters[c, 3], clusters[c, 4]
        near_box = _in_box(x, y, z, reach, boxes)
        near_columns = z - reach < table or _in_column(
            x - corner[0], y - corner[1], z - table, reach, blocks, CELL * COARSE
        )
        if part == _BASE or not (near_box or near_columns):
            continue
        may_touch = is_contact and part in (_FINGER, _HELD)
        for i in range(start, start + count):
            x, y, z = _moved(motions, body, centres, i)
            if near_box and _in_box(x, y, z, radius, boxes):
                return _BOX
            if z - (0 if may_touch else radius) < table and not (may_touch and part == _HELD):
                return _TABLE
            if (
                near_columns
                and not may_touch
                and _in_column(x - corner[0], y - corner[1], z - table, radius, heights, CELL)
            ):
                return _PILE
    return _FREE


@jit_leaf
def _in_column(x: float, y: float, z: float, radius: float, heights: Array, cell: float) -> bool:
    for row in range(max(int((y - radius) / cell), 0), min(int((y + radius) / cell) + 1, heights.shape[0])):
        for column in range(max(int((x - radius) / cell), 0), min(int((x + radius) / cell) + 1, heights.shape[1])):
            if heights[row, column] > max(z - radius, 0):
                dx, dy = (
                    max(abs((column + 0.5) * cell - x) - cell / 2, 0),
                    max(abs((row + 0.5) * cell - y) - cell / 2, 0),
                )
                if dx**2 + dy**2 + max(z - heights[row, column], 0) ** 2 < radius**2:
                    return True
    return False


@jit_leaf
def _in_box(x: float, y: float, z: float, radius: float, boxes: Array) -> bool:
    for b in range(len(boxes)):
        dx, dy = max(boxes[b, 0, 0] - x, x - boxes[b, 1, 0], 0), max(boxes[b, 0, 1] - y, y - boxes[b, 1, 1], 0)
        if dx**2 + dy**2 + max(boxes[b, 0, 2] - z, z - boxes[b, 1, 2], 0) ** 2 < radius**2:
            return True
    return False


@jit_leaf
def _hits_itself(
    motions: Array, centres: Array, clusters: Array, members: Array, placed: Array, starts: Array, bounds: Array
) -> bool:
    """Clusters are in order of body, and `starts` has each body's first. Boxes around the bodies are tried first."""
    for body in range(len(bounds)):
        for k in range(3):
            low, high = np.inf, -np.inf
            for c in range(starts[body], starts[body + 1]):
                low, high = min(low, placed[c, k] - clusters[c, 3]), max(high, placed[c, k] + clusters[c, 3])
            bounds[body, 0, k], bounds[body, 1, k] = low, high
    for body in range(NEIGHBOURS, len(bounds)):
        for other in range(body - NEIGHBOURS + 1):
            overlap, box = True, bounds[other : other + 1]
            for k in range(3):
                overlap &= bounds[body, 0, k] < box[0, 1, k] and box[0, 0, k] < bounds[body, 1, k]
            for a in range(starts[body], starts[body + overlap]):
                x, y, z, reach = placed[a, 0], placed[a, 1], placed[a, 2], clusters[a, 3]
                for b in range(starts[other], starts[other + _in_box(x, y, z, reach, box)]):
                    apart = (x - placed[b, 0]) ** 2 + (y - placed[b, 1]) ** 2 + (z - placed[b, 2]) ** 2
                    if apart < (reach + clusters[b, 3]) ** 2 and _clusters_meet(
                        motions, centres, clusters, members, a, b
                    ):
                        return True
    return False


@jit_leaf
def _clusters_meet(motions: Array, centres: Array, clusters: Array, members: Array, a: int, b: int) -> bool:
    limit = (SELF_MARGIN * (clusters[a, 4] + clusters[b, 4])) ** 2
    for i in range(members[a, 3], members[a, 3] + members[a, 0]):
        x, y, z = _moved(motions, members[a, 1], centres, i)
        for j in range(members[b, 3], members[b, 3] + members[b, 0]):
            u, v, w = _moved(motions, members[b, 1], centres, j)
            if (x - u) ** 2 + (y - v) ** 2 + (z - w) ** 2 < limit:
                return True
    return False
