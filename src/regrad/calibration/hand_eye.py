"""The camera's pose from views of a board.

The board is held by whichever of the base and the flange the camera is not on. So in every view,
T_holder_mount @ T_mount_camera @ T_camera_board is the same pose, T_holder_board.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from regrad.core.arrays import Array, Pose
from regrad.core.errors import InputError
from regrad.core.intrinsics import Intrinsics
from regrad.core.poses import invert, make_pose, transform

MIN_VIEWS = 8
MIN_SPREAD = np.radians(6)  # root mean square, about each of two axes
MAX_RESIDUAL = 1.5  # pixels, root mean square
OUTLIER = 4.0  # times the median view's residual
MAX_UNCERTAINTY = 0.004, np.radians(0.5)
MAX_SCALE_ERROR = 0.12


@dataclass(frozen=True, eq=False)
class BoardView:
    name: str
    T_holder_mount: Pose
    camera: Intrinsics
    corners: Array
    pixels: Array


@dataclass(frozen=True, eq=False)
class HandEye:
    T_mount_camera: Pose
    views: int
    outliers: list[str]
    residual: float
    """Pixels, root mean square."""
    uncertainty: tuple[float, float]
    """Metres and radians: twice the standard error, by leaving out each view in turn."""
    board_scale: float
    """Printers shrink pages, so the board's size is found too."""


def solve(views: Sequence[BoardView]) -> HandEye:
    _check_variety(views)
    start = _first_guess(views)
    fit = least_squares(_residuals, np.zeros(13), loss="cauchy", x_scale="jac", args=(start, views))
    errors = [float(np.sqrt(np.mean(_residuals(fit.x, start, [view]) ** 2))) for view in views]
    kept = [view for view, error in zip(views, errors, strict=True) if error < max(OUTLIER * np.median(errors), 1)]
    _check_variety(kept)
    fit = least_squares(_residuals, fit.x, x_scale="jac", args=(start, kept))
    residual, scale = float(np.sqrt(2 * np.mean(fit.fun**2))), 1 + float(fit.x[12])
    if residual > MAX_RESIDUAL or abs(scale - 1) > MAX_SCALE_ERROR:
        raise InputError(
            f"the views disagree by {residual:.1f} pixels, with the board at {scale:.0%} of its size; check "
            "camera.mount, the arm's model and the intrinsics, and that the board was rigid and the arm at rest"
        )
    owners = np.repeat(np.arange(len(kept)), [view.pixels.size for view in kept])
    shifts = np.array([np.linalg.lstsq(fit.jac[owners != k], fit.fun[owners != k], None)[0] for k in range(len(kept))])
    variances = (len(kept) - 1) * shifts.var(axis=0)
    uncertainty = 2 * float(variances[:3].sum()) ** 0.5, 2 * float(variances[3:6].sum()) ** 0.5
    if np.greater(uncertainty, MAX_UNCERTAINTY).any():
        raise InputError(
            f"these views fix the camera only to {1000 * uncertainty[0]:.1f} mm and {np.degrees(uncertainty[1]):.2f}°; "
            "add more, nearer the camera and tilted further"
        )
    outliers = [view.name for view in views if view not in kept]
    return HandEye(_nudged(start[0], fit.x[:6]), len(kept), outliers, residual, uncertainty, scale)


def _check_variety(views: Sequence[BoardView]) -> None:
    if len(views) < MIN_VIEWS:
        raise InputError(f"only {len(views)} views show the board and agree; {MIN_VIEWS} are needed, and 20 are better")
    turns = Rotation.from_matrix([view.T_holder_mount[:3, :3] for view in views])
    spreads = np.linalg.svd((turns.mean().inv() * turns).as_rotvec(), compute_uv=False) / len(views) ** 0.5
    if spreads[1] < MIN_SPREAD:
        raise InputError(
            "the flange turns about only one axis in these views, or hardly at all, which leaves the camera's "
            "position open; add views that are tilted by 20° or more in several directions"
        )


def _first_guess(views: Sequence[BoardView]) -> tuple[Pose, Pose]:
    boards = []
    for view in views:
        _, turn, shift = cv2.solvePnP(view.corners, view.pixels, view.camera.matrix, None, flags=cv2.SOLVEPNP_SQPNP)
        boards.append(make_pose(shift.ravel(), cv2.Rodrigues(turn)[0]))
    mounts, best = [view.T_holder_mount for view in views], (np.inf, np.eye(4), np.eye(4))
    # One wrong view spoils a closed-form answer, so several subsets are tried.
    for subset in np.random.default_rng(0).permuted(np.tile(np.arange(len(views)), (20, 1)), axis=1)[:, :5]:
        a, b = np.array(mounts)[subset], np.array(boards)[subset]
        turn, shift = cv2.calibrateHandEye(
            a[:, :3, :3], a[:, :3, 3], b[:, :3, :3], b[:, :3, 3], method=cv2.CALIB_HAND_EYE_PARK
        )
        guesses = np.array(mounts) @ (camera := make_pose(shift.ravel(), turn)) @ np.array(boards)
        misses = np.linalg.norm(guesses[:, :3, 3] - np.median(guesses[:, :3, 3], axis=0), axis=1)
        if np.median(misses) < best[0]:
            best = float(np.median(misses)), camera, guesses[misses.argmin()]
    return best[1], best[2]


def _nudged(pose: Pose, by: Array) -> Pose:
    return pose @ make_pose(by[:3], Rotation.from_rotvec(by[3:]).as_matrix())


def _residuals(nudges: Array, start: tuple[Pose, Pose], views: Sequence[BoardView]) -> Array:
    camera, board = _nudged(start[0], nudges[:6]), _nudged(start[1], nudges[6:12])
    seen = (transform(invert(v.T_holder_mount @ camera) @ board, (1 + nudges[12]) * v.corners) for v in views)
    return np.concatenate(
        [(v.camera.project(points) - v.pixels).ravel() for v, points in zip(views, seen, strict=True)]
    )
