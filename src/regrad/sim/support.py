"""The true support graph, by REGRAD's Algorithm 1.

With every other object held still, an object rests on another if removing that one leaves it somewhere else than
a control run does, in which nothing is removed. The control keeps an object's own drift from making edges.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import compress

import numpy as np

from regrad.core.arrays import Array
from regrad.core.graph import Edge, SupportGraph
from regrad.sim.layout import Layout
from regrad.sim.world import World, travel

TIMESTEP = 1 / 120  # these three are the released generator's
STEPS = 360
MIN_SHIFT = 0.00224
CHECK_EVERY = 6
STILL = 1e-5  # m between two checks; at that pace a whole run adds a quarter of MIN_SHIFT
GONE = 0.012  # m; an object that has gone this far does not come back
SURROUNDINGS = 0.03  # m; all that an object can meet before it is gone


class _Trials:
    """Each trial gets a new PhysX scene. In a used one, the order of contacts depends on the trials before, and
    that alone can tip an object that barely balances."""

    def __init__(self, layout: Layout) -> None:
        world = layout.build(TIMESTEP)
        self._actors = world.actors
        self.starts = {number: actor.entity_pose for number, actor in world.actors.items()}
        fixtures = dict(enumerate(world.system.rigid_static_components, -len(layout.fixtures)))
        self._entities = {number: body.entity for number, body in (fixtures | world.actors).items()}
        self.boxes = {number: body.compute_global_aabb_tight() for number, body in (fixtures | world.actors).items()}
        for actor in world.actors.values():
            actor.kinematic = True
        for entity in self._entities.values():
            entity.remove_from_scene()

    def near(self, number: int) -> set[int]:
        """Objects, and fixtures as negative numbers."""
        low, high = self.boxes[number] + [[-SURROUNDINGS], [SURROUNDINGS]]
        corners = np.array(list(self.boxes.values()))
        return set(compress(self.boxes, ((corners[:, 0] < high) & (corners[:, 1] > low)).all(axis=1)))

    @contextmanager
    def _released(self, number: int, present: Iterable[int]) -> Iterator[World]:
        world, actor = World(timestep=TIMESTEP), self._actors[number]
        entities = [self._entities[n] for n in sorted(present)]
        for entity in entities:
            world.scene.add_entity(entity)
        actor.kinematic = False
        actor.linear_velocity = actor.angular_velocity = (0, 0, 0)
        actor.wake_up()
        yield world
        actor.kinematic, actor.entity_pose = True, self.starts[number]
        for entity in entities:
            entity.remove_from_scene()

    def run_whole(self, number: int, present: Iterable[int]) -> Array:
        with self._released(number, present) as world:
            world.step(STEPS)
            return np.asarray(self._actors[number].entity_pose.p)

    def run_until_clear(
        self, number: int, present: Iterable[int], stop_when_gone: bool, touched: set[int] | None = None
    ) -> Array:
        """Adds to `touched` the objects that it comes within the contact offsets of."""
        actor, pose = self._actors[number], self.starts[number]
        with self._released(number, present) as world:
            for _ in range(STEPS // CHECK_EVERY):
                world.step(CHECK_EVERY)
                if touched is not None:
                    bodies = {body for contact in world.system.get_contacts() for body in contact.bodies}
                    touched.update(other for other, body in self._actors.items() if body in bodies)
                before, pose = pose, actor.entity_pose
                is_gone = stop_when_gone and np.linalg.norm(pose.p - self.starts[number].p) > GONE
                if is_gone or travel(before, pose) < STILL or actor.is_sleeping:
                    break
        return np.asarray(pose.p)


def literal_support_graph(layout: Layout) -> SupportGraph:
    """Every pair, for the whole three seconds. The reference for `support_graph`."""
    trials, edges = _Trials(layout), []
    everything = set(trials.boxes)
    for upper in trials.starts:
        control = trials.run_whole(upper, everything)
        others = [lower for lower in trials.starts if lower != upper]
        edges += [(upper, lower) for lower in others if _differ(trials.run_whole(upper, everything - {lower}), control)]
    return SupportGraph.certain(edges)


def support_graph(layout: Layout) -> SupportGraph:
    """The same graph, from only the pairs that touch, each run only until its result is clear."""
    trials = _Trials(layout)
    edges: list[Edge] = []
    for upper, start in trials.starts.items():
        present, touched = trials.near(upper), set[int]()
        control = trials.run_until_clear(upper, present, stop_when_gone=True, touched=touched)
        stays = not _differ(control, start.p)
        if not stays:  # there is no telling what an object that drifts will meet
            present = touched = set(trials.boxes)
            control = trials.run_until_clear(upper, present, stop_when_gone=False)
        for lower in touched & set(trials.starts) - {upper}:
            if _differ(trials.run_until_clear(upper, present - {lower}, stays), control):
                edges.append((upper, lower))
    return SupportGraph.certain(sorted(edges))


def _differ(a: Array, b: Array) -> bool:
    return bool(np.linalg.norm(a - b) > MIN_SHIFT)
