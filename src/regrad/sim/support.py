"""The true support graph, by REGRAD's Algorithm 1.

With every other object held still, an object rests on another if removing that one leaves it somewhere else than
a control run does, in which nothing is removed. The control keeps an object's own drift from making edges.
"""

import numpy as np
import sapien

from regrad.core.arrays import Array
from regrad.core.graph import Edge, SupportGraph
from regrad.sim.layout import Layout
from regrad.sim.world import travel

TIMESTEP = 1 / 120  # these three are the released generator's
STEPS = 360
MIN_SHIFT = 0.00224
CHECK_EVERY = 6
STILL = 1e-5  # m between two checks; at that pace a whole run adds a quarter of MIN_SHIFT
GONE = 0.012  # m; an object that has gone this far does not come back
NEAR = 0.005  # m between bounding boxes; beyond the contact offsets
AWAY = sapien.Pose((0, 0, -50))


class _Trials:
    def __init__(self, layout: Layout) -> None:
        self.world = layout.build(TIMESTEP)
        self.starts = {number: actor.entity_pose for number, actor in self.world.actors.items()}
        for actor in self.world.actors.values():
            actor.kinematic = True

    def release(self, number: int, removed: int | None) -> None:
        self.world.actors[number].kinematic = False
        self.world.place(number, self.starts[number])
        if removed:
            self.world.place(removed, AWAY)

    def restore(self, number: int, removed: int | None) -> Array:
        """Undo `release`, and return where the object had got to."""
        position = self.world.position(number)
        self.world.actors[number].kinematic = True
        for moved in filter(None, (number, removed)):
            self.world.place(moved, self.starts[moved])
        self.world.step()  # drops the pair's cached contacts, so that no trial depends on the one before
        return position

    def run_whole(self, number: int, removed: int | None) -> Array:
        self.release(number, removed)
        self.world.step(STEPS)
        return self.restore(number, removed)

    def run_until_clear(self, number: int, removed: int | None, stop_when_gone: bool) -> tuple[Array, Array]:
        """The final position, and the box that the object swept."""
        self.release(number, removed)
        actor, pose = self.world.actors[number], self.starts[number]
        boxes = [actor.compute_global_aabb_tight()]
        for _ in range(STEPS // CHECK_EVERY):
            self.world.step(CHECK_EVERY)
            before, pose = pose, actor.entity_pose
            if travel(before, pose) < STILL or actor.is_sleeping:
                break
            if stop_when_gone and np.linalg.norm(pose.p - self.starts[number].p) > GONE:
                break
            boxes.append(actor.compute_global_aabb_tight())
        return self.restore(number, removed), np.array([np.min(boxes, axis=(0, 1)), np.max(boxes, axis=(0, 1))])


def literal_support_graph(layout: Layout) -> SupportGraph:
    """Every pair, for the whole three seconds. The reference for `support_graph`."""
    trials, edges = _Trials(layout), []
    for upper in trials.starts:
        control = trials.run_whole(upper, None)
        others = [lower for lower in trials.starts if lower != upper]
        edges += [(upper, lower) for lower in others if _differ(trials.run_whole(upper, lower), control)]
    return SupportGraph.certain(edges)


def support_graph(layout: Layout) -> SupportGraph:
    """The same graph, from only the pairs that come near each other, each run only until its result is clear."""
    trials = _Trials(layout)
    boxes = {number: actor.compute_global_aabb_tight() for number, actor in trials.world.actors.items()}
    edges: list[Edge] = []
    for upper, start in trials.starts.items():
        control, swept = trials.run_until_clear(upper, None, stop_when_gone=False)
        stays = not _differ(control, start.p)
        for lower, box in boxes.items():
            is_near = lower != upper and (box[0] < swept[1] + NEAR).all() and (box[1] > swept[0] - NEAR).all()
            if is_near and _differ(trials.run_until_clear(upper, lower, stays)[0], control):
                edges.append((upper, lower))
    return SupportGraph.certain(edges)


def _differ(a: Array, b: Array) -> bool:
    return bool(np.linalg.norm(a - b) > MIN_SHIFT)
