"""Finding, among all the points, the few in the slab that the hand sweeps."""

import numpy as np

from regrad.core.arrays import Array
from regrad.core.jit import jit_leaf
from regrad.perception.hand_fit import in_axes


@jit_leaf
def flag_slab(
    columns: Array, origin: Array, axes: Array, reach_x: float, reach_z: float, radius: float, flags: Array
) -> None:
    """Mark the points in the slab that the hand sweeps. In single precision and without branches, it vectorises."""
    f = np.float32
    xs, ys, zs, ox, oy, oz = columns[0], columns[1], columns[2], f(origin[0]), f(origin[1]), f(origin[2])
    ax, ay, az, bx, by, bz = f(axes[0, 0]), f(axes[1, 0]), f(axes[2, 0]), f(axes[0, 2]), f(axes[1, 2]), f(axes[2, 2])
    across, ahead, square = f(reach_x), f(reach_z), f(radius**2)
    for i in range(len(flags)):
        x, y, z = xs[i] - ox, ys[i] - oy, zs[i] - oz
        flags[i] = (
            (abs(x * ax + y * ay + z * az) < across) & (x * bx + y * by + z * bz < ahead)
            & (x * x + y * y + z * z < square)
        )  # fmt: skip


@jit_leaf
def localise(points: Array, flags: Array, words: Array, origin: Array, axes: Array, local: Array, index: Array) -> int:
    """The flagged points in the grasp's axes. `words` are the flags by eights, most of which are all clear."""
    size = 0
    for word in range(len(words)):
        if words[word]:
            for i in range(8 * word, 8 * word + 8):
                index[size] = i
                size += flags[i]
    for k in range(size):
        local[k, 0], local[k, 1], local[k, 2] = in_axes(points, index[k], origin, axes)
    return size
