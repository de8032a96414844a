"""Noticing that the target has not stayed in its zone, or is not alone there."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from regrad.core.arrays import Array, Mask
from regrad.core.frame import Frame
from regrad.motion.obstacles import FLAT
from regrad.perception.tracking import seen_through
from regrad.picking.cell import Cell
from regrad.picking.passengers import GONE
from regrad.picking.upsets import JOINED, at_rest, patches
from regrad.robots.cell import DropZone

MIN_PIXELS = 30  # more than noise gives
WELL_INSIDE = 0.75  # of the seen surface; with less, the object's middle may be outside


def has_left(cell: Cell, placed: Array, zones: Sequence[DropZone], before: Frame, after: Frame) -> bool:
    """What is in view of its place is empty, and once all is at rest, nothing new lies well inside the zones.

    `placed` is its surface where it was let go. The frames are from before the pick, and after it.
    """
    in_view = placed[np.isfinite(after.beyond(placed))]
    if not len(in_view) or seen_through(in_view, after) < GONE:
        return False
    after = at_rest(cell, after)
    things, inside = _things(_arrived(before, after), zones, after)
    return bool(inside.max() < MIN_PIXELS or _is_astride(things, inside))


def sticks_out(zones: Sequence[DropZone], before: Frame, after: Frame) -> bool:
    """Whether what the last pick left in the zones lies largely outside. Its mask may have held only its end."""
    things, inside = _things(patches(_arrived(before, after)), zones, after)
    return bool(inside.max() >= MIN_PIXELS and _is_astride(things, inside))


def has_intruder(zones: Sequence[DropZone], first: Frame, before: Frame) -> bool:
    """Whether something fell or rolled into the zones between a task's first look and its last pick."""
    return bool(patches(_arrived(first, before) & _within(zones, before)).sum() >= MIN_PIXELS)


def has_company(placed: Array, zones: Sequence[DropZone], before: Frame, after: Frame) -> bool:
    """Whether the last pick left several things in the zones, and one of them away from where the target was let go.

    Neither is enough alone: one object can show as two patches, and it can topple.
    """
    things, inside = _things(patches(_arrived(before, after)), zones, after)
    surfaces = [after.points[things == thing] for thing in np.flatnonzero(inside >= MIN_PIXELS)]
    return len(surfaces) > 1 and any(np.median(KDTree(placed).query(points)[0]) > JOINED for points in surfaces)


def _things(is_new: Mask, zones: Sequence[DropZone], frame: Frame) -> tuple[Array, Array]:
    """A label for each patch of new pixels, and for each label how many of them are in the zones."""
    things, _ = ndimage.label(is_new)
    return things, np.bincount(things[is_new & _within(zones, frame)], minlength=1)


def _is_astride(things: Array, inside: Array) -> bool:
    return bool(inside.max() < WELL_INSIDE * (things == inside.argmax()).sum())


def _arrived(before: Frame, after: Frame) -> Mask:
    return (before.beyond(after.points.reshape(-1, 3)).reshape(after.depth.shape) > FLAT) & (after.depth > 0)


def _within(zones: Sequence[DropZone], frame: Frame) -> Mask:
    return np.asarray(np.any([zone.contains(frame.points) for zone in zones], axis=0))
