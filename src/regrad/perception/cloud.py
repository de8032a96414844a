"""Everything seen above the table, thinned to even spacing."""

from functools import cached_property
from math import floor
from typing import NamedTuple

import numpy as np

from regrad.core.arrays import Array
from regrad.core.jit import jit
from regrad.perception.tabletop import MAX_PILE_HEIGHT, Tabletop

SPACING = 0.004  # m
OBSTACLE_REACH = 0.3  # m from the objects; the hand stays within this


class Neighbourhood(NamedTuple):
    """The part of a cloud that the hand can meet at one object."""

    indices: Array
    points: Array
    packed: Array
    """(3, N) the points in single precision, padded with NaN to a multiple of eight."""
    normals: Array
    owners: Array


class Cloud:
    """Points in the table's frame. Surface that belongs to no object has the owner 0, and is still an obstacle."""

    def __init__(self, table: Tabletop, instances: Array) -> None:
        self.table, self.instances = table, instances
        is_solid = table.seen & ((instances > 0) | (table.points[..., 2] > table.clearance))
        self.rows, self.columns = np.divmod(_thinned(table.smooth_points, instances, is_solid), instances.shape[1])
        self.owners = instances[self.rows, self.columns].astype(np.int64)
        self.points: Array = table.smooth_points[self.rows, self.columns].astype(float)
        self.members = {int(i): np.flatnonzero(self.owners == i) for i in np.unique(self.owners) if i}
        self._neighbourhoods: dict[int, Neighbourhood] = {}

    @cached_property
    def normals(self) -> Array:
        return self.table.normals_at(self.rows, self.columns).astype(float)

    def around(self, object_id: int) -> "Neighbourhood":
        """So that an object costs the same however many others the table holds."""
        if object_id not in self._neighbourhoods:
            low, high = self.bounds[object_id] + [[-OBSTACLE_REACH], [OBSTACLE_REACH]]
            xs, ys = self.points.T[:2]
            near = np.flatnonzero((xs > low[0]) & (xs < high[0]) & (ys > low[1]) & (ys < high[1]))
            points, packed = self.points.take(near, axis=0), np.full((3, -(-len(near) // 8) * 8), np.nan, np.float32)
            packed[:, : len(near)] = points.T
            self._neighbourhoods[object_id] = Neighbourhood(
                near, points, packed, self.normals.take(near, axis=0), self.owners[near]
            )
        return self._neighbourhoods[object_id]

    @cached_property
    def bounds(self) -> Array:
        """By id, (2, 3) the corners of the box around each object."""
        bounds = np.zeros((max(self.members) + 1, 2, 3))
        for i, own in self._points.items():
            bounds[i] = own.min(axis=0), own.max(axis=0)
        return bounds

    @cached_property
    def _points(self) -> dict[int, Array]:
        return {i: self.points[own] for i, own in self.members.items()}

    def commonest(self, labels: Array) -> dict[int, int]:
        """For each object, the value that another image of labels mostly has on it."""
        values = labels[self.rows, self.columns]
        return {i: int(np.bincount(values[own]).argmax()) for i, own in self.members.items()}

    def of(self, object_id: int) -> Array:
        return self._points[object_id]


@jit
def _thinned(image: Array, instances: Array, is_solid: Array) -> Array:
    """The first pixel of each owner in each voxel, among those near the objects."""
    points, owners, pixels = image.reshape(-1, 3), instances.ravel(), np.flatnonzero(is_solid)
    low, high = np.full(3, np.inf), np.full(3, -np.inf)
    for i in pixels:
        for k in range(3 if owners[i] else 0):
            low[k], high[k] = min(low[k], points[i, k] - OBSTACLE_REACH), max(high[k], points[i, k] + OBSTACLE_REACH)
    last = (0, 0, 0, np.int64(-1))
    taken, count = {last}, 0
    for i in pixels:
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        if owners[i] or (low[0] < x < high[0] and low[1] < y < high[1] and z < min(high[2], MAX_PILE_HEIGHT)):
            voxel = (floor(x / SPACING), floor(y / SPACING), floor(z / SPACING), np.int64(owners[i]))
            if voxel != last:  # neighbours mostly share one
                taken.add(voxel)
                last = voxel
            if len(taken) > count + 1:
                pixels[count], count = i, count + 1
    return pixels[:count]
