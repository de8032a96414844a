"""What a fixed camera sees of an object in the air: how it has turned in the hand, and what was hidden."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from regrad.core.arrays import Array, Pose, one_per_voxel
from regrad.core.frame import Frame
from regrad.core.poses import UP, invert, make_pose, transform
from regrad.picking.held import HIDDEN_DEPTH, SPACING, HeldObject, pieces
from regrad.picking.place_plan import Load
from regrad.picking.upsets import JOINED, nearer

MIN_SURPRISES = 4  # points outside the space that was allowed for
GATES = np.geomspace(0.03, 0.006, 12)  # m within which points are paired, in each round of the fit
STIFFNESS = np.diag([0.003] * 3 + [2.0] * 3)  # m² for a turn, and points for a shift; holds what no surface fixes
MIN_POINTS = 30
MIN_TILT = np.radians(4)
ON_SURFACE = 0.002  # m
MIN_FIT, MIN_GAIN = 0.7, 0.15  # of the new points that the fit must explain, and more than were explained without it


def seen_aloft(load: Load, look: Frame, aloft: Frame, T_base_flange: Pose) -> Load:
    """The same load, unless the camera shows that it differs."""
    held, is_new = load.held, nearer(look, aloft)
    new = _joined_to(held.points, transform(load.T_base_flange @ invert(T_base_flange), aloft.points[is_new]))
    if (back := _turn_back(held, new, load.grasp.pose[:3, 3])) is not None:
        # As if the hand had taken it from elsewhere.
        load, new = replace(load, T_base_flange=back @ load.T_base_flange), transform(back, new)
    new = new[one_per_voxel(new, SPACING)]
    surprises = new[KDTree(held.points).query(new)[0] > 1.5 * SPACING]
    if len(surprises) < MIN_SURPRISES:
        return load
    points = np.vstack([held.points, surprises, surprises - HIDDEN_DEPTH * UP])
    return replace(load, held=replace(held, points=points, bottom=min(held.bottom, float(surprises[:, 2].min()))))


def _joined_to(known: Array, points: Array) -> Array:
    points = points[one_per_voxel(points, SPACING / 2)]
    tree = KDTree(np.vstack([known, points[one_per_voxel(points, SPACING)]]))
    groups = pieces(tree, JOINED)
    return np.asarray(points[np.isin(groups[tree.query(points)[1]], groups[: len(known)])])


def _turn_back(held: HeldObject, new: Array, pivot: Array) -> Pose | None:
    """The motion that lays the new points on the surface seen before, by point-to-plane ICP, if it clearly does."""
    if len(new) < MIN_POINTS:
        return None
    tree, motion = KDTree(held.seen), np.eye(4)

    def paired(gate: float) -> tuple[Array, Array, Array]:
        points = transform(motion, new)
        distances, nearest = tree.query(points)
        points, nearest = points[distances < gate], nearest[distances < gate]
        return points, held.normals[nearest], ((held.seen[nearest] - points) * held.normals[nearest]).sum(axis=1)

    def explained() -> float:
        return float((np.abs(paired(GATES[-1])[2]) < ON_SURFACE).sum() / len(new))

    before = explained()
    for gate in GATES:
        points, normals, errors = paired(gate)
        effects = np.hstack([np.cross(points - pivot, normals), normals])
        weighted = effects.T / (1 + (4 * errors / gate) ** 2)
        turn, shift = np.linalg.solve(weighted @ effects + STIFFNESS, weighted @ errors).reshape(2, 3)
        motion = make_pose(pivot + shift, Rotation.from_rotvec(turn).as_matrix()) @ make_pose(-pivot) @ motion
    is_clear = explained() > max(MIN_FIT, before + MIN_GAIN) and motion[2, 2] < np.cos(MIN_TILT)
    return motion if is_clear else None
