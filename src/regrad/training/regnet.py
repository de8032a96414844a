"""Training REGNet on a dataset's grasp labels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from numpy.random import Generator
from scipy.spatial.distance import cdist
from torch import Tensor, nn
from torch.nn import functional

from regrad.core.arrays import Array
from regrad.core.poses import HALF_TURN, from_rpy, invert
from regrad.dataset.records import as_points
from regrad.dataset.store import SceneFile
from regrad.perception.cloud import Cloud
from regrad.perception.papers.point_net import Level, levels_of
from regrad.perception.papers.regnet import ANCHORS, OFFSET_UNIT, Regnet, groups_around, regnet_cloud
from regrad.training.observe import observed

BATCH, CENTRES = 4, 48  # clouds, and regions in each
MAX_POINTS, MIN_POINTS = 2500, 50
GOOD = 0.6  # the antipodal score from which a label counts
NEAR = 0.03  # m from a point to the grasps that give it its score and its label
CANDIDATES = 16  # labels near a region, which its refined grasp is compared with
ACCEPTED = (0.02, np.radians(20), np.radians(45))  # from a label: m, the closing direction's angle, the approach's
WEIGHTS = {"centre": 1.0, "axis": 2.0, "theta": 1.0, "score": 1.0}  # the paper's 10, 5, 1, 1, in these units
TURN = 0.4  # rad of random turn about the vertical


def regnet_examples(scene: SceneFile, rng: Generator) -> dict[str, Array]:
    labels = scene.grasps()
    if not len(labels := labels.select(labels.antipodal > GOOD)):
        return {}
    cloud = Cloud(*observed(scene.view(int(rng.integers(scene.view_count)), with_color=False), rng))
    if np.count_nonzero(cloud.owners) < MIN_POINTS:
        return {}
    T_table_view, points, normals = regnet_cloud(cloud)
    poses = (invert(cloud.table.T_scene_table @ T_table_view) @ labels.poses).astype(np.float32)
    kept = np.linalg.norm(points - rng.choice(poses[:, :3, 3]), axis=1).argsort()[:MAX_POINTS]
    points, normals = points[kept], normals[kept]
    scores = np.tanh((1 - cdist(points, poses[:, :3, 3]) / NEAR).clip(0).sum(axis=1)).astype(np.float32)
    if scores.max() < 0.1:
        return {}
    merits = (labels.antipodal + labels.centre + labels.vertical).astype(np.float32)
    levels = {f"{name}_{k}": value for k, level in enumerate(levels_of(points)) for name, value in vars(level).items()}
    found = {"points": points, "normals": normals, "scores": scores, "poses": poses, "antipodal": labels.antipodal}
    return found | {"merits": merits} | levels


class RegnetTask:
    learning_rate = 0.008
    weight_decay = 0.05

    def __init__(self, examples: Sequence[dict[str, Array]]) -> None:
        self.examples = examples

    def model(self) -> nn.Module:
        return Regnet()

    def batch(self, rng: Generator) -> list[Array]:
        """The clouds are laid end to end, so each one's indices start where the one before's points end."""
        clouds, starts = [], np.zeros(4, int)
        for example in (self.examples[k] for k in rng.integers(len(self.examples), size=BATCH)):
            points, normals, poses = _turned(example, rng)
            centres = rng.choice(
                len(points), CENTRES, p=example["scores"].astype(float) / example["scores"].sum(dtype=float)
            )
            distances = cdist(points[centres], poses[:, :3, 3])
            best = (example["merits"] * (distances < NEAR)).argmax(axis=1)
            candidates = distances.argsort(axis=1)[:, np.arange(CANDIDATES) % len(poses)]
            grasps = as_points(poses, example["antipodal"]).astype(np.float32)
            grasps[:, 6] = (grasps[:, 6] + 1.5 * np.pi) % (2 * np.pi) - 1.5 * np.pi  # no jump near the level
            cloud = [example["scores"], grasps[best], poses[candidates, :3], example["antipodal"][candidates]]
            cloud += [groups_around(points, centres, rng) + starts[0], points, normals]
            levels = [Level(*(example[f"{name}_{k}"] for name in Level.__annotations__)) for k in range(3)]
            for level, fine, coarse in zip(levels, starts, starts[1:], strict=False):
                moved = replace(
                    level, centres=level.centres + fine, members=level.members + fine, nearest=level.nearest + coarse
                )
                cloud += vars(moved).values()
            starts += [len(points), *(len(level.centres) for level in levels)]
            clouds.append(cloud)
        return [np.concatenate(column) for column in zip(*clouds, strict=True)]

    def loss(self, model: nn.Module, batch: list[Tensor]) -> Tensor:
        scores, labels, candidates, antipodal, *given = batch
        logits, found = model(*given)
        rows, anchor = torch.arange(len(labels)), (labels[:, 3:6] @ ANCHORS.to(labels).T).argmax(dim=1)
        centre, axis, theta, score = (found.grasps[rows, anchor] - labels).split([3, 3, 1, 1], dim=1)
        errors = {"centre": centre / OFFSET_UNIT, "axis": axis, "theta": theta, "score": score}
        regions = functional.cross_entropy(found.anchors, anchor) / 2
        regions += sum(WEIGHTS[name] * _huber(error).mean() for name, error in errors.items())

        mismatch, nearest = (_gaps(found.poses[:, None], candidates) / labels.new_tensor(ACCEPTED)).amax(2).min(1)
        target = candidates[rows, nearest]
        closing = target[..., 1] * (target[..., 1] * found.poses[..., 1]).sum(dim=1, keepdim=True).sign()
        errors = {
            "centre": (found.refined[..., 3] - target[..., 3]) / OFFSET_UNIT,
            "axis": found.refined[..., 1] - closing,
            "theta": found.refined[..., 2] - target[..., 2],
            "score": (found.quality - antipodal[rows, nearest])[:, None],
        }
        refining = functional.binary_cross_entropy_with_logits(found.accepted, (mismatch < 1).float()) * 2
        refining += sum(WEIGHTS[name] * (_huber(error) * (mismatch < 2)).mean() for name, error in errors.items())
        return functional.binary_cross_entropy_with_logits(logits, scores) + regions + refining


def _turned(example: dict[str, Array], rng: Generator) -> tuple[Array, Array, Array]:
    """Turned a little, and mirrored half the time. Each closing direction is given the sign that has x positive."""
    mirror = rng.choice([-1, 1])
    change = (from_rpy((0, 0, 0), (0, 0, rng.normal(0, TURN))) * [1, mirror, 1, 1]).astype(np.float32)
    poses = change @ example["poses"] * np.array([mirror, 1, 1, 1], np.float32)
    poses[poses[:, 0, 1] < 0] @= HALF_TURN.astype(np.float32)
    return example["points"] @ change[:3, :3].T, example["normals"] @ change[:3, :3].T, poses


def _huber(errors: Tensor) -> Tensor:
    return functional.smooth_l1_loss(errors, torch.zeros_like(errors), reduction="none", beta=0.1).sum(dim=1)


def _gaps(a: Tensor, b: Tensor) -> Tensor:
    """The distance between poses, and the angles between their closing directions and their approaches."""
    closing, approach = (a[..., 1:3] * b[..., 1:3]).sum(dim=-2).clamp(-1, 1).unbind(-1)
    return torch.stack([torch.linalg.norm((a - b)[..., 3], dim=-1), closing.abs().acos(), approach.acos()], dim=-1)
