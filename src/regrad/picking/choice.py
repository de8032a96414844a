"""What to pick next, and why nothing can be."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from math import exp

import numpy as np

from regrad.core.errors import Outcome, TaskError
from regrad.core.graph import Edge, SupportGraph
from regrad.core.scene import Grasp, Scene

MIN_SCORE = 0.2  # a grasp less likely than this does more harm than good
LIKELY = 0.5
MIN_WIDE_SCORE = 0.7  # on an object that is mostly too wide; the rest are pinches at its corners, which are overrated
CAUTION = 0.25  # the probability from which an edge is heeded: a missed one topples things, a false one costs a pick
MAX_FAILURES = 4  # for each object
DETOUR = 0.6  # what a grasp on a neighbour in the way is worth, beside one on an object that must move
FULL_BLOCK = 0.25  # the share of an object's grasp candidates that a neighbour stops if it is surely in the way
FIXED_VIEW_DEMANDS, NEW_VIEW_DEMANDS = (0.75, 0.45, 0.0), (0.9, 0.8, 0.0)
"""The merit asked of a grasp at each look in a row. Later looks search longer, and a new view can show much more."""
SAME_PLACE = 0.015  # m
SAME_TURN = np.cos(np.radians(25))


@dataclass(frozen=True, eq=False)
class Choice:
    object_id: int
    grasp: Grasp
    merit: float
    in_way_of: int = 0
    """If the object need not move for its own sake, the one whose grasps it blocks."""


@dataclass
class Failures:
    tried: list[Choice] = field(default_factory=list)

    def rules_out(self, choice: Choice) -> bool:
        pose = choice.grasp.pose
        return self.count(choice.object_id) >= MAX_FAILURES or any(
            np.linalg.norm(old.grasp.pose[:3, 3] - pose[:3, 3]) < SAME_PLACE
            and abs(old.grasp.pose[:3, 1] @ pose[:3, 1]) > SAME_TURN
            for old in self.tried
        )

    def count(self, object_id: int) -> int:
        return sum(choice.object_id == object_id for choice in self.tried)


@dataclass
class EdgeMemory:
    """Keeps a doubtful edge from vanishing in one lucky look: it counts for at least its mean over the task's looks."""

    _history: dict[Edge, list[float]] = field(default_factory=dict)

    def steadied(self, scene: Scene, at_least: Mapping[Edge, float] | None = None) -> Scene:
        now, edges = dict(scene.graph.probabilities), {}
        now |= {edge: max(p, now.get(edge, 0.0)) for edge, p in (at_least or {}).items()}
        for edge in {*now, *self._history}:
            if set(edge) <= set(scene.ids):
                self._history.setdefault(edge, []).append(now.get(edge, 0.0))
                edges[edge] = max(now.get(edge, 0.0), float(np.mean(self._history[edge])))
        return replace(scene, graph=SupportGraph(edges))


def must_move(scene: Scene, target: int) -> list[int]:
    """All that may rest on the target, from the top down, and then the target."""
    above = scene.graph.heeding(CAUTION).above(target)
    return [*(i for i in scene.order if i in above), target]


def next_objects(scene: Scene, target: int | None) -> list[int]:
    """The objects that carry nothing, not even doubtfully: any of them, or those on the target, or else the target."""
    wary = scene.graph.heeding(CAUTION)
    free = wary.free(scene.ids if target is None else sorted(wary.above(target) | {target}))
    # Of objects that may rest on each other, those that likely carry nothing go first, and the target last.
    free = scene.graph.free(free) or free
    return [i for i in free if i != target] or free


def ranked(scene: Scene, ids: Iterable[int], failures: Failures) -> list[Choice]:
    """Likeliest first to hold and to carry nothing, which also breaks a cycle where the risk is least."""
    terms = {i: (MIN_WIDE_SCORE if scene.object(i).is_too_wide else MIN_SCORE, exp(-scene.graph.load(i))) for i in ids}
    choices = [
        Choice(i, grasp, grasp.score * discount)
        for i, (floor, discount) in terms.items()
        for grasp in scene.object(i).grasps
        if grasp.score >= floor
    ]
    return sorted((c for c in choices if not failures.rules_out(c)), key=lambda choice: -choice.merit)


def options(scene: Scene, target: int | None, failures: Failures) -> list[Choice]:
    """Best first: grasps on the next objects, and on neighbours that keep the hand from them."""
    needed = next_objects(scene, target)
    choices = ranked(scene, needed, failures)
    for blocker, (worth, blocked) in _in_the_way(scene, needed, target).items() if target else ():
        detours = ranked(scene, [blocker], failures)
        choices += [
            replace(choice, merit=choice.merit * worth, in_way_of=blocked)
            for choice in detours
            if choice.merit >= LIKELY
        ]
    return sorted(choices, key=lambda choice: -choice.merit)


def _in_the_way(scene: Scene, needed: list[int], target: int) -> dict[int, tuple[float, int]]:
    """Free objects to move out of the way, with what that is worth and for whom. Never the target's supports."""
    wary, found = scene.graph.heeding(CAUTION), dict[int, tuple[float, int]]()
    frontier = {i: 1.0 for i in needed if scene.object(i).grasps or not scene.object(i).is_too_wide}
    for _ in range(2):  # a blocker can be blocked in turn
        for blocked, urgency in frontier.items():
            for blocker, share in scene.object(blocked).blockers.items():
                if blocker != target and not {target, blocked} & wary.above(blocker):
                    worth = urgency * DETOUR * min(share / FULL_BLOCK, 1)
                    for top in set(next_objects(scene, blocker)) - set(needed):
                        found[top] = max(found.get(top, (0.0, 0)), (worth, blocked))
        frontier = {i: worth for i, (worth, _) in found.items()}
    return found


def dead_end(scene: Scene, target: int | None, failures: Failures, unreachable: dict[int, str]) -> TaskError:
    ids = next_objects(scene, target)
    reasons = {i: _reason(scene, i, failures, unreachable) for i in ids}
    subjects = {i: f"object {i}" + ("" if target in (None, i) else " rests on the target and") for i in ids}
    message = "; ".join(f"{subjects[i]} {reason}" for i, (_, reason) in reasons.items())
    return TaskError(next(iter(reasons.values()))[0], message)


def _reason(scene: Scene, object_id: int, failures: Failures, unreachable: dict[int, str]) -> tuple[Outcome, str]:
    found = scene.object(object_id)
    if found.is_too_wide and all(grasp.score < MIN_WIDE_SCORE for grasp in found.grasps):
        return Outcome.TOO_WIDE, "is wider than the hand"
    if object_id in unreachable:
        return Outcome.UNREACHABLE, f"cannot be reached: {unreachable[object_id]}"
    if count := failures.count(object_id):
        return Outcome.GRASP_FAILED, f"has no grasp left to try after {count} failed"
    counts = [f"{count} {reason}" for reason, count in found.rejected.items()]
    return Outcome.NO_GRASP, f"has no safe grasp ({', '.join([*counts, f'{len(found.grasps)} unlikely to hold'])})"
