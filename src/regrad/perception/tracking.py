"""Keeping ids stable from one look to the next."""

from dataclasses import dataclass
from functools import cached_property
from itertools import count

import numpy as np
from scipy.optimize import linear_sum_assignment

from regrad.core.arrays import Array, one_per_voxel
from regrad.core.frame import Frame
from regrad.core.jit import jit
from regrad.core.scene import Scene

SPACING = 0.006  # m
SAME_SURFACE = 0.008  # m
MIN_OVERLAP = 0.3
MAX_SHIFT = 0.15  # m that an object may have moved and still be recognised by its colours
MAX_PLAIN_SHIFT = 0.06  # m, without colour
MIN_SHARED_COLOR = 0.55
COLOR_LEVELS = 4
MAX_SIZE_RATIO = 1.8
MIN_ARRIVED = 0.15  # of a moved object's surface must be where the last look saw free space
MEMORY = 10  # looks for which an unseen object is remembered


@dataclass(eq=False)
class _Track:
    points: Array
    colors: Array | None
    """A histogram."""
    has_arrived: bool
    missed: int = 0

    @cached_property
    def columns(self) -> Array:
        return np.ascontiguousarray(self.points.T, np.float32)

    @cached_property
    def centre(self) -> Array:
        return np.asarray(self.columns.mean(axis=1))


@jit
def _share_on(own: Array, other: Array) -> float:
    """The share of the points (3, N) that are on the other's surface. For a few hundred, this beats building a tree."""
    xs, ys, zs, count = other[0], other[1], other[2], 0
    left, right, near, far = (
        xs.min() - SAME_SURFACE,
        xs.max() + SAME_SURFACE,
        ys.min() - SAME_SURFACE,
        ys.max() + SAME_SURFACE,
    )
    for i in range(own.shape[1]):
        x, y, z, is_on = own[0, i], own[1, i], own[2, i], False
        for j in range(len(xs) if left < x < right and near < y < far else 0):
            is_on |= (xs[j] - x) ** 2 + (ys[j] - y) ** 2 + (zs[j] - z) ** 2 < np.float32(SAME_SURFACE**2)
        count += is_on
    return float(count / own.shape[1])


def seen_through(points: Array, frame: Frame) -> float:
    """The share of the points that lie where the frame shows free space."""
    return float((frame.beyond(points) > SAME_SURFACE).mean())


class Tracker:
    """Scenes must share one frame. An id is never given to a second object."""

    def __init__(self) -> None:
        self._tracks: dict[int, _Track] = {}
        self._fresh_ids = count(1)
        self._frame: Frame | None = None

    def update(self, scene: Scene) -> Scene:
        seen, known = [_track_of(scene, i, self._frame) for i in scene.ids], list(self._tracks)
        likeness = np.array([[_likeness(new, old) for old in self._tracks.values()] for new in seen]).reshape(
            len(seen), len(known)
        )
        # A moved object has only its looks to go by, so it is recognised only if nothing else could be it.
        by_looks = (likeness > 0) & (likeness < MIN_OVERLAP)
        in_place = likeness >= MIN_OVERLAP
        by_looks &= ~in_place.any(axis=0) & ~in_place.any(axis=1, keepdims=True)
        by_looks &= (by_looks.sum(axis=0) == 1) & (by_looks.sum(axis=1, keepdims=True) == 1)
        likeness *= in_place | by_looks
        pairs = zip(*linear_sum_assignment(likeness, maximize=True), strict=True)
        matches = {row: known[column] for row, column in pairs if likeness[row, column]}
        ids = [matches.get(row) or next(self._fresh_ids) for row in range(len(seen))]
        for track in self._tracks.values():
            track.missed += 1
        remembered = {
            i: track
            for i, track in self._tracks.items()
            if track.missed <= MEMORY and seen_through(track.points, scene.frame) < 0.5
        }
        self._tracks, self._frame = remembered | dict(zip(ids, seen, strict=True)), scene.frame
        return scene.renumbered(dict(zip(scene.ids, ids, strict=True)))


def _track_of(scene: Scene, object_id: int, before: Frame | None) -> _Track:
    points, color, colors = scene.points(object_id), scene.frame.color, None
    points = points[one_per_voxel(points, SPACING)]
    if color is not None:
        pixels = color.reshape(-1, 3)[scene.frame.pixels_of(points)].astype(float)
        # Hue and saturation survive a turn toward the light better than brightness does.
        shades = np.column_stack(
            [pixels[:, :2] / (pixels.sum(axis=1, keepdims=True) + 30) * 3 - 0.5, pixels.max(1) / 400]
        )
        bins = (shades * COLOR_LEVELS).clip(0, COLOR_LEVELS - 1).astype(int) @ COLOR_LEVELS ** np.arange(3)
        colors = np.bincount(bins, minlength=COLOR_LEVELS**3) / len(points)
    return _Track(points, colors, before is not None and seen_through(points, before) > MIN_ARRIVED)


def _likeness(new: _Track, old: _Track) -> float:
    """At least MIN_OVERLAP for the same surface in the same place; less for a look-alike nearby; else zero."""
    if (share := _share_on(new.columns, old.columns)) > 0.1:
        back = _share_on(old.columns, new.columns)
        if max(share, back) > 0.5 and back > 0.1:
            return MIN_OVERLAP + share + back
    if old.missed or not new.has_arrived or abs(np.log(len(new.points) / len(old.points))) > np.log(MAX_SIZE_RATIO):
        return 0.0
    shift = np.linalg.norm(new.centre - old.centre)
    if new.colors is None or old.colors is None:
        return MIN_OVERLAP / 2 * bool(shift < MAX_PLAIN_SHIFT)
    return MIN_OVERLAP / 2 * bool(shift < MAX_SHIFT and np.minimum(new.colors, old.colors).sum() > MIN_SHARED_COLOR)
