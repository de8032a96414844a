"""The space that an object takes once it is in the hand."""

from dataclasses import dataclass

import numpy as np

from regrad.core.arrays import Array, one_per_voxel, unit
from regrad.core.polygons import footprint, inside
from regrad.core.scene import Scene

SPACING = 0.012  # m
HIDDEN_DEPTH = 0.02  # m that the far side may reach past what is seen
SUPPORT_REACH = 0.03  # m around the object in which its support is looked for


@dataclass(frozen=True, eq=False)
class HeldObject:
    points: Array
    """The seen surface, and its outline down to `lowest`, where the object lies now."""
    lowest: float
    """It is assumed to reach down to what it rests on."""
    middle: float
    """The median height of what is seen. A mask's stray pixels can lie below the object's bottom, but this cannot."""

    @classmethod
    def of(cls, scene: Scene, object_id: int, table_height: float) -> "HeldObject":
        seen = scene.points(object_id)
        seen = seen[one_per_voxel(seen, SPACING)].astype(float)
        bottom, outline = max(float(seen[:, 2].min()), table_height), footprint(seen)
        supports = [scene.points(i) for i in scene.graph.rests_on(object_id)]
        beneath = [points[inside(points, outline, SUPPORT_REACH), 2] for points in supports]
        levels = [float(np.percentile(heights, 5)) for heights in beneath if len(heights)]
        lowest = max(min(bottom, *levels) - 0.01, table_height) if levels else table_height
        behind = seen + HIDDEN_DEPTH * unit((seen - scene.frame.T_scene_camera[:3, 3]) * [1, 1, 0])
        top = np.vstack([seen, behind])
        layers = [
            np.column_stack([top[:, :2], np.minimum(top[:, 2], z)])
            for z in np.arange(lowest, top[:, 2].max() + SPACING, 2 * SPACING)
        ]
        points = np.vstack([top, *layers])
        return cls(points[one_per_voxel(points, SPACING)], lowest, float(np.median(seen[:, 2])))
