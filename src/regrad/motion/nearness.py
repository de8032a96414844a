"""Which of an image's points lie by a surface. A tree would find each one's nearest, where any near one will do."""

import numpy as np

from regrad.core.arrays import Array, Mask
from regrad.core.jit import jit, jit_leaf


def near_any(points: Array, surface: Array, radius: float, lowest: float) -> Mask:
    """Which points are nearer than `radius` to one of the surface's, and not below `lowest`."""
    low = surface.min(axis=0) - 2 * radius
    cells = ((surface - low) / radius).astype(np.int64)
    shape = cells.max(axis=0) + 3
    keys = np.ravel_multi_index(tuple(cells.T), tuple(shape))
    starts = np.append(0, np.bincount(keys, minlength=shape.prod()).cumsum())
    return _near_any(points, surface[keys.argsort()], starts, low, shape, radius, lowest)


@jit
def _near_any(
    points: Array, surface: Array, starts: Array, low: Array, shape: Array, radius: float, lowest: float
) -> Mask:
    """The surface's points are sorted into cubes of the radius's side, and `starts` has each cube's first."""
    is_near, last = np.zeros(len(points), np.bool_), 0
    for i in range(len(points)):
        if points[i, 2] < lowest:
            continue
        x, y, z = (points[i, 0] - low[0]) / radius, (points[i, 1] - low[1]) / radius, (points[i, 2] - low[2]) / radius
        if not (1 <= x < shape[0] - 1 and 1 <= y < shape[1] - 1 and 1 <= z < shape[2] - 1):
            continue
        is_near[i] = _is_within(points, i, surface, last, radius)  # the pixel before has often found one
        for column in range(9):
            cube = ((int(x) + column // 3 - 1) * shape[1] + int(y) + column % 3 - 1) * shape[2] + int(z)
            for j in range(starts[cube - 1], 0 if is_near[i] else starts[cube + 2]):
                if _is_within(points, i, surface, j, radius):
                    is_near[i], last = True, j
                    break
    return is_near


@jit_leaf
def _is_within(points: Array, i: int, surface: Array, j: int, radius: float) -> bool:
    x, y, z = points[i, 0] - surface[j, 0], points[i, 1] - surface[j, 1], points[i, 2] - surface[j, 2]
    return bool(x * x + y * y + z * z < radius * radius)
