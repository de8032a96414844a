"""Raising an object by a centimetre, and seeing what else moves. No graph finds every load, and this does no harm."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from regrad.core.arrays import Array, Mask
from regrad.core.frame import Frame
from regrad.core.graph import Edge
from regrad.core.poses import UP
from regrad.core.scene import Scene

RISE = 0.012  # m
MOVED = 0.005  # m nearer, at 1 m or less; the noise grows with its square beyond
UNCHANGED = 0.012  # m of depth since the look, for a pixel to be still on its object
MIN_AREA, MIN_SHARE = 1.5e-4, 0.1  # m², and of what is seen of an object, that must have moved
RIGID, RIGID_SHARE = 0.003, 0.75  # m from where the hand's own rise would put a surface, for this share of it
SUSPECTED = 0.45  # the probability of an edge that one trial lift has shown; the fingers may have caught it
OUTLINE = 5  # pixels across the band around the raised object


@dataclass(frozen=True)
class Companion:
    """An object that moved with the one in the hand."""

    id: int
    may_be_part: bool
    """It rose exactly as the hand did, and is not on top: perhaps the two masks are one object."""


def companions(scene: Scene, picked: int, gripped: Frame, raised: Frame) -> list[Companion]:
    """The frames are from before and after the rise, without the robot. Those that moved most come first."""
    before, after, own = _calm(gripped), _calm(raised), scene.instances == picked
    is_judged = (before > 0) & (after > 0) & (np.abs(before - scene.frame.depth) < UNCHANGED) & ~_swept(scene, own)
    has_moved = before - after > MOVED * np.maximum(before, 1) ** 2
    has_moved = cv2.morphologyEx((has_moved & is_judged).astype(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3))) > 0
    areas = (before / gripped.intrinsics.fx) ** 2
    moved, seen = (
        np.bincount(scene.instances[where], areas[where], max(scene.ids) + 1) for where in (has_moved, is_judged)
    )
    found = []
    for i in sorted(scene.ids, key=lambda i: -moved[i]):
        if moved[i] > max(MIN_AREA, MIN_SHARE * seen[i]):
            points = gripped.points[is_judged & (scene.instances == i)]
            misses = np.abs(raised.beyond(points + RISE * UP))
            is_rigid = (misses < RIGID).sum() > RIGID_SHARE * np.isfinite(misses).sum()
            is_on_top = np.median(points[:, 2]) > np.percentile(scene.points(picked)[:, 2], 75)
            found.append(Companion(i, bool(is_rigid and not is_on_top)))
    return found


def _calm(frame: Frame) -> Array:
    return np.asarray(cv2.medianBlur(frame.depth, 5) * (frame.depth > 0))


def _swept(scene: Scene, own: Mask) -> Mask:
    """The pixels that the object covers at some time in its rise."""
    covered, points = own.astype(np.uint8), scene.frame.points[own]
    for share in (0.5, 1):
        pixels = scene.frame.pixels_of(points + share * RISE * UP)
        covered.ravel()[pixels[pixels >= 0]] = 1
    return np.asarray(cv2.dilate(covered, np.ones((OUTLINE, OUTLINE))) > 0)


@dataclass
class Trials:
    """What the trial lifts of one task have shown."""

    edges: dict[Edge, float] = field(default_factory=dict)
    _parts: set[Edge] = field(default_factory=set)

    def objections(self, scene: Scene, picked: int, moved: list[Companion], target: int | None) -> list[int]:
        """The companions for which the object must go back. One that carries it in turn objects only once. So does
        one that seems a part of the target; other objects' parts go along, but the target never with another."""
        found = []
        for other in moved:
            edge = (other.id, picked)
            if other.may_be_part:
                is_borne = other.id != target and (edge in self._parts or picked != target)
                self._parts.add(edge)
            else:
                is_borne = edge in self.edges and picked in scene.graph.above(other.id)
                self.edges[edge] = 1.0 if edge in self.edges else SUSPECTED
            found += [] if is_borne else [other.id]
        return found
