"""Keeping ids stable from one look to the next."""

from dataclasses import dataclass
from itertools import count

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree

from regrad.core.arrays import Array, one_per_voxel
from regrad.core.poses import invert, transform
from regrad.core.scene import Scene

SPACING = 0.006  # m
SAME_SURFACE = 0.008  # m
MIN_OVERLAP = 0.3
MAX_SHIFT = 0.08  # m that an object may have moved and still be recognised
MAX_COLOR_CHANGE = 25.0  # of 255, in the mean colour
MAX_SIZE_RATIO = 1.6
MEMORY = 10  # looks for which an unseen object is remembered


@dataclass(eq=False)
class _Track:
    points: Array
    color: Array
    missed: int = 0


def surface_share(points: Array, other: Array) -> float:
    """The share of `points` that lie on the surface given by `other`."""
    if (points.min(axis=0) > other.max(axis=0) + SAME_SURFACE).any() or (
        other.min(axis=0) > points.max(axis=0) + SAME_SURFACE
    ).any():
        return 0.0
    return float(np.isfinite(KDTree(other).query(points, distance_upper_bound=SAME_SURFACE)[0]).mean())


class Tracker:
    """Scenes must share one frame. An id is never given to a second object."""

    def __init__(self) -> None:
        self._tracks: dict[int, _Track] = {}
        self._fresh_ids = count(1)

    def update(self, scene: Scene) -> Scene:
        seen, known = [_track_of(scene, i) for i in scene.ids], list(self._tracks)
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
            i: track for i, track in self._tracks.items() if track.missed <= MEMORY and not _is_gone(track, scene)
        }
        self._tracks = remembered | dict(zip(ids, seen, strict=True))
        return scene.renumbered(dict(zip(scene.ids, ids, strict=True)))


def _track_of(scene: Scene, object_id: int) -> _Track:
    points, color = scene.points(object_id), scene.frame.color
    mean = np.zeros(3) if color is None else color[scene.instances == object_id].mean(axis=0)
    return _Track(points[one_per_voxel(points, SPACING)], mean)


def _likeness(new: _Track, old: _Track) -> float:
    """At least MIN_OVERLAP for the same surface in the same place; less for a look-alike nearby; else zero."""
    shares = surface_share(new.points, old.points), surface_share(old.points, new.points)
    if max(shares) > 0.5 and min(shares) > 0.1:
        return MIN_OVERLAP + sum(shares)
    is_near = np.linalg.norm(new.points.mean(axis=0) - old.points.mean(axis=0)) < MAX_SHIFT
    is_alike = np.linalg.norm(new.color - old.color) < MAX_COLOR_CHANGE
    is_same_size = abs(np.log(len(new.points) / len(old.points))) < np.log(MAX_SIZE_RATIO)
    return MIN_OVERLAP / 2 if is_near and is_alike and is_same_size and old.missed == 0 else 0.0


def _is_gone(track: _Track, scene: Scene) -> bool:
    """Whether the camera now sees through most of where the object was."""
    frame = scene.frame
    points = transform(invert(frame.T_scene_camera), track.points)
    columns, rows = (
        np.clip(np.rint(frame.intrinsics.project(points)), 0, np.array(frame.depth.shape[::-1]) - 1).astype(int).T
    )
    return bool((frame.depth[rows, columns] > points[:, 2] + SAME_SURFACE).mean() > 0.5)
