"""Noticing that the target has not stayed in its zone."""

from collections.abc import Sequence

import numpy as np

from regrad.core.arrays import Array
from regrad.core.frame import Frame
from regrad.motion.obstacles import FLAT
from regrad.perception.tracking import seen_through
from regrad.picking.cell import Cell
from regrad.picking.passengers import GONE
from regrad.picking.upsets import at_rest
from regrad.robots.cell import DropZone

MIN_PIXELS = 30  # more than noise gives


def has_left(cell: Cell, placed: Array, zones: Sequence[DropZone], before: Frame, after: Frame) -> bool:
    """Its place is seen to be empty, and once all is at rest so are the zones, as far as they are in view.

    `placed` is its surface where it was let go. The frames are from before the pick, and after it.
    """
    if seen_through(placed, after) < GONE:
        return False
    after = at_rest(cell, after)
    surface = after.points[after.depth > 0]
    surface = surface[np.any([zone.contains(surface) for zone in zones], axis=0)]
    return bool((before.beyond(surface) > FLAT).sum() < MIN_PIXELS)
