"""The paper's Table V: grasps found in one view, judged against the complete scene."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np

from regrad.bench.relations import paper_clouds, paper_scene
from regrad.bench.trials import Setup
from regrad.core.methods import Methods
from regrad.core.shares import ratio
from regrad.dataset.presets import PAPER_VIEWS
from regrad.perception.by_name import make_grasp_detector
from regrad.picking.choice import MIN_SCORE
from regrad.sim.support import support_graph
from regrad.sim.surroundings import TABLE_HEIGHT
from regrad.sim.true_grasps import Surfaces

Judged = list[list[float | None]]
"""For each object with grasps, best first, their antipodal scores, or None for those that collide."""

_detector = cache(lambda methods, setup: make_grasp_detector(methods, setup.config().robot.gripper))


def quality_scene(setup: Setup, methods: Sequence[Methods], number: int) -> list[Judged]:
    """With true masks and the true graph, of the grasps that the pick loop would consider."""
    layout, gripper = paper_scene(setup, number), setup.config().robot.gripper
    (cloud,), graph = paper_clouds(layout, [number % len(PAPER_VIEWS)], with_color=True), support_graph(layout)
    surfaces, results = Surfaces(layout, TABLE_HEIGHT, np.random.default_rng(number)), []
    for method in methods:
        likely = ([g for g in o.grasps if g.score >= MIN_SCORE] for o in _detector(method, setup).detect(cloud, graph))
        results.append([[surfaces.judge(grasp, gripper) for grasp in grasps] for grasps in likely if grasps])
    return results


def quality_reports(scenes: Iterable[list[Judged]]) -> list[dict[str, Any]]:
    return [
        _figures(judged, None) | {"best_of_each_object": _figures(judged, 1)} for judged in zip(*scenes, strict=True)
    ]


def _figures(judged: Sequence[Judged], most: int | None) -> dict[str, Any]:
    scenes = [[score for scores in scene for score in scores[:most]] for scene in judged]
    counts = [len(scene) for scene in scenes]
    return {
        "collision_free": ratio([len(scene) - scene.count(None) for scene in scenes], counts),
        "antipodal_score": ratio([sum(filter(None, scene)) for scene in scenes], counts, scale=1),
    }
