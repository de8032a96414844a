"""The hand-held tool: a cube of markers on tongs or a stick. Printing it, and finding its pose in a frame."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy.spatial.transform import Rotation

from regrad.core.arrays import Array, Pose, unit
from regrad.core.errors import InputError
from regrad.core.frame import Frame
from regrad.core.poses import make_pose
from regrad.core.sheets import PIXELS_PER_METRE, blank_page, save_page

SIDE, MARKER = 0.06, 0.045  # m
MARKERS = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
FACES = {30: (0, 0), 31: (1, 0), 32: (-1, 0), 33: (0, 1), 34: (0, -1)}
"""Each marker's column and row on the sheet, from the middle one. The calibration board uses lower ids."""
LABELS = {30: "back", 33: "fingers", 34: "thumb"}
SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2
MIN_FACING = np.cos(np.radians(65))
MIN_READINGS = 100  # of depth on a face
MAX_MISFIT = 0.004  # m, root mean square, between the seen corners and the cube's


def face_points(marker: int, flat: Array) -> Array:
    """Points (..., 2) of a face, rightward and downward from its middle, in the cube's frame, whose axes are the
    grasp's. The middle face is the back, and the others fold forward from it."""
    column, row = FACES[marker]
    fold = Rotation.from_rotvec(np.pi / 2 * np.array([-row, column, 0])).as_matrix()
    on_back = np.concatenate([flat, np.full((*flat.shape[:-1], 1), -SIDE / 2)], axis=-1)
    return np.asarray(on_back @ fold * [-1, -1, 1])


def cube_net(pixels_per_metre: int) -> Array:
    """The five faces, unfolded."""
    side, inner = round(SIDE * pixels_per_metre), round(MARKER * pixels_per_metre)
    net = np.full((3 * side, 3 * side), 255, np.uint8)
    for marker, (column, row) in FACES.items():
        top, left = ((place + 1) * side + (side - inner) // 2 for place in (row, column))
        net[top : top + inner, left : left + inner] = MARKERS.generateImageMarker(marker, inner)
    return net


def save_sheet(path: Path) -> None:
    page, net, side = blank_page(), Image.fromarray(cube_net(PIXELS_PER_METRE)), SIDE * PIXELS_PER_METRE
    pen, corner = ImageDraw.Draw(page), np.array([150, (page.height - net.height) // 2])
    page.paste(net, tuple(corner.tolist()))
    for marker, place in FACES.items():
        low = corner + side * np.add(place, 1)
        pen.rectangle([*low, *(low + side)], outline=0)
        pen.text((low[0] + side / 2, low[1] + side - 16), LABELS.get(marker, ""), 0, ImageFont.load_default(22), "mm")
    steps = (
        f"regrad teach tool\n\n1. Print at 100%, for faces of {1000 * SIDE:g} mm.\n"
        "2. Cut out the cross, and glue it\n    over a stiff cube of that size.\n"
        "3. Fix the cube's bare face to the\n    handle's end of tongs or a stick,\n"
        "    which must point straight out of it.\n4. The tongs close from 'fingers'\n    to 'thumb'.\n"
        "5. Measure from the cube's centre to\n    1 cm short of the tips, and give\n    that as --reach, in metres."
    )
    pen.text((corner[0] + net.width + 60, corner[1]), steps, 0, ImageFont.load_default(40), spacing=22)
    save_page(page, path)


@dataclass(frozen=True)
class Sighting:
    is_in_view: bool
    T_camera_cube: Pose | None = None
    """None unless a face is seen well enough, and with depth."""


def find_cube(frame: Frame) -> Sighting:
    """The corners come from the colour image and their distances from the depth, so that a grasp is where the depth
    puts the objects, whatever its bias."""
    if frame.color is None:
        raise InputError("the tool is found by its markers, which needs colour images")
    parameters = cv2.aruco.DetectorParameters()
    parameters.cornerRefinementMethod = cv2.aruco.CORNER_REFINE_SUBPIX
    outlines, ids, _ = cv2.aruco.ArucoDetector(MARKERS, parameters).detectMarkers(frame.color)
    seen = {
        int(i): outline[0] for i, outline in zip(np.ravel(ids) if outlines else (), outlines, strict=True) if i in FACES
    }
    faces = {marker: found for marker, outline in seen.items() if (found := _corners(frame, outline)) is not None}
    if not faces:
        return Sighting(bool(seen))
    measured = np.concatenate(list(faces.values()))
    model = np.concatenate([face_points(marker, MARKER * SQUARE) for marker in faces])
    weights = np.repeat([cv2.contourArea(seen[marker]) for marker in faces], len(SQUARE))
    here, there = (np.average(points, axis=0, weights=weights) for points in (measured, model))
    turn, misfit = Rotation.align_vectors(measured - here, model - there, weights / weights.sum())[:2]
    return Sighting(True, make_pose(here - turn.apply(there), turn.as_matrix()) if misfit < MAX_MISFIT else None)


def _corners(frame: Frame, outline: Array) -> Array | None:
    """Where the corners' rays meet the plane through the marker's depth."""
    inside = cv2.fillConvexPoly(np.zeros(frame.depth.shape, np.uint8), np.rint(outline).astype(np.int32), 1)
    rows, columns = np.nonzero(inside & (frame.depth > 0))
    rays, nearness = frame.intrinsics.rays[rows, columns].astype(float), 1 / frame.depth[rows, columns].astype(float)
    if len(rays) < MIN_READINGS:
        return None
    plane = np.linalg.lstsq(rays, nearness, rcond=None)[0]
    errors = np.abs(rays @ plane - nearness)
    kept = errors <= 4 * np.median(errors)
    plane = np.linalg.lstsq(rays[kept], nearness[kept], rcond=None)[0]
    to_corners = np.column_stack([outline, np.ones(len(outline))]) @ np.linalg.inv(frame.intrinsics.matrix).T
    is_facing = unit(plane) @ unit(to_corners.mean(axis=0)) > MIN_FACING
    return to_corners / (to_corners @ plane)[:, None] if is_facing else None
