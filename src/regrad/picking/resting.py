"""Which way up to set an object down, so that it stays when the hand opens. A network trained on drops judges."""

from pathlib import Path

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor, nn

from regrad.core.arrays import Array, unit
from regrad.core.poses import UP
from regrad.perception.learned.weights import load_weights, tensors
from regrad.picking.held import HeldObject, Righting

MAX_TURN = np.radians(70)
DIRECTIONS = 500
POINTS = 80
DEPTH_UNIT = 0.02  # m
TURN_COST = 0.03  # of the chance to stay, for each radian: a turned hand is harder to plan for
FALL = 0.012  # m; a hand that hangs this far under the object cuts the chance to a third
DISTINCT = np.cos(np.radians(20))
RIGHTINGS = 3

_heights = np.linspace(1, np.cos(MAX_TURN), DIRECTIONS)
_angles, _leans = np.arange(DIRECTIONS) * np.pi * (3 - 5**0.5), np.sqrt(1 - _heights**2)
UPS = np.column_stack([_leans * np.cos(_angles), _leans * np.sin(_angles), _heights]).astype(np.float32)


def rest_inputs(points: Array, normals: Array, eye: Array, rng: np.random.Generator) -> list[Array]:
    """Points, whose z is their height above the table; their normals; and the line of sight."""
    kept = np.resize(rng.permutation(len(points)), POINTS)
    return [values.astype(np.float32) for values in (points[kept], normals[kept], unit(points.mean(axis=0) - eye))]


class RestNet(nn.Module):
    """It sees only how the points lie along and around the direction in question, so no heading is special."""

    def __init__(self) -> None:
        super().__init__()
        self.points = nn.Sequential(nn.Linear(13, 40), nn.ReLU(inplace=True), nn.Linear(40, 40), nn.ReLU(inplace=True))
        self.mix = nn.Sequential(nn.Linear(80 + 8, 128), nn.LayerNorm(128), nn.ReLU(), nn.Linear(128, 96), nn.ReLU())
        self.head = nn.Linear(96, 2)

    def forward(self, points: Tensor, normals: Tensor, sight: Tensor, ups: Tensor) -> tuple[Tensor, Tensor]:
        """For each object and direction (B, U): the logit that it stays, and how far it reaches under what is seen."""
        offsets, levels = (points - points.mean(dim=1, keepdim=True)) / 0.04, points[:, None, :, 2]
        heights, facing, upright, ahead = ups @ offsets.mT, ups @ normals.mT, ups[..., 2:], ups @ sight[..., None]
        radii = (offsets.square().sum(dim=2)[:, None] - heights.square()).clamp(min=1e-4).sqrt()
        low, high = heights.amin(dim=2, keepdim=True), heights.amax(dim=2, keepdim=True)
        each = (
            2 * facing, torch.exp(12 * (facing.abs() - 1)), torch.exp(-20 * facing.square()), heights, radii - 1,
            ((offsets * normals).sum(dim=2)[:, None] - heights * facing) / radii,
            torch.exp(5 * (low - heights)), torch.exp(5 * (heights - high)), torch.exp(-levels / 0.012),
            normals[:, None, :, 2], (normals @ sight[..., None]).mT,
            (offsets @ sight[..., None]).mT - heights * ahead, offsets[:, None, :, 2] - heights * upright,
        )  # fmt: skip
        pooled = self.points(torch.stack([feature.expand_as(heights) for feature in each], dim=3))
        whole = (
            2 * upright.clamp(max=1).acos(), 2 * ahead + 1, sight[:, None, 2:], low, high, (high - low).add(0.05).log(),
            radii.amax(dim=2, keepdim=True) - 1, torch.tanh(levels.amin(dim=2, keepdim=True) / 0.02),
        )  # fmt: skip
        mixed = self.mix(
            torch.cat(
                [3 * pooled.mean(dim=2), pooled.max(dim=2).values, *(feature.expand_as(low) for feature in whole)], 2
            )
        )
        stays, depth = self.head(mixed).unbind(2)
        return stays, depth * DEPTH_UNIT


class Rester:
    def __init__(self, folder: Path | None = None) -> None:
        self._net = load_weights(RestNet(), "rests", folder)

    @torch.inference_mode()
    def __call__(self, held: HeldObject, hand: Array, table_height: float) -> list[Righting]:
        """Best first. `hand` is its points where it takes the object."""
        drop = table_height * UP
        given = rest_inputs(held.seen - drop, held.normals, held.eye - drop, np.random.default_rng(0))
        logits, depths = self._net(*tensors(values[None] for values in (*given, UPS)))
        bottoms = (given[0] @ UPS.T).min(axis=0) - depths[0].cpu().numpy()
        falls = (bottoms - ((hand - drop) @ UPS.T).min(axis=0)).clip(0)
        merits = logits[0].sigmoid().cpu().numpy() * np.exp(-((falls / FALL) ** 2)) - TURN_COST * np.arccos(UPS[:, 2])
        found = []
        for _ in range(RIGHTINGS):
            best = merits.argmax()
            depth = float(((held.seen - drop) @ UPS[best]).min() - bottoms[best])
            found.append(Righting(Rotation.align_vectors([UP], [UPS[best]])[0].as_matrix(), max(depth, 0)))
            merits[UPS @ UPS[best] > DISTINCT] = -np.inf
        return found
