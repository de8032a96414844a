import errno
import json
import os
import pickle
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import psutil
import pytest
from helpers import regrad
from PIL import Image
from pycocotools.coco import COCO

from regrad import InputError
from regrad.core.choices import Preset
from regrad.core.graph import SupportGraph
from regrad.core.poses import from_rpy
from regrad.dataset import batch
from regrad.dataset.generator import Options, generate_scene
from regrad.dataset.grasp_labels import rectangles
from regrad.dataset.presets import paper_camera
from regrad.dataset.reading import open_dataset
from regrad.dataset.records import GraspLabels, View
from regrad.dataset.regrad_reader import read_rectangles
from regrad.dataset.safe_pickle import load_arrays
from regrad.dataset.store import SceneFile
from regrad.sim.render.raycast import RaycastRenderer
from regrad.sim.support import support_graph

SMALL = Options(preset="paper", count=6, views=2, width=320, grasps=60, lifts=3)
ARGUMENTS = [
    "dataset",
    "generate",
    "--preset",
    "paper",
    "--count",
    6,
    "--views",
    2,
    "--width",
    320,
    "--grasps",
    60,
    "--lifts",
    3,
]


def contents(folder):
    return {path.name: path.read_bytes() for path in (folder / "train").iterdir()}


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dataset")
    list(batch.generate(SMALL, 4, folder, workers=1))
    return folder


@pytest.fixture(scope="module")
def record(dataset):
    return SceneFile(dataset / "train/00001.npz").record()


@pytest.mark.parametrize("preset", Preset)
def test_every_preset_gives_a_scene_at_rest_and_in_view(preset):
    scene = generate_scene(Options(preset=preset, count=6, views=2, width=160, grasps=0), 1)
    world = scene.layout.build()
    world.step(120)
    assert len(scene.objects) >= 4
    assert max(np.linalg.norm(world.position(n) - label.pose[:3, 3]) for n, label in enumerate(scene.objects, 1)) < 0.01
    assert all(view.boxes for view in scene.views)


def test_the_papers_recipe(record):
    for body, _ in record.layout.objects:
        assert 0.08 <= body.shape.size.max() <= 0.2
        assert all(1 <= damping <= 1.5 for damping in body.damping)
    pose, camera = paper_camera(0, 1280)
    assert (camera.fx, camera.cx, camera.cy, camera.height) == (1791.3844, 640, 480, 960)
    assert pose[:3, 3] + pose[:3, 2] * np.hypot(0.95, 2.1) == pytest.approx([-0.15, 0, 0])


def test_a_scene_is_restored_exactly_from_its_record(record):
    renderer, view = RaycastRenderer(), record.views[1]
    renderer.set_stage(record.layout.props(), record.lighting)
    picture = renderer.render(view.T_world_camera, view.intrinsics)
    assert np.array_equal(np.rint(picture.depth * 1000), view.depth)
    assert np.array_equal(picture.labels, view.labels)
    assert np.abs(picture.color.astype(int) - view.color).mean() < 5
    worlds = [layout.build() for layout in (record.layout, generate_scene(SMALL, 1).layout)]
    for world in worlds:
        world.step(100)
    assert np.array_equal(*(list(world.poses().values()) for world in worlds))
    assert support_graph(record.layout) == record.graph


def test_the_point_form_gives_the_rotation_back(record):
    assert (len(record.grasps), (record.grasps.lifted >= 0).sum()) == (60, 3)
    for pose, (*position, rx, ry, rz, theta, _) in zip(record.grasps.poses, record.grasps.as_points(), strict=True):
        x0 = np.array([ry, -rx, 0]) / np.hypot(rx, ry)
        approach = x0 * np.cos(theta) + np.cross(x0, (rx, ry, rz)) * np.sin(theta)
        assert np.column_stack([(rx, ry, rz), approach, position]) == pytest.approx(pose[:3, 1:], abs=1e-4)


def test_rectangles_project_the_pads_and_keep_to_thirty_degrees():
    pose, camera = paper_camera(7, 1280)
    view = View(pose, camera, np.full((960, 1280), 1600, np.uint16), np.ones((960, 1280), np.uint8), None)
    poses = np.array([from_rpy((0, 0, 0.61), (np.pi, np.radians(tilt), 0)) for tilt in (0, 29, 31)])
    indices, boxes = rectangles(
        replace(GraspLabels.none(1), poses=poses, owners=np.ones(3), openings=np.full(3, 0.08)), view
    )
    assert indices.tolist() == [0, 1]
    assert [*boxes[0, :2], *sorted(boxes[0, 2:4])] == pytest.approx(
        [640, 480, 0.02 * camera.fx / 1.5, 0.08 * camera.fx / 1.5], abs=0.01
    )


def test_all_four_relation_kinds_are_counted(record):
    counts = replace(
        record, objects=record.objects[:3], graph=SupportGraph.certain([(1, 2), (2, 1), (3, 1)])
    ).relation_counts()
    assert counts == {"none": 2, "parent": 1, "child": 1, "bidirectional": 2}


def test_a_killed_run_resumes_and_any_number_of_workers_gives_the_same_bytes(dataset, tmp_path):
    arguments = [*ARGUMENTS, "--out", tmp_path, "--workers", 2]
    process = psutil.Popen(
        [sys.executable, "-m", "regrad", *map(str, arguments), "--scenes", "50"], stderr=subprocess.DEVNULL
    )
    while not (tmp_path / "train/00001.npz").exists() and process.poll() is None:
        time.sleep(0.01)
    workers = process.children()
    process.kill()
    process.wait()
    assert not [worker for worker in psutil.wait_procs(workers, 10)[1] if worker.status() != psutil.STATUS_ZOMBIE]
    (tmp_path / "train/.00002.npz.1.partial").write_bytes(b"half")
    regrad(*arguments, "--scenes", 4)
    assert {
        name: data for name, data in contents(tmp_path).items() if not name[0].isdigit() or name < "00005"
    } == contents(dataset)


def test_a_full_disk_leaves_no_half_written_scene(dataset, tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    list(batch.generate(SMALL, 1, tmp_path, workers=1))
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        with pytest.raises(OSError, match="No space"):
            list(batch.generate(SMALL, 4, tmp_path, workers=1))
    assert sorted(contents(tmp_path)) == ["00001.npz", "options.json"]
    list(batch.generate(SMALL, 4, tmp_path, workers=1))
    assert contents(tmp_path) == contents(dataset)


def test_other_options_do_not_mix_into_a_dataset(dataset):
    with pytest.raises(InputError, match="seed was 0"):
        list(batch.generate(SMALL.model_copy(update={"seed": 1}), 5, dataset, workers=1))


def test_a_ray_cluster_gives_the_same_bytes(dataset, tmp_path, loopback_only):
    command = [sys.executable, "-m", "regrad", *map(str, ARGUMENTS), "--scenes", "4", "--out", tmp_path]
    subprocess.run(
        [*loopback_only, sys.executable, Path(__file__).with_name("ray_cluster.py"), *command], check=True, timeout=400
    )
    assert contents(tmp_path) == contents(dataset)


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_regrads_layouts_round_trip(dataset, record, tmp_path, version):
    regrad("dataset", "export", dataset, "--format", version, "--out", tmp_path)
    if version == "v2":  # as published, it has no camera files
        for path in tmp_path.rglob("camera_info.json"):
            path.unlink()
    again = open_dataset(tmp_path)["train"]["00001"]()
    assert again.graph == record.graph
    assert np.array([o.pose for o in again.objects]) == pytest.approx(
        np.array([o.pose for o in record.objects]), abs=1e-6
    )
    for ours, theirs in zip(record.views, again.views, strict=True):
        assert np.array_equal(ours.depth, theirs.depth)
        assert np.array_equal(ours.labels, theirs.labels)
        assert (ours.T_world_camera, ours.intrinsics) == (pytest.approx(theirs.T_world_camera), theirs.intrinsics)
    assert again.grasps.poses == pytest.approx(record.grasps.poses, abs=1e-6)
    frames = load_arrays(tmp_path / "train/00001/00001_view_1.p")["select_frame"]
    assert frames[:, :3, 0] == pytest.approx(record.grasps.poses[:, :3, 2])
    assert read_rectangles(tmp_path / "train", "00001", 1)[1] == pytest.approx(
        rectangles(record.grasps, record.views[0])[1]
    )


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_coco_opens_in_pycocotools(dataset, record, tmp_path):
    regrad("dataset", "export", dataset, "--format", "coco", "--out", tmp_path)
    coco = COCO(tmp_path / "train/annotations.json")
    annotations = coco.loadAnns(coco.getAnnIds(imgIds=1))
    assert (len(coco.imgs), len(annotations)) == (8, len(record.views[0].boxes))
    for annotation in annotations:
        mask = coco.annToMask(annotation)
        assert np.array_equal(mask, record.views[0].labels == annotation["object_id"])
        assert annotation["bbox"] == list(cv2.boundingRect(mask))


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_pickled_arrays_are_read(tmp_path, protocol):
    arrays = {"a": np.arange(6.0).reshape(2, 3), "b": np.arange(6, dtype=">i2").reshape(2, 3).T}
    (tmp_path / "x.p").write_bytes(pickle.dumps(arrays, protocol))
    assert {key: a.tolist() for key, a in load_arrays(tmp_path / "x.p").items()} == {
        key: a.tolist() for key, a in arrays.items()
    }


def test_a_pickle_cannot_run_code(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    for value in (MakesFolder(), np.array([MakesFolder()]), np.array([None])):
        (tmp_path / "x.p").write_bytes(pickle.dumps({"a": value}))
        with pytest.raises(InputError, match="allowed"):
            load_arrays(tmp_path / "x.p")
    assert not (tmp_path / "ran").exists()


def test_stats_and_show(dataset, tmp_path):
    stats = json.loads(regrad("dataset", "stats", dataset, "--json").stdout)
    records = [read() for read in open_dataset(dataset)["train"].values()]
    assert (stats["table_1"]["images"], stats["table_4"]["mean_grasps"]) == (8, 60)
    assert stats["table_3"]["total"] == sum(len(r.objects) * (len(r.objects) - 1) for r in records)
    regrad("dataset", "show", dataset, "--out", tmp_path / "figure.png", "--noise", "structured_light")
    assert Image.open(tmp_path / "figure.png").size == (7 * 360, 32 + 4 * 270)


def test_a_damaged_scene_is_named(dataset, tmp_path):
    (tmp_path / "00001.npz").write_bytes((dataset / "train/00001.npz").read_bytes()[:5000])
    assert "00001.npz is not a readable scene file" in regrad("dataset", "stats", tmp_path, status=1).stderr
