"""Grasp candidates for one object, each checked with the whole hand along its approach against all that is seen."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.random import Generator
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from regrad.core.arrays import Array, unit
from regrad.core.scene import TOO_WIDE, SceneObject
from regrad.perception.cloud import Cloud
from regrad.perception.fitting import REASONS, fit_all
from regrad.perception.orientations import orientations
from regrad.robots.gripper import Gripper

MAX_APPROACH_TILT = np.radians(95)  # from straight down
MIN_FACING = -0.2  # the cosine between the approach and the line of sight; the hand does not come from behind
MAX_HIDDEN = 0.03  # m that an object may be guessed to go on behind what is seen of it
MIN_BLOCKED = 0.05  # of the candidates, for a neighbour to count as in the way
NUDGE, TWIST = 0.009, np.radians(8)  # m, and about each axis: how far a variation is from its grasp


@dataclass(frozen=True, eq=False)
class Proposals:
    """N grasps in the table's frame."""

    owners: Array
    anchors: Array
    """The index of the cloud's point that each was fitted at."""
    poses: Array
    widths: Array
    openings: Array
    bites: Array
    """How far the fingertips reach past the first of the object between them."""
    facing: Array
    """(N, 2) at each end of the held points, how squarely the seen surface meets the pad."""
    squareness: Array
    """How well the held surface lines up with the closing direction: 1 if each part is along it or across it."""

    def __len__(self) -> int:
        return len(self.owners)

    def select(self, which: Array) -> Self:
        return type(self)(*(getattr(self, column.name)[which] for column in fields(self)))

    @classmethod
    def joined(cls, many: "list[Self]") -> Self:
        return cls(*(np.concatenate([getattr(one, column.name) for one in many]) for column in fields(cls)))


def propose(
    cloud: Cloud, object_id: int, gripper: Gripper, count: int, rng: Generator
) -> tuple[Proposals, SceneObject]:
    """The candidates that pass, at `count` of its points, and the object with what stopped the others."""
    members, own = cloud.members[object_id], cloud.of(object_id)
    # Grasps near the middle hold best, so anchors crowd there.
    rarity = (0.025 + np.hypot(*(values - values.mean() for values in own.T[:2]))) ** 1.5
    chosen = np.argsort(rng.exponential(size=len(own)) * rarity)[:count]
    anchors, axes = members[chosen], orientations(own, cloud.normals[members], chosen, rng)
    if not gripper.is_symmetric:
        axes[..., :2] *= rng.choice([-1, 1], (*axes.shape[:2], 1, 1))
    proposals, [(rejected, stopped)] = _fitted(cloud, anchors, axes, gripper, rng)
    shares = stopped / max(stopped.sum() + len(proposals) / 2 + rejected[REASONS.index(TOO_WIDE)] / 2, 1)
    return proposals, SceneObject(
        object_id,
        rejected={reason: int(count) for reason, count in zip(REASONS, rejected, strict=True) if count},
        blockers={
            i: float(shares[i]) for i in np.flatnonzero(shares >= MIN_BLOCKED).tolist() if i not in (0, object_id)
        },
    )


def vary(cloud: Cloud, parents: Proposals, count: int, gripper: Gripper, rng: Generator) -> Proposals:
    """Candidates near these, from `count` tries for each."""
    anchors = np.repeat(parents.anchors, count)
    spots = cloud.points[anchors] + rng.normal(0, NUDGE, (len(anchors), 3))
    for i in np.unique(parents.owners).tolist():
        which = cloud.owners[anchors] == i
        anchors[which] = cloud.members[i][cdist(spots[which], cloud.of(i), "sqeuclidean").argmin(axis=1)]
    turns = Rotation.from_rotvec(rng.normal(0, TWIST, (len(anchors), 3))).as_matrix()
    axes = np.repeat(parents.poses[:, :3, :3], count, axis=0) @ turns
    return _fitted(cloud, anchors, axes[:, None], gripper, rng)[0]


def _fitted(
    cloud: Cloud, anchors: Array, axes: Array, gripper: Gripper, rng: Generator
) -> tuple[Proposals, list[tuple[Array, Array]]]:
    """Those that pass; and for each object, how many failed for each reason, and how many each other one stopped."""
    sight = np.einsum("akij,ai->akj", axes, unit(cloud.points[anchors] - cloud.table.eye))
    allowed = (-axes[..., 2, 2] > np.cos(MAX_APPROACH_TILT)) & (sight[..., 2] > MIN_FACING)
    hidden, rows, counts = sight[..., 1] * rng.uniform(-MAX_HIDDEN, MAX_HIDDEN, allowed.shape).clip(0), [], []
    for i in dict.fromkeys(cloud.owners[anchors].tolist()):
        (indices, points, packed, normals, owners), own = cloud.around(i), cloud.owners[anchors] == i
        found, rejected, stopped = fit_all(
            points, packed, normals, owners, indices.searchsorted(anchors[own]), axes[own], allowed[own], hidden[own],
            gripper.sections, gripper.finger_length, gripper.max_opening, gripper.tip_overhang,
        )  # fmt: skip
        found[:, 18] = indices[found[:, 18].astype(np.int64)]
        rows.append(found)
        counts.append((rejected, stopped))
    found = np.concatenate(rows)
    poses, anchors = np.tile(np.eye(4), (len(found), 1, 1)), found[:, 18].astype(np.int64)
    poses[:, :3, :3], poses[:, :3, 3] = found[:, :9].reshape(-1, 3, 3), found[:, 9:12]
    widths, openings, bites, facing, squareness = *found[:, 12:15].T, found[:, 15:17], found[:, 17]
    proposals = Proposals(cloud.owners[anchors], anchors, poses, widths, openings, bites, facing, squareness)
    return proposals, counts
