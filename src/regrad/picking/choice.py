"""What to pick next, and why nothing can be."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from regrad.core.errors import Outcome, TaskError
from regrad.core.graph import Edge, SupportGraph
from regrad.core.scene import Grasp, Scene

MIN_SCORE = 0.2  # a grasp less likely than this does more harm than good
LIKELY = 0.5
CAUTION = 0.25  # the probability from which an edge is heeded: a missed one topples things, a false one costs a pick
MAX_FAILURES = 3  # for each object
SAME_PLACE = 0.015  # m
SAME_TURN = np.cos(np.radians(25))


@dataclass(frozen=True, eq=False)
class Choice:
    object_id: int
    grasp: Grasp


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
        return Counter(choice.object_id for choice in self.tried)[object_id]


@dataclass
class EdgeMemory:
    """Keeps a doubtful edge from vanishing in one lucky look: it counts for at least its mean over the task's looks."""

    _history: dict[Edge, list[float]] = field(default_factory=dict)

    def steadied(self, scene: Scene) -> Scene:
        now, edges = scene.graph.probabilities, {}
        for edge in {*now, *self._history}:
            if set(edge) <= set(scene.ids):
                self._history.setdefault(edge, []).append(now.get(edge, 0.0))
                edges[edge] = max(now.get(edge, 0.0), float(np.mean(self._history[edge])))
        return replace(scene, graph=SupportGraph(edges))


def next_objects(scene: Scene, target: int | None) -> list[int]:
    """The objects that carry nothing, not even doubtfully: any of them, or those on the target, or else the target."""
    wary = SupportGraph.certain(edge for edge, p in scene.graph.probabilities.items() if p >= CAUTION)
    free = wary.free(scene.ids if target is None else sorted(wary.above(target) | {target}))
    # Of objects that may rest on each other, those that likely carry nothing go first, and the target last.
    free = scene.graph.free(free) or free
    return [i for i in free if i != target] or free


def ranked(scene: Scene, ids: Iterable[int], failures: Failures, hand_error: float = 0.0) -> list[Choice]:
    """Likeliest first to hold, to carry nothing, and to get its fingers in when they are off by `hand_error`."""

    def merit(choice: Choice) -> float:
        grasp = choice.grasp
        room = min((grasp.opening - grasp.width) / (4 * hand_error), 1) if hand_error else 1
        return float(grasp.score * room * np.exp(-2 * scene.graph.load(choice.object_id)))

    choices = [Choice(i, grasp) for i in ids for grasp in scene.object(i).grasps if grasp.score >= MIN_SCORE]
    choices = [choice for choice in choices if not failures.rules_out(choice)]
    return sorted(choices, key=merit, reverse=True)


def dead_end(
    scene: Scene, ids: list[int], target: int | None, failures: Failures, unreachable: dict[int, str]
) -> TaskError:
    reasons = {i: _reason(scene, i, failures, unreachable) for i in ids}
    subjects = {i: f"object {i}" + ("" if target in (None, i) else " rests on the target and") for i in ids}
    message = "; ".join(f"{subjects[i]} {reason}" for i, (_, reason) in reasons.items())
    return TaskError(next(iter(reasons.values()))[0], message)


def _reason(scene: Scene, object_id: int, failures: Failures, unreachable: dict[int, str]) -> tuple[Outcome, str]:
    found = scene.object(object_id)
    if found.is_too_wide and all(grasp.score < LIKELY for grasp in found.grasps):
        return Outcome.TOO_WIDE, "is wider than the hand"
    if object_id in unreachable:
        return Outcome.UNREACHABLE, f"cannot be reached: {unreachable[object_id]}"
    if count := failures.count(object_id):
        return Outcome.GRASP_FAILED, f"has no grasp left to try after {count} failed"
    counts = [f"{count} {reason}" for reason, count in found.rejected.items()]
    return Outcome.NO_GRASP, f"has no safe grasp ({', '.join([*counts, f'{len(found.grasps)} unlikely to hold'])})"
