"""Grasps on objects' complete surfaces, sampled and scored as in REGRAD's section IV-D."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from regrad.core.arrays import Array, voxel_keys
from regrad.core.jit import jit, jit_leaf
from regrad.core.poses import basis_along, transform
from regrad.core.scene import Grasp
from regrad.perception.hand_fit import OPENINGS, deepest_over_plane, half_width, in_axes, lead, within
from regrad.robots.gripper import Gripper
from regrad.sim.layout import Layout

SPACING = 0.004  # m between surface points
MARGIN = 0.0015  # m; covers the surface between the points
ROLLS = np.radians(np.arange(0, 180, 20))
INCLINATIONS = np.radians([-60, -30, 0, 0, 30, 60])
DEPTHS = np.array([0.25, 0.5, 0.75, 0.92])  # of the fingers' length, past the sampled point
MIN_POINTS = 10
CONTACT_BAND = 0.005  # m; S4G's
MAX_RISE = 0.05  # the sine of the steepest upward approach
BLOCK = 0.03  # m
NEAR_FIXTURE = 0.2  # m from the objects

Hand = tuple[float, float, Array, float, float]
"""The fingertips' depth, the opening, the sections, the fingers' length and the table's height."""


@dataclass(frozen=True, eq=False)
class TrueGrasps:
    poses: Array
    owners: Array
    widths: Array
    openings: Array
    antipodal: Array

    def grasp(self, index: int) -> Grasp:
        values = (float(column[index]) for column in (self.openings, self.widths, self.antipodal))
        return Grasp(self.poses[index].astype(float), *values)


class Surfaces:
    """Points and normals on all of a scene's objects, seen or not, and on the fixtures that stand near them."""

    def __init__(self, layout: Layout, table_height: float, rng: Generator) -> None:
        self.table_height = table_height
        clouds = []
        for number, (body, pose) in enumerate(layout.objects, 1):
            points, normals = body.shape.sample_surface(SPACING, rng)
            clouds.append((transform(pose, points), normals @ pose[:3, :3].T, np.full(len(points), number)))
        everything = np.concatenate([points for points, _, _ in clouds])
        low, high = everything.min(axis=0) - NEAR_FIXTURE, everything.max(axis=0) + NEAR_FIXTURE
        for body, pose in layout.fixtures:
            corners = transform(pose, body.shape.outline)
            if (
                corners[:, 2].max() > table_height + 0.005
                and (corners.max(axis=0) > low).all()
                and (corners.min(axis=0) < high).all()
            ):
                points = transform(pose, body.shape.sample_surface(3 * SPACING, rng)[0])
                points = points[((points > low) & (points < high)).all(axis=1) & (points[:, 2] > table_height)]
                clouds.append((points, np.zeros_like(points), np.zeros(len(points), int)))
        # Shuffled, so that a collision shows after a few points.
        order = rng.permutation(sum(len(points) for points, _, _ in clouds))
        self.points, self.normals, self.owners = (np.concatenate(column)[order] for column in zip(*clouds, strict=True))

    def judge(self, grasp: Grasp, gripper: Gripper) -> float | None:
        """The grasp's antipodal score, or None if the hand meets anything. It is 0 unless it holds one object."""
        hand = (gripper.tip_overhang, grasp.opening, gripper.sections, gripper.finger_length, self.table_height)
        held, ys, axes = np.empty(len(self.points), np.int64), np.empty(len(self.points)), grasp.pose[:3, :3].copy()
        size = _held(self.points, np.arange(len(held)), grasp.pose[:3, 3].copy(), axes, hand, 0.0, held, ys)
        if size < MIN_POINTS or np.ptp(self.owners[held[:size]]):
            return None if size < 0 else 0.0
        return antipodal_score(ys[:size], self.normals[held[:size]] @ axes[:, 1])

    def sample_grasps(self, gripper: Gripper, count: int, rng: Generator, max_points: int | None = None) -> TrueGrasps:
        """Up to `count` collision-free grasps. Every object has the same chance of each sampled point."""
        usable = np.flatnonzero((self.owners > 0) & (self.normals[:, 2] > -0.7))
        chances = 1 / np.bincount(self.owners[usable])[self.owners[usable]]
        anchors = rng.choice(usable, max_points or 60 * count + 200, p=chances / chances.sum())
        rolls = ROLLS + rng.uniform(0, ROLLS[1], (len(anchors), 1))
        if not gripper.is_symmetric:
            rolls += np.pi * rng.integers(2, size=rolls.shape)
        found = _search(
            self.points,
            self.normals,
            self.owners,
            anchors,
            np.unique(voxel_keys(self.points[anchors], BLOCK), return_inverse=True)[1],
            basis_along(-self.normals[anchors]),
            rolls,
            rng.choice(INCLINATIONS, rolls.shape),
            rng.choice(DEPTHS, rolls.shape) * gripper.finger_length,
            OPENINGS * gripper.max_opening,
            gripper.sections,
            gripper.finger_length,
            gripper.tip_overhang,
            self.table_height,
            count,
        ).astype(np.float32)
        return TrueGrasps(found[:, :16].reshape(-1, 4, 4), found[:, 16].astype(np.uint8), *found[:, 17:].T)


@jit
def _search(
    points: Array, normals: Array, owners: Array, anchors: Array, blocks: Array, bases: Array, rolls: Array,
    inclinations: Array, depths: Array, openings: Array, sections: Array, finger_length: float, tip_overhang: float,
    table: float, count: int,
) -> Array:  # fmt: skip
    found, total, everything = np.zeros((count, 20)), 0, np.arange(len(points))
    held, ys, axes = np.empty(len(points), np.int64), np.empty(len(points)), np.empty((3, 3))
    nearby = [np.empty(0, np.int64) for _ in range(blocks.max() + 1)]
    for a, anchor in enumerate(anchors):
        origin, block = points[anchor], blocks[a]
        if not len(nearby[block]):  # anchors in one block share a list
            middle = (np.floor(origin / BLOCK) + 0.5) * BLOCK
            nearby[block] = within(points, middle, openings[0] / 2 + BLOCK).astype(np.int64)
        near = nearby[block]
        for r in range(rolls.shape[1]):
            _turn(bases[a], rolls[a, r], inclinations[a, r], axes)
            if axes[2, 2] > MAX_RISE:
                continue
            tip = depths[a, r]
            for opening in openings:
                hand = (tip, opening, sections, finger_length, table)
                # The points near the fingers rule out most candidates, at a fraction of the whole scene's cost.
                size = _held(points, near, origin, axes, hand, MARGIN, held, ys)
                if size < MIN_POINTS or (owners[held[:size]] != owners[anchor]).any():
                    continue
                middle = origin + (ys[:size].max() + ys[:size].min()) / 2 * axes[:, 1]
                if _held(points, near, middle, axes, hand, MARGIN, held, ys) < MIN_POINTS:
                    continue
                size = _held(points, everything, middle, axes, hand, MARGIN, held, ys)
                y, inside = ys[: max(size, 0)], held[: max(size, 0)]
                if size < MIN_POINTS or (owners[inside] != owners[anchor]).any():
                    continue
                width = y.max() - y.min()
                pose = np.eye(4)
                pose[:3, :3], pose[:3, 3] = axes, middle + (tip - tip_overhang) * axes[:, 2]
                found[total, :16] = pose.ravel()
                found[total, 16:] = (
                    float(owners[anchor]),
                    width,
                    opening,
                    antipodal_score(y, (normals[inside] * axes[:, 1]).sum(axis=1)),
                )
                total += 1
                if total == count:
                    return found
                break
    return found[:total]


@jit_leaf
def _turn(basis: Array, roll: float, inclination: float, axes: Array) -> None:
    """Roll about the basis's z, then incline about the closing direction."""
    for k in range(3):
        across = np.cos(roll) * basis[k, 0] + np.sin(roll) * basis[k, 1]
        axes[k, 1] = np.cos(roll) * basis[k, 1] - np.sin(roll) * basis[k, 0]
        axes[k, 0] = np.cos(inclination) * across - np.sin(inclination) * basis[k, 2]
        axes[k, 2] = np.cos(inclination) * basis[k, 2] + np.sin(inclination) * across


@jit_leaf
def _held(
    points: Array, which: Array, origin: Array, axes: Array, hand: Hand, margin: float, held: Array, ys: Array
) -> int:
    """Write the points between the fingers, and their y. Return how many, or -1 if the hand meets anything."""
    tip, opening, sections, finger_length, table = hand
    if deepest_over_plane(origin[2] - table - margin, axes[2], opening, sections) < tip:
        return -1
    count, widest = 0, half_width(sections) + margin
    for i in which:
        x, y, z = in_axes(points, i, origin, axes)
        if z < tip + margin and abs(x) < widest:
            if z + lead(x, y, opening, sections, finger_length, margin) < tip:
                return -1
            if z < tip and abs(x) < sections[0, 2] and abs(y) < opening / 2:
                held[count], ys[count] = i, y
                count += 1
    return count


@jit
def antipodal_score(y: Array, normal_y: Array) -> float:
    """S4G's: the product of the mean |n·y| at each end of the points between the fingers."""
    band = min(CONTACT_BAND, (y.max() - y.min()) / 3)
    return float(np.abs(normal_y[y <= y.min() + band]).mean() * np.abs(normal_y[y >= y.max() - band]).mean())
