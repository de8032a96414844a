"""Export to REGRAD's V1 and V2 layouts."""

import json
import pickle
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from scipy.spatial import KDTree

from regrad.core.arrays import Array, Pose, one_per_voxel
from regrad.core.errors import InputError
from regrad.core.files import write_atomically
from regrad.core.pictures import save_image
from regrad.core.poses import quaternion_of
from regrad.dataset.grasp_labels import rectangles
from regrad.dataset.records import CLOUD_VOXEL, Record, View
from regrad.dataset.regrad_layout import BLENDER_TO_OPTICAL, T_GRASP_ROOT, V1_MAX_ID, Version, view_files
from regrad.sim.layout import FIXTURE_LABEL
from regrad.sim.surroundings import TABLE_HEIGHT
from regrad.sim.true_grasps import Surfaces
from regrad.view.overview import backdrop

NEAR_GRASP = 0.02  # m; a point's score is that of the best grasp this near


def write_split(scenes: Iterable[tuple[str, Record]], split: Path, version: Version) -> None:
    """V2's `objects.json` lists every mask's pixels, so it is streamed and never held whole."""
    split.mkdir(parents=True, exist_ok=True)
    graphs, partial = {}, split / ".objects.partial"
    with partial.open("w") as objects:
        for scene, record in scenes:
            graphs[scene], infos = _write_scene(record, split, scene, version)
            if version == Version.V2:
                objects.write(f'{"," if len(graphs) > 1 else "{"}"{scene}":{json.dumps(infos, separators=(",", ":"))}')
        objects.write("}")
    if version == Version.V2:
        write_json(split / "mrts.json", graphs)
        partial.replace(split / "objects.json")
    partial.unlink(missing_ok=True)


def write_json(path: Path, content: Any) -> None:
    write_atomically(path, json.dumps(content, separators=(",", ":")).encode())


def _write_scene(
    record: Record, split: Path, scene: str, version: Version
) -> tuple[dict[str, list[str]], dict[str, Any]]:
    if version == Version.V1 and len(record.objects) > V1_MAX_ID:
        raise InputError(f"scene {scene} has {len(record.objects)} objects, and V1's masks hold {V1_MAX_ID}; export V2")
    names = {n: f"{label.category}-{n}" for n, label in enumerate(record.objects, 1)}
    graph = {name: [names[lower] for lower in record.graph.rests_on(n)] for n, name in names.items()}
    infos, whole_scene = {}, _scene_clouds(record)
    for number, view in enumerate(record.views, 1):
        files = view_files(split, version, scene, str(number))
        infos[str(number)] = _object_infos(record, view, list(graph.values()))
        save_image(files.color, backdrop(view.frame))
        save_image(files.depth, view.depth)
        coded = np.where(view.instances > 0, 10 * view.labels + 1, view.labels)
        save_image(files.mask, coded if version == Version.V1 else view.labels)
        extrinsic = view.T_world_camera @ BLENDER_TO_OPTICAL
        write_json(
            files.camera, {"intrinisic": view.intrinsics.matrix.ravel().tolist(), "extrinsic": extrinsic.tolist()}
        )
        if version == Version.V1:
            write_json(files.camera.with_name("info.json"), infos[str(number)])
        write_atomically(files.cloud, pickle.dumps(_cloud_and_grasps(record, view) | whole_scene, protocol=4))
        write_json(files.rectangles, _rectangle_rows(record, view))
    if version == Version.V1:
        states = [
            {"name": name, "path": f"{label.category}/{label.name}", "pos": [*_pose_values(label.pose), 1, 1, 1]}
            for name, label in zip(names.values(), record.objects, strict=True)
        ]
        write_json(split / scene / "final_state.json", states)
        write_json(split / scene / "mrt.json", graph)
    return graph, infos


def _pose_values(pose: Pose) -> list[float]:
    return [*pose[:3, 3].tolist(), *np.roll(quaternion_of(pose), 1).tolist()]


def _object_infos(record: Record, view: View, parents: list[list[str]]) -> list[dict[str, Any]]:
    infos = []
    for number, label in enumerate(record.objects, 1):
        rows, columns = np.nonzero(view.labels == number)
        corners = (
            cv2.boxPoints(cv2.minAreaRect(np.column_stack([columns, rows]))).round(1).tolist() if len(rows) else None
        )
        infos.append({
            "model_name": label.category, "category": label.category, "model_id": label.name, "obj_id": number,
            "6D_pose": _pose_values(label.pose), "parent_list": parents[number - 1], "scale": [1, 1, 1],
            "bbox": view.boxes.get(number), "minAreaRect": corners, "segmentation": [rows.tolist(), columns.tolist()],
            "source": "regrad",
        })  # fmt: skip
    return infos


def _scene_clouds(record: Record) -> dict[str, Array]:
    if record.layout is None:
        return {}
    surfaces = Surfaces(record.layout, TABLE_HEIGHT, np.random.default_rng(0))
    points = surfaces.points[surfaces.owners > 0]
    points, steps = points[one_per_voxel(points, CLOUD_VOXEL)], np.arange(-0.5, 0.5, CLOUD_VOXEL)
    table = np.stack(np.meshgrid(steps, steps, TABLE_HEIGHT), axis=-1).reshape(-1, 3)
    return {
        "scene_cloud": points.astype(np.float32),
        "scene_cloud_table": np.vstack([points, table]).astype(np.float32),
    }


def _cloud_and_grasps(record: Record, view: View) -> dict[str, Array]:
    (points, labels, colors), grasps = view.cloud(), record.grasps
    scores, on_objects = np.zeros(len(points), np.float32), np.flatnonzero(labels != FIXTURE_LABEL)
    if len(grasps):
        nearby = KDTree(points[on_objects]).query_ball_point(grasps.poses[:, :3, 3], NEAR_GRASP)
        for index in np.argsort(grasps.antipodal):
            scores[on_objects[nearby[index]]] = grasps.antipodal[index]
    return {
        "view_cloud": points,
        "view_cloud_color": np.zeros_like(points) if colors is None else colors / np.float32(255),
        "view_cloud_label": labels,
        "view_cloud_score": scores,
        "select_frame": grasps.poses @ T_GRASP_ROOT,
        "select_frame_label": grasps.owners,
        "select_antipodal_score": grasps.antipodal,
        "select_center_score": grasps.centre,
        "select_vertical_score": grasps.vertical,
        "select_score": grasps.antipodal + grasps.centre + grasps.vertical,
    }


def _rectangle_rows(record: Record, view: View) -> list[Any]:
    indices, boxes = rectangles(record.grasps, view)
    grasps = record.grasps.select(indices)
    scores = np.column_stack([grasps.vertical, grasps.centre, grasps.antipodal]).tolist()
    rows = zip(grasps.owners.tolist(), boxes.tolist(), scores, strict=True)
    return [[owner, [box[:2], box[2:4], box[4]], [*own, sum(own)]] for owner, box, own in rows]
