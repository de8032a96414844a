"""REGNet: score every point, regress a grasp in the region around good ones, then judge and refine it from inside."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from scipy.spatial.distance import cdist
from torch import Tensor, nn
from torch.nn import functional

from regrad.core.arrays import Array, Pose, one_per_voxel
from regrad.core.poses import make_pose
from regrad.perception.cloud import Cloud
from regrad.perception.learned.relation_inputs import view_axes
from regrad.perception.learned.weights import load_weights, tensors
from regrad.perception.papers.point_net import SPACINGS, WIDTHS, PointNet2, Pooling, levels_of

CONTEXT = 0.05  # m around the objects
REGION_RADIUS, REGION_POINTS, CLOSING_POINTS = 0.06, 128, 32
CLOSING_BOX = ((-0.016, -0.05, -0.04), (0.016, 0.05, 0.016))  # m, in a grasp's frame
ANCHORS = torch.tensor([[1.0, 1, 1], [1, 1, -1], [1, -1, 1], [1, -1, -1]]) / 3**0.5
OFFSET_UNIT = 0.015  # m
MIN_POINT_SCORE = 0.5
CENTRE_SPACING, MAX_CENTRES = 0.01, 600
REGION_WIDTH = 192


class Regions(NamedTuple):
    anchors: Tensor
    """(C, 4) logits of the anchor nearest the closing direction."""
    grasps: Tensor
    """(C, 4, 8) for each anchor, the paper's x, y, z, r, θ and s."""
    poses: Tensor
    """(C, 3, 4) of the likeliest anchor."""
    accepted: Tensor
    refined: Tensor
    """(C, 3, 4)"""
    quality: Tensor


def regnet_cloud(cloud: Cloud) -> tuple[Pose, Array, Array]:
    """Points and normals in a level frame whose x points away from the camera, and that frame's pose on the table."""
    own, axes = cloud.points[cloud.owners > 0], view_axes(cloud)
    is_near = ((cloud.points > own.min(axis=0) - CONTEXT) & (cloud.points < own.max(axis=0) + CONTEXT)).all(axis=1)
    kept = np.flatnonzero(is_near)[one_per_voxel(cloud.points[is_near], SPACINGS[0])]
    points, normals = ((values[kept] @ axes).astype(np.float32) for values in (cloud.points, cloud.normals))
    return make_pose(rotation=axes), points, normals


def groups_around(points: Array, centres: Array, rng: Generator) -> Array:
    """(C, REGION_POINTS) indices of random points near each centre, which comes first and fills what is left."""
    is_near = cdist(points[centres], points, "sqeuclidean") < REGION_RADIUS**2
    groups = np.repeat(centres[:, None], REGION_POINTS, axis=1)
    for group, row in zip(groups, is_near, strict=True):
        near = rng.permutation(np.flatnonzero(row))[: REGION_POINTS - 1]
        group[1 : 1 + len(near)] = near
    return groups


def poses_of(grasps: Tensor) -> Tensor:
    """(..., 3, 4) from x, y, z, r and θ."""
    closing, theta = functional.normalize(grasps[..., 3:6], dim=-1), grasps[..., 6:7]
    level = functional.normalize(torch.stack([closing[..., 1], -closing[..., 0], 0 * closing[..., 0]], -1), dim=-1)
    return _pose(grasps[..., :3], closing, level * theta.cos() + torch.linalg.cross(level, closing) * theta.sin())


def _pose(position: Tensor, closing: Tensor, approach: Tensor) -> Tensor:
    closing = functional.normalize(closing, dim=-1)
    across = functional.normalize(torch.linalg.cross(closing, approach), dim=-1)
    return torch.stack([across, closing, torch.linalg.cross(across, closing), position], dim=-1)


def _head(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, 192), nn.ReLU(), nn.Linear(192, 128), nn.ReLU(), nn.Linear(128, outputs))


class Regnet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.points, self.score_head = PointNet2(), nn.Linear(WIDTHS[0], 1)
        self.region, self.closing = Pooling(WIDTHS[0], 6, 48, 128), Pooling(WIDTHS[0], 6, 64, 128)
        self.propose, self.refine = _head(REGION_WIDTH, 4 * 9), _head(REGION_WIDTH + 128 + 6, 8)

    def forward(self, groups: Tensor, points: Tensor, normals: Tensor, *levels: Tensor) -> tuple[Tensor, Regions]:
        features, scores = self.scores(points, normals, *levels)
        return scores, self.regions(features, points, normals, groups)

    def scores(self, points: Tensor, normals: Tensor, *levels: Tensor) -> tuple[Tensor, Tensor]:
        """Each point's features, and the logit of its score."""
        features = self.points(points, normals, list(levels))
        return features, self.score_head(features)[:, 0]

    def regions(self, features: Tensor, points: Tensor, normals: Tensor, groups: Tensor) -> Regions:
        members, facings, rows = points[groups], normals[groups], torch.arange(len(groups), device=groups.device)
        centres = members[:, :1]
        pooled = self.region(features, groups, torch.cat([(members - centres) / 0.02, facings], dim=2))
        region = torch.cat([pooled, features[groups[:, 0]]], dim=1)
        anchors, offsets, axes, theta, quality = self.propose(region).unflatten(1, (4, 9)).split([1, 3, 3, 1, 1], dim=2)
        parts = centres + OFFSET_UNIT * offsets, ANCHORS.to(axes) + axes, theta - np.pi / 2, quality.sigmoid()
        grasps = torch.cat(parts, dim=2)
        poses = poses_of(grasps[rows, anchors[..., 0].argmax(dim=1)].detach())
        turn, position = poses[..., :3], poses[..., 3]

        local, (low, high) = (members - position[:, None]) @ turn, poses.new_tensor(CLOSING_BOX)
        is_between = ((local > low) & (local < high)).all(dim=2).float()
        # Not topk, which breaks ties differently on a GPU.
        is_inside, inside = (part[:, :CLOSING_POINTS] for part in is_between.sort(descending=True, stable=True))
        places = torch.cat([local / 0.015, 2 * facings @ turn], dim=2)[rows[:, None], inside]
        between = self.closing(features, groups.gather(1, inside), places, is_inside)
        judged = self.refine(torch.cat([region, between, turn[:, 2], turn[:, 0]], dim=1))
        accepted, shift, twist, quality = judged.split([1, 3, 3, 1], dim=1)
        shift, twist = ((turn @ change[..., None])[..., 0] for change in (OFFSET_UNIT * shift, 0.3 * twist))
        closing, approach = (turn[..., k] + torch.linalg.cross(twist, turn[..., k]) for k in (1, 2))
        refined = _pose(position + shift, closing, approach)
        return Regions(anchors[..., 0], grasps, poses, accepted[:, 0], refined, quality[:, 0].sigmoid())


class RegnetPoses:
    def __init__(self, folder: Path | None = None) -> None:
        self._net = load_weights(Regnet(), "regnet", folder)

    @torch.inference_mode()
    def __call__(self, cloud: Cloud) -> tuple[Array, Array]:
        T_table_view, points, normals = regnet_cloud(cloud)
        given = tensors([points, normals, *(field for level in levels_of(points) for field in vars(level).values())])
        features, logits = self._net.scores(*given)
        scores, rng = logits.sigmoid().cpu().numpy(), np.random.default_rng(0)
        good = np.flatnonzero(scores >= min(MIN_POINT_SCORE, np.median(scores)))
        centres = rng.permutation(good[one_per_voxel(points[good], CENTRE_SPACING)])[:MAX_CENTRES]
        found = self._net.regions(features, *given[:2], *tensors([groups_around(points, centres, rng)]))
        poses = np.tile(np.eye(4), (len(centres), 1, 1))
        poses[:, :3] = found.refined.cpu().numpy()
        return T_table_view @ poses, (found.accepted.sigmoid() * found.quality).sqrt().cpu().numpy()
