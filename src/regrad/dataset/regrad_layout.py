"""What REGRAD's published layouts fix: where files go, and their conventions."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

import numpy as np

from regrad.core.poses import make_pose

BLENDER_TO_OPTICAL = np.diag([1.0, -1.0, -1.0, 1.0])
FINGER_LENGTH = 0.06  # m, of REGRAD's gripper
MAX_OPENING = 0.12
T_GRASP_ROOT = make_pose((0, 0, 0.01 - FINGER_LENGTH), np.array([[0, 0, -1], [0, 1, 0], [1, 0, 0]]))
"""REGRAD's grasp frame in ours: x is the approach, y the closing direction, and the origin is at the fingers' root."""
SPLIT_NAMES = {"seen_val": "seen_valid", "unseen_val": "unseen_valid"}
V1_MAX_ID = 25  # its masks hold 10·id + 1 in a byte


class Version(StrEnum):
    V1 = "v1"
    V2 = "v2"


@dataclass(frozen=True)
class ViewFiles:
    color: Path
    depth: Path
    mask: Path
    camera: Path
    """V2 has no such file of its own; without it, the paper's camera is assumed."""
    cloud: Path
    rectangles: Path


def view_files(split: Path, version: Version, scene: str, view: str) -> ViewFiles:
    folder = split / scene / view
    if version == Version.V1:
        images = folder / "rgb.jpg", folder / "depth.png", folder / "segment.jpg"
    else:
        name = f"{scene}_{view}"
        images = (
            split / f"RGBImages/{name}.jpg",
            split / f"DepthImages/{name}.png",
            split / f"SegmentationImages/{name}.png",
        )
    return ViewFiles(
        *images, folder / "camera_info.json", split / scene / f"{scene}_view_{view}.p", folder / f"{view}.json"
    )
