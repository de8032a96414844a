"""What perception found in a frame."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from regrad.core.arrays import Array, Pose
from regrad.core.frame import Frame
from regrad.core.graph import SupportGraph
from regrad.core.poses import invert

SCENE_FORMAT = 1
TOO_WIDE = "wider than the hand"


@dataclass(frozen=True, eq=False)
class Grasp:
    pose: Pose
    """The origin is midway between the pads when they touch; +z is the approach and the fingers close along y."""
    opening: float
    """The gap to approach with."""
    width: float
    """The gap expected once the pads touch."""
    score: float
    """From 0 to 1; higher is likelier to hold."""


@dataclass(frozen=True, eq=False)
class SceneObject:
    id: int
    grasps: tuple[Grasp, ...] = ()
    """Best first."""
    rejected: Mapping[str, int] = field(default_factory=dict)
    """How many grasp candidates each filter rejected."""
    blockers: Mapping[int, float] = field(default_factory=dict)
    """For each neighbour that is in the hand's way, the share of the candidates that it stopped."""

    @property
    def is_too_wide(self) -> bool:
        """Whether width ruled out more candidates than anything else did."""
        return max(self.rejected, key=self.rejected.__getitem__, default=None) == TOO_WIDE


@dataclass(frozen=True, eq=False)
class Scene:
    """Poses and points are in the base frame if the camera's pose is known, and otherwise in the camera's."""

    frame: Frame
    plane: Array
    """(4,) the supporting plane: a point's height above it is `plane[:3] @ point + plane[3]`."""
    instances: Array
    """(H, W) object ids, 0 where there is no object."""
    objects: tuple[SceneObject, ...]
    graph: SupportGraph

    @classmethod
    def empty(cls, frame: Frame) -> "Scene":
        return cls(frame, np.zeros(4), np.zeros(frame.depth.shape, np.int32), (), SupportGraph({}))

    @property
    def ids(self) -> list[int]:
        return [found.id for found in self.objects]

    def object(self, object_id: int) -> SceneObject:
        return self.objects[self.ids.index(object_id)]

    def points(self, object_id: int) -> Array:
        """(N, 3) the object's visible surface."""
        return self._points[object_id]

    @cached_property
    def _points(self) -> dict[int, Array]:
        seen = np.flatnonzero((self.instances > 0) & (self.frame.depth > 0))
        points, owners = self.frame.points.reshape(-1, 3), self.instances.ravel()[seen]
        order = np.argsort(owners, kind="stable")
        starts, ends = (owners[order].searchsorted(self.ids, side) for side in ("left", "right"))
        return {i: points.take(seen[order[a:b]], axis=0) for i, a, b in zip(self.ids, starts, ends, strict=True)}

    def centre(self, object_id: int) -> Array:
        """The mean of the object's visible surface."""
        return np.array([values.mean(dtype=float) for values in self.points(object_id).T])

    @cached_property
    def order(self) -> list[int]:
        """Every object, safest to remove first."""
        heights = {i: float(self.centre(i) @ self.plane[:3]) for i in self.ids}
        return self.graph.order(self.ids, heights.__getitem__)

    def object_near(self, point: Array, within: float) -> int | None:
        """The object whose visible surface is nearest the point, if any is that near."""
        distances = {i: float(np.linalg.norm(self.points(i) - point, axis=1).min()) for i in self.ids}
        return min((i for i in distances if distances[i] <= within), key=distances.__getitem__, default=None)

    def renumbered(self, new_ids: Mapping[int, int]) -> "Scene":
        lookup = np.zeros(max(new_ids, default=0) + 1, np.int32)
        lookup[list(new_ids)] = list(new_ids.values())
        edges = {(new_ids[upper], new_ids[lower]): p for (upper, lower), p in self.graph.probabilities.items()}
        objects = [
            replace(found, id=new_ids[found.id], blockers={new_ids[i]: share for i, share in found.blockers.items()})
            for found in sorted(self.objects, key=lambda found: new_ids[found.id])
        ]
        return Scene(self.frame, self.plane, lookup.take(self.instances), tuple(objects), SupportGraph(edges))

    def moved(self, T_new_old: Pose) -> "Scene":
        """The same scene in another frame."""
        old = self.frame
        frame = Frame(old.color, old.depth, old.intrinsics, T_new_old @ old.T_scene_camera, check_unit=False)
        objects = tuple(
            replace(found, grasps=tuple(replace(grasp, pose=T_new_old @ grasp.pose) for grasp in found.grasps))
            for found in self.objects
        )
        return Scene(frame, self.plane @ invert(T_new_old), self.instances, objects, self.graph)

    def to_json(self) -> dict[str, Any]:
        """The content of `scene.json`."""
        return {
            "format": SCENE_FORMAT,
            "frame": "camera" if self.frame.T_base_camera is None else "base",
            "plane": _rounded(self.plane),
            "order": self.order,
            "relations": [
                {"upper": upper, "lower": lower, "probability": _rounded(probability)}
                for (upper, lower), probability in sorted(self.graph.probabilities.items())
            ],
            "objects": [
                {
                    "id": found.id,
                    "centre": _rounded(self.centre(found.id)),
                    "rests_on": self.graph.rests_on(found.id),
                    "grasps": [{key: _rounded(value) for key, value in vars(grasp).items()} for grasp in found.grasps],
                    "rejected": dict(found.rejected),
                    "blockers": [{"id": i, "share": _rounded(share)} for i, share in found.blockers.items()],
                }
                for found in self.objects
            ],
        }

    @classmethod
    def from_json(cls, content: Mapping[str, Any], frame: Frame, instances: Array) -> "Scene":
        objects = tuple(
            SceneObject(
                int(found["id"]),
                tuple(Grasp(np.array(g["pose"], float), g["opening"], g["width"], g["score"]) for g in found["grasps"]),
                dict(found["rejected"]),
                {int(blocker["id"]): float(blocker["share"]) for blocker in found["blockers"]},
            )
            for found in content["objects"]
        )
        graph = SupportGraph({(edge["upper"], edge["lower"]): edge["probability"] for edge in content["relations"]})
        return cls(frame, np.array(content["plane"], float), instances, objects, graph)


def _rounded(values: Array | float) -> Any:
    return np.asarray(values, dtype=float).round(6).tolist()
