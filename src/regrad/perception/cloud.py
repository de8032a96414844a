"""Everything seen above the table, thinned to even spacing."""

from functools import cached_property

import numpy as np

from regrad.core.arrays import Array, one_per_voxel
from regrad.perception.tabletop import MAX_PILE_HEIGHT, Tabletop

SPACING = 0.004  # m
OBSTACLE_REACH = 0.3  # m from the objects; the hand stays within this


class Cloud:
    """Points in the table's frame. Surface that belongs to no object has the owner 0, and is still an obstacle."""

    def __init__(self, table: Tabletop, instances: Array) -> None:
        self.table, self.instances = table, instances
        heights = table.points[..., 2]
        rows, columns = np.nonzero(
            table.seen & ((instances > 0) | ((heights > table.clearance) & (heights < MAX_PILE_HEIGHT)))
        )
        points, owners = table.smooth_points[rows, columns], instances[rows, columns]
        owned = points[owners > 0]
        low, high = (
            owned.min(axis=0, initial=np.inf) - OBSTACLE_REACH,
            owned.max(axis=0, initial=-np.inf) + OBSTACLE_REACH,
        )
        near = np.flatnonzero(((points > low) & (points < high)).all(axis=1))
        # The shift keeps two objects that share a voxel from hiding each other.
        kept = near[one_per_voxel(points[near] + np.outer(owners[near], (0, 0, 1)), SPACING)]
        self.rows, self.columns, self.owners = rows[kept], columns[kept], owners[kept].astype(np.int64)
        self.points: Array = points[kept].astype(float)
        self.members = {int(i): np.flatnonzero(self.owners == i) for i in np.unique(self.owners) if i}

    @cached_property
    def normals(self) -> Array:
        return self.table.normals_at(self.rows, self.columns).astype(float)

    def of(self, object_id: int) -> Array:
        return np.asarray(self.points[self.members[object_id]])
