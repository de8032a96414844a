"""A pile in a cell, and the true state of its camera."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.random import Generator

from regrad.core.arrays import Array, Pose
from regrad.core.box import Box
from regrad.core.poses import from_rpy, make_pose, transform
from regrad.robots.cell import CellFile
from regrad.sim.body import Body
from regrad.sim.layout import Layout
from regrad.sim.objects import packages, textures, tools, vessels
from regrad.sim.objects.library import make
from regrad.sim.objects.solids import block, disc
from regrad.sim.surroundings import Fixture

TABLE_BORDER = 0.15  # m around the robot, the workspace and the drop zones
TABLE_COLOR = (222, 205, 178)
CAN_COLOR = (240, 240, 235)
OBSTACLE_COLOR = (150, 150, 155)


@dataclass(frozen=True, eq=False)
class Scenario:
    layout: Layout
    T_mount_camera: Pose
    """Where the camera really is on the base or the flange; the cell file may be a little wrong."""
    depth_bias: float = 0.0
    noise_seed: int = 0
    target: int | None = None
    target_point: Array = field(default_factory=lambda: np.zeros(3))
    """On the target's visible surface, as a user would click it. This is all that the robot is told."""


def cell_fixtures(config: CellFile) -> list[Fixture]:
    low, high = config.extent(TABLE_BORDER)
    top = Box(min=(*low, config.table_height - 0.05), max=(*high, config.table_height))
    boxes = [("table", top, TABLE_COLOR), *(("obstacle", box, OBSTACLE_COLOR) for box in config.obstacles)]
    return [(Body.slab(name, box, textures.plain(color)), make_pose(box.centre)) for name, box, color in boxes]


def demo_scenario(config: CellFile, seed: int = 0) -> Scenario:
    """A long box under a smaller box and a can, among things that need not move. The seed turns and shifts them."""
    rng = np.random.default_rng(seed)
    middle = np.append(config.workspace.centre[:2], config.table_height)
    T_base_pile = from_rpy(middle + rng.uniform(-0.02, 0.02, 3) * [1, 1, 0], (0, 0, rng.uniform(-0.3, 0.3)))
    stack = [
        (block(0.065, 0.19, 0.05).shape("target", "box"), (0, 0, 0), 0.15),
        (block(0.11, 0.06, 0.04).shape("box", "box"), (0, -0.03, 0.05), 0.45),
        (disc(0.022, 0.075).shape("can", "can"), (-0.004, -0.032, 0.09), 0),
    ]
    others = [
        (make(vessels.mug, 3), (0.14, 0.17, 0), 1.0),
        (make(packages.bottle, 2), (-0.15, 0.17, 0), 0),
        (make(vessels.bowl, 2), (-0.13, -0.17, 0), 0),
        (make(tools.screwdriver, 1), (0.17, -0.13, 0), 2.0),
    ]
    looks = np.random.default_rng(4)
    objects = [
        (_printed(Body.random(shape, looks), looks), T_base_pile @ from_rpy((x, y, z + shape.size[2] / 2), (0, 0, yaw)))
        for shape, (x, y, z), yaw in stack + others
    ]
    world = Layout(tuple(objects), tuple(cell_fixtures(config))).build()
    world.settle(2.0)
    point = transform(world.pose(1), np.array([0, 0.07, 0.025]))
    return Scenario(Layout.of(world), config.calibration.pose, noise_seed=seed, target=1, target_point=point)


def _printed(body: Body, rng: Generator) -> Body:
    if body.shape.category == "can":
        return replace(body, texture=textures.plain(CAN_COLOR))
    return replace(body, texture=textures.printed(rng)) if body.shape.category == "box" else body
