"""Following the target from look to look."""

import numpy as np

from regrad.core.arrays import Array
from regrad.core.errors import Outcome, TaskError
from regrad.core.scene import Scene
from regrad.perception.tracking import surface_share

POINT_TOLERANCE = 0.02  # m between a given point and the surface that it means
ON_SPOT = 0.006  # m
SUBSAMPLE = 300


class Target:
    """An object, named by its id or by a point on it in the base frame.

    Masks can split or merge between looks, so one spot on its surface decides which piece is the target.
    """

    def __init__(self, name: int | Array, scene: Scene) -> None:
        if isinstance(name, int):
            if name not in scene.ids:
                raise TaskError(
                    Outcome.UNKNOWN_TARGET, f"there is no object {name}; the objects in view are {scene.ids}"
                )
            self.id, point = name, scene.centre(name)
        else:
            self.id, point = scene.object_near(name, POINT_TOLERANCE) or 0, name
            if not self.id:
                where = ", ".join(f"{value:.3f}" for value in name)
                raise TaskError(
                    Outcome.UNKNOWN_TARGET, f"no object is seen within {100 * POINT_TOLERANCE:g} cm of ({where})"
                )
        self._remember(scene, point)

    def follow(self, scene: Scene) -> int:
        if found := self._in_place(scene):
            self.id, point = found, self._spot
        elif self.id in scene.ids:
            point = scene.centre(self.id)
        else:
            raise TaskError(
                Outcome.TARGET_LOST,
                f"object {self.id}, the target, has moved or is hidden, and no object in view is surely it",
            )
        self._remember(scene, point)
        return self.id

    def has_surface_left(self, scene: Scene) -> bool:
        """Whether anything is still at the target's spot, as it is when the mask had merged with another object."""
        return scene.object_near(self._spot, ON_SPOT) is not None

    def _in_place(self, scene: Scene) -> int | None:
        """The object that now has the target's spot, if it also shares much of the target's surface."""
        found = scene.object_near(self._spot, ON_SPOT)
        if found is None:
            return None
        now, before = (points[:: len(points) // SUBSAMPLE + 1] for points in (scene.points(found), self._surface))
        return (
            found if max(surface_share(now, self._surface), surface_share(before, scene.points(found))) > 0.6 else None
        )

    def _remember(self, scene: Scene, point: Array) -> None:
        self._surface = scene.points(self.id)
        self._spot = self._surface[np.linalg.norm(self._surface - point, axis=1).argmin()]
