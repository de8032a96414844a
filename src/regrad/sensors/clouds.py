"""Point clouds that still have a camera's rows and columns."""

import re
import struct
from pathlib import Path

import numpy as np
from scipy import ndimage

from regrad.core.arrays import Array
from regrad.core.errors import InputError
from regrad.core.frame import MAX_IMAGE_SIDE, MIN_IMAGE_SIDE, Frame
from regrad.core.intrinsics import Intrinsics
from regrad.sensors.camera_files import read_calibration
from regrad.sensors.files import given_pose
from regrad.sensors.images import check_size
from regrad.sensors.registration import redraw
from regrad.sensors.saved import Hints
from regrad.sensors.units import in_metres

CLOUD_SUFFIXES = (".pcd", ".ply")
HEADER_BYTES = 16384
ASPECTS = (0.4, 2.5)  # width over height, of the grids tried for a cloud that does not state its own
PINHOLE_ERROR = 0.25  # pixels; a grid that a pinhole fits worse than this is redrawn
MAX_GRID_ERROR = 0.02  # of the width; a lens's distortion stays under this
FIT_POINTS = 5000


def read_cloud(path: Path, hints: Hints) -> Frame:
    """The points must be in the camera's frame, with z ahead and y down or, as in OpenGL, z behind and y up."""
    points, colors, stated_width = _read(path)
    if np.count_nonzero(points[:, 2] < 0) > np.count_nonzero(points[:, 2] > 0):
        points = points * np.array([1, -1, -1], np.float32)
    depth = in_metres(np.where(np.isfinite(points).all(axis=1), points[:, 2], 0)[:, None], str(path), hints.depth_scale)
    (seen,) = np.nonzero(depth[:, 0])
    rays = np.ones(points.shape, np.float32)
    rays[seen] = points[seen] / points[seen, 2:]
    sample = np.random.default_rng(0).choice(seen, FIT_POINTS)
    fits = [_fit(sample, rays[sample], width, len(points) // width) for width in _widths(len(points), stated_width)]
    error, camera = min(filter(None, fits), key=lambda fit: fit[0], default=(np.inf, None))
    if camera is None or error > MAX_GRID_ERROR * camera.width:
        camera = _given_camera(path, hints)
        nearest = _nearest_points(seen, rays, depth[:, 0], camera)
        image = np.where(nearest >= 0, depth[nearest, 0], 0)
    elif error > PINHOLE_ERROR:
        nearest = _nearest_points(seen, rays, depth[:, 0], camera)
        grid = camera.height, camera.width
        image = redraw(rays.reshape(*grid, 3), depth.reshape(grid), np.eye(4), camera)
    else:
        nearest = np.arange(len(points)).reshape(camera.height, camera.width)
        image = depth[nearest, 0]
    filled = tuple(ndimage.distance_transform_edt(nearest < 0, return_distances=False, return_indices=True))
    return Frame(None if colors is None else colors[nearest[filled]], image, camera, given_pose(hints))


def _read(path: Path) -> tuple[Array, Array | None, int | None]:
    """Points (N, 3), RGB (N, 3), and the width of the grid if the header states one."""
    with path.open("rb") as file:
        header = file.read(HEADER_BYTES)

    def stated(key: bytes) -> int:
        found = re.search(rb"(?m)^" + key + rb" +(\d{1,18})", header)
        return int(found[1]) if found else 0

    width, height = stated(rb"(?:WIDTH|obj_info num_cols)"), stated(rb"(?:HEIGHT|obj_info num_rows)")
    if height > 1:
        check_size(path, width, height)
    if (count := stated(rb"(?:POINTS|element vertex)")) > MAX_IMAGE_SIDE**2:
        raise InputError(f"{path} has {count} points; the limit is {MAX_IMAGE_SIDE}×{MAX_IMAGE_SIDE}")
    try:
        points, colors = _read_pcd(path, header) if path.suffix.lower() == ".pcd" else _read_ply(path)
        if not 0 < len(points) == count:
            raise ValueError(f"it has {len(points)} points and its header says {count}")
    except (ValueError, LookupError, TypeError, OverflowError, RuntimeError, struct.error) as error:
        raise InputError(f"{path} is not a readable point cloud: {' '.join(str(error).split())[:200]}") from error
    return np.asarray(points, np.float32), colors, width if height > 1 and width * height == count else None


def _read_pcd(path: Path, header: bytes) -> tuple[Array, Array | None]:
    if text := re.search(rb"(?m)^DATA +ascii", header):
        return _read_pcd_text(path, header[: text.end()].decode().splitlines())
    import open3d as o3d

    with o3d.utility.VerbosityContextManager(o3d.utility.VerbosityLevel.Error):
        cloud = o3d.t.io.read_point_cloud(str(path), format="pcd")
    if cloud.is_empty():
        raise ValueError("it is cut short, or its header is damaged")
    return cloud.point.positions.numpy(), cloud.point.colors.numpy() if "colors" in cloud.point else None


def _read_pcd_text(path: Path, header: list[str]) -> tuple[Array, Array | None]:
    """Open3D would misread PCL's colours, and make up the points of a file that is cut short."""
    entries = {key: values for key, *values in map(str.split, filter(str.strip, header))}
    names = np.repeat(entries["FIELDS"], np.array(entries.get("COUNT", 1), np.uint16))
    columns = dict(zip(names, np.loadtxt(path, skiprows=len(header), ndmin=2).T, strict=True))
    points, packed = np.column_stack([columns[axis] for axis in "xyz"]), columns.get("rgb", columns.get("rgba"))
    if packed is None:
        return points, None
    # Some releases of PCL print the integer, even in a field that they declare as a float.
    is_whole = np.all((packed == np.rint(packed)) & (np.abs(packed) < 2**32))
    bits = packed.astype(np.int64).astype("<u4") if is_whole else packed.astype("<f4")
    return points, bits.view(np.uint8).reshape(-1, 4)[:, 2::-1]


def _read_ply(path: Path) -> tuple[Array, Array | None]:
    from trimesh.exchange.ply import load_ply

    with path.open("rb") as file:
        cloud = load_ply(file, fix_texture=False, skip_materials=True)
    colors = cloud.get("vertex_colors")
    if colors is not None and colors.dtype.kind == "f" and colors.max() <= 1:
        colors = np.rint(colors * 255)
    return cloud["vertices"], None if colors is None else colors[:, :3].astype(np.uint8)


def _widths(count: int, stated: int | None) -> list[int]:
    sides = range(MIN_IMAGE_SIDE, MAX_IMAGE_SIDE + 1)
    return [stated] if stated else [w for w in sides if count % w == 0 and ASPECTS[0] <= w * w / count <= ASPECTS[1]]


def _fit(indices: Array, rays: Array, width: int, height: int) -> tuple[float, Intrinsics] | None:
    """The pinhole that best sends these rays to their places in a grid, and its RMS error in pixels."""
    pixels = np.column_stack([indices % width, indices // width])
    (fx, cx), (fy, cy) = (np.linalg.lstsq(rays[:, [k, 2]].astype(float), pixels[:, k], rcond=None)[0] for k in (0, 1))
    if not min(fx, fy) > 0:
        return None
    camera = Intrinsics(float(fx), float(fy), float(cx), float(cy), width, height)
    return float(np.sqrt(np.mean((camera.project(rays) - pixels) ** 2))), camera


def _given_camera(path: Path, hints: Hints) -> Intrinsics:
    calibration = read_calibration(hints.intrinsics) if hints.intrinsics else None
    if calibration is None or calibration.size is None:
        raise InputError(
            f"{path} is not an organised cloud in the camera's frame; if it is in that frame, "
            "give the camera's matrix and image size with --intrinsics"
        )
    check_size(hints.intrinsics, *calibration.size)
    return calibration.lens(*calibration.size).pinhole


def _nearest_points(seen: Array, rays: Array, depth: Array, camera: Intrinsics) -> Array:
    """(H, W) the index of the nearest point in each pixel, or -1."""
    far_first = seen[np.argsort(-depth[seen])]
    pixels = np.rint(camera.project(rays[far_first]))
    is_in_view = ((pixels >= 0) & (pixels < [camera.width, camera.height])).all(axis=1)
    columns, rows = pixels[is_in_view].astype(int).T
    nearest = np.full((camera.height, camera.width), -1)
    nearest[rows, columns] = far_first[is_in_view]
    return nearest
