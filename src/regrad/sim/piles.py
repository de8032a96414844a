"""Ways to arrange objects. Each lowers an object into place and lets physics decide where it ends."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from regrad.core.arrays import Array, Pose, unit
from regrad.core.box import Box
from regrad.core.poses import UP, basis_along, from_rpy, make_pose, transform
from regrad.sim.body import Body
from regrad.sim.layout import Layout
from regrad.sim.objects.shape import Shape
from regrad.sim.world import World

DROP_GRAVITY = 0.1  # of the standard, as in the paper, so that nothing bounces away
DROP_TIMESTEP = 1 / 40  # at a tenth of gravity, this is as fine as 1/126 s at full
SETTLE_TIMESTEP = 1 / 120
BUILD_DAMPING = (1.5, 4.0)
PROOF_STEPS = 48
AT_REST = 0.002  # m
GAP = 0.001
MAX_STACK_HEIGHT = 0.32
TRIES = 3

HEAP = {"drop": 1.0}
STACKS = {"beside": 0.3, "on_top": 0.42, "bridge": 0.08, "lean": 0.07, "nest": 0.05, "flush": 0.08}


@dataclass(frozen=True)
class Site:
    """Where a pile is built."""

    bounds: Box
    """Objects end inside it. Its bottom is the surface they rest on."""
    spread: float
    """Objects are let go within this of its middle."""


def build_pile(
    bodies: Sequence[Body],
    fixtures: Sequence[tuple[Body, Pose]],
    site: Site,
    moves: Mapping[str, float],
    rng: Generator,
    largest_first: bool = True,
) -> Layout:
    """Add the bodies one by one, each by a move drawn from `moves`. Those that will not stay are left out."""
    builder = _Builder(Layout((), tuple(fixtures)).build(DROP_TIMESTEP, DROP_GRAVITY), site, rng)
    if "drop" not in moves:  # people mostly put big things down first
        sign = -1 if largest_first else 1
        bodies = sorted(bodies, key=lambda body: sign * np.prod(np.sort(body.shape.size)[1:]) * rng.uniform(0.4, 1))
    shares = np.array(list(moves.values())) / sum(moves.values())
    for body in bodies:
        builder.add(body, rng.choice(list(moves), TRIES, p=shares).tolist())
    world = Layout.of(builder.world).build(SETTLE_TIMESTEP)
    for actor in world.actors.values():
        actor.linear_damping, actor.angular_damping = BUILD_DAMPING
    world.settle(3.0)
    # A pile can balance on the extra damping or on old contacts, so it must also stay put in a new world.
    for _ in range(len(bodies) + TRIES):
        world = Layout.of(world).build()
        before = world.poses()
        world.step(PROOF_STEPS)
        world.settle(2.0)
        strays = [number for number in world.bodies if not _is_inside(world, number, site)]
        for number in strays:
            world.remove(number)
        if not strays and all(np.abs(world.pose(n) - pose)[:3, 3].max() < AT_REST for n, pose in before.items()):
            break
    return Layout.of(world)


def _is_inside(world: World, number: int, site: Site) -> bool:
    outline = world.outline(number)
    return bool(site.bounds.contains(outline + 0.01 * UP).all())


class _Builder:
    def __init__(self, world: World, site: Site, rng: Generator) -> None:
        self.world, self.site, self.rng = world, site, rng
        self.floor = site.bounds.min[2]
        self.outlines: dict[int, Array] = {}

    def add(self, body: Body, moves: list[str]) -> None:
        world, before = self.world, self.world.poses()
        self.outlines = {number: world.outline(number) for number in world.bodies}
        number = world.add(body, np.eye(4))
        world.actors[number].linear_damping, world.actors[number].angular_damping = BUILD_DAMPING
        for move in moves:
            pose = getattr(self, move if before or move == "drop" else "beside")(body.shape)
            world.place(number, self.beside(body.shape) if pose is None else pose)
            world.step(4)
            world.settle(1.5 if move == "drop" else 2.5, rest_speed=0.01)
            if all(_is_inside(world, other, self.site) for other in world.bodies):
                return
            for other, old_pose in before.items():
                world.place(other, old_pose)
        world.remove(number)

    def drop(self, shape: Shape) -> Pose:
        return self._lowered(shape, Rotation.random(random_state=self.rng).as_matrix(), self._random_spot())

    def beside(self, shape: Shape) -> Pose:
        """On the floor, as near the others as a few tries find room."""
        rotation = self._yaw() @ self._resting(shape)
        poses = (self._lowered(shape, rotation, self._random_spot(growth)) for growth in np.linspace(0.4, 1.7, 24))
        fitting = [pose for pose in poses if self.site.bounds.contains(transform(pose, shape.outline)).all()]
        return min(
            fitting, key=lambda pose: pose[2, 3], default=self._lowered(shape, rotation, self.site.bounds.centre)
        )

    def on_top(self, shape: Shape) -> Pose | None:
        host = self._host(shape)
        if host is None:
            return None
        offset = self.rng.normal(0, 0.13, 3) * np.ptp(self.outlines[host], axis=0)
        turn = self._yaw() if self.rng.random() < 0.6 else self._heading(host, jitter=0.08)
        return self._lowered(shape, turn @ self._resting(shape), self.world.position(host) + offset)

    def nest(self, shape: Shape) -> Pose | None:
        hosts = [
            n for n in self.outlines if len(self.world.bodies[n].shape.parts) > 4 and self.world.pose(n)[2, 2] > 0.95
        ]
        if not hosts:
            return None
        return self._lowered(shape, self._yaw(), self.world.position(self.rng.choice(hosts)))

    def bridge(self, shape: Shape) -> Pose | None:
        """Flat across the two objects whose tops are most nearly level."""
        tops = {n: np.append(self.world.position(n)[:2], outline[:, 2].max()) for n, outline in self.outlines.items()}
        spans = [
            (a, b) for i, a in tops.items() for j, b in tops.items() if i < j and max(a[2], b[2]) < self.floor + 0.22
        ]
        spans = [(a, b) for a, b in spans if 0.06 < np.linalg.norm((a - b)[:2]) < shape.size.max() + 0.03]
        if not spans:
            return None
        a, b = min(spans, key=lambda span: abs(span[0][2] - span[1][2]))
        return self._lowered(shape, self._yaw(np.arctan2(*(b - a)[1::-1])) @ _flat(shape), (a + b) / 2)

    def lean(self, shape: Shape) -> Pose:
        """One end on the floor, the other over a neighbour."""
        host = self.rng.choice(list(self.outlines))
        height = self.outlines[host][:, 2].max() - self.floor
        slope = np.clip(np.arcsin(min(height / shape.size.max() + 0.15, 1)), 0.25, 1.15)
        return self._pushed(
            shape, self._heading(host, jitter=0.2), from_rpy((0, 0, 0), (0, slope, 0))[:3, :3] @ _flat(shape), host
        )

    def flush(self, shape: Shape) -> Pose | None:
        """Square against a neighbour, or square on top of it with one side level."""
        host = self.rng.choice(list(self.outlines))
        heading, is_twin = self._heading(host, jitter=0), self.world.bodies[host].shape is shape
        rotation = heading.T @ self.world.pose(host)[:3, :3] if is_twin else self._resting(shape)
        if self.rng.random() < 0.6 or self.outlines[host][:, 2].max() > self.floor + 0.15:
            return self._pushed(shape, heading, rotation, host)
        excess = (self.outlines[host] @ heading[:, 0]).max() - (shape.outline @ rotation[0]).max()
        centre = self.world.position(host)
        return self._lowered(shape, heading @ rotation, centre + heading[:, 0] * (excess - centre @ heading[:, 0]))

    def _pushed(self, shape: Shape, heading: Array, rotation: Array, host: int) -> Pose:
        """Slide the shape over the floor, against `heading`'s x axis, until it meets the host."""
        own = shape.outline @ rotation.T
        theirs = (self.outlines[host] - self.world.position(host) * [1, 1, 0]) @ heading
        normals = rotation.T[np.abs(rotation[0]) > 0.2]  # the shape's own axes can separate the two as well
        normals = np.vstack([[1, 0, 0], normals * np.sign(normals[:, :1])])
        own[:, 2] += self.floor + GAP - own[:, 2].min()
        distance = (((theirs @ normals.T).max(axis=0) - (own @ normals.T).min(axis=0)) / normals[:, 0]).min()
        spot = self.world.position(host) + heading[:, 0] * (distance + GAP)
        return self._lowered(shape, heading @ rotation, spot, ignoring=host)

    def _host(self, shape: Shape) -> int | None:
        """An object to stack on: one with a broad, level, uncovered top is likeliest."""
        chances = {}
        for number, outline in self.outlines.items():
            top = outline[outline[:, 2] > outline[:, 2].max() - 0.004]
            if top[0, 2] - self.floor + shape.size.min() < MAX_STACK_HEIGHT and len(top) > 2:
                is_covered = self._top_near(self.world.position(number)[None]) > top[0, 2] + 0.01
                chances[number] = np.linalg.det(np.cov(top[:, :2].T)).clip(1e-16) ** 0.35 * (0.1 if is_covered else 1)
        if not chances:
            return None
        return int(self.rng.choice(list(chances), p=np.array(list(chances.values())) / sum(chances.values())))

    def _lowered(self, shape: Shape, rotation: Array, spot: Array, ignoring: int | None = None) -> Pose:
        """Just above whatever is under the spot."""
        outline = shape.outline @ rotation.T + [spot[0], spot[1], 0]
        return make_pose((spot[0], spot[1], self._top_near(outline, ignoring) + GAP - outline[:, 2].min()), rotation)

    def _top_near(self, points: Array, ignoring: int | None = None) -> float:
        own, top = points @ _COMPASS, self.floor
        low, high = own.min(axis=0), own.max(axis=0)
        for number, outline in self.outlines.items():
            theirs = outline @ _COMPASS
            if number != ignoring and (theirs.min(axis=0) < high).all() and (theirs.max(axis=0) > low).all():
                top = max(top, outline[:, 2].max())
        return top

    def _random_spot(self, growth: float = 1.0) -> Array:
        return np.asarray(self.site.bounds.centre + self.rng.uniform(-1, 1, 3) * self.site.spread * growth)

    def _yaw(self, angle: float | None = None) -> Array:
        return from_rpy((0, 0, 0), (0, 0, self.rng.uniform(0, 2 * np.pi) if angle is None else angle))[:3, :3]

    def _heading(self, host: int, jitter: float) -> Array:
        """A turn about the vertical that is square with the host."""
        axes = self.world.pose(host)[:3, :3].T
        level = axes[np.abs(axes[:, 2]).argmin()]
        return self._yaw(np.arctan2(level[1], level[0]) + self.rng.integers(4) * np.pi / 2 + self.rng.normal(0, jitter))

    def _resting(self, shape: Shape) -> Array:
        """An orientation that a person would put it down in: upright, or on a broad side."""
        normals, areas = shape.resting_faces
        chances = areas**1.5 * np.where(normals[:, 2] < -0.99, 4, 1)
        return np.asarray(basis_along(-unit(normals[self.rng.choice(len(areas), p=chances / chances.sum())])).T)


def _flat(shape: Shape) -> Array:
    """The orientation with the longest side along x and the shortest up."""
    longest, middle, _ = np.eye(3)[np.argsort(-shape.size)]
    return np.array([longest, middle, np.cross(longest, middle)])


_COMPASS = np.array([[np.cos(angle), np.sin(angle), 0] for angle in np.arange(8) * np.pi / 8]).T
