"""Where masks meet in the image."""

from collections.abc import Sequence

import numpy as np

from regrad.core.arrays import Array
from regrad.core.jit import jit_leaf

TOUCHING = 0.008  # m of depth across a border
MAX_HOLE = 8  # pixels without depth that a border may span


def border_lengths(instances: Array, ids: Sequence[int], depth: Array) -> Array:
    """(N + 1, N + 1, 3) pixels of border along which the first is in front of, level with, and behind the second.

    Index 0 is all that has none of the ids.
    """
    index, counts = np.zeros(instances.max() + 1, np.int64), np.zeros((len(ids) + 1, len(ids) + 1, 3))
    index[list(ids)] = np.arange(1, len(ids) + 1)
    _count(instances, index, depth, counts)
    return counts


@jit_leaf
def _count(instances: Array, index: Array, depth: Array, counts: Array) -> None:
    height, width = depth.shape
    for v in range(height):
        for u in range(width):
            if instances[v, u]:
                for dv, du in ((0, 1), (1, 0), (0, -1), (-1, 0)):
                    for step in range(1, MAX_HOLE + 1):
                        y, x = v + step * dv, u + step * du
                        if 0 <= y < height and 0 <= x < width and depth[y, x] > 0:
                            if instances[y, x] != instances[v, u]:
                                jump = depth[y, x] - depth[v, u]
                                kind = 0 if jump > TOUCHING else 1 + (jump < -TOUCHING)
                                counts[index[instances[v, u]], index[instances[y, x]], kind] += 1
                            break
