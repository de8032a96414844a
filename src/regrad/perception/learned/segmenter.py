"""Masks by the trained network."""

from pathlib import Path

import cv2
import numpy as np
import torch

from regrad.core.arrays import Array, Mask
from regrad.core.jit import jit
from regrad.perception.learned.grouping import group
from regrad.perception.learned.join_inputs import join_inputs
from regrad.perception.learned.joining import Joiner
from regrad.perception.learned.mask_inputs import pile_inputs
from regrad.perception.learned.mask_net import MaskNet
from regrad.perception.learned.weights import ready, tensors
from regrad.perception.regions import plausible
from regrad.perception.tabletop import Tabletop


class LearnedSegmenter:
    def __init__(self, folder: Path | None = None) -> None:
        self._finder, self._joiner = RegionFinder(folder), Joiner(folder)

    def segment(self, table: Tabletop) -> Array:
        return plausible(table, self._joiner.join(*self._finder.regions(table)))


class RegionFinder:
    def __init__(self, folder: Path | None = None) -> None:
        self._net = ready(MaskNet(), "masks", folder)

    @torch.inference_mode()
    def regions(self, table: Tabletop) -> tuple[Array, Array, Array]:
        """(H, W) labels, each on one object or a part of one, and `join_inputs` for them."""
        instances = np.zeros(table.seen.shape, np.int32)
        solid = cv2.erode(table.raised.astype(np.uint8), np.ones((3, 3)))
        if not solid.any():
            return instances, *join_inputs(table, instances, *np.zeros((2, 1, 1)))
        window, inputs = pile_inputs(table, solid > 0)
        maps = self._net(*tensors([inputs.features[None]]))
        fine, far = (logits[0].sigmoid().contiguous().cpu().numpy() for logits in maps)
        labels, sums, counts = group(fine[0] > 0.5, fine[1:], far)
        at_border = cv2.morphologyEx(labels.astype(np.float32), cv2.MORPH_GRADIENT, np.ones((3, 3))) > 0
        instances[window] = _enlarged(labels, at_border, inputs.source, np.ascontiguousarray(table.points[window]))
        instances *= table.seen
        return instances, *join_inputs(table, instances, sums, counts)


@jit
def _enlarged(labels: Array, at_border: Mask, source: Array, points: Array) -> Array:
    """Each pixel takes the label of the nearby sample that is nearest in space, so borders follow jumps in depth."""
    (height, width), (rows, columns), flat = points.shape[:2], labels.shape, points.reshape(-1, 3)
    enlarged = np.zeros((height, width), np.int32)
    own_columns = np.arange(width) * columns // width
    for v in range(height):
        row = v * rows // height
        for u, column in enumerate(own_columns):
            enlarged[v, u], best = labels[row, column], np.inf
            if not at_border[row, column]:
                continue
            for r in range(max(row - 1, 0), min(row + 2, rows)):
                for c in range(max(column - 1, 0), min(column + 2, columns)):
                    distance = 0.0
                    for k in range(3):
                        distance += (flat[source[r, c], k] - points[v, u, k]) ** 2
                    if distance < best:
                        best, enlarged[v, u] = distance, labels[r, c]
    return enlarged
