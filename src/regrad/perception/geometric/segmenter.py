"""Objects as surfaces bounded by jumps in depth and by concave creases, which is where things meet."""

import cv2
import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from regrad.core.arrays import Array, Mask, unit
from regrad.perception.regions import grow, plausible
from regrad.perception.tabletop import Tabletop

CREASE_REACH = 0.006  # m to each side of a pixel
CREASE = 0.42  # how fast the normals converge across it; about 25°, more than inside a mug
JUMP = 0.009  # m between neighbouring pixels
MIN_CORE = 1.5e-4  # m²
HOLLOW = -0.15  # the correlation of position and normal over the inside of a vessel
RIM_TOLERANCE = 0.015  # m


class CreaseSegmenter:
    def segment(self, table: Tabletop) -> Array:
        raised, points = table.raised, table.smooth_points
        if not raised.any():
            return np.zeros(raised.shape, np.int32)
        normals = np.zeros_like(points)
        normals[raised] = table.normals_at(*np.nonzero(raised))
        normals = unit(cv2.blur(normals, (3, 3)))
        pixel = float(np.median(table.frame.depth[raised])) / table.frame.intrinsics.fx
        cores = raised & ~_creases(points, normals, raised, max(round(CREASE_REACH / pixel), 2)) & ~_jumps(table)
        cores = cv2.morphologyEx(cores.astype(np.uint8), cv2.MORPH_OPEN, np.ones((2, 2)))
        _, labels, stats, _ = cv2.connectedComponentsWithStats(cores, connectivity=4)
        labels *= (stats[:, cv2.CC_STAT_AREA] * pixel**2 > MIN_CORE)[labels] & raised
        labels = _join_vessels(grow(labels, points, raised, JUMP, 12), points, normals)
        skirt = table.seen & (points[..., 2] > 0.4 * table.clearance)
        return plausible(table, grow(labels, points, skirt, JUMP, 2))


def _creases(points: Array, normals: Array, raised: Mask, reach: int) -> Mask:
    creases, slant = np.zeros_like(raised), round(0.7 * reach)
    rows, columns = np.nonzero(raised[reach:-reach, reach:-reach])
    rows, columns = rows + reach, columns + reach
    for dv, du in ((0, reach), (reach, 0), (slant, slant), (slant, -slant)):
        a, b = (rows - dv, columns - du), (rows + dv, columns + du)
        chord = unit(points[b] - points[a])
        is_concave = np.sum((normals[a] - normals[b]) * chord, axis=1) > CREASE
        # A low step has the same normal on both sides, but the chord across it leaves their plane.
        is_step = np.abs(np.sum((normals[a] + normals[b]) * (points[b] - points[a]), axis=1)) > 2 * JUMP
        creases[rows, columns] |= raised[a] & raised[b] & (is_concave | is_step)
    return creases


def _jumps(table: Tabletop) -> Mask:
    depth = table.frame.depth
    return np.asarray(np.abs(cv2.Laplacian(depth, -1, ksize=1)) > JUMP + 0.008 * depth**2)


def _join_vessels(labels: Array, points: Array, normals: Array) -> Array:
    """The inside of a bowl is cut off from its outside by the rim. Join a hollow to what shares its top edge."""
    owned = labels > 0
    owners, points, normals = labels[owned][::3], points[owned][::3], normals[owned][::3]
    regions = {i: (points[owners == i], normals[owners == i]) for i in np.unique(owners)}
    tops = {i: own[own[:, 2] > np.percentile(own[:, 2], 97) - RIM_TOLERANCE] for i, (own, _) in regions.items()}
    pairs = []
    for inner, (own, own_normals) in regions.items():
        offsets = own - own.mean(axis=0)
        if np.sum(offsets * own_normals) < HOLLOW * np.linalg.norm(offsets, axis=1).sum():
            tree = KDTree(tops[inner])
            gaps = {
                i: tree.query(top)[0].min()
                for i, top in tops.items()
                if i != inner and abs(top[:, 2].max() - tops[inner][:, 2].max()) < RIM_TOLERANCE
            }
            pairs += [(inner, i) for i, gap in gaps.items() if gap < RIM_TOLERANCE]
    size = labels.max() + 1
    joined = coo_matrix((np.ones(len(pairs)), np.array(pairs, int).reshape(-1, 2).T), (size, size))
    return np.asarray(connected_components(joined, directed=False)[1][labels])
