"""The geometry of one object."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import trimesh
from scipy.spatial import ConvexHull

from regrad.core.arrays import Array, unit


@dataclass(frozen=True, eq=False)
class Shape:
    """Metres, centred on its bounding box, with z up as the object usually stands."""

    name: str
    category: str
    vertices: Array
    faces: Array
    """The visible surface, wound counter-clockwise from outside."""
    parts: tuple[Array, ...]
    """The vertices of the convex solids that collide."""
    face_colors: Array | None = None
    mass: float | None = None
    """The real mass, where it is known."""

    def centred(self) -> "Shape":
        middle = (self.vertices.min(axis=0) + self.vertices.max(axis=0)) / 2
        return self._mapped(-middle, 1.0)

    def scaled(self, factor: float) -> "Shape":
        return replace(self._mapped(np.zeros(3), factor), mass=None)

    def _mapped(self, shift: Array, factor: float) -> "Shape":
        # Single precision, as PhysX and the dataset's files hold it, so that a stored scene is restored exactly.
        vertices, *parts = (((points + shift) * factor).astype(np.float32) for points in (self.vertices, *self.parts))
        return replace(self, vertices=vertices, parts=tuple(parts))

    @cached_property
    def size(self) -> Array:
        return np.asarray(np.ptp(self.vertices, axis=0), dtype=float)

    @cached_property
    def hull(self) -> ConvexHull:
        return ConvexHull(np.concatenate(self.parts))

    @cached_property
    def outline(self) -> Array:
        """The corners of the convex hull."""
        return np.asarray(self.hull.points[self.hull.vertices])

    @cached_property
    def triangles(self) -> Array:
        return np.asarray(self.vertices[self.faces], dtype=float)

    @cached_property
    def area_vectors(self) -> Array:
        """Each face's normal times its area."""
        return np.asarray(trimesh.triangles.cross(self.triangles) / 2)

    def sample_surface(self, spacing: float, rng: np.random.Generator) -> tuple[Array, Array]:
        """Points about `spacing` apart, and their outward normals."""
        total = np.cumsum(np.linalg.norm(self.area_vectors, axis=1))
        count = max(int(total[-1] / spacing**2), 16)
        faces = np.searchsorted(total, (np.arange(count) + rng.random()) / count * total[-1])
        # Within a face, the R2 sequence leaves no gaps, as random points would.
        weights = (np.arange(count)[:, None] * [0.7548776662, 0.5698402910] + rng.random(2)) % 1
        weights = np.where(weights.sum(axis=1, keepdims=True) > 1, 1 - weights, weights)
        a, b, c = self.triangles[faces].transpose(1, 0, 2)
        return a + weights[:, :1] * (b - a) + weights[:, 1:] * (c - a), unit(self.area_vectors)[faces]

    @cached_property
    def resting_faces(self) -> tuple[Array, Array]:
        """The outward normals of the hull's flat sides, and the area of each."""
        areas = np.linalg.norm(trimesh.triangles.cross(self.hull.points[self.hull.simplices]), axis=1) / 2
        _, first, side = np.unique(
            self.hull.equations[:, :3].round(2) + 0, axis=0, return_index=True, return_inverse=True
        )
        return self.hull.equations[first, :3], np.bincount(side.ravel(), areas)
