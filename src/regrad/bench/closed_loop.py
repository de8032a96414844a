"""`clear` and `retrieve`: the real pick loop on the simulated cell, scored by the simulator's truth."""

from collections import Counter
from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from regrad.bench.trials import Setup, Trial, retrieval_trial
from regrad.core.errors import Outcome
from regrad.core.graph import SupportGraph
from regrad.core.shares import ratio, share
from regrad.perception.cloud import Cloud
from regrad.picking.cell import Phase, Step
from regrad.picking.picker import Picker
from regrad.sim.cell import SimCell
from regrad.sim.film import Film
from regrad.sim.referee import Referee
from regrad.sim.workcell import Workcell

MIN_PURITY = 0.8  # of a mask's pixels that are on one object, and half that of the object's pixels that are in it


@dataclass(frozen=True)
class Result:
    outcome: Outcome
    attempts: list[str]
    """For each, "success" or the cause of its failure."""
    objects: int
    takeable: set[int]
    delivered: set[int]
    is_retrieved: bool
    disturbed: int
    collisions: int
    needed_picks: int


class _NoRelations:
    def relate(self, cloud: Cloud) -> SupportGraph:
        return SupportGraph({})


class _Scorer:
    """Follows the loop's steps, and judges each attempt at the next look."""

    def __init__(self, cell: SimCell, referee: Referee, graph: SupportGraph) -> None:
        self._cell, self._referee, self._graph = cell, referee, graph
        self.attempts: list[str] = []
        self._intended: int | None = None

    def on_step(self, step: Step) -> None:
        if step.phase == Phase.PICK:
            labels = self._cell.true_labels
            owners = np.bincount(labels[self._cell.scene.instances == step.object_id])
            self._intended, self._before = int(owners.argmax()), self._referee.in_zone()
            is_whole = owners.max() > MIN_PURITY * max(owners.sum(), (labels == self._intended).sum() / 2)
            is_loaded = bool(self._graph.above(self._intended) - self._before)
            self._cause = "mask" if not is_whole else "graph" if is_loaded else "placing or a second object"
        elif step.phase == Phase.RETRY and self._cause not in ("mask", "graph"):
            self._cause = "slip" if "slipped" in step.message else "grasp"
        elif step.phase == Phase.LOOK:
            self.finish()

    def finish(self) -> None:
        if self._intended is not None:
            self.attempts.append(
                "success" if self._referee.in_zone() - self._before == {self._intended} else self._cause
            )
            self._intended = None


def _run(setup: Setup, trial: Trial, name: str, is_blind: bool = False) -> Result:
    config, target = trial.config, trial.scenario.target
    perceiver = copy(setup.perceiver(config.gripper.model, config.workspace))
    if is_blind:
        perceiver.relation_model = _NoRelations()
    workcell = Workcell(config, trial.scenario)
    cell, referee, film = SimCell(workcell, perceiver), Referee(workcell), setup.animations and Film(workcell)
    scorer = _Scorer(cell, referee, trial.graph)

    def on_step(step: Step) -> None:
        scorer.on_step(step)
        if film:
            film.show(cell.scene)
            film.say(step.message)

    picker, limit = Picker(config, cell, on_step), 2 * len(trial.numbers)
    report = picker.retrieve(trial.scenario.target_point, limit) if target else picker.clear(limit)
    scorer.finish()
    if film and setup.animations:
        film.say(report.message)
        film.save(setup.animations / name)
    return Result(
        report.outcome,
        scorer.attempts,
        len(trial.numbers),
        set() if target else set(filter(trial.is_takeable, trial.numbers)),
        referee.in_zone(),
        referee.is_retrieved,
        len(referee.disturbed),
        len(referee.collisions),
        len(trial.graph.above(target)) + 1 if target else 0,
    )


def clear_scene(setup: Setup, number: int) -> Result:
    return _run(setup, Trial(setup, number, np.random.default_rng([setup.seed, number])), f"clear_{number}")


def retrieve_scene(setup: Setup, number: int) -> tuple[Result, Result]:
    """With the graph, and blind to it."""
    trial = retrieval_trial(setup, number)
    return _run(setup, trial, f"retrieve_{number}"), _run(setup, trial, f"blind_{number}", is_blind=True)


def clear_report(scenes: Iterable[Result]) -> dict[str, Any]:
    results = list(scenes)
    takeable, objects = [len(r.takeable) for r in results], [r.objects for r in results]
    return {
        "grasp_success": ratio([r.attempts.count("success") for r in results], [len(r.attempts) for r in results]),
        "complete_rate": ratio([len(r.delivered & r.takeable) for r in results], takeable),
        "complete_rate_all": ratio([len(r.delivered) for r in results], objects),
        "not_takeable": ratio(np.subtract(objects, takeable), objects),
        **_causes(results),
    }


def retrieve_report(scenes: Iterable[tuple[Result, Result]]) -> dict[str, Any]:
    with_graph, blind = zip(*scenes, strict=True)
    return _retrieval_figures(list(with_graph)) | {"blind": _retrieval_figures(list(blind))}


def _retrieval_figures(results: list[Result]) -> dict[str, Any]:
    return {
        "retrieved": share(sum(r.is_retrieved for r in results), len(results)),
        "safe_retrieval": share(sum(r.is_retrieved and not r.disturbed for r in results), len(results)),
        "disturbed_per_task": ratio([r.disturbed for r in results], scale=1),
        "extra_picks": ratio([max(len(r.attempts) - r.needed_picks, 0) for r in results], scale=1),
        "false_successes": sum(r.outcome == Outcome.SUCCESS and not r.is_retrieved for r in results),
        **_causes(results),
    }


def _causes(results: list[Result]) -> dict[str, Any]:
    return {
        "attempts": sum(len(r.attempts) for r in results),
        "scenes_with_robot_contact": sum(r.collisions > 0 for r in results),
        "failed_attempts": dict(
            Counter(cause for r in results for cause in r.attempts if cause != "success").most_common()
        ),
        "endings": dict(Counter(r.outcome.name for r in results).most_common()),
    }
