"""Following the target from look to look."""

from dataclasses import replace

import numpy as np

from regrad.core.arrays import Array, Pose
from regrad.core.errors import Outcome, TaskError
from regrad.core.frame import Frame
from regrad.core.graph import SupportGraph
from regrad.core.poses import UP, transform
from regrad.core.scene import Scene
from regrad.perception.tracking import MIN_ARRIVED, SAME_SURFACE, seen_through

POINT_TOLERANCE = 0.02  # m between a given point and the surface that it means
PATCH = 0.007  # m, its radius
OFF_TABLE = 0.008  # m
UNMOVED = 0.0025  # m, in the patch's median depth
NUDGED = 0.008
SETTLED = 0.03  # m that it may rock or sink when a load comes off it
SAME_SHADE = 0.06  # in a channel's share of the brightness, which a shadow hardly changes
DARK = 10  # of 255; keeps the noise of black things from being a colour
SEEN_SHARE = 0.3  # of the patch, for a sighting to count
SHIFTED = 0.05  # of an object's surface that is where there was free space, once it has moved
ALIKE_SHARE = 0.15  # of an object's surface; a print has several shades
COVER_REACH = 0.015
NO_MASK = -1
"""The id of a target of which too little is seen for a mask."""


class Target:
    """An object, named by its id or by a point on it in the base frame.

    Masks can split, merge and miss a sliver, so a patch of the seen surface decides which object is the target.
    Only once that patch has moved does its id count, and never an id that another object had first.
    """

    def __init__(self, name: int | Array) -> None:
        self._name, self.id = name, NO_MASK
        self._patch = np.zeros((0, 3))
        self._others: set[int] = set()
        self._has_lagged = self._is_in_hand = self._may_be_removed = False
        self._before: Scene | None = None
        self._shade: Array | None = None
        self._is_own: dict[int, bool] = {}
        """For each id so far, whether it was the target's when it first appeared."""

    def follow(self, scene: Scene) -> Scene:
        """Update `id`. If the target is hidden, the scene comes back with what hides it resting on it."""
        if not len(self._patch):
            self._find(scene)
        shift, owner = self._sighting(scene)
        if abs(shift) < UNMOVED and owner:
            self.id, self._may_be_removed = owner, False
        elif self.id in scene.ids and not abs(shift) > UNMOVED:
            pass
        elif (
            not self._is_in_hand
            and (moved := self._moved_to(scene, shift, owner))
            and len(traces := self._traces(scene, moved, owner)) >= SEEN_SHARE * len(self._patch)
        ):
            self.id, self._patch = moved, _patch_at(traces, (self._patch if owner == moved else traces).mean(axis=0))
        elif shift < UNMOVED and (cover := self._cover(scene)):
            return replace(scene, graph=SupportGraph({**scene.graph.probabilities, (cover, self.id): 1.0}))
        else:
            raise TaskError(Outcome.TARGET_LOST, "the target has moved, and no object in view is surely it")
        self._others = set(scene.ids) - {self.id}
        self._shade = None if scene.frame.color is None else np.median(_shades(scene.frame, self._patch), axis=0)
        self._before, self._is_in_hand, self._has_lagged = scene, False, False
        self._is_own = {i: i == self.id for i in scene.ids} | self._is_own
        return scene

    def _moved_to(self, scene: Scene, shift: float, owner: int) -> int:
        """Of its last id and the one now seen at the patch, the only one that is the target's own, or 0."""
        if abs(shift) < NUDGED and owner and owner not in self._is_own:
            return 0  # it may only have been nudged, as its mask split and the other part kept the id
        own = {i for i in (self.id, owner) if i in scene.ids and self._is_own.get(i)}
        if len(own) != 1 or (owner not in own and (self._may_be_removed or self._has_double(scene))):
            return 0
        return own.pop()

    def _has_double(self, scene: Scene) -> bool:
        """Whether another object of its shade has left its place unaccounted for, and so may now have its id."""
        return any(seen_through(points, scene.frame) > MIN_ARRIVED for points in self._missing_alike(scene))

    def _missing_alike(self, scene: Scene) -> list[Array]:
        """The last seen surfaces of the other objects of its shade that no longer have a mask."""
        if (before := self._before) is None:
            return []
        missing = map(before.points, self._others - set(scene.ids))
        return [points for points in missing if self._alike(before, points).mean() > ALIKE_SHARE]

    def _traces(self, scene: Scene, i: int, owner: int) -> Array:
        """The object's points that may be the target's. What shares its mask lacks its shade, or has stayed put."""
        surface = scene.points(i)
        if i != owner and self._before:
            has_arrived = self._before.frame.beyond(surface) > SAME_SURFACE
            surface = surface[has_arrived & (has_arrived.mean() > SHIFTED)]
        return np.asarray(surface[self._alike(scene, surface)])

    def note_removal(self, i: int) -> None:
        """What had the target's id may have been the target, until the patch is seen in its place again."""
        self._others.discard(i)
        self._may_be_removed |= i == self.id

    def note_trial_lift(self, gripped: Frame, raised: Frame, rise: float) -> None:
        """A patch that stays behind is on another object than the hand's, or on the far end of one that pivots."""
        pixels = gripped.pixels_of(self._patch[np.abs(gripped.beyond(self._patch)) < NUDGED])
        misses = raised.beyond(gripped.points.reshape(-1, 3)[pixels] + rise * UP)
        misses = misses[np.isfinite(misses)]
        self._has_lagged = len(misses) > SEEN_SHARE * len(self._patch) and bool(np.median(np.abs(misses)) > rise / 2)

    def note_lift(self, aloft: Frame, motion: Pose) -> None:
        """Whether the patch is where the hand's motion would have taken it. If that is hidden, the last word holds."""
        beyond = aloft.beyond(transform(motion, self._patch))
        is_there, is_missing = (share.mean() > SEEN_SHARE for share in (np.abs(beyond) < NUDGED, beyond > SETTLED))
        self._is_in_hand = is_there or (self._is_in_hand and not is_missing)
        self._has_lagged |= is_missing and not is_there  # the hand may have hidden it from the trial lift

    def may_have_fallen(self, scene: Scene) -> bool:
        """Off an object that shared its mask: it was not seen in the hand, and something like it has turned up,
        which no other object that is gone from its place accounts for, or the mask was first another's."""
        if self._is_in_hand or (before := self._before) is None:
            return False
        strangers = [scene.points(i) for i in scene.ids if i not in self._others]
        arrivals = [points for points in strangers if seen_through(points, before.frame) > MIN_ARRIVED]
        has_come = any(self._alike(scene, points).mean() > ALIKE_SHARE for points in arrivals)
        return (has_come and not self._missing_alike(scene)) or not self._is_own.get(self.id)

    def _alike(self, scene: Scene, points: Array) -> Array:
        """Which points have the patch's shade. Without colour, all may."""
        if scene.frame.color is None or self._shade is None:
            return np.ones(len(points), bool)
        return np.asarray(np.abs(_shades(scene.frame, points) - self._shade).max(axis=1) < SAME_SHADE)

    def is_still_there(self, scene: Scene) -> bool:
        """After a pick that was meant for it. It is, if its mask had merged with another object's."""
        shift, owner = self._sighting(scene)
        is_raised = np.median(self._patch @ scene.plane[:3]) + scene.plane[3] > OFF_TABLE
        return bool(
            (abs(shift) < UNMOVED and is_raised)
            or (abs(shift) < NUDGED and owner and owner not in self._others)
            or (abs(shift) < SETTLED and owner and self._has_lagged and self._alike(scene, self._patch).mean() > 0.5)
        )

    def _find(self, scene: Scene) -> None:
        if isinstance(self._name, int):
            if self._name not in scene.ids:
                message = f"there is no object {self._name}; the objects in view are {scene.ids}"
                raise TaskError(Outcome.UNKNOWN_TARGET, message)
            self.id, self._patch = self._name, _patch_at(scene.points(self._name), scene.centre(self._name))
            return
        frame = scene.frame
        is_solid = (scene.instances > 0) | (frame.points @ scene.plane[:3] + scene.plane[3] > OFF_TABLE)
        surface = frame.points[is_solid & (frame.depth > 0)]
        if not np.linalg.norm(surface - self._name, axis=1).min(initial=np.inf) < POINT_TOLERANCE:
            where = ", ".join(f"{value:.3f}" for value in self._name)
            message = f"no object is seen within {100 * POINT_TOLERANCE:g} cm of ({where})"
            raise TaskError(Outcome.UNKNOWN_TARGET, message)
        self._patch = _patch_at(surface, self._name)
        self.id = scene.object_near(self._patch.mean(axis=0), PATCH) or NO_MASK

    def _cover(self, scene: Scene) -> int:
        """The object that most hides the patch or its surroundings, or 0."""
        around = self._patch.mean(axis=0) + COVER_REACH * np.mgrid[-1:1:7j, -1:1:7j, :1].reshape(3, -1).T
        hidden = around[scene.frame.beyond(around) < -NUDGED]
        counts = np.bincount(scene.instances.ravel()[scene.frame.pixels_of(hidden)], minlength=1)
        counts[0] = 0
        return int(counts.argmax())

    def _sighting(self, scene: Scene) -> tuple[float, int]:
        """How far past the patch the camera now sees, or NaN, and the object that it sees there."""
        beyond = scene.frame.beyond(self._patch)
        if (is_read := np.isfinite(beyond)).mean() < SEEN_SHARE:
            return np.nan, 0
        owners = scene.instances.ravel()[scene.frame.pixels_of(self._patch[is_read])]
        return float(np.median(beyond[is_read])), int(np.bincount(owners).argmax())


def _shades(frame: Frame, points: Array) -> Array:
    """Each channel's share of the brightness."""
    colors = np.reshape(frame.color, (-1, 3))[frame.pixels_of(points)] + np.float32(DARK)  # type: ignore[arg-type]
    return np.asarray(colors / colors.sum(axis=1, keepdims=True))


def _patch_at(surface: Array, point: Array) -> Array:
    spot = surface[np.linalg.norm(surface - point, axis=1).argmin()]
    return np.asarray(surface[np.linalg.norm(surface - spot, axis=1) < PATCH], float)
