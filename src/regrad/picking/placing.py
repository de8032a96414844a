"""Free places in the drop zones."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from regrad.core.arrays import Array, Pose
from regrad.core.polygons import footprint
from regrad.core.poses import from_rpy, make_pose, transform
from regrad.motion.obstacles import CELL, Obstacles
from regrad.robots.cell import DropZone

ROOM = 0.012  # m kept clear around an object and the hand
TURNS = np.radians([0, -45, 45, -90, 90, 180])  # beyond the turn of the arm's base
STRIDE = 2  # cells
SPREAD = 0.09  # m between the places offered for one turn


def free_places(obstacles: Obstacles, zones: Sequence[DropZone], held: Array, hand: Array) -> Iterator[Pose]:
    """Level motions that carry the object to where it fits in a zone, nearest first, with room for the hand.

    `held` and `hand` are their points before the motion, in the base frame.
    """
    middle = np.append((held[:, :2].min(axis=0) + held[:, :2].max(axis=0)) / 2, 0)
    searches = []
    for zone in zones:
        (left, bottom), (right, top) = obstacles.cells(np.array([zone.min, zone.max]))
        nearest = np.clip(middle[:2], zone.min, zone.max)
        swing, distance = np.arctan2(*nearest[::-1]) - np.arctan2(*middle[1::-1]), np.linalg.norm(nearest - middle[:2])
        # A target goes halfway to its zone's middle, so that it can roll a little and still be there.
        aim = (nearest + np.add(zone.min, zone.max) / 2) / 2 if zone.use == "delivery" else middle[:2]
        searches += [(k, distance, swing + turn, aim, np.s_[bottom:top, left:right]) for k, turn in enumerate(TURNS)]
    for _, _, turn, aim, window in sorted(searches, key=lambda search: search[:2]):
        centring = from_rpy((0, 0, 0), (0, 0, turn)) @ make_pose(-middle)
        outside = np.ones(obstacles.heights.shape, bool)
        outside[window] = False
        blocked = _blocked(outside | (obstacles.heights > 0), transform(centring, held))
        blocked |= _blocked(obstacles.heights > 0, transform(centring, hand))
        spots = obstacles.corner + (np.argwhere(~blocked)[:, ::-1] + 0.5) * CELL * STRIDE
        while len(spots):
            best = spots[np.linalg.norm(spots - aim, axis=1).argmin()]
            yield make_pose((*best, 0)) @ centring
            spots = spots[np.linalg.norm(spots - best, axis=1) > SPREAD]


def _blocked(occupied: Array, points: Array) -> Array:
    """On a coarser grid, where the points' origin cannot go without their outline covering an occupied cell."""
    cell = CELL * STRIDE
    coarse = occupied.reshape(len(occupied) // STRIDE, STRIDE, -1, STRIDE).any(axis=(1, 3)).astype(np.float32)
    corners = np.rint(footprint(points) / cell).astype(np.int32)
    margin = int(np.ceil(ROOM / cell - 0.5))
    reach = int(np.abs(corners).max()) + margin + 1
    outline = cv2.fillConvexPoly(np.zeros((2 * reach + 1,) * 2, np.float32), corners + reach, 1.0)
    outline = cv2.dilate(outline, np.ones((2 * margin + 1,) * 2))
    return np.asarray(cv2.filter2D(coarse, -1, outline, borderType=cv2.BORDER_REPLICATE) > 0.5)
