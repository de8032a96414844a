"""Names for array types. Shapes are given where each array is declared."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Mask = NDArray[np.bool_]
Pose = NDArray[np.float64]
"""A 4×4 rigid transform. `T_a_b` is the pose of `b` in `a`, so `T_a_c = T_a_b @ T_b_c`."""


def unit(vectors: Array) -> Array:
    """Scale along the last axis to length one; zero vectors stay zero."""
    scaled: Array = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
    return scaled


def voxel_keys(points: Array, size: float) -> Array:
    """One integer for each point, shared by the points of a voxel. Covers a million voxels each way."""
    cells = np.floor(points / size).astype(np.int64) + 2**20
    keys: Array = (cells[:, 0] << 42) | (cells[:, 1] << 21) | cells[:, 2]
    return keys


def one_per_voxel(points: Array, size: float) -> Array:
    """Indices that thin the points to one in each voxel."""
    return np.unique(voxel_keys(points, size), return_index=True)[1]
