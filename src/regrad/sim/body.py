"""An object with all that physics and rendering need."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from regrad.core.arrays import Array
from regrad.core.box import Box
from regrad.sim.objects import textures
from regrad.sim.objects.shape import Shape
from regrad.sim.objects.solids import block
from regrad.sim.render.stage import Skin

FRICTION = (0.4, 0.8)
DENSITY = (300, 900)  # kg/m³
MAX_MASS = 1.0
DAMPING = (0.1, 1.0)  # linear and angular, in 1/s; the angular stands in for the rolling friction that PhysX lacks
FIXTURE_FRICTION = 0.6


@dataclass(frozen=True, eq=False)
class Body:
    shape: Shape
    texture: Array
    mass: float = 0.0
    """Zero for a fixture, which never moves."""
    friction: float = FIXTURE_FRICTION
    damping: tuple[float, float] = DAMPING

    @classmethod
    def random(cls, shape: Shape, rng: Generator) -> "Body":
        volume = abs(np.einsum("ij,ij->", shape.triangles[:, 0], shape.area_vectors)) / 3
        # An open mesh encloses no volume of its own; a thin shell is about a twentieth of its hull.
        volume = np.clip(volume, shape.hull.volume / 20, shape.hull.volume)
        mass = shape.mass or min(volume * rng.uniform(*DENSITY), MAX_MASS)
        return cls(shape, textures.object_texture(rng), float(mass), rng.uniform(*FRICTION))

    @classmethod
    def slab(cls, name: str, box: Box, texture: Array) -> "Body":
        """A fixture of the box's size, to be placed at the box's centre."""
        return cls(block(*box.size).shape(name, name), texture)

    @cached_property
    def skin(self) -> Skin:
        if self.shape.face_colors is not None:
            return Skin.from_face_colors(self.shape.triangles, self.shape.face_colors)
        return Skin.wrapped(self.shape.triangles, self.texture)
