"""What the mask network sees: a window of the frame, resampled to about the same pixel size for any camera."""

from dataclasses import dataclass

import cv2
import numpy as np

from regrad.core.arrays import Array, Mask, Pose
from regrad.perception.tabletop import Tabletop

PIXEL_SIZE = 0.003  # m on the objects
CHANNELS = 12
STRIDE = 32  # the network's coarsest pixel
CONTEXT = 0.05  # m around the objects that the network also sees
MAX_PIXELS = 448 * 352


@dataclass(frozen=True, eq=False)
class MaskInputs:
    features: Array
    """(CHANNELS, H, W)"""
    source: Array
    """(H, W) the flat index of the window's pixel whose depth each pixel has. Holes take their nearest reading."""


def pile_inputs(table: Tabletop, is_object: Mask) -> tuple[tuple[slice, slice], MaskInputs]:
    """The window around these pixels, and the inputs for it."""
    frame = table.frame
    pixel = float(np.median(frame.depth[is_object][::7])) / frame.intrinsics.fx
    left, top, width, height = cv2.boundingRect(is_object.view(np.uint8))
    margin = round(CONTEXT / pixel)
    window = np.s_[max(top - margin, 0) : top + height + margin, max(left - margin, 0) : left + width + margin]
    depth = np.ascontiguousarray(frame.depth[window])
    scale = min(pixel / PIXEL_SIZE, 1.0, (MAX_PIXELS / depth.size) ** 0.5)
    columns, rows = (max(round(side * scale / STRIDE), 2) * STRIDE for side in depth.shape[::-1])
    color = None if frame.color is None else frame.color[window]
    return window, mask_inputs(depth, color, frame.intrinsics.rays[window], table.T_table_camera, (columns, rows))


def mask_inputs(
    depth: Array, color: Array | None, rays: Array, T_table_camera: Pose, size: tuple[int, int]
) -> MaskInputs:
    """`size` is the width and height to resample the window to."""
    index = np.arange(depth.size, dtype=np.int32).reshape(depth.shape)
    source = cv2.resize(index, size, interpolation=cv2.INTER_NEAREST_EXACT)
    seen = depth.ravel()[source] > 0
    if seen.any() and not seen.all():
        nearest = cv2.distanceTransformWithLabels(
            (~seen).astype(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
        )[1]
        source = source[seen][nearest - 1]
    # The median calms the noise, but next to a hole or a jump it may take the other side's depth.
    raw, calm = depth.ravel()[source], cv2.medianBlur(depth, 3).ravel()[source]
    z = np.where(np.abs(calm - raw) < 0.006, calm, raw)
    own_rays = cv2.resize(rays, size, interpolation=cv2.INTER_NEAREST_EXACT)
    up = T_table_camera[2, :3].astype(np.float32)
    descent = own_rays @ up
    height = z * (rays.reshape(-1, 3)[source] @ up) + np.float32(T_table_camera[2, 3])
    across, down = np.diff(z, axis=1, append=z[:, -1:]), np.diff(z, axis=0, append=z[-1:])
    features = np.zeros((CHANNELS, *z.shape), np.float32)
    features[:9] = (
        np.clip(height / 0.12, -1.5, 3) - 0.5,
        np.tanh(height / 0.012),
        ~seen,
        np.tanh(across / (2 * PIXEL_SIZE)) * 2,
        np.tanh(down / (2 * PIXEL_SIZE)) * 2,
        np.tanh(across / 0.04) * 3,
        np.tanh(down / 0.04) * 3,
        np.tanh(cv2.magnitude(cv2.Sobel(height, -1, 1, 0), cv2.Sobel(height, -1, 0, 1)) / (12 * PIXEL_SIZE)) * 2,
        (descent + 0.7) * 3,
    )
    if color is not None:
        features[9:] = cv2.resize(color, size, interpolation=cv2.INTER_AREA).transpose(2, 0, 1) / np.float32(80) - 1.5
    return MaskInputs(features, source)
