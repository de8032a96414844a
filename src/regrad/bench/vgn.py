"""`vgn`: the public clutter-removal protocol, with a floating Panda hand."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from regrad.bench.trials import Setup
from regrad.core.box import Box
from regrad.core.frame import Frame
from regrad.core.intrinsics import Intrinsics
from regrad.core.poses import UP, from_rpy, make_pose, orbit
from regrad.core.shares import ratio
from regrad.picking.choice import NEW_VIEW_DEMANDS, Failures, ranked
from regrad.sim.body import Body
from regrad.sim.layout import Layout
from regrad.sim.lifting import MAX_PUSH, TIMESTEP, FloatingHand
from regrad.sim.objects.solids import open_box
from regrad.sim.objects.textures import object_texture, plain
from regrad.sim.render.raycast import RaycastRenderer
from regrad.sim.render.stage import Lighting
from regrad.sim.world import World

KINDS = ("pile", "packed")
OBJECTS, MASS = 5, 0.5
# PyBullet multiplies two bodies' frictions and PhysX averages them. These give the protocol's products: 1.0
# between objects, 0.5 on the table and 0.75 on a finger.
OBJECT_FRICTION, TABLE_FRICTION, FINGER_FRICTION = 1.0, 0.0, 0.5
FORCE = 20.0
WORKSPACE = Box(min=(-0.15, -0.15, -0.01), max=(0.15, 0.15, 0.3))
SEARCHED = Box(min=(-0.25, -0.25, -0.03), max=(0.25, 0.25, 0.4))
TABLE = Box(min=(-0.5, -0.5, -0.05), max=(0.5, 0.5, 0))
CAMERA = Intrinsics.centred(540, 640, 480)
NOISE = 0.0008
MIN_GAP = 0.008
MAX_FAILURES, MAX_EMPTY_VIEWS = 2, 3
SIDE_GRASP = np.cos(np.radians(60))  # a flatter one retreats upward
PACKING_TRIES = 12


@dataclass(frozen=True)
class Round:
    objects: int
    attempts: int
    successes: int


def vgn_round(setup: Setup, kind: str, number: int) -> Round:
    rng = np.random.default_rng([setup.seed, KINDS.index(kind), number])
    setup = replace(setup, objects=Path(setup.objects or "") / kind / "test")
    layout = Layout.of(_pile(setup, rng) if kind == "pile" else _packed(setup, rng))
    world = replace(layout, fixtures=layout.fixtures[:1]).build(TIMESTEP)
    _settle(world)
    perceiver = setup.perceiver("panda", SEARCHED)
    hand = FloatingHand(world, perceiver.gripper, FORCE, FINGER_FRICTION, MAX_PUSH)
    objects, attempts, successes, failures, empty_views = len(world.bodies), 0, 0, 0, 0
    while world.bodies and failures < MAX_FAILURES and empty_views < MAX_EMPTY_VIEWS:
        scene = perceiver.perceive(_view(world, rng))
        # The protocol counts a grip on anything thinner than MIN_GAP as a failure.
        choices = [c for c in ranked(scene, scene.ids, Failures()) if c.grasp.width > MIN_GAP + 0.004]
        grasps = [choice.grasp for choice in choices if choice.merit >= NEW_VIEW_DEMANDS[empty_views]]
        empty_views = 0 if grasps else empty_views + 1
        if grasps:
            approach = grasps[0].pose[:3, 2]
            lift = hand.try_grasp(grasps[0], -approach if -approach[2] > SIDE_GRASP else UP)
            has_held = bool(lift.touched & lift.raised) and lift.gap > MIN_GAP
            attempts, successes, failures = attempts + 1, successes + has_held, 0 if has_held else failures + 1
            for number_held in lift.touched & lift.raised if has_held else ():
                world.remove(number_held)
            _settle(world)
    return Round(objects, attempts, successes)


def _empty_world() -> World:
    world = World(timestep=TIMESTEP)
    world.add_fixture(
        replace(Body.slab("table", TABLE, plain((200, 200, 200))), friction=TABLE_FRICTION), make_pose(TABLE.centre)
    )
    return world


def _draw(setup: Setup, scales: tuple[float, float], rng: Generator) -> Body:
    return Body(setup.library().draw(rng).scaled(rng.uniform(*scales)), object_texture(rng), MASS, OBJECT_FRICTION)


def _pile(setup: Setup, rng: Generator) -> World:
    world, walls = _empty_world(), open_box(0.3, 0.3, 0.3, 0.02).shape("box", "box")
    world.add_fixture(Body(walls, plain((0, 0, 0)), friction=TABLE_FRICTION), make_pose((0, 0, 0.15 - 0.02)))
    for _ in range(OBJECTS):
        pose = make_pose((*rng.uniform(-0.05, 0.05, 2), 0.2), Rotation.random(random_state=rng).as_matrix())
        world.add(_draw(setup, (0.8, 1.0), rng), pose)
        world.settle(1.0)
    return world


def _packed(setup: Setup, rng: Generator) -> World:
    world = _empty_world()
    for _ in range(PACKING_TRIES):
        body, before = _draw(setup, (0.7, 0.8), rng), world.poses()
        number = world.add(
            body,
            from_rpy((*rng.uniform(-0.07, 0.07, 2), body.shape.size[2] / 2 + 0.002), (0, 0, rng.uniform(0, 2 * np.pi))),
        )
        world.step()
        if any(other for _, other in world.touching({world.actors[number]})):
            world.remove(number)
            for other, pose in before.items():
                world.place(other, pose)
        _settle(world)
        if len(world.bodies) == OBJECTS:
            break
    return world


def _settle(world: World) -> None:
    for actor in world.actors.values():
        actor.wake_up()
    world.settle(2.0)
    if strays := [number for number in world.bodies if not WORKSPACE.contains(world.position(number))]:
        for number in strays:
            world.remove(number)
        _settle(world)


def _view(world: World, rng: Generator) -> Frame:
    """Depth alone, as the published methods have."""
    pose = orbit((0, 0, 0.2), rng.uniform(0.6, 0.75), np.radians(rng.uniform(45, 60)), rng.uniform(0, 2 * np.pi))
    renderer = RaycastRenderer()
    renderer.set_stage(Layout.of(world).props(), Lighting.studio())
    depth = renderer.render(pose, CAMERA, with_color=False).depth
    return Frame(None, depth + (depth > 0) * NOISE * rng.standard_normal(depth.shape, np.float32), CAMERA, pose)


def vgn_report(rounds: Iterable[Round]) -> dict[str, Any]:
    objects, attempts, successes = np.array([(r.objects, r.attempts, r.successes) for r in rounds]).T
    return {"grasp_success": ratio(successes, attempts), "declutter_rate": ratio(successes, objects)}
