"""Saving a frame as a frame folder."""

import json
from pathlib import Path

import numpy as np

from regrad.core.files import write_atomically
from regrad.core.frame import Frame
from regrad.core.pictures import save_image


def save_frame(folder: Path, frame: Frame) -> None:
    """Without its pose."""
    camera, millimetres = frame.intrinsics, np.rint(1000 * frame.depth)
    depth = np.where(millimetres <= np.iinfo(np.uint16).max, millimetres, 0).astype(np.uint16)
    for name, pixels in (("color.png", frame.color), ("depth.png", depth)):
        if pixels is not None:
            save_image(folder / name, pixels)
    info = {
        "image_width": camera.width,
        "image_height": camera.height,
        "camera_matrix": {"data": camera.matrix.ravel().tolist()},
    }
    write_atomically(folder / "camera_info.yaml", json.dumps(info).encode())
