"""Fitting the whole hand around points. Both the detectors and the dataset's labels go through these checks.

A hand is `Gripper.sections`: boxes stacked behind the fingertips. Points are in a frame with the grasp's axes.
"""

import numpy as np

from regrad.core.arrays import Array
from regrad.core.jit import jit, jit_leaf

OPENINGS = np.array([1.0, 0.4])  # of the widest; the narrow one gets over rims and into gaps


@jit_leaf
def in_axes(points: Array, index: int, origin: Array, axes: Array) -> tuple[float, float, float]:
    a, b, c = points[index, 0] - origin[0], points[index, 1] - origin[1], points[index, 2] - origin[2]
    return (
        a * axes[0, 0] + b * axes[1, 0] + c * axes[2, 0],
        a * axes[0, 1] + b * axes[1, 1] + c * axes[2, 1],
        a * axes[0, 2] + b * axes[1, 2] + c * axes[2, 2],
    )


@jit_leaf
def deepest_tip(
    local: Array, middle: float, opening: float, sections: Array, finger_length: float, margin: float, wanted: float
) -> tuple[float, int]:
    """How far along z, up to `wanted`, the fingertips can come with the hand centred at y = `middle`, and which point
    stops them, or -1."""
    deepest, met, last, reach_x, reach_y = wanted, -1, len(sections) - 1, 0.0, 0.0
    for s in range(len(sections)):
        reach_y = max(reach_y, abs(sections[s, 5]) + sections[s, 3] + sections[s, 4] * opening + margin)
        if sections[s, 0] < finger_length:
            last, reach_x = s, max(reach_x, sections[s, 2] + margin)
    palm = sections[last + 1, 0] if last + 1 < len(sections) else np.inf
    for i in range(len(local)):
        x, y, room = local[i, 0], local[i, 1] - middle, deepest + margin - local[i, 2]
        # Most points are beside the hand, or can be reached only by the fingers and are between or beside those.
        by_fingers = (abs(x) < reach_x) & (abs(y) >= opening / 2 - margin)
        if (room > 0) & (abs(y) < reach_y) & (by_fingers | (room > palm)):
            tip = local[i, 2] + lead(x, y, opening, sections, finger_length, margin)
            if tip < deepest:
                deepest, met = tip, i
    return deepest, met


@jit_leaf
def lead(x: float, y: float, opening: float, sections: Array, finger_length: float, margin: float) -> float:
    """How far past a point at (x, y) the fingertips are when the hand first meets it."""
    for s in range(len(sections)):
        is_hollow = sections[s, 0] < finger_length and abs(y) < opening / 2 - margin
        if (
            abs(x) < sections[s, 2] + margin
            and abs(y - sections[s, 5]) < sections[s, 3] + sections[s, 4] * opening + margin
            and not is_hollow
        ):
            return float(sections[s, 0] - margin)
    return np.inf


@jit_leaf
def deepest_over_plane(height: float, up: Array, opening: float, sections: Array) -> float:
    """The same for a plane, whose normal is `up` in the grasp's axes, and which is `height` below the hand's axis
    at z = 0. Only approaches that descend or are level are allowed."""
    deepest = np.inf
    for s in range(len(sections)):
        hanging = abs(up[0]) * sections[s, 2] + abs(up[1]) * (sections[s, 3] + sections[s, 4] * opening)
        hanging -= up[1] * sections[s, 5]
        deepest = min(deepest, sections[s, 0] + (height - hanging) / max(-up[2], 1e-6))
    return deepest


@jit_leaf
def half_width(sections: Array) -> float:
    widest = 0.0
    for s in range(len(sections)):
        widest = max(widest, sections[s, 2])
    return widest


@jit
def within(points: Array, centre: Array, radius: float) -> Array:
    """The indices of the points in a ball."""
    near, count = np.empty(len(points), np.int64), 0
    for i in range(len(points)):
        if (points[i, 0] - centre[0]) ** 2 + (points[i, 1] - centre[1]) ** 2 + (
            points[i, 2] - centre[2]
        ) ** 2 < radius**2:
            near[count] = i
            count += 1
    return near[:count]
