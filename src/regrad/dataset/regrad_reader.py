"""Reading REGRAD's V1 and V2 layouts."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from regrad.core.arrays import Array, Pose
from regrad.core.errors import InputError
from regrad.core.graph import SupportGraph
from regrad.core.intrinsics import Intrinsics
from regrad.core.poses import from_quaternion, invert
from regrad.dataset.presets import paper_camera
from regrad.dataset.records import GraspLabels, ObjectLabel, Record, View
from regrad.dataset.regrad_layout import BLENDER_TO_OPTICAL, MAX_OPENING, T_GRASP_ROOT, Version, ViewFiles, view_files
from regrad.dataset.safe_pickle import load_arrays
from regrad.sensors.files import read_image
from regrad.sim.layout import FIXTURE_LABEL


def scene_readers(split: Path) -> dict[str, Callable[[], Record]]:
    """For each scene of a split's folder, a function that reads it. Empty if the folder is in neither layout."""
    if (split / "mrts.json").exists():
        graphs, infos = _read_json(split / "mrts.json"), _read_json(split / "objects.json")
        return {
            scene: partial(_read_scene, split, Version.V2, scene, graphs[scene], infos.get(scene))
            for scene in sorted(graphs)
        }
    return {path.parent.name: partial(_read_v1, path) for path in sorted(split.glob("*/mrt.json"))}


def read_rectangles(split: Path, scene: str, view: int) -> tuple[Array, Array, Array]:
    """Owners, (N, 5) rectangles, and (N, 4) vertical, centre, antipodal and total scores."""
    path = view_files(split, Version.V1, scene, str(view)).rectangles
    rows = _read_json(path if path.exists() else split / scene / f"{view}.json")
    boxes = [(*centre, *size, degrees) for _, (centre, size, degrees), _ in rows]
    return (
        np.array([row[0] for row in rows], int),
        np.reshape(boxes, (-1, 5)),
        np.reshape([row[2] for row in rows], (-1, 4)),
    )


def _read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"cannot read {path}: {error}") from error


def _read_v1(graph: Path) -> Record:
    infos = {path.parent.name: _read_json(path) for path in graph.parent.glob("*/info.json")}
    return _read_scene(graph.parents[1], Version.V1, graph.parent.name, _read_json(graph), infos)


def _read_scene(split: Path, version: Version, scene: str, graph: Any, infos: Any) -> Record:
    try:
        files = {view: view_files(split, version, scene, str(int(view))) for view in sorted(infos, key=int)}
        described = {info["obj_id"]: info for view in files for info in infos[view]}
        if not described or sorted(described) != list(range(1, len(described) + 1)):
            raise ValueError(f"its object ids {sorted(described)} do not count from 1")
        objects = [
            ObjectLabel(info["model_id"], info["category"], _pose(info["6D_pose"]))
            for _, info in sorted(described.items())
        ]
        edges = [(_number(upper), _number(lower)) for upper, parents in graph.items() for lower in parents]
        views = [_view(paths, version, int(view), infos[view]) for view, paths in files.items()]
        return Record(
            objects,
            SupportGraph.certain(edges),
            views,
            _grasps([paths.cloud for paths in files.values()], len(objects)),
        )
    except (KeyError, IndexError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"scene {scene} in {split} does not follow REGRAD's layout: {error!r}") from error


def _number(name: str) -> int:
    return int(name.rpartition("-")[2])


def _pose(values: list[float]) -> Pose:
    return from_quaternion(values[:3], np.roll(values[3:7], -1))


def _view(files: ViewFiles, version: Version, number: int, infos: list[dict[str, Any]]) -> View:
    depth, labels = read_image(files.depth).astype(np.uint16), read_image(files.mask, "L")
    if version == Version.V1:  # the JPEG's values are smeared, but each object's pixels are listed as well
        labels = np.where(depth > 0, np.uint8(FIXTURE_LABEL), np.uint8(0))
        for info in infos:
            rows, columns = info["segmentation"] or ([], [])
            labels[rows, columns] = info["obj_id"]
    height, width = depth.shape
    if files.camera.exists():
        camera = _read_json(files.camera)
        pose, intrinsics = (
            np.reshape(camera["extrinsic"], (4, 4)) @ BLENDER_TO_OPTICAL,
            Intrinsics.from_matrix(camera["intrinisic"], width, height),
        )
    else:
        pose, intrinsics = paper_camera(number - 1, width)
    return View(pose, intrinsics, depth, labels, read_image(files.color, "RGB"))


def _grasps(paths: list[Path], object_count: int) -> GraspLabels:
    """The grasps of all views together. The files hold no widths, so each opens as far as REGRAD's gripper does."""
    files = [load_arrays(path) for path in paths if path.exists()]
    if not files:
        return GraspLabels.none(object_count)
    keys = ("select_frame", "select_frame_label", "select_antipodal_score", "select_center_score")
    frames, owners, antipodal, centre = (np.concatenate([arrays[key] for arrays in files]) for key in keys)
    count = len(frames)
    labels = GraspLabels(
        frames @ invert(T_GRASP_ROOT), owners.astype(np.uint8), np.full(count, np.nan), np.full(count, MAX_OPENING),
        antipodal, centre, np.full(count, -1, np.int8), np.zeros((count, object_count), bool),
    )  # fmt: skip
    return labels.select(np.sort(np.unique(frames.reshape(count, 16), axis=0, return_index=True)[1]))
