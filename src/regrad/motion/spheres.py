"""Shapes as many small spheres, gathered in clusters that can be skipped whole."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from enum import IntEnum

import numpy as np
import trimesh
from scipy.spatial import ConvexHull

from regrad.core.arrays import Array, one_per_voxel, voxel_keys

CLUSTER_SIDE = 4  # spacings


class Part(IntEnum):
    BASE = 0
    ARM = 1
    """With the palm."""
    FINGER = 2
    HELD = 3


@dataclass(frozen=True, eq=False)
class Spheres:
    """Positions are in the base frame with all joints at zero."""

    centres: Array
    clusters: Array
    """(C, 5) the bounding sphere's centre and radius, and the radius of the spheres inside."""
    members: Array
    """(C, 4) the number of spheres, the body that carries them, their `Part`, and the first sphere's index."""

    @classmethod
    def covering(cls, points: Array, spacing: float, body: int, part: Part) -> "Spheres":
        """The radius equals the spacing, which closes the gaps between spheres and leaves a safety margin."""
        points = points[one_per_voxel(points, spacing)]
        keys = voxel_keys(points, CLUSTER_SIDE * spacing)
        order = np.argsort(keys)
        _, starts, counts = np.unique(keys[order], return_index=True, return_counts=True)
        points = points[order]
        middles = np.add.reduceat(points, starts) / counts[:, None]
        radii = np.maximum.reduceat(np.linalg.norm(points - np.repeat(middles, counts, axis=0), axis=1), starts)
        clusters = np.column_stack([middles, radii + spacing, np.full(len(starts), spacing)])
        return cls(points, clusters, np.column_stack([counts, np.tile([body, part], (len(starts), 1)), starts]))

    @classmethod
    def joined(cls, many: "list[Spheres]") -> "Spheres":
        centres, clusters, members = (np.concatenate([getattr(one, f.name) for one in many]) for f in fields(cls))
        members[:, 3] = np.cumsum(members[:, 0]) - members[:, 0]
        return cls(centres, clusters, members)


def surface_points(solids: Iterable[Array], spacing: float) -> Array:
    """Points on convex solids, closer together than `spacing`, with the corners first."""
    corners, inner = [], []
    for solid in solids:
        hull = ConvexHull(solid)
        area = max(int(6 * hull.area / spacing**2), 1)
        corners.append(solid[hull.vertices])
        inner.append(
            trimesh.sample.sample_surface(trimesh.Trimesh(solid, hull.simplices, process=False), area, seed=0)[0]
        )
    return np.concatenate(corners + inner)
