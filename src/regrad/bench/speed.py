"""`speed`: warm timings by stage, at 640×480 with twelve objects."""

import resource
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from regrad.bench.trials import Setup, Trial
from regrad.core.errors import TaskError
from regrad.core.frame import Frame
from regrad.perception.cloud import Cloud
from regrad.perception.plane import find_plane
from regrad.perception.tabletop import Tabletop
from regrad.picking.picker import Picker
from regrad.picking.task import Task
from regrad.sim.cell import SimCell
from regrad.sim.workcell import Workcell

OBJECTS = 12


def speed_report(setup: Setup, numbers: Iterable[int]) -> dict[str, Any]:
    """The first scene only warms up."""
    timings: dict[str, list[float]] = defaultdict(list)

    @contextmanager
    def timed(stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        timings[stage].append(1000 * (time.perf_counter() - start))

    for number in numbers:
        trial = Trial(setup, number, np.random.default_rng([setup.seed, number]), OBJECTS)
        config = trial.config
        perceiver = setup.perceiver(config.gripper.model, config.workspace)
        cell = SimCell(Workcell(config, trial.scenario), perceiver.perceive)
        picker = Picker(config, cell)
        scene, seen = picker.look(Task()), cell.scene.frame
        with timed("perceive"):
            perceiver.perceive(Frame(seen.color, seen.depth, seen.intrinsics, seen.T_base_camera))
        with timed("plane"):
            frame = Frame(seen.color, seen.depth, seen.intrinsics, seen.T_base_camera)
            table = Tabletop(frame, find_plane(frame, config.workspace), config.workspace)
        with timed("masks"):
            cloud = Cloud(table, perceiver.segmenter.segment(table))
        with timed("relations"):
            graph = perceiver.relation_model.relate(cloud)
        with timed("grasps"):
            perceiver.grasp_detector.detect(cloud, graph)
        with timed("plan"), suppress(TaskError):
            picker.choose(scene, Task())
    report: dict[str, Any] = {}
    for stage, values in timings.items():
        report[f"{stage}_ms"], report[f"{stage}_p95_ms"] = np.percentile(values[1:], (50, 95)).round(1).tolist()
    return report | {"peak_rss_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024}
