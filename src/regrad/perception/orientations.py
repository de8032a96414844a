"""The ways to turn the hand that are tried at a point: as a place for a pad, and as surface between the fingers."""

import numpy as np
from numpy.random import Generator

from regrad.core.arrays import Array
from regrad.core.jit import jit, jit_leaf

PATCH, SAME_FACE = 0.012, 0.75  # m around the point, and the cosine between normals, for its own normal
SWINGS = np.array([0, 0.5, 1.1])  # rad of spread about the normal, from the steepest way down the surface
RADII = (0.11, 0.05, 0.09)  # m in which the narrowest direction is sought: twice from above, and along the normal
ANGLES = 18
STRIDE = 3
DOWN = (0.0, 0.0, -1.0)
TINY = 1e-6  # keeps a level surface from having no direction

Vector = tuple[float, float, float]


def orientations(points: Array, normals: Array, anchors: Array, rng: Generator) -> Array:
    """(anchors, 7, 3, 3) rotations. The points are one object's, and the anchors index them."""
    swings, starts = SWINGS * rng.normal(size=(len(anchors), len(SWINGS))), rng.random((len(anchors), len(RADII)))
    return _orientations(points, normals, anchors, swings, starts)


@jit
def _orientations(points: Array, normals: Array, anchors: Array, swings: Array, starts: Array) -> Array:
    axes, scratch = np.empty((len(anchors), len(SWINGS) + 1 + len(RADII), 3, 3)), np.empty((4, ANGLES))
    for a, anchor in enumerate(anchors):
        x, y, z = normal = _calm_normal(points, normals, anchor)
        dx, dy = TINY * points[anchor, 0], TINY * points[anchor, 1]
        steepest = _unit((x * z + dx, y * z + dy, z * z - 1))
        for k, swing in enumerate(swings[a]):
            _write(normal, _turned(steepest, _cross(normal, steepest), swing), axes[a, k])
        _write((x + dx, y + dy, 0.0), DOWN, axes[a, len(SWINGS)])
        for k, approach in enumerate((DOWN, DOWN, (-x, -y, -z))):
            closing = _narrowest(points, anchor, approach, RADII[k], starts[a, k], scratch)
            _write(closing, approach, axes[a, len(SWINGS) + 1 + k])
    return axes


@jit_leaf
def _calm_normal(points: Array, normals: Array, anchor: int) -> Vector:
    x, y, z = 0.0, 0.0, TINY
    for i in range(len(points)):
        offset = _offset(points, i, anchor)
        if _dot(offset, offset) < PATCH**2 and _dot(_row(normals, i), _row(normals, anchor)) > SAME_FACE:
            x, y, z = x + normals[i, 0], y + normals[i, 1], z + normals[i, 2]
    return _unit((x, y, z))


@jit_leaf
def _narrowest(points: Array, anchor: int, approach: Vector, radius: float, start: float, scratch: Array) -> Vector:
    """The direction across the approach in which the nearby surface is least spread."""
    first = _unit(_cross((0.0, 1.0, 0.0) if abs(approach[1]) < 0.9 else (1.0, 0.0, 0.0), approach))
    second, cos, sin, low, high = _cross(approach, first), scratch[0], scratch[1], scratch[2], scratch[3]
    for k in range(ANGLES):
        cos[k], sin[k], low[k], high[k] = (
            np.cos((start + k) * np.pi / ANGLES),
            np.sin((start + k) * np.pi / ANGLES),
            0,
            0,
        )
    for i in range(0, len(points), STRIDE):
        offset = _offset(points, i, anchor)
        if _dot(offset, offset) < radius**2:
            u, v = _dot(offset, first), _dot(offset, second)
            for k in range(ANGLES):
                along = u * cos[k] + v * sin[k]
                low[k], high[k] = min(low[k], along), max(high[k], along)
    best = 0
    for k in range(ANGLES):
        best = k if high[k] - low[k] < high[best] - low[best] else best
    return _turned(first, second, (start + best) * np.pi / ANGLES)


@jit_leaf
def _write(closing: Vector, approach: Vector, rotation: Array) -> None:
    approach = _unit(approach)
    across = _unit(_cross(closing, approach))
    closing = _cross(approach, across)
    for k in range(3):
        rotation[k, 0], rotation[k, 1], rotation[k, 2] = across[k], closing[k], approach[k]


# Tuples stay in registers, where NumPy's three-vectors would each be allocated.
@jit_leaf
def _row(values: Array, i: int) -> Vector:
    return values[i, 0], values[i, 1], values[i, 2]


@jit_leaf
def _offset(points: Array, i: int, origin: int) -> Vector:
    return points[i, 0] - points[origin, 0], points[i, 1] - points[origin, 1], points[i, 2] - points[origin, 2]


@jit_leaf
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@jit_leaf
def _cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@jit_leaf
def _unit(a: Vector) -> Vector:
    length = max(_dot(a, a) ** 0.5, 1e-12)
    return a[0] / length, a[1] / length, a[2] / length


@jit_leaf
def _turned(first: Vector, second: Vector, angle: float) -> Vector:
    cos, sin = np.cos(angle), np.sin(angle)
    return cos * first[0] + sin * second[0], cos * first[1] + sin * second[1], cos * first[2] + sin * second[2]
