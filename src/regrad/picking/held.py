"""The space that an object takes once it is in the hand."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from regrad.core.arrays import Array, Mask, one_per_voxel, unit
from regrad.core.polygons import footprint, inside
from regrad.core.scene import Scene
from regrad.perception.tabletop import Tabletop
from regrad.picking.choice import CAUTION

SPACING = 0.012  # m
HIDDEN_DEPTH = 0.02  # m that the far side may reach past what is seen
STRAYS = 0.6  # percent of a mask's pixels, the lowest, that may have fallen past its edge onto what is behind
RIM = 2  # pixels inside a mask's edge that may show what is behind
SUPPORT_REACH = 0.03  # m around the object in which its support is looked for


@dataclass(frozen=True, eq=False)
class Righting:
    """A way to set an object down."""

    turn: Array
    depth: float
    """How far it then likely reaches under its lowest seen point."""


@dataclass(frozen=True, eq=False)
class HeldObject:
    """In the base frame, where the object lies now."""

    points: Array
    """The seen surface, and its outline down to what it rests on, which it is assumed to reach."""
    seen: Array
    normals: Array
    eye: Array
    """Where it was seen from."""
    bottom: float
    """The likeliest height of its underside."""
    is_on_table: bool
    """If it rests on nothing else, it will stand again as it stands now."""

    @classmethod
    def of(cls, scene: Scene, object_id: int, table_height: float, along: Sequence[int] = ()) -> "HeldObject":
        """The objects in `along` go with it."""
        ids = [object_id, *along]
        rows, columns = _without_strays(np.isin(scene.instances, ids) & (scene.frame.depth > 0), scene.frame.points)
        kept = one_per_voxel(scene.frame.points[rows, columns], SPACING / 2)
        seen, table = scene.frame.points[rows[kept], columns[kept]].astype(float), Tabletop(scene.frame, scene.plane)
        normals = table.normals_at(rows[kept], columns[kept]) @ table.T_scene_table[:3, :3].T
        bottom, outline = max(float(seen[:, 2].min()), table_height), footprint(seen)
        supports = [
            scene.points(i) for i in set(scene.ids) - set(ids) if any(i in scene.graph.rests_on(k) for k in ids)
        ]
        beneath = [points[inside(points, outline, SUPPORT_REACH), 2] for points in supports]
        levels = np.array([np.percentile(level, (5, 90)) for level in beneath if len(level)]).reshape(-1, 2)
        lowest = max(levels[:, 0].min(initial=bottom) - 0.01, table_height) if len(levels) else table_height
        eye = scene.frame.T_scene_camera[:3, 3]
        behind = seen + HIDDEN_DEPTH * unit((seen - eye) * [1, 1, 0])
        top = np.vstack([seen, behind])
        layers = [
            np.column_stack([top[:, :2], np.minimum(top[:, 2], z)])
            for z in np.arange(lowest, top[:, 2].max() + SPACING, 2 * SPACING)
        ]
        points = np.vstack([*layers, top])
        is_on_table = not any(upper in ids and lower not in ids for upper, lower in scene.graph.heeding(CAUTION).edges)
        likely = min(levels[:, 1].max(), bottom) if len(levels) else table_height
        return cls(points[one_per_voxel(points, SPACING)], seen, normals, eye, likely, is_on_table)

    @property
    def unturned(self) -> Righting:
        return Righting(np.eye(3), float(self.seen[:, 2].min() - self.bottom))


def pieces(points: KDTree, reach: float) -> Array:
    """A label for each point, shared by those that steps of up to `reach` connect."""
    pairs = points.query_pairs(reach, output_type="ndarray")
    links = coo_array((np.ones(len(pairs), bool), pairs.T), shape=(points.n, points.n))
    return np.asarray(connected_components(links, directed=False)[1])


def _without_strays(mask: Mask, cloud: Array) -> tuple[Array, Array]:
    """Rows and columns. Under the object, a piece that lies only on the mask's rim is of what is behind it."""
    rows, columns = np.nonzero(mask)
    points, side = cloud[rows, columns], 2 * RIM + 1
    is_inner = cv2.erode(mask.astype(np.uint8), np.ones((side, side), np.uint8))[rows, columns] > 0
    tree = KDTree(points[one_per_voxel(points, SPACING / 2)])
    piece = pieces(tree, SPACING)[tree.query(points)[1]]
    solid = points[np.isin(piece, [*np.unique(piece[is_inner]), np.bincount(piece).argmax()]), 2]
    is_kept = points[:, 2] >= np.percentile(solid, STRAYS, method="lower")
    return rows[is_kept], columns[is_kept]
