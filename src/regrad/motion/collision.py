"""Whether the robot, in given joint positions, meets anything."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from regrad.core.arrays import Array, Mask
from regrad.core.frame import Frame
from regrad.core.poses import invert, transform
from regrad.motion.hits import MEETS, first_hit
from regrad.motion.kinematics import Kinematics, body_motions
from regrad.motion.nearness import near_any
from regrad.motion.obstacles import Obstacles
from regrad.motion.spheres import Part, Spheres, surface_points
from regrad.robots.robot import CAMERA, TOOL

ARM_SPACING = 0.014  # m
HAND_SPACING = 0.007
HELD_SPACING = 0.014
SHOULDER = 0.08  # m around the second axis
ROBOT_IN_VIEW = 0.03  # m; seen surface this near the robot is the robot
ON_TABLE = 0.005  # m; unless it is this low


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
        self._arm_parts, self._arm = arm, Spheres.joined(arm)
        hand = self.robot.gripper_model.links
        self._hand = {link.name: surface_points(link.shapes, HAND_SPACING) for link in hand if link.shapes}
        self._corners = {link.name: np.vstack(link.shapes) for link in hand if link.shapes}
        self._palm = hand[0].name
        self._spheres = lru_cache(maxsize=16)(self._spheres_for)
        self._hits = lru_cache(maxsize=64)(self._hit)  # a trajectory is checked when planned, and again when sent
        self._hand_spheres = lru_cache(maxsize=128)(self._hand_spheres_at)
        self._hand_corners = lru_cache(maxsize=128)(self._hand_corners_at)

    def first_hit(self, path: Array, situation: Situation) -> str | None:
        """What the robot meets at any of the joint positions (N, 6), or None."""
        return self._hits(np.asarray(path, float).tobytes(), situation)

    def _hit(self, path: bytes, situation: Situation) -> str | None:
        spheres, obstacles, kinematics = self._spheres(situation), situation.obstacles, self.kinematics
        return MEETS[
            first_hit(
                np.frombuffer(path).reshape(-1, len(kinematics.axes)).copy(), kinematics.axes, kinematics.pivots,
                spheres.centres, spheres.clusters, spheres.members, obstacles.heights, obstacles.block_heights,
                obstacles.corner, obstacles.table_height, obstacles.box_corners, situation.is_contact,
            )
        ]  # fmt: skip

    def hand_points(self, gap: float) -> Array:
        """The hand's surface in the flange's frame."""
        return transform(invert(self.kinematics.T_base_flange_at_zero), self._hand_spheres(round(gap, 3)).centres)

    def hand_corners(self, gap: float) -> Array:
        """The corners of the hand's solids, in the flange's frame. `hand_points` can miss a tip by 6 mm."""
        return self._hand_corners(round(gap, 3))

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
        surface = surface[frame.pixels_of(surface) >= 0]
        if not len(surface):
            return np.zeros(frame.depth.shape, bool)
        is_near = near_any(frame.points.reshape(-1, 3), surface, ROBOT_IN_VIEW, table_height + ON_TABLE)
        return np.asarray(is_near.reshape(frame.depth.shape) & (frame.depth > 0))

    def surface(self, joints: Array, gap: float) -> Array:
        """Points all over the robot, in the base frame."""
        motions = body_motions(joints, self.kinematics.axes, self.kinematics.pivots)
        parts = [*self._arm_parts, self._hand_spheres(round(gap, 3))]
        return np.concatenate([transform(motions[part.members[0, 1]], part.centres) for part in parts])

    def _hand_spheres_at(self, gap: float) -> Spheres:
        poses = self.robot.link_poses(np.zeros(len(self.robot.joints)), gap)
        placed = {name: transform(poses[name], points) for name, points in self._hand.items()}
        palm = Spheres.covering(placed.pop(self._palm), HAND_SPACING, TOOL, Part.ARM)
        return Spheres.joined(
            [palm, Spheres.covering(np.concatenate(list(placed.values())), HAND_SPACING, TOOL, Part.FINGER)]
        )

    def _hand_corners_at(self, gap: float) -> Array:
        poses = self.robot.link_poses(np.zeros(len(self.robot.joints)), gap)
        placed = np.concatenate([transform(poses[name], points) for name, points in self._corners.items()])
        return transform(invert(self.kinematics.T_base_flange_at_zero), placed)

    def _spheres_for(self, situation: Situation) -> Spheres:
        parts = [self._arm, self._hand_spheres(round(situation.gap, 3))]
        if situation.held is not None:
            points = transform(self.kinematics.T_base_flange_at_zero, situation.held)
            parts.append(Spheres.covering(points, HELD_SPACING, TOOL, Part.HELD))
        return Spheres.joined(parts)
