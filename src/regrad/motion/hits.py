"""What a robot of spheres meets: the table, columns, boxes or itself."""

import numpy as np

from regrad.core.arrays import Array
from regrad.core.jit import jit, jit_leaf
from regrad.motion.kinematics import body_motions
from regrad.motion.obstacles import CELL, COARSE
from regrad.motion.spheres import Part
from regrad.robots.robot import NEIGHBOURS, TOOL

SELF_MARGIN = 0.8  # of two spheres' radii; the wrist's links pass closer to each other than to anything else
MEETS = (None, "the table", "the pile or the space hidden behind it", "an obstacle", "itself")
_FREE, _TABLE, _PILE, _BOX, _SELF = range(len(MEETS))
_BASE, _FINGER, _HELD = int(Part.BASE), int(Part.FINGER), int(Part.HELD)


@jit
def first_hit(
    path: Array, axes: Array, pivots: Array, centres: Array, clusters: Array, members: Array, heights: Array,
    blocks: Array, corner: Array, table: float, boxes: Array, is_contact: bool,
) -> int:  # fmt: skip
    """An index into MEETS, for the first of the joint positions at which it meets anything."""
    placed, bounds = np.empty((len(clusters), 3)), np.empty((TOOL + 1, 2, 3))
    starts = np.zeros(TOOL + 2, np.int64)
    for c in range(len(clusters)):
        starts[members[c, 1] + 1 :] = c + 1
    for joints in path:
        motions = body_motions(joints, axes, pivots)
        hit = _hits_world(
            motions, centres, clusters, members, heights, blocks, corner, table, boxes, is_contact, placed
        )
        if hit:
            return hit
        if _hits_itself(motions, centres, clusters, members, placed, starts, bounds):
            return _SELF
    return _FREE


@jit_leaf
def _moved(motions: Array, body: int, points: Array, i: int) -> tuple[float, float, float]:
    x, y, z = points[i, 0], points[i, 1], points[i, 2]
    return (
        motions[body, 0, 0] * x + motions[body, 0, 1] * y + motions[body, 0, 2] * z + motions[body, 0, 3],
        motions[body, 1, 0] * x + motions[body, 1, 1] * y + motions[body, 1, 2] * z + motions[body, 1, 3],
        motions[body, 2, 0] * x + motions[body, 2, 1] * y + motions[body, 2, 2] * z + motions[body, 2, 3],
    )


@jit_leaf
def _hits_world(
    motions: Array, centres: Array, clusters: Array, members: Array, heights: Array, blocks: Array, corner: Array,
    table: float, boxes: Array, is_contact: bool, placed: Array,
) -> int:  # fmt: skip
    for c in range(len(clusters)):
        count, body, part, start = members[c, 0], members[c, 1], members[c, 2], members[c, 3]
        x, y, z = _moved(motions, body, clusters, c)
        placed[c, 0], placed[c, 1], placed[c, 2] = x, y, z
        reach, radius = clusters[c, 3], clusters[c, 4]
        near_box = _in_box(x, y, z, reach, boxes)
        near_columns = z - reach < table or _in_column(
            x - corner[0], y - corner[1], z - table, reach, blocks, CELL * COARSE
        )
        if part == _BASE or not (near_box or near_columns):
            continue
        may_touch = is_contact and part in (_FINGER, _HELD)
        for i in range(start, start + count):
            x, y, z = _moved(motions, body, centres, i)
            if near_box and _in_box(x, y, z, radius, boxes):
                return _BOX
            if z - (0 if may_touch else radius) < table and not (may_touch and part == _HELD):
                return _TABLE
            if (
                near_columns
                and not may_touch
                and _in_column(x - corner[0], y - corner[1], z - table, radius, heights, CELL)
            ):
                return _PILE
    return _FREE


@jit_leaf
def _in_column(x: float, y: float, z: float, radius: float, heights: Array, cell: float) -> bool:
    for row in range(max(int((y - radius) / cell), 0), min(int((y + radius) / cell) + 1, heights.shape[0])):
        for column in range(max(int((x - radius) / cell), 0), min(int((x + radius) / cell) + 1, heights.shape[1])):
            if heights[row, column] > max(z - radius, 0):
                dx, dy = (
                    max(abs((column + 0.5) * cell - x) - cell / 2, 0),
                    max(abs((row + 0.5) * cell - y) - cell / 2, 0),
                )
                if dx**2 + dy**2 + max(z - heights[row, column], 0) ** 2 < radius**2:
                    return True
    return False


@jit_leaf
def _in_box(x: float, y: float, z: float, radius: float, boxes: Array) -> bool:
    for b in range(len(boxes)):
        dx, dy = max(boxes[b, 0, 0] - x, x - boxes[b, 1, 0], 0), max(boxes[b, 0, 1] - y, y - boxes[b, 1, 1], 0)
        if dx**2 + dy**2 + max(boxes[b, 0, 2] - z, z - boxes[b, 1, 2], 0) ** 2 < radius**2:
            return True
    return False


@jit_leaf
def _hits_itself(
    motions: Array, centres: Array, clusters: Array, members: Array, placed: Array, starts: Array, bounds: Array
) -> bool:
    """Clusters are in order of body, and `starts` has each body's first. Boxes around the bodies are tried first."""
    for body in range(len(bounds)):
        for k in range(3):
            low, high = np.inf, -np.inf
            for c in range(starts[body], starts[body + 1]):
                low, high = min(low, placed[c, k] - clusters[c, 3]), max(high, placed[c, k] + clusters[c, 3])
            bounds[body, 0, k], bounds[body, 1, k] = low, high
    for body in range(NEIGHBOURS, len(bounds)):
        for other in range(body - NEIGHBOURS + 1):
            overlap, box = True, bounds[other : other + 1]
            for k in range(3):
                overlap &= bounds[body, 0, k] < box[0, 1, k] and box[0, 0, k] < bounds[body, 1, k]
            for a in range(starts[body], starts[body + overlap]):
                x, y, z, reach = placed[a, 0], placed[a, 1], placed[a, 2], clusters[a, 3]
                for b in range(starts[other], starts[other + _in_box(x, y, z, reach, box)]):
                    apart = (x - placed[b, 0]) ** 2 + (y - placed[b, 1]) ** 2 + (z - placed[b, 2]) ** 2
                    if apart < (reach + clusters[b, 3]) ** 2 and _clusters_meet(
                        motions, centres, clusters, members, a, b
                    ):
                        return True
    return False


@jit_leaf
def _clusters_meet(motions: Array, centres: Array, clusters: Array, members: Array, a: int, b: int) -> bool:
    limit = (SELF_MARGIN * (clusters[a, 4] + clusters[b, 4])) ** 2
    for i in range(members[a, 3], members[a, 3] + members[a, 0]):
        x, y, z = _moved(motions, members[a, 1], centres, i)
        for j in range(members[b, 3], members[b, 3] + members[b, 0]):
            u, v, w = _moved(motions, members[b, 1], centres, j)
            if (x - u) ** 2 + (y - v) ** 2 + (z - w) ** 2 < limit:
                return True
    return False
