"""Fitting the hand at a point and an orientation: how deep, how wide, and whether the whole hand gets there."""

import numpy as np

from regrad.core.arrays import Array
from regrad.core.jit import jit, jit_leaf
from regrad.core.scene import TOO_WIDE
from regrad.perception.cloud import SPACING
from regrad.perception.hand_fit import deepest_over_plane, deepest_tip, half_width
from regrad.perception.slab import flag_slab, localise

TABLE_MARGIN = 0.002  # m
MARGIN = 0.003  # m around the hand, for noise and for the surface between the points
SIDE_ROOM = 0.014  # m beside the object that a finger takes if it is there
MIN_BITE = 0.005  # m of the object between the pads
DEPTHS = np.array([0.85, 0.55, 0.28])  # of the fingers' length, past the object's first point
BIN = 0.002
BINS = 161
REASONS = (TOO_WIDE, "would hit the table", "would hit something", "would take a second object", "nothing to hold")
WIDE, TABLE, BLOCKED, SECOND, EMPTY = range(len(REASONS))


@jit
def fit_all(
    points: Array, columns: Array, normals: Array, owners: Array, anchors: Array, axes: Array, allowed: Array,
    hidden: Array, sections: Array, finger_length: float, max_opening: float, tip_overhang: float,
) -> tuple[Array, Array, Array]:  # fmt: skip
    """`columns` are `Neighbourhood.packed`. `hidden` is how far the object is guessed to go on unseen, toward +y or -y.

    Returns the grasps, how many tries each of REASONS rejected, and how many each owner's points stopped. A grasp's
    row is its rotation, position, width, opening, bite, two facings, squareness and anchor.
    """
    found, total, rejected = np.empty((allowed.size * len(DEPTHS), 19)), 0, np.zeros(len(REASONS), np.int64)
    local, index, nearest = np.empty_like(points), np.empty(len(points) + 1, np.int64), np.empty(BINS)
    stopped, flags = np.zeros(owners.max() + 1), np.empty(columns.shape[1], np.uint8)
    between = np.empty_like(index)
    finger_reach, hand_reach = sections[0, 2] + MARGIN, half_width(sections) + MARGIN
    for a, anchor in enumerate(anchors):
        origin = points[anchor]
        for k in range(axes.shape[1]):
            if not allowed[a, k]:
                continue
            frame, first = axes[a, k], total
            flag_slab(columns, origin, frame, finger_reach, finger_length, max_opening + finger_length, flags)
            size = localise(points, flags, flags.view(np.uint64), origin, frame, local, index)
            start = _profile(local[:size], finger_length, nearest)
            reason, last_tip, blocker = EMPTY, np.inf, owners[anchor]
            for depth in DEPTHS:
                floor = deepest_over_plane(origin[2] - TABLE_MARGIN, frame[2], max_opening / 2, sections)
                tip = min(start + depth * finger_length, floor)
                if tip > last_tip - 0.004:
                    continue
                last_tip = tip
                if tip < start + MIN_BITE or tip < -MARGIN:
                    reason = TABLE if floor < start + depth * finger_length else reason
                    continue
                low, high, room = _gap(nearest, tip, _thickness(sections, tip - start))
                is_wide = high - low > max_opening - 2 * MARGIN
                held = _between(local[:size], low, high, tip, between)
                holder = _intruder(local, between[:held], index, owners, anchor)
                if holder != owners[anchor]:
                    reason, blocker = BLOCKED if is_wide else SECOND, holder
                    continue
                if is_wide:
                    reason = WIDE
                    continue
                row = found[total]
                if held < 3:
                    continue
                _describe(local, between[:held], index, normals, frame, low, high, tip, row)
                extra = min(abs(hidden[a, k]), max(max_opening - 4 * MARGIN - row[12], 0)) * (room == SIDE_ROOM)
                row[12] += extra
                row[9], row[10] = tip, (low + high + np.sign(hidden[a, k]) * extra) / 2
                row[13], row[18] = min(row[12] + 2 * room, max_opening), anchor
                total += 1
            # Only what the fingers allow is checked with the whole hand, against the whole scene.
            passed = first
            if total > first:
                flag_slab(columns, origin, frame, hand_reach, found[first, 9] + MARGIN, np.inf, flags)
                size = localise(points, flags, flags.view(np.uint64), origin, frame, local, index)
            for row in found[first:total]:
                wanted, middle, opening = row[9], row[10], row[13]
                floor = deepest_over_plane(origin[2] + middle * frame[2, 1] - TABLE_MARGIN, frame[2], opening, sections)
                free, met = deepest_tip(local[:size], middle, opening, sections, finger_length, MARGIN - 1e-4, wanted)
                tip = min(floor, free)
                row[14] -= wanted - tip
                if wanted - tip > 0.008 or row[14] < MIN_BITE:
                    reason = TABLE if tip == floor else BLOCKED
                    blocker = owners[index[met]] if tip == free and met >= 0 else blocker
                    continue
                row[:9], row[9:12] = frame.ravel(), origin + middle * frame[:, 1] + (tip - tip_overhang) * frame[:, 2]
                found[passed] = row
                passed += 1
            total = passed
            rejected[reason] += total == first
            stopped[blocker] += total == first and blocker != owners[anchor]
    return found[:total], rejected, stopped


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
def _between(local: Array, low: float, high: float, tip: float, between: Array) -> int:
    """Write which points are between the fingers, and return how many."""
    count = 0
    for i in range(len(local)):
        between[count] = i
        count += (low <= local[i, 1]) & (local[i, 1] <= high) & (local[i, 2] < tip)
    return count


@jit_leaf
def _intruder(local: Array, between: Array, index: Array, owners: Array, anchor: int) -> int:
    """The owner of the nearest surface between the fingers that is not the anchor's; the anchor's if there is little.

    Masks miss a little of an object's foot, so surface without an owner counts for less than another object's.
    """
    own, other, unowned, nearest, intruder = 0, 0, 0, np.inf, 0
    for i in between:
        owner = owners[index[i]]
        if owner == owners[anchor]:
            own += 1
        elif owner == 0:
            unowned += 1
        else:
            other += 1
            if abs(local[i, 1]) < nearest:
                nearest, intruder = abs(local[i, 1]), owner
    return int(intruder if other > 0.04 * own else 0 if unowned > 0.25 * own else owners[anchor])


@jit_leaf
def _describe(
    local: Array, between: Array, index: Array, normals: Array, frame: Array, low: float, high: float, tip: float,
    row: Array,
) -> None:  # fmt: skip
    """Write the width, bite, facing and squareness of what is between the fingers."""
    first, square, below, above = tip, 0.0, 0.0, 0.0
    for i in between:
        y, n = local[i, 1], index[i]
        along = abs(normals[n, 0] * frame[0, 1] + normals[n, 1] * frame[1, 1] + normals[n, 2] * frame[2, 1])
        first, square = min(first, local[i, 2]), square + abs(2 * along**2 - 1)
        below, above = max(below, along * (y < low + SPACING)), max(above, along * (y > high - SPACING))
    row[12], row[14], row[15], row[16], row[17] = high - low, tip - first, below, above, square / len(between)
