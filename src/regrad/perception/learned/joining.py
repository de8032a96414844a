"""Joining regions that are one object: a sliver and its host, or two ends with something lying across the middle."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from regrad.core.arrays import Array
from regrad.perception.learned.join_inputs import FEATURES
from regrad.perception.learned.weights import load_weights, tensors
from regrad.perception.regions import relabelled

WIDTH = 96
JOIN = 0.5


class JoinNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            nn.Linear(FEATURES, WIDTH), nn.ReLU(), nn.Dropout(0.1), nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Dropout(0.1)
        )
        self.head = nn.Linear(WIDTH, 1)
        self.register_buffer("calibration", torch.tensor([1.0, 0.0]))

    def forward(self, features: Tensor) -> Tensor:
        """The logit that two regions are one object."""
        scale, shift = self.get_buffer("calibration")
        return torch.as_tensor(self.head(self.body(features))[:, 0] * scale + shift)


class Joiner:
    def __init__(self, folder: Path | None = None) -> None:
        self._net = load_weights(JoinNet(), "joins", folder)

    @torch.inference_mode()
    def join(self, regions: Array, pairs: Array, features: Array) -> Array:
        """Likeliest first. Two groups are judged by their largest regions too, so a sliver bridges nothing."""
        chances = self._net(*tensors([features])).sigmoid().cpu().numpy()
        areas = np.bincount(regions[regions > 0], minlength=1)
        groups, table = np.arange(len(areas)), np.full((len(areas), len(areas)), JOIN)
        table[*pairs.T] = table[*pairs.T[::-1]] = chances
        for k in np.argsort(-chances)[: np.count_nonzero(chances > JOIN)]:
            small, large = sorted(groups[pairs[k]], key=areas.__getitem__)
            if table[small, large] >= JOIN / 3:
                groups[groups == small] = large
        return relabelled(regions, groups)
