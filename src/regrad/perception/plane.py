"""The plane that the objects stand on."""

import numpy as np

from regrad.core.arrays import Array, Mask, unit
from regrad.core.box import Box
from regrad.core.errors import InputError
from regrad.core.frame import Frame
from regrad.core.jit import jit
from regrad.core.polygons import footprint, inside
from regrad.core.poses import UP, basis_along

SAMPLES = 4000
HYPOTHESES = 150
CANDIDATES = 5
MIN_INLIERS = 30
MAX_SLOPE = np.radians(12)  # of the plane in the base frame, where the camera's pose is known
PILE_HEIGHT = (0.012, 0.3)  # m


def find_plane(frame: Frame, workspace: Box | None = None) -> Array:
    """(4,) in the scene's frame. The largest plane is often the floor or a wall, so the one chosen is that which
    best combines being in the middle of the view with having things stand on it."""
    rows, columns, points = _sample(frame, workspace)
    eye = frame.T_scene_camera[:3, 3].copy()
    tolerance = 0.003 + 0.003 * np.sum((points - eye) ** 2, axis=1)
    offsets = np.column_stack([rows, columns]) / frame.depth.shape - 0.5
    weights = np.exp(-np.sum(offsets**2, axis=1) / (2 * 0.25**2)) if workspace is None else np.ones(len(points))
    planes = _hypotheses(points, eye)
    if frame.T_base_camera is not None:
        planes = planes[planes[:, :3] @ UP > np.cos(MAX_SLOPE)]
    near = _near(planes, points.T.copy(), tolerance)
    unclaimed = np.ones(len(points), np.float32)
    candidates: list[tuple[float, int, Array]] = []
    while len(candidates) < CANDIDATES and len(planes) and (near @ unclaimed).max() >= MIN_INLIERS:
        inliers = near[(near @ (weights.astype(np.float32) * unclaimed)).argmax()] > 0
        unclaimed *= ~inliers
        plane, inliers = _refined(points, inliers, tolerance, eye)
        unclaimed *= ~inliers
        candidates.append((_merit(plane, points, inliers, weights, frame), len(candidates), plane))
    if not candidates:
        hint = "" if frame.T_base_camera is None else " that is level in the base frame; check the camera's pose"
        raise InputError(f"the depth image shows no supporting plane{hint}")
    return max(candidates)[2]


def _sample(frame: Frame, workspace: Box | None) -> tuple[Array, Array, Array]:
    stride = max(int(np.sqrt(frame.depth.size / SAMPLES) / 2), 1)
    usable = frame.depth[::stride, ::stride] > 0
    points = frame.intrinsics.unproject(frame.depth, frame.T_scene_camera, stride)
    if workspace is not None:
        usable &= workspace.contains(points)
    rows, columns = np.nonzero(usable)
    if len(rows) < MIN_INLIERS:
        where = "" if workspace is None else " inside the workspace; check the camera's pose"
        raise InputError(f"the depth image has almost no readings{where}")
    kept = np.random.default_rng(0).permutation(len(rows))[:SAMPLES]
    rows, columns = rows[kept], columns[kept]
    return rows * stride, columns * stride, points[rows, columns].astype(float)


def _hypotheses(points: Array, eye: Array) -> Array:
    """Planes through three points each. Two are the nearest of a few draws, so likely on the first one's surface."""
    rng = np.random.default_rng(0)
    first, draws = (
        points[rng.integers(len(points), size=HYPOTHESES)],
        points[rng.integers(len(points), size=(HYPOTHESES, 16))],
    )
    nearest = np.argsort(np.linalg.norm(draws - first[:, None], axis=2), axis=1)[:, :2, None]
    sides = np.take_along_axis(draws, nearest, axis=1) - first[:, None]
    normals = unit(np.cross(sides[:, 0], sides[:, 1]))
    normals *= np.sign(np.sum(normals * (eye - first), axis=1, keepdims=True))
    return np.column_stack([normals, -np.sum(normals * first, axis=1)])[normals.any(axis=1)]


@jit
def _near(planes: Array, columns: Array, tolerance: Array) -> Array:
    """(planes, points) ones where the point is on the plane."""
    near, xs, ys, zs = np.empty((len(planes), len(tolerance)), np.float32), columns[0], columns[1], columns[2]
    for k, (a, b, c, d) in enumerate(planes):
        for i in range(len(tolerance)):
            near[k, i] = abs(a * xs[i] + b * ys[i] + c * zs[i] + d) < tolerance[i]
    return near


@jit
def _refined(points: Array, inliers: Mask, tolerance: Array, eye: Array) -> tuple[Array, Mask]:
    plane, closer = np.empty(4), np.empty_like(inliers)
    for share in (1.0, 1.0, 0.7, 0.7):
        total, centre, moments = 0.0, np.zeros(3), np.zeros((3, 3))
        for i in range(len(points)):
            weight = inliers[i] / tolerance[i] ** 2
            total += weight
            for a in range(3 * inliers[i]):
                centre[a] += weight * points[i, a]
                for b in range(3):
                    moments[a, b] += weight * points[i, a] * points[i, b]
        centre /= total
        normal = np.linalg.eigh(moments / total - np.outer(centre, centre))[1][:, 0]
        x, y, z = normal * np.sign((normal * (eye - centre)).sum())
        plane[0], plane[1], plane[2], plane[3] = x, y, z, -(x * centre[0] + y * centre[1] + z * centre[2])
        for i in range(len(points)):
            closer[i] = abs(x * points[i, 0] + y * points[i, 1] + z * points[i, 2] + plane[3]) < share * tolerance[i]
        inliers = closer.copy() if closer.sum() >= MIN_INLIERS else inliers
    return plane, inliers


def _merit(plane: Array, points: Array, inliers: Mask, weights: Array, frame: Frame) -> float:
    heights = points @ plane[:3] + plane[3]
    flat, is_over = points @ basis_along(plane[:3]), heights > PILE_HEIGHT[0]
    is_over[is_over] = inside(flat[is_over], footprint(flat[inliers]))
    standing = weights[is_over & (heights < PILE_HEIGHT[1])].sum()
    # A floor has the table far over it, and the top of a box has the table close under it.
    overhead = weights[is_over & (heights > PILE_HEIGHT[1])].sum()
    beneath = weights[(heights < -PILE_HEIGHT[0]) & (heights > -PILE_HEIGHT[1])].sum()
    own = weights[inliers].sum()
    merit = own**0.5 * (standing + 0.01 * weights.sum()) * (own / (own + overhead + beneath)) ** 2
    if frame.T_base_camera is None:
        # An upright camera sees a table's normal point up the image, and a wall's point down it or sideways.
        merit *= np.exp(-(max(plane[1] + 0.1, 0) ** 2) / 0.08 - plane[0] ** 2 / 0.3)
    return float(merit)
