"""`clear` and `retrieve`: the real pick loop on the simulated cell, scored by the simulator's truth."""

import gc
import hashlib
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from regrad.bench.judge import SUCCESS, Judge
from regrad.bench.oracle import BenchCell
from regrad.bench.trials import Setup, Trial, retrieval_trial
from regrad.core.errors import InputError, Outcome
from regrad.core.files import write_atomically
from regrad.core.settings import faults
from regrad.core.shares import ratio, share
from regrad.picking.cell import Step
from regrad.picking.picker import Picker
from regrad.sim.film import Film
from regrad.sim.referee import Referee
from regrad.sim.workcell import Workcell

SWEEP_EVERY = 4  # scenes; each leaves 30 MB in cycles, which Python by itself looks for too seldom


@dataclass(frozen=True)
class Result:
    outcome: Outcome
    attempts: list[str]
    disturbances: list[str]
    cause: str
    """Why the task failed, if it did."""
    objects: int
    takeable: set[int]
    delivered: set[int]
    is_retrieved: bool
    is_wrong_object: bool
    has_collided: bool
    has_passed_a_limit: bool
    needed_picks: int
    seconds: float
    """Of simulated time."""


_RESULTS = TypeAdapter(list[Result])


def run_trial(setup: Setup, trial: Trial, name: str, is_blind: bool = False, max_attempts: int = 0) -> Result:
    config, target = trial.config, trial.scenario.target
    config = config.changed("safety", trial_lifts=False) if is_blind else config
    workcell = Workcell(config, trial.scenario)
    cell, referee, film = BenchCell(setup, workcell, is_blind), Referee(workcell), setup.animations and Film(workcell)
    judge = Judge(cell, referee, trial.graph)

    def on_step(step: Step) -> None:
        judge.on_step(step)
        if film:
            film.show(cell.scene)
            film.say(step.message)

    picker, limit = Picker(config, cell, on_step), max_attempts or 2 * len(trial.numbers)
    report = picker.retrieve(trial.scenario.target_point, limit) if target else picker.clear(limit)
    judge.finish()
    if film and setup.animations:
        film.say(report.message)
        film.save(setup.animations / name)
    delivered, at_delivery = referee.in_zone(), referee.in_zone("delivery")
    return Result(
        report.outcome,
        judge.attempts,
        list(judge.disturbances.values()),
        judge.cause_of_failure(report.outcome),
        len(trial.numbers),
        set() if target else set(filter(trial.is_takeable, trial.numbers)),
        delivered,
        referee.is_retrieved,
        bool(target and report.outcome == Outcome.SUCCESS and at_delivery and target not in at_delivery),
        bool(referee.collisions),
        referee.has_passed_a_limit,
        len(trial.graph.above(target)) + 1 if target else 0,
        workcell.time,
    )


def clear_scene(setup: Setup, number: int) -> Result:
    def run() -> list[Result]:
        return [run_trial(setup, Trial(setup, number, np.random.default_rng([setup.seed, number])), f"clear_{number}")]

    return _kept(setup, "clear", number, run)[0]


def retrieve_scene(setup: Setup, number: int) -> list[Result]:
    """With the graph, and blind to it."""

    def run() -> list[Result]:
        trial = retrieval_trial(setup, number)
        return [
            run_trial(setup, trial, f"retrieve_{number}"),
            run_trial(setup, trial, f"blind_{number}", is_blind=True),
        ]

    return _kept(setup, "retrieve", number, run)


def _kept(setup: Setup, task: str, number: int, run: Callable[[], list[Result]]) -> list[Result]:
    def run_in_room() -> list[Result]:
        if number % SWEEP_EVERY == 0:
            gc.collect()
        return run()

    if setup.resume is None:
        return run_in_room()
    conditions = hashlib.sha256(repr(replace(setup, resume=None)).encode()).hexdigest()[:12]
    if not (path := setup.resume / conditions / f"{task}_{number}.json").exists():
        write_atomically(path, _RESULTS.dump_json(run_in_room()))
    try:
        return _RESULTS.validate_json(path.read_bytes())
    except ValidationError as error:
        raise InputError(f"{path} is not a scene's result; delete it: {faults(error)}") from error


def clear_report(scenes: Iterable[Result]) -> dict[str, Any]:
    results = list(scenes)
    takeable, objects = [len(r.takeable) for r in results], [r.objects for r in results]
    return {
        "grasp_success": ratio([r.attempts.count(SUCCESS) for r in results], [len(r.attempts) for r in results]),
        "complete_rate": ratio([len(r.delivered & r.takeable) for r in results], takeable),
        "complete_rate_all": ratio([len(r.delivered) for r in results], objects),
        "not_takeable": ratio(np.subtract(objects, takeable), objects),
        **_causes(results),
    }


def retrieve_report(scenes: Iterable[list[Result]]) -> dict[str, Any]:
    with_graph, blind = zip(*scenes, strict=True)
    return _retrieval_figures(list(with_graph)) | {"blind": _retrieval_figures(list(blind))}


def _retrieval_figures(results: list[Result]) -> dict[str, Any]:
    return {
        "retrieved": share(sum(r.is_retrieved for r in results), len(results)),
        "safe_retrieval": share(sum(r.is_retrieved and not r.disturbances for r in results), len(results)),
        "disturbed_per_task": ratio([len(r.disturbances) for r in results], scale=1),
        "extra_picks": ratio([max(len(r.attempts) - r.needed_picks, 0) for r in results], scale=1),
        "wrong_objects": sum(r.is_wrong_object for r in results),
        "false_successes": sum(r.outcome == Outcome.SUCCESS and not r.is_retrieved for r in results),
        "failed_tasks": _counted(r.cause for r in results if not r.is_retrieved),
        **_causes(results),
    }


def _causes(results: list[Result]) -> dict[str, Any]:
    return {
        "attempts": sum(len(r.attempts) for r in results),
        "scenes_with_robot_collision": sum(r.has_collided for r in results),
        "scenes_past_a_joint_limit": sum(r.has_passed_a_limit for r in results),
        "failed_attempts": _counted(cause for r in results for cause in r.attempts if cause != SUCCESS),
        "disturbances": _counted(cause for r in results for cause in r.disturbances),
        "endings": _counted(r.outcome.name for r in results),
    }


def _counted(names: Iterable[str]) -> dict[str, int]:
    return dict(Counter(names).most_common())
