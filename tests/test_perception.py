import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from helpers import CAMERA, box, on_table, photograph, regrad, save_frame, tower_and_neighbour, true_numbers
from PIL import Image

from regrad import Frame, InputError, Intrinsics, Perceiver, read_frame
from regrad.core.methods import Methods
from regrad.core.poses import orbit
from regrad.perception.plane import find_plane
from regrad.perception.tracking import Tracker
from regrad.sim.lifting import Trials
from regrad.view.overview import overview

GEOMETRIC = Methods(masks="geometric", relations="geometric", grasps="geometric")
QUICK = ["--segmenter", "geometric", "--relations", "geometric", "--grasps", "geometric"]


@pytest.fixture(scope="module")
def perceiver():
    return Perceiver()


@pytest.mark.parametrize("methods", [Methods(), GEOMETRIC], ids=["learned", "geometric"])
def test_a_tower_is_understood_and_its_free_objects_can_be_lifted(methods, gripper):
    layout = tower_and_neighbour()
    frame, labels = photograph(layout)
    scene = Perceiver(methods=methods).perceive(frame)
    number = true_numbers(scene, labels)
    assert set(number.values()) == {1, 2, 3, 4}  # geometry alone sees both ends of box 1 as objects
    assert {(number[a], number[b]) for a, b in scene.graph.edges} == {(2, 1), (3, 2)}
    assert [number[i] for i in scene.order if number[i] != 4][:3] == [3, 2, 1]
    trials = Trials(layout, gripper)
    for i in (i for i in scene.ids if number[i] in (3, 4)):
        assert trials.run(scene.object(i).grasps[0]).is_clean(number[i], set())


TOO_FAR = pytest.mark.xfail(reason="by depth alone at 1.5 m, the 4 cm block often merges with its support")


@pytest.mark.parametrize(
    ("tilt", "distance"), [(0, 0.6), (20, 1.3), (40, 0.45), (60, 1.0), pytest.param(20, 1.5, marks=TOO_FAR)]
)
def test_any_camera_works_with_neither_colour_nor_pose(perceiver, tilt, distance):
    pose = orbit((0, -0.04, 0.05), distance, np.radians(tilt), 0.2)
    frame, labels = photograph(tower_and_neighbour(), pose)
    scene = perceiver.perceive(Frame(None, frame.depth, CAMERA))
    assert scene.plane == pytest.approx(pose[2], abs=0.003)
    assert sorted(true_numbers(scene, labels).values()) == [1, 2, 3, 4]


def test_an_empty_table_has_no_objects(perceiver):
    assert perceiver.perceive(photograph(on_table())[0]).to_json()["objects"] == []


def test_another_gripper_needs_only_its_file(tmp_path):
    (tmp_path / "wide.yaml").write_text(
        "format: 1\ntip_overhang: 0.01\nfinger_length: 0.06\n"
        "stroke: [{position: 0, gap: 0, reach: 0.14}, {position: 0.07, gap: 0.14, reach: 0.14}]\n"
        "outline: [{until: 0.06, width: 0.02, span: [0.02, 0.16]}, {until: 0.14, width: 0.05, span: [0.18, 0.18]}]\n"
    )
    layout = on_table(box((0.11, 0.11, 0.06), (0, 0, 0.03)))
    wide = Perceiver(tmp_path / "wide.yaml")
    grasp = wide.perceive(photograph(layout)[0]).objects[0].grasps[0]
    assert grasp.width == pytest.approx(0.11, abs=0.008)
    assert Trials(layout, wide.gripper).run(grasp).holds(1)


def test_surface_without_an_object_still_blocks_the_hand(perceiver):
    walls = [box((0.2, 0.03, 0.12), (0, y, 0.06)) for y in (-0.04, 0.04)]
    frame, labels = photograph(on_table(box((0.15, 0.04, 0.04), (0, 0, 0.02)), *walls), orbit((0, 0, 0), 0.8, 0.1, 0))
    assert perceiver.perceive(frame, labels == 1).object(1).grasps == ()


def test_ids_last_between_looks_and_are_not_reused(perceiver):
    layout, tracker = tower_and_neighbour(), Tracker()

    def ids(objects, seed):
        frame, labels = photograph(replace(layout, objects=objects), seed=seed)
        scene = tracker.update(perceiver.perceive(frame))
        return [i for i, _ in sorted(true_numbers(scene, labels).items(), key=lambda pair: pair[1])]

    bottom, middle = layout.objects[:2]
    first = ids(layout.objects, 0)
    nudged = box((0.05, 0.05, 0.1), (0.09, -0.17, 0.05))
    assert ids((bottom, middle, nudged), 1) == [first[0], first[1], first[3]]
    assert ids((bottom, middle, nudged, box((0.04, 0.04, 0.06), (0, 0.22, 0.03))), 2)[3] not in first


def test_a_wrong_camera_pose_is_noticed():
    frame = photograph(on_table())[0]
    with pytest.raises(InputError, match="check the camera's pose"):
        find_plane(Frame(None, frame.depth, CAMERA, np.eye(4)))


def test_lens_distortion_is_undone(tmp_path):
    folder = save_frame(photograph(on_table())[0], tmp_path / "frame")
    depth = np.full((480, 640), 1000, np.uint16)
    depth[:, 587:] = 900  # where a ray at x/z = 0.5 lands with k1 = 0.08: 319.5 + 525 × 0.51
    Image.fromarray(depth).save(folder / "depth.png")
    with (folder / "camera_info.yaml").open("a") as file:
        file.write("distortion_coefficients: {data: [0.08, 0, 0, 0, 0]}\n")
    assert np.isclose(read_frame(folder).depth[240], 0.9).argmax() == pytest.approx(319.5 + 525 * 0.5, abs=1)


def test_the_command_names_each_bad_frame_and_does_the_rest(tmp_path):
    frame, labels = photograph(tower_and_neighbour())
    folders = {name: save_frame(frame, tmp_path / name) for name in ("no_depth", "no_masks", "blank", "cut", "good")}
    (folders["no_depth"] / "depth.png").unlink()
    Image.new("I;16", (640, 480)).save(folders["blank"] / "depth.png")
    (folders["cut"] / "depth.png").write_bytes((folders["good"] / "depth.png").read_bytes()[:999])
    Image.fromarray((labels * 7).astype(np.uint8)).save(folders["good"] / "masks.png")
    arguments = ["perceive", *folders.values(), tmp_path / "absent", "--masks", "masks.png", "--out", tmp_path / "out"]
    errors = regrad(*arguments, *QUICK, status=1).stderr.splitlines()
    for line, cause in zip(
        errors, ("depth", "masks.png does not exist", "empty", "not a readable image", "absent"), strict=True
    ):
        assert cause in line.replace("no_depth", "")
    scene = json.loads((tmp_path / "out/good/scene.json").read_text())
    assert (scene["format"], scene["frame"]) == (1, "camera")
    assert {found["id"]: found["rests_on"] for found in scene["objects"]} == {7: [], 14: [7], 21: [14], 28: []}
    assert np.array_equal(Image.open(tmp_path / "out/good/instances.png"), labels * 7)
    assert Image.open(tmp_path / "out/good/overview.png").width == 1200


def test_real_frames_reach_their_figures_by_both_scorers(data, tmp_path):
    frames, scorer = data / "frames/osd", data.parent / "tools/score_frames.py"
    ours = json.loads(regrad("bench", "frames", frames, "--json").stdout)
    assert ours["overlap_f"] >= 93
    assert ours["boundary_f"] >= 85
    assert ours["relation_recall"] >= 88
    if scorer.exists():
        regrad("perceive", *frames.iterdir(), "--out", tmp_path)
        theirs = json.loads(subprocess.check_output([sys.executable, scorer, frames, tmp_path]))
        assert theirs.pop("missing") == 0
        assert {key: ours[key] for key in theirs} == pytest.approx(theirs, abs=0.11)


@pytest.mark.parametrize("methods", [Methods(), GEOMETRIC], ids=["learned", "geometric"])
def test_odd_frames_give_a_scene_or_a_clear_error(methods):
    rng, depth, perceiver = (
        np.random.default_rng(0),
        photograph(tower_and_neighbour())[0].depth,
        Perceiver(methods=methods),
    )
    frames = [
        rng.uniform(0.3, 2, (96, 128)),
        np.full((32, 32), 0.7),
        depth * (rng.random(depth.shape) < 0.01),
        depth * (np.arange(640) == 320),
        depth[200:240],
        depth[::12, ::12],
        np.where(rng.random(depth.shape) < 0.02, 1e6, depth),
    ]
    results = []
    for odd in frames:
        try:
            scene = perceiver.perceive(Frame(None, odd, Intrinsics.centred(0.8 * odd.shape[1], *odd.shape[::-1])))
            results.append(json.dumps(scene.to_json(), allow_nan=False) and overview(scene).width)
        except InputError:
            results.append(None)
    assert set(results) <= {1200, None}
    assert results[1] == results[-1] == 1200


def test_a_thorough_search_keeps_what_the_quick_one_found_and_finds_better():
    objects = [box((0.075, 0.14, 0.012), (0, y, 0.006), (0, 0, 9 * y)) for y in (-0.17, 0, 0.17)]
    frame, labels = photograph(on_table(*objects))
    quick, thorough = (
        np.array(
            [max((g.score for g in o.grasps), default=0) for o in Perceiver().perceive(frame, labels, flag).objects]
        )
        for flag in (False, True)
    )
    assert (thorough >= quick).all()
    assert thorough.sum() > quick.sum()
