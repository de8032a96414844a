"""PointNet++ for REGNet. Its levels are voxel grids rather than farthest points, so a cloud may have any size."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor, nn

from regrad.core.arrays import Array, one_per_voxel

SPACINGS = (0.006, 0.014, 0.032, 0.07)  # m
WIDTHS = (64, 64, 128, 192)
POINT_FEATURES = 5
NEIGHBOURS = 16


@dataclass(frozen=True, eq=False)
class Level:
    """A coarser set of points. Its fields are the network's inputs, in order."""

    centres: Array
    """Indices of the finer points."""
    members: Array
    """(centres, NEIGHBOURS) indices of the finer points near each."""
    nearest: Array
    """(finer points, 3) indices of these points."""
    weights: Array


def levels_of(points: Array) -> list[Level]:
    levels = []
    for spacing in SPACINGS[1:]:
        centres = one_per_voxel(points, spacing)
        coarse = points[centres]
        distances, members = KDTree(points).query(coarse, NEIGHBOURS, distance_upper_bound=1.5 * spacing)
        gaps, nearest = KDTree(coarse).query(points, 3)
        weights = 1 / (gaps + 0.1 * spacing) ** 2
        weights = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
        members = np.where(np.isfinite(distances), members, members[:, :1])
        levels.append(Level(centres, members, nearest % len(coarse), weights))
        points = coarse
    return levels


def dense(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, outputs, bias=False), nn.BatchNorm1d(outputs), nn.ReLU(inplace=True))


class Pooling(nn.Module):
    """The PointNet of a group: each member's features and place through two layers, and then their maximum."""

    def __init__(self, features: int, places: int, hidden: int, outputs: int) -> None:
        super().__init__()
        self.features, self.places = nn.Linear(features, hidden), nn.Linear(places, hidden, bias=False)
        self.mix, self.norm = nn.Linear(hidden, outputs), nn.LayerNorm(outputs)

    def forward(self, features: Tensor, members: Tensor, places: Tensor, is_counted: Tensor | None = None) -> Tensor:
        each = (nn.functional.embedding(members, self.features(features)) + self.places(places)).relu_()
        each = self.mix(each if is_counted is None else each * is_counted[..., None])
        return torch.relu(self.norm(each.max(dim=1).values))


class PointNet2(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        inputs = (POINT_FEATURES, *WIDTHS[1:-1])
        self.down = nn.ModuleList(Pooling(a, 3, b // 2, b) for a, b in zip(inputs, WIDTHS[1:], strict=True))
        self.up = nn.ModuleList(
            nn.Sequential(dense(skip + coarse, fine), dense(fine, fine))
            for skip, (fine, coarse) in zip(inputs, pairwise(WIDTHS), strict=True)
        )

    def forward(self, points: Tensor, normals: Tensor, levels: list[Tensor]) -> Tensor:
        """(N, WIDTHS[0]). `levels` are the fields of each `Level` in turn."""
        features = torch.cat([2 * normals, points[:, 2:] / 0.08 - 1, 2 * torch.tanh(points[:, 2:] / 0.02) - 1], dim=1)
        skips = []
        for k, (pooling, spacing) in enumerate(zip(self.down, SPACINGS[1:], strict=True)):
            centres, members = levels[4 * k : 4 * k + 2]
            skips.append(features)
            features = pooling(features, members, 2 * (points[members] - points[centres, None]) / spacing)
            points = points[centres]
        for k in reversed(range(len(skips))):
            nearest, weights = levels[4 * k + 2 : 4 * k + 4]
            spread = nn.functional.embedding_bag(nearest, features, mode="sum", per_sample_weights=weights)
            features = self.up[k](torch.cat([skips[k], spread], dim=1))
        return features
