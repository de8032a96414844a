"""`speed`: warm timings by stage at 640×480 with twelve objects, and what else a user waits for."""

import json
import os
import resource
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from regrad.bench.closed_loop import clear_scene, retrieve_scene
from regrad.bench.peer import contact_graspnet
from regrad.bench.trials import Setup, Trial
from regrad.core.errors import RegradError, TaskError
from regrad.core.frame import Frame
from regrad.core.intrinsics import Intrinsics
from regrad.core.processes import CALM_THREADS, in_processes
from regrad.perception.cloud import Cloud
from regrad.perception.perceiver import Perceiver
from regrad.perception.plane import find_plane
from regrad.perception.tabletop import Tabletop
from regrad.picking.picker import Picker
from regrad.picking.task import Task
from regrad.sensors.writing import save_frame
from regrad.sim.cell import SimCell
from regrad.sim.workcell import CAMERA, Workcell

OBJECTS, CROWD = 12, 30
WIDE_CAMERA = Intrinsics.centred(CAMERA.fx * 720 / CAMERA.height, 1280, 720)
CROWDS = 3  # each takes many seconds to build, so they are seen again with new noise
COLD_STARTS = 3
LOOP_SCENES = 4
NODES = "regrad_ros.bench.speed"


class Timings:
    """The first of each kind only warms up."""

    def __init__(self) -> None:
        self._seconds: dict[str, list[float]] = defaultdict(list)

    @contextmanager
    def of(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.add(name, time.perf_counter() - start)

    def add(self, name: str, seconds: float) -> None:
        self._seconds[name].append(seconds)

    def last(self, name: str) -> float:
        return self._seconds[name][-1]

    def report(self) -> dict[str, Any]:
        return {
            f"{name}{suffix}_ms": round(1000 * float(np.percentile(values[1:] or values, share)), 1)
            for name, values in self._seconds.items()
            for suffix, share in (("", 50), ("_p95", 95))
        }


def speed_report(setup: Setup, numbers: Iterable[int]) -> dict[str, Any]:
    timings, config = Timings(), setup.config()
    perceiver = setup.perceiver(config.gripper.model, config.workspace)
    crowd = cache(partial(_crowd, setup))
    frames = [
        _time_scene(setup, number, crowd(max(k - 1, 0) % CROWDS), perceiver, timings)
        for k, number in enumerate(numbers)
    ]
    report: dict[str, Any] = {"peak_rss_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024}
    _time_cold_start(frames[-1], timings)
    if peer := contact_graspnet():
        for frame in frames:
            with timings.of("contact_graspnet"):
                peer(frame, config.workspace)
    report = timings.report() | report
    if peer:
        report["times_contact_graspnet"] = round(report["contact_graspnet_ms"] / report["perceive_ms"], 1)
    if find_spec(NODES.partition(".")[0]):
        report |= json.loads(_output(NODES, len(frames) - 1, OBJECTS, setup.seed, **CALM_THREADS))
    scenes = [len(frames), *range(min(LOOP_SCENES, len(frames) - 1))]
    simulated, spent = np.sum([*in_processes(partial(loop_seconds, setup), scenes, 1)][1:], axis=0)
    return report | {"times_real_time": round(float(simulated / spent), 1)}


def _crowd(setup: Setup, number: int) -> Workcell:
    # Odd numbers are stacks. A heap of so many does not stay in the workspace.
    trial = Trial(setup, 2 * number + 1, np.random.default_rng([setup.seed, number]), CROWD)
    return Workcell(trial.config, trial.scenario)


def _time_scene(setup: Setup, number: int, crowd: Workcell, perceiver: Perceiver, timings: Timings) -> Frame:
    trial = Trial(setup, number, np.random.default_rng([setup.seed, number]), OBJECTS)
    workcell, workspace = Workcell(trial.config, trial.scenario), trial.config.workspace
    frames = {
        "perceive": _frame(workcell, CAMERA),
        "perceive_720p": _frame(workcell, WIDE_CAMERA),
        "perceive_30_objects": _frame(crowd, CAMERA),
    }
    for name, frame in frames.items():
        with timings.of(name):
            perceiver.perceive(frame)
    frame = _frame(workcell, CAMERA)
    with timings.of("plane"):
        table = Tabletop(frame, find_plane(frame, workspace), workspace)
    with timings.of("masks"):
        cloud = Cloud(table, perceiver.segmenter.segment(table))
    with timings.of("relations"):
        graph = perceiver.relation_model.relate(cloud)
    with timings.of("grasps"):
        perceiver.grasp_detector.detect(cloud, graph)
    picker = Picker(trial.config, SimCell(workcell, perceiver.perceive))
    scene = picker.look(Task())
    with timings.of("plan"), suppress(TaskError):
        picker.choose(scene, Task())
    seen = frames["perceive"]
    return Frame(seen.color, seen.depth, seen.intrinsics, seen.T_base_camera)  # without its cached points


def loop_seconds(setup: Setup, number: int) -> tuple[float, float]:
    """Simulated and spent on a scene of `clear` and of `retrieve`, with the building of the piles and the judging."""
    start = time.perf_counter()
    results = [clear_scene(setup, number), *retrieve_scene(setup, number)]
    return sum(result.seconds for result in results), time.perf_counter() - start


def _frame(workcell: Workcell, camera: Intrinsics) -> Frame:
    picture = workcell.capture(camera=camera)
    return Frame(picture.color, picture.depth, camera, workcell.T_base_camera)


def _time_cold_start(frame: Frame, timings: Timings) -> None:
    with TemporaryDirectory() as folder:
        save_frame(Path(folder, "frame"), frame)
        for _ in range(COLD_STARTS + 1):
            with timings.of("cold_start"):
                _output("regrad", "perceive", Path(folder, "frame"), "--out", Path(folder, "out"))


def _output(module: str, *arguments: object, **environment: str) -> str:
    command = [sys.executable, "-m", module, *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    if done.returncode:
        raise RegradError(f"{module} failed: {done.stderr[-500:]}")
    return done.stdout
