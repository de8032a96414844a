"""Steps that every segmenter needs."""

import numpy as np

from regrad.core.arrays import Array, Mask
from regrad.core.jit import jit
from regrad.perception.tabletop import Tabletop

MIN_AREA = 2e-4  # m² facing the camera; a die is a little larger
MAX_SPREAD = 0.19  # m, root mean square from the middle: that of a 65 cm rod. Walls and furniture have more


def plausible(table: Tabletop, instances: Array) -> Array:
    """Drop specks, walls and what stands out of bounds, and number the rest from 1."""
    counts, areas, *sums, squares = _moments(instances, table.points, table.frame.depth, instances.max() + 1).T
    centres = np.column_stack(sums) / np.maximum(counts, 1)[:, None]
    spread = squares / np.maximum(counts, 1) - np.sum(centres**2, axis=1)
    kept = (areas / table.frame.intrinsics.fx**2 > MIN_AREA) & (spread < MAX_SPREAD**2)
    kept &= (centres[:, 2] > 0) & table.is_in_bounds(centres)
    return np.asarray(relabelled(instances, np.cumsum(kept) * kept) * table.seen)


@jit
def relabelled(labels: Array, new: Array) -> Array:
    """As `new[labels]`, for which NumPy would first widen the whole image to 64 bits."""
    result = np.empty(labels.shape, np.int32)
    for v in range(labels.shape[0]):
        for u in range(labels.shape[1]):
            result[v, u] = new[labels[v, u]]
    return result


@jit
def _moments(instances: Array, points: Array, depth: Array, size: int) -> Array:
    """For each id, the sums over its seen pixels of 1, depth², x, y, z and x² + y² + z²."""
    sums = np.zeros((size, 6))
    for v in range(depth.shape[0]):
        for u in range(depth.shape[1]):
            i = instances[v, u]
            if i and depth[v, u] > 0:
                x, y, z = points[v, u, 0], points[v, u, 1], points[v, u, 2]
                for k, value in enumerate((np.float32(1), depth[v, u] * depth[v, u], x, y, z, x * x + y * y + z * z)):
                    sums[i, k] += value
    return sums


@jit
def grow(labels: Array, points: Array, open_to: Mask, max_step: float, rounds: int) -> Array:
    """Give each unlabelled pixel of `open_to` the label of its neighbour that is nearest in space."""
    height, width = labels.shape
    rows, columns = np.nonzero(open_to & (labels == 0))
    for _ in range(rounds):
        grown = labels.copy()
        for v, u in zip(rows, columns):  # noqa: B905
            best = max_step**2 if labels[v, u] == 0 else 0.0
            for y, x in ((v - 1, u), (v + 1, u), (v, u - 1), (v, u + 1)):
                if 0 <= y < height and 0 <= x < width and labels[y, x]:
                    distance = 0.0
                    for k in range(3):
                        distance += (points[y, x, k] - points[v, u, k]) ** 2
                    if distance < best:
                        best, grown[v, u] = distance, labels[y, x]
        labels = grown
    return labels
