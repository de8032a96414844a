"""`relations`: the paper's Table II, on its scenes and nine views, with true masks."""

from collections import Counter
from collections.abc import Iterable
from itertools import combinations
from typing import Any

import numpy as np

from regrad.bench.trials import Setup
from regrad.core.choices import Preset
from regrad.core.frame import Frame
from regrad.core.graph import Edge
from regrad.core.shares import ratio
from regrad.dataset.presets import PAPER_VIEWS, build_scene, paper_camera
from regrad.perception.cloud import Cloud
from regrad.perception.plane import find_plane
from regrad.perception.tabletop import Tabletop
from regrad.sim.layout import FIXTURE_LABEL
from regrad.sim.render.raycast import RaycastRenderer
from regrad.sim.render.stage import Lighting
from regrad.sim.support import support_graph

WIDTH = 640  # half the paper's, at which a pixel is still 2 mm
KINDS = ("none", "child", "parent", "both")


def relations_scene(setup: Setup, number: int) -> Counter[str]:
    """Over the pairs of visible objects. As in the paper, pairs that rest on each other are not scored."""
    layout = build_scene(Preset.PAPER, setup.library(), np.random.default_rng([setup.seed, number]))
    truth, renderer, tally = support_graph(layout).edges, RaycastRenderer(), Counter[str]()
    renderer.set_stage(layout.props(), Lighting.studio())
    for index in range(len(PAPER_VIEWS)):
        pose, intrinsics = paper_camera(index, WIDTH)
        picture = renderer.render(pose, intrinsics, with_color=False)
        frame = Frame(None, picture.depth.round(3), intrinsics, pose)
        cloud = Cloud(
            Tabletop(frame, find_plane(frame)),
            np.where(picture.labels == FIXTURE_LABEL, 0, picture.labels).astype(np.int32),
        )
        found = setup.perceiver().relation_model.relate(cloud).edges
        pairs = [(_kind(truth, *pair), _kind(found, *pair)) for pair in combinations(cloud.members, 2)]
        pairs = [(true, said) for true, said in pairs if true != "both"]
        tally.update([f"true_{true}" for true, _ in pairs] + [f"said_{said}" for _, said in pairs])
        tally.update(f"hit_{true}" for true, said in pairs if true == said)
        tally.update(images=1, right=all(true == said for true, said in pairs))
    return tally


def _kind(edges: set[Edge], first: int, second: int) -> str:
    """What the first object is to the second."""
    return KINDS[((first, second) in edges) + 2 * ((second, first) in edges)]


def relations_report(scenes: Iterable[Counter[str]]) -> dict[str, Any]:
    """Every pair is counted in both orders, so the figures for parent and child are the same."""
    tallies = list(scenes)

    def column(prefix: str, kind: str) -> list[int]:
        return [
            t[f"{prefix}_none"] if kind == "none" else t[f"{prefix}_parent"] + t[f"{prefix}_child"] for t in tallies
        ]

    report = {"image_accuracy": ratio([t["right"] for t in tallies], [t["images"] for t in tallies])}
    for kind in ("parent", "child", "none"):
        report[f"{kind}_recall"] = ratio(column("hit", kind), column("true", kind))
        report[f"{kind}_precision"] = ratio(column("hit", kind), column("said", kind))
    return report
