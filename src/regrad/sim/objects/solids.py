"""Building blocks of the procedural objects. Each keeps its exact surface beside its convex parts."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from manifold3d import CrossSection, Manifold
from numpy.typing import ArrayLike

from regrad.core.arrays import Array, unit
from regrad.core.poses import basis_along, from_rpy, transform
from regrad.sim.objects.shape import Shape

SIDES = 24
WALL_SECTORS = 12  # convex pieces around a hollow object; their inner chords stay within 3.5% of the radius

Profile = Sequence[tuple[float, float]]
"""(radius, height) pairs from the bottom up."""


@dataclass(frozen=True)
class Solid:
    surface: Manifold
    parts: tuple[Array, ...]

    def __add__(self, other: "Solid") -> "Solid":
        return Solid(self.surface + other.surface, self.parts + other.parts)

    def at(self, x: float = 0, y: float = 0, z: float = 0, rpy: ArrayLike = (0, 0, 0)) -> "Solid":
        return self._mapped(from_rpy((x, y, z), rpy))

    def _mapped(self, matrix: Array) -> "Solid":
        return Solid(self.surface.transform(matrix[:3]), tuple(transform(matrix, part) for part in self.parts))

    def shape(self, name: str, category: str) -> Shape:
        mesh = self.surface.to_mesh()
        vertices, faces = np.array(mesh.vert_properties[:, :3]), np.array(mesh.tri_verts, np.int32)
        return Shape(name, category, vertices, faces, self.parts).centred()


def union(solids: Sequence[Solid]) -> Solid:
    return sum(solids[1:], solids[0])


def hull(*points: Array) -> Solid:
    corners = np.concatenate(points)
    return Solid(Manifold.hull_points(corners), (corners,))


def circle(radius: float, z: float = 0, sides: int = SIDES) -> Array:
    angles = np.arange(sides) * 2 * np.pi / sides
    return np.column_stack([radius * np.cos(angles), radius * np.sin(angles), np.full(sides, z)])


def rectangle(x: float, y: float, z: float = 0, rounding: float = 0) -> Array:
    corners = np.array([(i * (x / 2 - rounding), j * (y / 2 - rounding), z) for i in (-1, 1) for j in (-1, 1)])
    if not rounding:
        return corners
    arc = circle(rounding, sides=12)
    return np.concatenate([corner + arc[(arc[:, :2] * corner[:2] > -1e-12).all(axis=1)] for corner in corners])


def block(x: float, y: float, z: float, rounding: float = 0) -> Solid:
    """A box that stands on z = 0, with its upright edges rounded."""
    return hull(rectangle(x, y, 0, rounding), rectangle(x, y, z, rounding))


def turned(*profile: tuple[float, float], sides: int = SIDES) -> Solid:
    """A solid of revolution, one convex part for each step of the profile."""
    steps = [(a, b) for a, b in pairwise(profile) if b[1] > a[1]]
    parts = tuple(np.concatenate([circle(*a, sides), circle(*b, sides)]) for a, b in steps)
    return Solid(_revolved([(0, profile[0][1]), *profile, (0, profile[-1][1])], sides), parts)


def disc(radius: float, height: float, sides: int = SIDES) -> Solid:
    return turned((radius, 0), (radius, height), sides=sides)


def rod(start: ArrayLike, end: ArrayLike, radius: float, end_radius: float | None = None, sides: int = 12) -> Solid:
    a, b = np.asarray(start, dtype=float), np.asarray(end, dtype=float)
    ring = circle(1, sides=sides) @ basis_along(unit(b - a)).T
    return hull(a + radius * ring, b + (end_radius or radius) * ring)


def bent_rod(points: ArrayLike, radii: ArrayLike, sides: int = 8) -> Solid:
    """A rod through points in a plane that holds the x axis."""
    path = np.asarray(points, dtype=float)
    tangents = unit(np.gradient(path, axis=0))
    across = unit(np.cross(tangents[0], tangents[1]))
    ring = circle(1, sides=sides)
    rings = [
        point + radius * (ring[:, :1] * across + ring[:, 1:2] * np.cross(tangent, across))
        for point, tangent, radius in zip(path, tangents, np.broadcast_to(radii, len(path)), strict=True)
    ]
    return union([hull(a, b) for a, b in pairwise(rings)])


def egg(x: float, y: float, z: float, squareness: float = 1.0) -> Solid:
    """A superellipsoid of these sizes about the origin: an ellipsoid at 1, nearer a box below that."""
    index = np.arange(240) + 0.5
    height, angle = 1 - index / 120, index * np.pi * (3 - 5**0.5)
    sphere = np.column_stack([np.sqrt(1 - height**2) * np.cos(angle), np.sqrt(1 - height**2) * np.sin(angle), height])
    return hull(np.sign(sphere) * np.abs(sphere) ** squareness * [x / 2, y / 2, z / 2])


def vessel(profile: Profile, wall: float, has_floor: bool = True) -> Solid:
    """A hollow solid of revolution, open at the top."""
    outer = np.array(profile, dtype=float)
    slopes = unit(np.gradient(outer, axis=0))
    inner = outer + wall * np.column_stack([-slopes[:, 1], slopes[:, 0]])
    parts = []
    for k in range(len(outer) - 1):
        rings = np.stack([circle(*corner) for corner in (outer[k], outer[k + 1], inner[k], inner[k + 1])])
        step = SIDES // WALL_SECTORS
        parts += [rings[:, np.arange(s, s + step + 1) % SIDES].reshape(-1, 3) for s in range(0, SIDES, step)]
    walls = Solid(_revolved(np.concatenate([outer, inner[::-1]]), SIDES), tuple(parts))
    return walls + disc(outer[0, 0], wall).at(z=outer[0, 1]) if has_floor else walls


def open_box(x: float, y: float, z: float, wall: float) -> Solid:
    sides = [block(wall, y, z).at(x=k * (x - wall) / 2) for k in (-1, 1)]
    return union([block(x, y, wall), *sides, *(block(x, wall, z).at(y=k * (y - wall) / 2) for k in (-1, 1))])


def _revolved(outline: ArrayLike, sides: int) -> Manifold:
    return Manifold.revolve(CrossSection([np.asarray(outline, dtype=float)]), sides)
