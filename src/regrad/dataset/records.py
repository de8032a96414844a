"""One labelled scene, as the generator makes it and the readers return it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np
from scipy import ndimage

from regrad.core.arrays import Array, Pose, one_per_voxel
from regrad.core.frame import Frame
from regrad.core.graph import SupportGraph
from regrad.core.intrinsics import Intrinsics
from regrad.sim.layout import FIXTURE_LABEL, Layout
from regrad.sim.render.stage import Lighting

CLOUD_VOXEL = 0.005  # REGRAD's


@dataclass(frozen=True, eq=False)
class View:
    T_world_camera: Pose
    intrinsics: Intrinsics
    depth: Array
    """uint16 millimetres, without sensor noise."""
    labels: Array
    """uint8 object numbers; 255 is the table and the room, and 0 is nothing."""
    color: Array | None

    @cached_property
    def frame(self) -> Frame:
        return Frame(self.color, self.depth, self.intrinsics, self.T_world_camera, check_unit=False)

    @cached_property
    def instances(self) -> Array:
        """The labels with 0 for all that is not an object."""
        return np.where(self.labels == FIXTURE_LABEL, np.uint8(0), self.labels)

    @cached_property
    def boxes(self) -> dict[int, tuple[int, int, int, int]]:
        """x1, y1, x2, y2 of each visible object, both ends included."""
        found = enumerate(ndimage.find_objects(self.instances), 1)
        return {n: (box[1].start, box[0].start, box[1].stop - 1, box[0].stop - 1) for n, box in found if box}

    def cloud(self) -> tuple[Array, Array, Array | None]:
        """Points in the world, one for each 5 mm voxel, with their labels and colours."""
        seen = self.depth > 0
        points = self.frame.points[seen]
        kept = one_per_voxel(points, CLOUD_VOXEL)
        return points[kept], self.labels[seen][kept], None if self.color is None else self.color[seen][kept]


@dataclass(frozen=True, eq=False)
class ObjectLabel:
    name: str
    category: str
    pose: Pose


@dataclass(frozen=True, eq=False)
class GraspLabels:
    """N collision-free grasps, in the world, in regrad's grasp frame."""

    poses: Array
    owners: Array
    widths: Array
    openings: Array
    antipodal: Array
    centre: Array
    lifted: Array
    """1 if the lift held, 0 if it failed, and -1 if it was not tried."""
    disturbed: Array
    """(N, objects) which other objects the lift moved."""

    @classmethod
    def none(cls, object_count: int) -> Self:
        poses, owners, empty = np.zeros((0, 4, 4), np.float32), np.zeros(0, np.uint8), np.zeros(0, np.float32)
        return cls(poses, owners, empty, empty, empty, empty, np.zeros(0, np.int8), np.zeros((0, object_count), bool))

    def __len__(self) -> int:
        return len(self.poses)

    def select(self, which: Array) -> Self:
        return type(self)(*(getattr(self, column.name)[which] for column in fields(self)))

    @property
    def vertical(self) -> Array:
        """1 for an approach straight down, 0.5 for a level one."""
        return np.asarray(1 - np.arccos(np.abs(self.poses[:, 2, 2]).clip(0, 1)) / np.pi)

    def as_points(self) -> Array:
        return as_points(self.poses, self.antipodal)


def as_points(poses: Array, scores: Array) -> Array:
    """(N, 8) the paper's x, y, z, r, θ, s. r is the closing direction, and θ = −π/2 points down."""
    r, approach = poses[:, :3, 1].astype(float), poses[:, :3, 2]
    level = np.column_stack([r[:, 1], -r[:, 0], np.zeros(len(r))])
    length = np.linalg.norm(level, axis=1, keepdims=True)
    level = np.where(length > 1e-6, level / np.maximum(length, 1e-6), [1, 0, 0])
    theta = np.arctan2((approach * np.cross(level, r)).sum(axis=1), (approach * level).sum(axis=1))
    return np.column_stack([poses[:, :3, 3], r, theta, scores])


@dataclass(frozen=True, eq=False)
class Record:
    objects: Sequence[ObjectLabel]
    """Object number n is at index n - 1."""
    graph: SupportGraph
    views: Sequence[View]
    grasps: GraspLabels
    layout: Layout | None = None
    """With the lighting, all that is needed to simulate or render the scene again. REGRAD's own files lack it."""
    lighting: Lighting | None = None

    def relation_counts(self) -> dict[str, int]:
        """Ordered pairs by REGRAD's four kinds."""
        edges, count = self.graph.edges, len(self.objects)
        mutual = sum((lower, upper) in edges for upper, lower in edges)
        one_way = len(edges) - mutual
        return {
            "none": count * (count - 1) - 2 * one_way - mutual,
            "parent": one_way,
            "child": one_way,
            "bidirectional": mutual,
        }
