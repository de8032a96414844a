"""Rigid transforms as 4×4 matrices."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from regrad.core.arrays import Array, Pose, unit
from regrad.core.errors import InputError

UP = np.array([0.0, 0.0, 1.0])
HALF_TURN = np.diag([-1.0, -1.0, 1.0, 1.0])  # about z


def make_pose(position: ArrayLike = (0, 0, 0), rotation: Array | None = None) -> Pose:
    pose = np.eye(4)
    pose[:3, 3] = position
    if rotation is not None:
        pose[:3, :3] = rotation
    return pose


def from_rpy(position: ArrayLike, rpy: ArrayLike) -> Pose:
    """Roll, pitch and yaw turn about the fixed x, y and z axes, as in URDF."""
    return make_pose(position, Rotation.from_euler("xyz", rpy).as_matrix())


def from_quaternion(position: ArrayLike, xyzw: ArrayLike) -> Pose:
    return make_pose(position, Rotation.from_quat(xyzw).as_matrix())


def quaternion_of(pose: Pose) -> Array:
    """The rotation as x, y, z, w."""
    return np.asarray(Rotation.from_matrix(pose[:3, :3]).as_quat())


def invert(pose: Pose) -> Pose:
    return make_pose(-pose[:3, :3].T @ pose[:3, 3], pose[:3, :3].T)


def transform(T_a_b: Pose, points_b: Array) -> Array:
    """Move points of shape (..., 3) from frame b to frame a."""
    points_a: Array = points_b @ T_a_b[:3, :3].T + T_a_b[:3, 3]
    return points_a


def shifted(pose: Pose, offset: ArrayLike) -> Pose:
    """The pose moved by an offset given in its parent's frame."""
    return make_pose(offset) @ pose


def gap_between(a: Pose, b: Pose) -> tuple[float, float]:
    """The distance and the angle."""
    cosine = (np.sum(a[:3, :3] * b[:3, :3]) - 1) / 2
    return float(np.linalg.norm((a - b)[:3, 3])), float(np.arccos(np.clip(cosine, -1, 1)))


def basis_along(z: Array) -> Array:
    """Rotations (..., 3, 3) whose third columns are the unit vectors `z`."""
    x = unit(np.cross(np.where(np.abs(z[..., 1:2]) < 0.9, [0.0, 1.0, 0.0], [1.0, 0.0, 0.0]), z))
    return np.stack([x, np.cross(z, x), z], axis=-1)


def look_at(eye: ArrayLike, target: ArrayLike) -> Pose:
    """The optical frame of an upright camera. Looking straight down, its x is the world's x."""
    ahead = unit(np.subtract(target, eye, dtype=float))
    right = unit(np.cross(ahead, UP)) if abs(ahead[2]) < 1 - 1e-9 else np.array([1.0, 0.0, 0.0])
    return make_pose(eye, np.column_stack([right, np.cross(ahead, right), ahead]))


def orbit(target: ArrayLike, distance: float, tilt: float, azimuth: float) -> Pose:
    """A camera that looks at `target` from `tilt` off the vertical."""
    direction = np.array([np.sin(tilt) * np.cos(azimuth), np.sin(tilt) * np.sin(azimuth), np.cos(tilt)])
    return look_at(np.asarray(target) + distance * direction, target)


def checked_pose(matrix: ArrayLike, name: str) -> Pose:
    pose = np.asarray(matrix, dtype=float)
    if pose.shape != (4, 4) or not np.isfinite(pose).all():
        raise InputError(f"{name} must be a 4×4 matrix of finite numbers; its shape is {pose.shape}")
    rotation = pose[:3, :3]
    is_rotation = np.allclose(rotation @ rotation.T, np.eye(3), atol=1e-3) and np.linalg.det(rotation) > 0
    if not is_rotation or not np.allclose(pose[3], [0, 0, 0, 1]):
        raise InputError(f"{name} is not a rigid transform: it needs a rotation, and a last row of 0 0 0 1")
    return pose
