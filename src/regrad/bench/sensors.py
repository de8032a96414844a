"""`noise`: the same statistics of real depth images and of the sensor models."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from regrad.core.choices import Preset
from regrad.core.frame import Frame
from regrad.dataset.generator import Options, generate_scene
from regrad.perception.plane import find_plane
from regrad.perception.tabletop import Tabletop
from regrad.sensors.files import read_frame
from regrad.sim.noise import SENSORS

RANGE = (0.6, 1.1)  # m; noise grows with distance, so only this much is compared
STATISTICS = ("table_rms_mm", "pixel_rms_mm", "equal_neighbours", "holes_at_objects")


def noise_report(folders: Iterable[Path], seed: int, numbers: Iterable[int]) -> dict[str, Any]:
    """Medians over frames."""
    rows = {
        folder.name: [_statistics(read_frame(path.parent)) for path in sorted(folder.glob("*/depth.png"))]
        for folder in folders
    }
    rng = np.random.default_rng(seed)
    for number in numbers:
        view = generate_scene(Options(preset=Preset.STACKS, seed=seed, views=1, color=False, grasps=0), number).views[0]
        for name, sensor in SENSORS.items():
            if name != "paper_augmentations":  # its result is a picture, and has no metric noise
                depth = sensor(view.frame.depth, view.labels, view.intrinsics.fx, rng)[0].round(3)
                rows.setdefault(name, []).append(_statistics(Frame(None, depth, view.intrinsics, view.T_world_camera)))
    measured = {name: [row for row in values if row] for name, values in rows.items()}
    return {
        name: dict(zip(STATISTICS, np.median(values, axis=0).round(2).tolist(), strict=True))
        for name, values in measured.items()
        if values
    }


def _statistics(frame: Frame) -> list[float]:
    """On the table: deviation from the plane, and from the 5×5 mean; the percentage of pixels equal to the next.
    Within five pixels of objects: the percentage without depth."""
    table, depth = Tabletop(frame, find_plane(frame)), frame.depth
    heights, square = table.points[..., 2], np.ones((11, 11), np.uint8)
    level = table.seen & (np.abs(heights) < 0.01) & (depth > RANGE[0]) & (depth < RANGE[1])
    level = cv2.erode(level.astype(np.uint8), square) > 0
    near = cv2.dilate((table.raised & (heights > 0.015)).astype(np.uint8), square) > 0
    if level.sum() < 2000 or not near.any():
        return []
    rough = (depth - cv2.blur(depth, (5, 5)))[level]
    return [
        1000 * heights[level].std(),
        1000 * rough.std(),
        100 * (depth == np.roll(depth, 1, 1))[level].mean(),
        100 * (depth[near] == 0).mean(),
    ]
