"""`relations`: the paper's Table II, on its scenes and nine views or on labelled frames, with true masks."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from regrad.bench.frames import read_labelled
from regrad.bench.trials import Setup
from regrad.core.arrays import Array
from regrad.core.choices import Preset, RelationMethod
from regrad.core.frame import Frame
from regrad.core.graph import Edge
from regrad.core.methods import Methods
from regrad.core.shares import ratio
from regrad.dataset.presets import PAPER_VIEWS, build_scene, paper_camera
from regrad.perception.by_name import make_relation_model
from regrad.perception.cloud import Cloud
from regrad.perception.plane import find_plane
from regrad.perception.tabletop import Tabletop
from regrad.sim.layout import FIXTURE_LABEL, Layout
from regrad.sim.render.raycast import RaycastRenderer
from regrad.sim.render.stage import Lighting
from regrad.sim.support import support_graph

WIDTH = 640  # half the paper's, at which a pixel is still 2 mm
KINDS = ("none", "child", "parent", "both")

_model = cache(make_relation_model)


def paper_scene(setup: Setup, number: int) -> Layout:
    return build_scene(Preset.PAPER, setup.library(), np.random.default_rng([setup.seed, number]))


def paper_clouds(layout: Layout, views: Iterable[int], with_color: bool) -> Iterable[Cloud]:
    renderer = RaycastRenderer()
    renderer.set_stage(layout.props(), Lighting.studio())
    for pose, intrinsics in (paper_camera(index, WIDTH) for index in views):
        picture = renderer.render(pose, intrinsics, with_color)
        masks = np.where(picture.labels == FIXTURE_LABEL, 0, picture.labels)
        yield _cloud(Frame(picture.color, picture.depth.round(3), intrinsics, pose), masks)


def _cloud(frame: Frame, masks: Array) -> Cloud:
    return Cloud(Tabletop(frame, find_plane(frame)), masks.astype(np.int32))


def relations_scene(setup: Setup, methods: Sequence[Methods], number: int) -> list[Counter[str]]:
    """A tally for each of the methods."""
    layout, with_color = paper_scene(setup, number), any(m.relations == RelationMethod.VMRN_RGB for m in methods)
    truth, clouds = support_graph(layout).edges, list(paper_clouds(layout, range(len(PAPER_VIEWS)), with_color))
    return [sum((_tally(cloud, method, truth) for cloud in clouds), Counter[str]()) for method in methods]


def relations_frame(methods: Sequence[Methods], folder: Path) -> list[Counter[str]]:
    frame, masks, truth = read_labelled(folder)
    cloud = _cloud(frame, masks)
    return [_tally(cloud, method, set(truth.rests_on), truth.unsure) for method in methods]


def _tally(cloud: Cloud, method: Methods, truth: set[Edge], unsure: Collection[Edge] = ()) -> Counter[str]:
    """Over the pairs of visible objects. As in the paper, pairs that rest on each other are not scored."""
    found = _model(method).relate(cloud).edges
    scored = [pair for pair in combinations(cloud.members, 2) if pair not in unsure and pair[::-1] not in unsure]
    pairs = [(true, _kind(found, *pair)) for pair in scored if (true := _kind(truth, *pair)) != "both"]
    tally = Counter([f"true_{true}" for true, _ in pairs] + [f"said_{said}" for _, said in pairs])
    tally.update(f"hit_{true}" for true, said in pairs if true == said)
    tally.update(images=1, right=all(true == said for true, said in pairs))
    tally.update(pairs=len(pairs), wrong=sum(true != said for true, said in pairs))
    return tally


def _kind(edges: set[Edge], first: int, second: int) -> str:
    """What the first object is to the second."""
    return KINDS[((first, second) in edges) + 2 * ((second, first) in edges)]


def relations_reports(scenes: Iterable[list[Counter[str]]]) -> list[dict[str, Any]]:
    return [_report(tallies) for tallies in zip(*scenes, strict=True)]


def _report(tallies: Sequence[Counter[str]]) -> dict[str, Any]:
    """Every pair is counted in both orders, so the figures for parent and child are the same."""

    def column(prefix: str, kind: str) -> list[int]:
        return [
            t[f"{prefix}_none"] if kind == "none" else t[f"{prefix}_parent"] + t[f"{prefix}_child"] for t in tallies
        ]

    report = {"image_accuracy": ratio([t["right"] for t in tallies], [t["images"] for t in tallies])}
    for kind in ("parent", "child", "none"):
        report[f"{kind}_recall"] = ratio(column("hit", kind), column("true", kind))
        report[f"{kind}_precision"] = ratio(column("hit", kind), column("said", kind))
    return report | {"wrong_pairs": ratio([t["wrong"] for t in tallies], [t["pairs"] for t in tallies])}
