"""`graph` and `generator`: the dataset generator's agreement with Algorithm 1, its speed and its memory."""

import resource
import time
from collections.abc import Iterable
from typing import Any

import numpy as np

from regrad.bench.trials import Setup
from regrad.core.choices import Preset
from regrad.core.shares import share
from regrad.dataset.generator import Options, generate_scene
from regrad.dataset.presets import build_scene
from regrad.dataset.store import encode
from regrad.sim.support import literal_support_graph, support_graph


def graph_scene(setup: Setup, number: int) -> tuple[int, int, float, float]:
    """Edges that both methods find, edges that either finds, and the seconds that each took."""
    layout = build_scene(
        Preset.MIXED if number % 2 else Preset.PAPER, setup.library(), np.random.default_rng([setup.seed, number])
    )
    start = time.process_time()
    fast, middle = support_graph(layout).edges, time.process_time()
    literal = literal_support_graph(layout).edges
    return len(fast & literal), len(fast | literal), middle - start, time.process_time() - middle


def graph_report(scenes: Iterable[tuple[int, int, float, float]]) -> dict[str, Any]:
    both, either, fast, literal = np.sum(list(scenes), axis=0).tolist()
    return {
        "agreement": share(both, either),
        "speed_up": round(literal / fast, 1),
        "seconds": round(fast, 1),
        "literal_seconds": round(literal, 1),
    }


def generator_report(options: Options, numbers: Iterable[int]) -> dict[str, Any]:
    """In this one process. The first scene only warms up."""
    seconds, grasps, memory = [], [], []
    for number in numbers:
        start = time.process_time()
        record = generate_scene(options, number)
        encode(record)
        seconds.append(time.process_time() - start)
        grasps.append(len(record.grasps))
        memory.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024)
    return {
        "seconds_per_scene": round(float(np.mean(seconds[1:])), 2),
        "slowest_seconds": round(max(seconds[1:]), 2),
        "grasps_per_scene": round(float(np.mean(grasps)), 1),
        "peak_rss_mb_at_a_tenth": memory[len(memory) // 10],
        "peak_rss_mb": memory[-1],
    }
