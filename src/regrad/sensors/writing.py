"""Saving a frame as a frame folder."""

import io
import json
from pathlib import Path

import numpy as np
from PIL import Image

from regrad.core.files import write_atomically
from regrad.core.frame import Frame


def save_frame(folder: Path, frame: Frame) -> None:
    """Without its pose."""
    camera, millimetres = frame.intrinsics, np.rint(1000 * frame.depth)
    depth = np.where(millimetres <= np.iinfo(np.uint16).max, millimetres, 0).astype(np.uint16)
    for name, pixels in (("color.png", frame.color), ("depth.png", depth)):
        if pixels is not None:
            Image.fromarray(pixels).save(content := io.BytesIO(), "PNG", compress_level=1)
            write_atomically(folder / name, content.getvalue())
    info = {
        "image_width": camera.width,
        "image_height": camera.height,
        "camera_matrix": {"data": camera.matrix.ravel().tolist()},
    }
    write_atomically(folder / "camera_info.yaml", json.dumps(info).encode())
