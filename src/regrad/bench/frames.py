"""`frames`: perception against labelled frames. Only pixels with depth count."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from pydantic import ConfigDict
from scipy.optimize import linear_sum_assignment

from regrad.core.arrays import Array, Mask
from regrad.core.errors import InputError
from regrad.core.frame import Frame
from regrad.core.poses import invert, transform
from regrad.core.scene import Grasp
from regrad.core.settings import Settings
from regrad.core.shares import ratio
from regrad.perception.perceiver import Perceiver
from regrad.sensors.files import read_frame, read_image

MATCHED = 2 / 3  # the F-measure at which two masks overlap by half
GOOD = 0.75
FIGURES = {
    "overlap_f": "frames", "boundary_f": "frames", "objects_f75": "objects", "relation_precision": "edges",
    "relation_recall": "true_edges", "image_accuracy": "frames", "order_safe": "true_edges", "grasp_clean": "grasps",
    "grasp_coverage": "free",
}  # fmt: skip
"""What each figure is a share of."""


class Relations(Settings):
    model_config = ConfigDict(extra="ignore")
    rests_on: list[tuple[int, int]]
    unsure: list[tuple[int, int]] = []  # noqa: RUF012


def labelled_frames(folder: Path, pattern: str = "*") -> list[Path]:
    frames = sorted(path.parent for path in folder.glob("*/truth") if path.parent.match(pattern))
    if not frames:
        raise InputError(f"{folder} holds no frames named {pattern} with truth/instances.png and truth/relations.json")
    return frames


def read_labelled(folder: Path) -> tuple[Frame, Array, Relations]:
    frame, masks = read_frame(folder), read_image(folder / "truth/instances.png")
    if masks.shape != frame.depth.shape:
        raise InputError(f"{folder}: truth/instances.png must be one channel of the depth image's size")
    return frame, masks * (frame.depth > 0), Relations.read(folder / "truth/relations.json")


def frame_tally(folder: Path, perceiver: Perceiver, with_true_masks: bool) -> dict[str, float]:
    frame, masks, truth = read_labelled(folder)
    scene = perceiver.perceive(frame, masks if with_true_masks else None)
    tally, true_id = _mask_tally(masks, scene.instances)
    named = {i: true_id.get(i, -i) for i in scene.ids}
    unsure, wanted = {*truth.unsure, *(pair[::-1] for pair in truth.unsure)}, set(truth.rests_on)
    edges = {(named[upper], named[lower]) for upper, lower in scene.graph.edges} - unsure
    order = [named[i] for i in scene.order]
    free = set(np.unique(masks[masks > 0]).tolist()) - {lower for _, lower in wanted}
    points, owners = frame.points[frame.depth > 0], masks[frame.depth > 0]
    clean = {named[o.id]: _is_clean(o.grasps[0], points, owners == named[o.id]) for o in scene.objects if o.grasps}
    return tally | {
        "frames": 1,
        "edges": len(edges),
        "true_edges": len(wanted),
        "grasps": len(clean),
        "free": len(free),
        "relation_precision": len(edges & wanted),
        "relation_recall": len(edges & wanted),
        "image_accuracy": edges == wanted and len(true_id) == tally["objects"],
        "order_safe": sum(
            {upper, lower} <= set(order) and order.index(upper) < order.index(lower) for upper, lower in wanted
        ),
        "grasp_clean": sum(clean.values()),
        "grasp_coverage": sum(clean.get(i, False) for i in free),
    }


def _mask_tally(true: Array, found: Array) -> tuple[dict[str, float], dict[int, int]]:
    """The tallies, and the true id of each found mask that matches one."""
    true_ids, found_ids = (np.unique(image[image > 0]).tolist() for image in (true, found))
    if not true_ids or not found_ids:
        return {"objects": len(true_ids)}, {}
    shared = np.array([np.bincount(found[true == i], minlength=found_ids[-1] + 1)[found_ids] for i in true_ids])
    f = 2 * shared / np.add.outer(np.bincount(true.ravel())[true_ids], np.bincount(found.ravel())[found_ids])
    pairs = list(zip(*linear_sum_assignment(f, maximize=True), strict=True))
    true_borders, found_borders = (
        [_border(image == i) for i in ids] for image, ids in ((true, true_ids), (found, found_ids))
    )
    precision = sum(_near(found_borders[c], true_borders[r]) for r, c in pairs) / np.sum(found_borders)
    recall = sum(_near(true_borders[r], found_borders[c]) for r, c in pairs) / np.sum(true_borders)
    tally = {
        "objects": len(true_ids),
        "overlap_f": 2 * sum(shared[pair] for pair in pairs) / (np.count_nonzero(true) + np.count_nonzero(found)),
        "boundary_f": 2 * precision * recall / max(precision + recall, 1e-9),
        "objects_f75": sum(f[pair] >= GOOD for pair in pairs),
    }
    return tally, {found_ids[c]: true_ids[r] for r, c in pairs if f[r, c] >= MATCHED}


def _border(mask: Mask) -> Mask:
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    return np.asarray(mask > cv2.erode(mask.astype(np.uint8), cross, borderType=cv2.BORDER_CONSTANT, borderValue=0))


def _near(border: Mask, other: Mask) -> int:
    """How much of a border is within two pixels of the other."""
    return int(cv2.dilate(other.astype(np.uint8), np.ones((5, 5)))[border].sum())


def _is_clean(grasp: Grasp, points: Array, is_own: Mask) -> bool:
    """Judged with a slim 85 mm hand: it comes from the seen side, closes on its object alone, and hits nothing."""
    x, y, z = transform(invert(grasp.pose), points).T
    x, y, position = np.abs(x), np.abs(y), grasp.pose[:3, 3]
    level_with_fingers = (x < 0.01) & (z > -0.06) & (z < 0.01)
    held = is_own[level_with_fingers & (y <= grasp.opening / 2)]
    in_fingers = level_with_fingers & (y > grasp.opening / 2) & (y < grasp.opening / 2 + 0.006)
    in_palm = (x < 0.025) & (y < 0.035) & (z > -0.14) & (z <= -0.06)
    is_from_seen_side = grasp.pose[:3, 2] @ position >= -0.3 * np.linalg.norm(position)
    return bool(
        is_from_seen_side
        and grasp.opening <= 0.0851
        and len(held) >= 10
        and held.mean() >= 0.9
        and (in_fingers | in_palm).sum() <= 10
    )


def frames_report(frames: Iterable[dict[str, float]]) -> dict[str, Any]:
    tallies = list(frames)
    counts = {key: int(sum(tally[key] for tally in tallies)) for key in ("frames", "objects", "true_edges")}
    return counts | {
        key: ratio([t.get(key, 0) for t in tallies], [t[whole] for t in tallies]) for key, whole in FIGURES.items()
    }
