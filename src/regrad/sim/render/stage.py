"""What a renderer is given, and what it returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import trimesh
from numpy.random import Generator

from regrad.core.arrays import Array, Pose, unit
from regrad.core.intrinsics import Intrinsics

GAMMA = 2.2
MAX_RANGE = 8.0  # m; farther things give no depth


@dataclass(frozen=True, eq=False)
class Skin:
    """A textured surface."""

    triangles: Array
    """(F, 3, 3)"""
    normals: Array
    """(F, 3)"""
    uv: Array
    """(F, 3, 2), from 0 to 1, column first."""
    texture: Array

    @classmethod
    def wrapped(cls, triangles: Array, texture: Array) -> "Skin":
        """Project the texture from the six sides, as on a printed box."""
        normals = unit(trimesh.triangles.cross(triangles))
        facing = np.abs(normals).argmax(axis=1)
        low, high = triangles.min(axis=(0, 1)), triangles.max(axis=(0, 1))
        across = np.array([[1, 2], [0, 2], [0, 1]])[facing]
        uv = np.take_along_axis((triangles - low) / (high - low).max(), across[:, None], axis=2)
        uv[facing == 1] = 1 - uv[facing == 1]  # so that adjoining sides show different parts of the print
        return cls(triangles.astype(np.float32), normals.astype(np.float32), uv.astype(np.float32), texture)

    @classmethod
    def from_face_colors(cls, triangles: Array, colors: Array) -> "Skin":
        """Give each face a texel of its own."""
        side, index = int(np.ceil(np.sqrt(len(colors)))), np.arange(len(colors))
        uv = (np.column_stack([index % side, index // side]) + 0.5) / side
        skin = cls.wrapped(triangles, np.resize(colors, (side, side, 3)))
        return cls(skin.triangles, skin.normals, np.repeat(uv[:, None], 3, axis=1).astype(np.float32), skin.texture)


@dataclass(frozen=True, eq=False)
class Prop:
    skin: Skin
    pose: Pose
    label: int


@dataclass(frozen=True, eq=False)
class Lighting:
    ambient: float
    directions: Array
    """(L, 3) unit vectors toward distant lights. The first casts shadows."""
    colors: Array
    """(L, 3) linear intensities."""

    @classmethod
    def studio(cls) -> "Lighting":
        directions = unit(np.array([[0.3, -0.4, 1.0], [0.8, 0.5, 0.4]]))
        return cls(0.4, directions, np.array([[0.45] * 3, [0.25] * 3]))

    @classmethod
    def random(cls, rng: Generator) -> "Lighting":
        count = rng.integers(1, 5)
        directions = unit(rng.uniform([-1, -1, 0.4], [1, 1, 1.4], (count, 3)))
        power = rng.dirichlet(np.full(count, 2.0))[:, None] * rng.uniform(0.3, 1.0)
        return cls(rng.uniform(0.12, 0.55), directions, power * rng.uniform(0.8, 1.2, (count, 3)))


@dataclass(frozen=True, eq=False)
class Picture:
    """An exact image, before any sensor noise."""

    depth: Array
    labels: Array
    """Each pixel's prop's label, and 0 where there is nothing."""
    color: Array | None


class Renderer(Protocol):
    def set_stage(self, props: Sequence[Prop], lighting: Lighting) -> None: ...

    def render(self, T_world_camera: Pose, intrinsics: Intrinsics, with_color: bool = True) -> Picture: ...
