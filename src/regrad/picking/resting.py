"""Which way up to set an object down, so that it does not topple when the hand opens."""

import numpy as np
from scipy.spatial.transform import Rotation

from regrad.core.arrays import Array
from regrad.core.poses import UP

MAX_TURN = np.radians(70)
DIRECTIONS = 500
# Fitted to simulated drops of objects taken from heaps.
FACE_WEIGHT, SIDE_WEIGHT, HEIGHT_WEIGHT, TURN_WEIGHT = 15.0, 15.0, 14.0, 1.6
HAND_WEIGHT = 300.0  # for each metre that the hand would hang lower than what is seen of the object
STAY = 0.01  # holds the direction where no face fixes it
DISTINCT = np.cos(np.radians(25))

_heights = np.linspace(1, np.cos(MAX_TURN), DIRECTIONS)
_angles = np.arange(DIRECTIONS) * np.pi * (3 - 5**0.5)
_UPS = np.column_stack([np.cos(_angles), np.sin(_angles), _heights]) * np.column_stack(
    [np.sqrt(1 - _heights**2)] * 2 + [np.ones(DIRECTIONS)]
)


def rightings(points: Array, normals: Array, hand: Array, count: int = 2) -> list[Array]:
    """Rotations, best first, that leave the seen surface level or upright, low, and under the hand."""
    heights, cosines = points @ _UPS.T, np.abs(normals @ _UPS.T)
    size = max(float(np.linalg.norm(np.ptp(points, axis=0))), 0.01)
    merits = (
        FACE_WEIGHT * np.exp(-(1 - cosines) / 0.06).mean(axis=0)
        + SIDE_WEIGHT * np.exp(-(cosines**2) / 0.08).mean(axis=0)
        - HEIGHT_WEIGHT * np.ptp(heights, axis=0) / size
        - TURN_WEIGHT * np.arccos(_UPS[:, 2])
        - HAND_WEIGHT * (heights.min(axis=0) - (hand @ _UPS.T).min(axis=0)).clip(0)
    )
    rotations = []
    for _ in range(count):
        up = _UPS[merits.argmax()]
        rotations.append(Rotation.align_vectors([UP], [_squared(up, normals)])[0].as_matrix())
        merits[_UPS @ up > DISTINCT] = -np.inf
    return rotations


def _squared(up: Array, normals: Array) -> Array:
    """The direction near `up` that the level faces point along and the upright ones across."""
    for _ in range(3):
        cosines = np.abs(normals @ up)
        weights = np.exp(-(1 - cosines) / 0.02) - np.exp(-(cosines**2) / 0.04)
        axis = np.linalg.eigh((normals.T * weights) @ normals / len(normals) + STAY * np.outer(up, up))[1][:, -1]
        up = axis * np.sign(axis @ up)
    return up
