"""Spoiling a retrieval in each of its phases, and seeing that it ends well and that the next one works."""

import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from rclpy.action import ActionClient
from regrad_interfaces.action import Clear

from regrad.core.errors import Outcome, RegradError, TaskError
from regrad.core.scene import Scene
from regrad.picking.cell import Phase, Step
from regrad_ros.bench.rig import Frames, Rig
from regrad_ros.graph import DEMO_PILE
from regrad_ros.requests import ask, wait

PHASES = ("look", "plan", "reach", "grip", "carry", "place")
CAN = 3  # the top of the demo's pile
GRIPPED = 0.055  # m of gap, between the can's width and the opening for it
TIMEOUT = 120.0  # s; longer is a hang
QUIET = 30  # joint states without motion
JUMPS = (100.0, -100.0)  # s
BURST, BURST_GAP = 40, 0.03  # goals, and the most seconds between two

Fault = Callable[[Rig], None]


@dataclass(frozen=True)
class Case:
    ending: str
    problem: str
    """Empty if it passed."""
    seconds: float


def faults_report(cell: str, only: str, out: Path) -> dict[str, Any]:
    cases: dict[str, dict[str, Case]] = {}
    for name, phase, case in _cases(cell, only, out):
        cases.setdefault(name, {})[phase] = case
        print(f"{name} in {phase}: {case.ending} {case.problem}", file=sys.stderr, flush=True)
    every = {f"{name} in {phase}": case for name, row in cases.items() for phase, case in row.items()}
    if not every:
        raise RegradError(f"no case matches '{only}'; they have names such as 'restart planner in carry'")
    return {
        "cases": len(every),
        "failed": {name: case.problem for name, case in every.items() if case.problem},
        "endings": {name: dict(Counter(case.ending for case in row.values())) for name, row in cases.items()},
        "longest_seconds": {name: round(max(case.seconds for case in row.values()), 1) for name, row in cases.items()},
    }


def _cases(cell: str, only: str, out: Path) -> Iterator[tuple[str, str, Case]]:
    """A case that leaves the nodes unusable has failed, and the rest get new ones."""
    with ExitStack() as running:

        def start(folder: Path) -> Rig:
            running.close()
            return running.enter_context(Rig(folder, cell=cell, web=True, planner_timeout=1.0))

        rig = start(out)
        for name, fault, phases in list(_faults(rig)):
            for phase in (phase for phase in phases if fnmatch(f"{name} in {phase}", only)):
                try:
                    case = _try(rig, fault, phase)
                except RegradError as error:
                    case, rig = Case("none", str(error), 0), start(out / f"after {name} in {phase}".replace(" ", "_"))
                yield name, phase, case


def _faults(rig: Rig) -> Iterator[tuple[str, Fault, tuple[str, ...]]]:
    """Spoilt frames last to the task's end, so they need not start in every phase."""
    drivers: list[str] = [name for name in rig.processes if name in (rig.config.arm.driver, rig.config.gripper.driver)]
    for name in drivers or list(rig.processes):
        yield f"restart {name}", partial(_restart, name), PHASES
    if drivers:
        return
    for frames in list(Frames)[1:]:
        yield f"{frames} frames", partial(Rig.set, frames=frames.value), ("look", "carry")
    for seconds in JUMPS:
        yield (
            f"clock {'ahead' if seconds > 0 else 'back'}",
            partial(Rig.set, clock_jump=seconds),
            ("look", "grip", "carry"),
        )
    yield "burst", _burst, ("look", "grip", "carry")


def _try(rig: Rig, fault: Fault, phase: str) -> Case:
    rig.set(pile=[DEMO_PILE, 0], hurry=True, hurry_pauses=False)
    rig.client.zones_emptied()
    top, other = _targets(rig.client.scene())
    has_come = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        task = pool.submit(_retrieve, rig, top, _Trigger(rig, phase, has_come).on_step)
        wait(lambda: has_come.is_set() or task.done(), TIMEOUT, f"the phase {phase}")
        if not has_come.is_set():
            return Case(task.result().name, "the task ended before the fault", 0)
        start = time.monotonic()
        rig.set(hurry=False)
        fault(rig)
        wait(task.done, TIMEOUT, "the task to end")
    outcome, seconds = task.result(), time.monotonic() - start
    problems = {"the arm still moves": not rig.is_still(QUIET), "a fault in regrad": outcome == Outcome.INTERNAL_ERROR}
    truth = rig.truth()
    problems["the robot touched something"] = bool(truth["collisions"])
    problems["a false success"] = outcome == Outcome.SUCCESS and truth["delivered"] != [CAN]
    # What the manual tells the operator to do.
    rig.set(frames=Frames.SOUND.value, hurry=True, hurry_pauses=True)
    rig.client.release()
    rig.is_still(QUIET)
    rig.empty()
    after = _retrieve(rig, other)
    problems[f"the next goal ended with {after.name}"] = after != Outcome.SUCCESS
    problems["the next goal's object is not in its zone"] = after == Outcome.SUCCESS and not rig.truth()["delivered"]
    return Case(outcome.name, "; ".join(problem for problem, is_so in problems.items() if is_so), seconds)


def _retrieve(rig: Rig, point: list[float], on_step: Callable[[Step], None] | None = None) -> Outcome:
    try:
        return rig.client.retrieve(point, on_step=on_step).outcome
    except TaskError as error:
        return error.outcome


def _targets(scene: Scene) -> list[list[float]]:
    """Points on the top of the pile, and on the surest of the objects that stand alone."""
    stacked = {i for edge in scene.graph.edges for i in edge}
    top = max(stacked, key=lambda i: scene.centre(i)[2])
    alone = max((one for one in scene.objects if one.id not in stacked and one.grasps), key=lambda o: o.grasps[0].score)
    surfaces = scene.points(top), scene.points(alone.id)
    return [own[np.linalg.norm(own - own.mean(axis=0), axis=1).argmin()].tolist() for own in surfaces]


class _Trigger:
    """Sets an event in the given phase, by the steps and by the fingers' gap."""

    def __init__(self, rig: Rig, phase: str, event: threading.Event) -> None:
        self._rig, self._phase, self._event = rig, phase, event
        if phase == "look":
            threading.Timer(0.1, event.set).start()

    def on_step(self, step: Step) -> None:
        rig, phase = self._rig, self._phase
        if self._event.is_set() or step.phase != {"plan": Phase.LOOK, "place": Phase.PLACE}.get(phase, Phase.PICK):
            return
        if phase != "plan":
            self._until_moving()
        if phase in ("grip", "carry"):
            wait(lambda: rig.gap < GRIPPED, TIMEOUT, "the fingers to close")
        if phase == "carry":
            wait(lambda: not rig.config.workspace.contains(rig.flange), TIMEOUT, "the carry")
        self._event.set()

    def _until_moving(self) -> None:
        since = time.monotonic()
        wait(lambda: self._rig.moved_at[-1] > since, TIMEOUT, "the arm to move")


def _restart(name: str, rig: Rig) -> None:
    rig.kill(name)
    rig.start(name)


def _burst(rig: Rig) -> None:
    """Stops, goals and cancels in a seeded jumble. Every goal must be rejected, or end with an outcome."""
    client, rng, sent = ActionClient(rig.node, Clear, "regrad/clear"), np.random.default_rng(0), []
    wait(client.server_is_ready, TIMEOUT, "the planner")
    for _ in range(BURST):
        sent.append(ask(rig.node, client.send_goal_async, Clear.Goal(plan_only=bool(rng.integers(2)))))
        time.sleep(rng.uniform(0, BURST_GAP))
        if rng.integers(3) == 0:
            rig.client.cancel()
        for goal in (one.result() for one in sent[-3:] if one.done() and one.result().accepted and rng.integers(2)):
            ask(rig.node, goal.cancel_goal_async)
    wait(lambda: all(one.done() for one in sent), TIMEOUT, "answers to the goals")
    rig.client.cancel()
    for goal in (one.result() for one in sent if one.result().accepted):  # in turn: a service queues only ten requests
        wait((result := ask(rig.node, goal.get_result_async)).done, TIMEOUT, "a goal's result")
        if result.result().result.outcome.code == Outcome.INTERNAL_ERROR:
            raise RegradError("a goal of the burst ended with INTERNAL_ERROR")
