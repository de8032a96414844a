"""Training the network that judges which way up an object stays, on drops in physics."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation
from torch import Tensor, nn
from torch.nn import functional

from regrad.core.arrays import Array, Pose, one_per_voxel, unit
from regrad.core.box import Box
from regrad.core.poses import UP, invert, make_pose
from regrad.dataset.store import SceneFile
from regrad.perception.cloud import Cloud
from regrad.picking.held import SPACING
from regrad.picking.resting import DEPTH_UNIT, MAX_TURN, UPS, RestNet, rest_inputs
from regrad.sim.body import Body
from regrad.sim.layout import Layout
from regrad.sim.objects.textures import plain
from regrad.training.observe import observed

BATCH, DROPS, DRAWN = 48, 16, 6  # objects; ways up that each is dropped; those of them in a batch
ON_TABLE_SHARE = 0.3  # of the objects that rest on nothing, and are used all the same
MIN_POINTS = 25
NEAR_A_FACE, SLIP = np.radians(11), np.radians(3)  # deviations: of the directions tried, and of the hand from them
STEP, STEPS = 1 / 120, 80
STAYS = 0.016  # m of travel that count as a third of a stay
FLOOR = Box(min=(-1, -1, -0.1), max=(1, 1, 0))


def rest_examples(scene: SceneFile, rng: Generator) -> dict[str, Array]:
    cloud = Cloud(*observed(scene.view(int(rng.integers(scene.view_count)), with_color=False), rng))
    objects, T_table_world, rows = scene.layout().objects, invert(cloud.table.T_scene_table), []
    for number in scene.graph.free(cloud.members):
        own = cloud.members[number][one_per_voxel(cloud.of(number), SPACING / 2)]
        if len(own) >= MIN_POINTS and (scene.graph.rests_on(number) or rng.random() < ON_TABLE_SHARE):
            body, pose = objects[number - 1][0], T_table_world @ objects[number - 1][1]
            ups, outline = _ways_up(body, pose, rng), body.shape.outline @ pose[:3, :3].T + pose[:3, 3]
            seen = cloud.points[own], cloud.normals[own], cloud.table.eye
            given = [np.stack(column) for column in zip(*(rest_inputs(*seen, rng) for _ in range(3)), strict=True)]
            rows.append((*given, ups, _stays(body, pose, ups, rng), (outline @ ups.T).min(axis=0)))
    keys = "points", "normals", "sight", "ups", "stays", "bottoms"
    return {key: np.array(column, np.float32) for key, column in zip(keys, zip(*rows, strict=True), strict=False)}


def _ways_up(body: Body, pose: Pose, rng: Generator) -> Array:
    """Near the way it lies, near the faces that it could rest on, and anywhere."""
    normals, areas = body.shape.resting_faces
    faces = np.vstack([UP, -unit(normals) @ pose[:3, :3].T])
    chances = np.append(0.2 * areas.max(), areas) * (faces[:, 2] > np.cos(MAX_TURN))
    near = rng.choice(faces, DROPS - DROPS // 3 - 1, p=chances / chances.sum())
    return unit(np.vstack([UP, near + rng.normal(0, NEAR_A_FACE, near.shape), rng.choice(UPS, DROPS // 3)]))


def _stays(body: Body, pose: Pose, ups: Array, rng: Generator) -> Array:
    floor = Body.slab("table", FLOOR, plain((0, 0, 0))), make_pose(FLOOR.centre)
    world, travels = Layout(((body, pose),), (floor,)).build(STEP), []
    for up in ups + rng.normal(0, SLIP, ups.shape):
        turn = Rotation.align_vectors([UP], [up])[0].as_matrix() @ pose[:3, :3]
        world.place(1, start := make_pose(-(body.shape.outline @ turn[2]).min() * UP, turn))
        world.step(STEPS)
        travels.append(np.linalg.norm(world.position(1) - start[:3, 3]))
    return np.exp(-((np.array(travels) / STAYS) ** 2))


class RestTask:
    learning_rate = 0.01
    weight_decay = 0.05

    def __init__(self, examples: Sequence[dict[str, Array]]) -> None:
        self.columns = [np.concatenate([example[key] for example in examples]) for key in examples[0]]

    def model(self) -> nn.Module:
        return RestNet()

    def batch(self, rng: Generator) -> list[Array]:
        """Each object has a few samples of its points."""
        which = rng.integers(len(self.columns[0]), size=BATCH)
        samples, drops = rng.integers(self.columns[0].shape[1], size=BATCH), rng.integers(DROPS, size=(BATCH, DRAWN))
        return [c[which, samples] for c in self.columns[:3]] + [c[which[:, None], drops] for c in self.columns[3:]]

    def loss(self, model: nn.Module, batch: list[Tensor]) -> Tensor:
        points, _, _, ups, stays, bottoms = batch
        logits, depths = model(*batch[:4])
        misses: Tensor = ((ups @ points.mT).amin(dim=2) - depths - bottoms) / DEPTH_UNIT
        return functional.binary_cross_entropy_with_logits(logits, stays) + 0.5 * misses.abs().mean()
