"""An axis-aligned box, as cell files give them."""

from itertools import product
from typing import Self

import numpy as np
from pydantic import model_validator

from regrad.core.arrays import Array, Mask
from regrad.core.settings import Settings

Vector = tuple[float, float, float]


class Box(Settings):
    min: Vector
    max: Vector

    @model_validator(mode="after")
    def _has_volume(self) -> Self:
        if not np.less(self.min, self.max).all():
            raise ValueError("each value of min must be below that of max")
        return self

    @property
    def centre(self) -> Array:
        return np.asarray(np.add(self.min, self.max) / 2)

    @property
    def size(self) -> Array:
        return np.asarray(np.subtract(self.max, self.min))

    @property
    def corners(self) -> Array:
        return np.array(list(product(*zip(self.min, self.max, strict=True))))

    def contains(self, points: Array) -> Mask:
        x, y, z = ((points[..., k] >= self.min[k]) & (points[..., k] <= self.max[k]) for k in range(3))
        return np.asarray(x & y & z)
