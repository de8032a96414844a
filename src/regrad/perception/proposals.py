"""Grasp candidates for one object, each checked with the whole hand along its approach against all that is seen."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.random import Generator

from regrad.core.arrays import Array, unit
from regrad.core.jit import jit, jit_leaf
from regrad.core.poses import UP, basis_along
from regrad.core.scene import TOO_WIDE
from regrad.perception.cloud import SPACING, Cloud
from regrad.perception.hand_fit import deepest_over_plane, deepest_tip, half_width, in_axes, within
from regrad.robots.gripper import Gripper

ANCHORS = 36
MAX_APPROACH_TILT = np.radians(95)  # from straight down
MIN_FACING = -0.2  # the cosine between the approach and the line of sight; the hand does not come from behind
TABLE_MARGIN = 0.002  # m
MARGIN = 0.003  # m around the hand, for noise and for the surface between the points
SIDE_ROOM = 0.014  # m beside the object that a finger takes if it is there
MIN_BITE = 0.005  # m of the object between the pads
DEPTHS = np.array([0.85, 0.55, 0.28])  # of the fingers' length, past the object's first point
BIN = 0.002
BINS = 161
REASONS = (TOO_WIDE, "would hit the table", "would hit something", "would take a second object", "nothing to hold")
_WIDE, _TABLE, _BLOCKED, _SECOND, _EMPTY = range(len(REASONS))


@dataclass(frozen=True, eq=False)
class Proposals:
    """N grasps in the table's frame."""

    owners: Array
    poses: Array
    widths: Array
    openings: Array
    bites: Array
    """How far the fingertips reach past the first of the object between them."""
    facing: Array
    """(N, 2) at each end of the held points, how squarely the seen surface meets the pad."""
    squareness: Array
    """How well the held surface lines up with the closing direction: 1 if each part is along it or across it."""

    def __len__(self) -> int:
        return len(self.owners)

    def select(self, which: Array) -> Self:
        return type(self)(*(getattr(self, column.name)[which] for column in fields(self)))

    @classmethod
    def joined(cls, many: "list[Self]") -> Self:
        return cls(*(np.concatenate([getattr(one, column.name) for one in many]) for column in fields(cls)))


def propose(cloud: Cloud, object_id: int, gripper: Gripper, rng: Generator) -> tuple[Proposals, dict[str, int]]:
    """The candidates that pass, and how many each filter rejected."""
    members = cloud.members[object_id]
    centre = cloud.points[members].mean(axis=0)
    # Grasps near the middle hold best, so anchors crowd there.
    chances = 1 / (0.025 + np.linalg.norm((cloud.points[members] - centre)[:, :2], axis=1)) ** 1.5
    anchors = rng.choice(members, min(ANCHORS, len(members)), replace=False, p=chances / chances.sum())
    axes = _orientations(cloud, anchors, members, rng)
    sight = unit(cloud.points[anchors] - cloud.table.eye)
    allowed = (-axes[..., 2, 2] > np.cos(MAX_APPROACH_TILT)) & (
        np.einsum("akj,aj->ak", axes[..., 2], sight) > MIN_FACING
    )
    found, rejected = _fit_all(
        cloud.points, cloud.normals, cloud.owners, anchors, axes, allowed,
        gripper.sections, gripper.finger_length, gripper.max_opening, gripper.tip_overhang,
    )  # fmt: skip
    poses = np.tile(np.eye(4), (len(found), 1, 1))
    poses[:, :3, :3], poses[:, :3, 3] = found[:, :9].reshape(-1, 3, 3), found[:, 9:12]
    proposals = Proposals(np.full(len(found), object_id), poses, *found[:, 12:15].T, found[:, 15:17], found[:, 17])  # type: ignore[call-arg]
    return proposals, {reason: int(count) for reason, count in zip(REASONS, rejected, strict=True) if count}


def _orientations(cloud: Cloud, anchors: Array, members: Array, rng: Generator) -> Array:
    """(anchors, K, 3, 3): an anchor is tried as a place for a pad, and as surface between the fingers."""
    points, own = cloud.points[anchors], cloud.points[members]
    offsets = own - points[:, None]
    distances = np.einsum("aij,aij->ai", offsets, offsets)
    alike = (distances < 0.012**2) & (cloud.normals[anchors] @ cloud.normals[members].T > 0.75)
    normals = unit(alike @ cloud.normals[members] + 1e-6 * UP)
    steepest = unit(normals * normals[:, 2:] - UP + 1e-6 * points)
    options = []
    for spread in (0, 0.5, 1.1):
        swing = rng.normal(0, spread, (len(anchors), 1))
        options.append((normals, np.cos(swing) * steepest + np.sin(swing) * np.cross(normals, steepest)))
    down = np.broadcast_to(-UP, normals.shape)
    options.append((normals * [1, 1, 0] + 1e-6 * points, down))
    for approach, radius in ((down, 0.11), (down, 0.05), (-normals, 0.09)):
        options.append((_narrowest(offsets[:, ::3], distances[:, ::3] < radius**2, approach, rng), approach))
    closing, approach = (np.stack(column, axis=1) for column in zip(*options, strict=True))
    approach = unit(approach)
    across = unit(np.cross(closing, approach))
    return np.stack([across, np.cross(approach, across), approach], axis=-1)


def _narrowest(offsets: Array, is_near: Array, approach: Array, rng: Generator) -> Array:
    """For each anchor, the direction across its approach in which the nearby surface is least spread."""
    plane = basis_along(approach)[..., :2]
    angles = _narrowest_angles(offsets @ plane, is_near, rng.uniform(0, np.pi / 18, len(offsets)))
    return np.asarray(np.cos(angles)[:, None] * plane[..., 0] + np.sin(angles)[:, None] * plane[..., 1])


@jit
def _narrowest_angles(flat: Array, is_near: Array, starts: Array) -> Array:
    best = starts.copy()
    for a in range(len(flat)):
        least, near = np.inf, flat[a][is_near[a]]
        for angle in starts[a] + np.arange(18) * np.pi / 18:
            low, high, c, s = 0.0, 0.0, np.cos(angle), np.sin(angle)
            for i in range(len(near)):
                along = near[i, 0] * c + near[i, 1] * s
                low, high = min(low, along), max(high, along)
            if high - low < least:
                least, best[a] = high - low, angle
    return best


@jit
def _fit_all(
    points: Array, normals: Array, owners: Array, anchors: Array, axes: Array, allowed: Array,
    sections: Array, finger_length: float, max_opening: float, tip_overhang: float,
) -> tuple[Array, Array]:  # fmt: skip
    found, total, rejected = np.empty((allowed.size * len(DEPTHS), 18)), 0, np.zeros(len(REASONS), np.int64)
    local, index, nearest = np.empty_like(points), np.empty(len(points), np.int64), np.empty(BINS)
    everything = np.arange(len(points))
    for a, anchor in enumerate(anchors):
        origin, near = points[anchor], within(points, points[anchor], max_opening + finger_length)
        for k in range(axes.shape[1]):
            if not allowed[a, k]:
                continue
            frame, first = axes[a, k], total
            size = _localise(points, near, origin, frame, sections[0, 2] + MARGIN, finger_length, local, index)
            start = _profile(local[:size], finger_length, nearest)
            reason, last_tip = _EMPTY, np.inf
            for depth in DEPTHS:
                floor = deepest_over_plane(origin[2] - TABLE_MARGIN, frame[2], max_opening / 2, sections)
                tip = min(start + depth * finger_length, floor)
                if tip > last_tip - 0.004:
                    continue
                last_tip = tip
                if tip < start + MIN_BITE or tip < -MARGIN:
                    reason = _TABLE if floor < start + depth * finger_length else reason
                    continue
                low, high, room = _gap(nearest, tip, _thickness(sections, tip - start))
                if high - low > max_opening - 2 * MARGIN:
                    reason = _WIDE if _is_own(local[:size], index, owners, anchor, low, high, tip) else _BLOCKED
                    continue
                if not _is_own(local[:size], index, owners, anchor, low, high, tip):
                    reason = _SECOND
                    continue
                row = found[total]
                if _describe(local[:size], index, normals, frame, low, high, tip, row) < 3:
                    continue
                row[9], row[10], row[13] = tip, (low + high) / 2, min(high - low + 2 * room, max_opening)
                total += 1
            # Only what the fingers allow is checked with the whole hand, against the whole scene.
            passed = first
            if total > first:
                size = _localise(
                    points,
                    everything,
                    origin,
                    frame,
                    half_width(sections) + MARGIN,
                    found[first, 9] + MARGIN,
                    local,
                    index,
                )
            for row in found[first:total]:
                wanted, middle, opening = row[9], row[10], row[13]
                floor = deepest_over_plane(origin[2] + middle * frame[2, 1] - TABLE_MARGIN, frame[2], opening, sections)
                tip = min(
                    wanted, floor, deepest_tip(local[:size], middle, opening, sections, finger_length, MARGIN - 1e-4)
                )
                row[14] -= wanted - tip
                if wanted - tip > 0.008 or row[14] < MIN_BITE:
                    reason = _TABLE if tip == floor else _BLOCKED
                    continue
                row[:9], row[9:12] = frame.ravel(), origin + middle * frame[:, 1] + (tip - tip_overhang) * frame[:, 2]
                found[passed] = row
                passed += 1
            total = passed
            rejected[reason] += total == first
    return found[:total], rejected


@jit_leaf
def _localise(
    points: Array, which: Array, origin: Array, axes: Array, reach_x: float, reach_z: float, local: Array, index: Array
) -> int:
    size = 0
    for i in which:
        x, y, z = in_axes(points, i, origin, axes)
        if abs(x) < reach_x and z < reach_z:
            local[size, 0], local[size, 1], local[size, 2], index[size] = x, y, z, i
            size += 1
    return size


@jit_leaf
def _profile(local: Array, finger_length: float, nearest: Array) -> float:
    """Write, for each step along y, the z that the hand meets first. Return that of the surface at the anchor."""
    for b in range(BINS):
        nearest[b] = np.inf
    for i in range(len(local)):
        b = int(local[i, 1] / BIN + BINS / 2)
        if 0 <= b < BINS:
            nearest[b] = min(nearest[b], local[i, 2])
    start = 0.0
    for b in range(BINS // 2 - 4, BINS // 2 + 5):
        start = min(start, nearest[b])
    return max(start, -0.7 * finger_length)


@jit_leaf
def _thickness(sections: Array, bite: float) -> float:
    """Of a finger, halfway along the part that passes the object."""
    for s in range(len(sections)):
        if sections[s, 1] >= bite / 2:
            break
    return float(sections[s, 3])


@jit_leaf
def _gap(nearest: Array, tip: float, thickness: float) -> tuple[float, float, float]:
    """The ends, along y, of the surface around the anchor that no finger fits into, and the room beside them."""
    low, room_below = _end(nearest, tip, thickness, -1)
    high, room_above = _end(nearest, tip, thickness, 1)
    return -low, high, min(room_below, room_above)


@jit_leaf
def _end(nearest: Array, tip: float, thickness: float, sign: int) -> tuple[float, float]:
    last = 0
    for step in range(1, BINS // 2):
        free = (step - last - 1) * BIN - thickness
        if nearest[BINS // 2 + sign * step] < tip + MARGIN:
            if free >= 2 * MARGIN:
                return (last + 0.5) * BIN, free / 2
            last = step
        elif free >= 2 * SIDE_ROOM:
            break
    return (last + 0.5) * BIN, SIDE_ROOM


@jit_leaf
def _is_own(local: Array, index: Array, owners: Array, anchor: int, low: float, high: float, tip: float) -> bool:
    """Masks miss a little of an object's foot, so surface without an owner counts for less than another object's."""
    own, other, unowned = 0, 0, 0
    for i in range(len(local)):
        if low <= local[i, 1] <= high and local[i, 2] < tip:
            owner = owners[index[i]]
            own, other, unowned = (
                own + (owner == owners[anchor]),
                other + (owner != owners[anchor] and owner != 0),
                unowned + (owner == 0),
            )
    return other <= 0.04 * own and unowned <= 0.25 * own


@jit_leaf
def _describe(
    local: Array, index: Array, normals: Array, frame: Array, low: float, high: float, tip: float, row: Array
) -> int:
    """Write the width, bite, facing and squareness of what is between the fingers; return how many points that is."""
    count, first, square = 0, tip, 0.0
    row[15] = row[16] = 0
    for i in range(len(local)):
        y, n = local[i, 1], index[i]
        if low <= y <= high and local[i, 2] < tip:
            along = abs(normals[n, 0] * frame[0, 1] + normals[n, 1] * frame[1, 1] + normals[n, 2] * frame[2, 1])
            count, first, square = count + 1, min(first, local[i, 2]), square + abs(2 * along**2 - 1)
            if y < low + SPACING:
                row[15] = max(row[15], along)
            if y > high - SPACING:
                row[16] = max(row[16], along)
    row[12], row[14], row[17] = high - low, tip - first, square / max(count, 1)
    return count
