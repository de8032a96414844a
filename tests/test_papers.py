import numpy as np
import pytest
import torch
from helpers import box, on_table, photograph, report_of, tower_and_neighbour
from safetensors.torch import load_file
from scipy.spatial.transform import Rotation

from regrad import Frame, Grasp, InputError, Perceiver
from regrad.bench import pfn
from regrad.bench.trials import Setup
from regrad.core.choices import Split
from regrad.core.methods import Methods
from regrad.core.poses import from_rpy, make_pose
from regrad.dataset import batch
from regrad.dataset.generator import Options
from regrad.dataset.records import as_points
from regrad.perception.papers import gcn, regnet, vmrn
from regrad.perception.papers.checked import CheckedPoses
from regrad.sim.body import Body
from regrad.sim.lifting import Trials
from regrad.sim.objects.packages import bottle
from regrad.sim.objects.textures import plain
from regrad.sim.objects.twelve import TAUGHT, OneObject
from regrad.sim.true_grasps import Surfaces

ROTATIONS = Rotation.random(50, random_state=0).as_matrix()


def test_pooling_takes_the_mean_of_each_bin():
    features = torch.rand(1, 3, 28, 28)
    pooled = vmrn._pooled(features, torch.tensor([[[[0.25, 0.0], [0.75, 1.0]]]]))
    assert torch.allclose(pooled, torch.nn.functional.avg_pool2d(features[..., 7:21], (4, 2)), atol=1e-5)


def test_the_papers_grasp_parameters_give_the_pose_back():
    poses = np.array([make_pose((1, 2, 3), rotation) for rotation in ROTATIONS])
    assert regnet.poses_of(torch.from_numpy(as_points(poses, np.ones(50)))).numpy() == pytest.approx(poses[:, :3])


def test_a_configuration_gives_the_grasp_back_up_to_a_half_turn():
    rotations, behind = gcn.grasps_of(gcn.configurations_of(ROTATIONS, np.full(50, 0.02)))
    assert rotations[..., 2] == pytest.approx(ROTATIONS[..., 2], abs=1e-5)
    assert np.abs((rotations * ROTATIONS).sum(axis=1)) == pytest.approx(1, abs=1e-5)
    assert behind == pytest.approx(0.02)


def from_above(x, y, z, yaw=0.0):
    return from_rpy((x, y, z), (np.pi, 0, yaw))


def test_the_single_view_check_and_the_complete_scene_agree_on_plain_cases(gripper):
    layout = on_table(box((0.2, 0.05, 0.06), (0, 0, 0.03)))
    poses = np.array([from_above(0, 0, 0.045), from_above(0, 0, 0.035, np.pi / 2), from_above(0, 0.2, 0.045)])
    perceiver = Perceiver(methods=Methods(relations="geometric", grasps="geometric"))
    perceiver.grasp_detector = CheckedPoses(
        gripper, lambda cloud: (np.linalg.inv(cloud.table.T_scene_table) @ poses, np.ones(3))
    )
    (found,) = perceiver.perceive(*photograph(layout)).objects
    (grasp,) = found.grasps
    assert (grasp.pose, grasp.width) == (pytest.approx(poses[0], abs=1e-6), pytest.approx(0.05, abs=0.006))
    assert found.rejected == {"would hit something": 1, "nothing to hold": 1}
    surfaces = Surfaces(layout, 0, np.random.default_rng(0))
    good, across, empty = (surfaces.judge(Grasp(pose, 0.085, 0.05, 1), gripper) for pose in poses)
    assert (good > 0.5, across, empty) == (True, None, 0)


@pytest.mark.parametrize("method", ["vmrn_rgb", "vmrn_depth", "vmrn_depth_plain"])
def test_vmrn_finds_a_box_on_another_and_none_on_one_apart(method):
    layout = on_table(
        box((0.15, 0.2, 0.05), (0, 0, 0.025)),
        box((0.06, 0.06, 0.05), (0, 0, 0.075)),
        box((0.05, 0.05, 0.1), (0.05, -0.22, 0.05)),
    )
    scene = Perceiver(methods=Methods(relations=method, grasps="geometric")).perceive(*photograph(layout))
    assert scene.graph.edges == {(2, 1)}


def test_vmrn_on_colour_says_when_there_is_none():
    frame = photograph(tower_and_neighbour())[0]
    with pytest.raises(InputError, match="needs a colour image"):
        Perceiver(methods=Methods(relations="vmrn_rgb")).perceive(Frame(None, frame.depth, frame.intrinsics))


@pytest.mark.parametrize("method", ["regnet", "gcn"])
def test_the_best_grasp_lifts_a_plain_box(method, gripper):
    layout = on_table(box((0.12, 0.04, 0.06), (0, 0, 0.03), (0, 0, 0.4)))
    (found,) = Perceiver(methods=Methods(grasps=method)).perceive(photograph(layout)[0]).objects
    assert Trials(layout, gripper).run(found.grasps[0]).holds(1)


def test_an_upright_bottle_gets_several_grasps_at_one_place_from_around_its_axis():
    shape = OneObject(bottle).draw(None)
    layout = on_table((Body(shape, plain((40, 120, 200)), 0.2), make_pose((0, 0, shape.size[2] / 2))))
    (found,) = Perceiver("thk_trx_s", methods=Methods(grasps="gcn")).perceive(photograph(layout)[0]).objects
    poses = np.array([grasp.pose for grasp in found.grasps])
    assert np.linalg.norm(poses[:, :2, 3], axis=1).max() < 0.03
    headings = np.arctan2(poses[:, 1, 1], poses[:, 0, 1]) % np.pi // (np.pi / 4)
    is_one_place = np.linalg.norm(poses[:, None, :3, 3] - poses[:, :3, 3], axis=2) < 0.015
    assert max(len(set(headings[near])) for near in is_one_place) >= 3


@pytest.fixture(scope="module")
def splits(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes")
    for split in ("train", "seen_val"):
        options = Options(split=split, preset="towers", count=3, views=1, width=320, color=False, grasps=200, lifts=0)
        list(batch.generate(options, 2, folder, 1))
    return ["--data", folder / "train", "--validation", folder / "seen_val", "--workers", 1]


@pytest.mark.parametrize(("model", "steps", "batch"), [("vmrn_rgb", 20, 4), ("regnet", 50, 1), ("rests", 50, 8)])
def test_each_model_learns(model, steps, batch, splits, tmp_path, monkeypatch):
    monkeypatch.setattr(f"regrad.training.{model.partition('_')[0]}.BATCH", batch)
    report = report_of("train", model, *splits, "--out", tmp_path, "--steps", steps)
    losses = load_file(tmp_path / f"{model}.checkpoint.safetensors")["losses"]
    assert losses[-5:].mean() < 0.9 * losses[:5].mean()
    assert np.isfinite(report["validation_loss"])


def test_the_table_of_relations(data):
    report = report_of("compare", "relations", "--scenes", 1, "--frames", data / "frames/osd", "--workers", 1)
    rows = {name: row for name, row in report["frames"].items() if name != "error_ratio"}
    assert all(row["counts"]["parent_recall"][1] == 63 for row in rows.values())
    assert set(rows) < set(report["unseen_test"])


def test_the_table_of_grasps():
    report = report_of("compare", "grasps", "--scenes", 1, "--piles", 0, "--workers", 1)
    assert all(0 < report[name]["antipodal_score"] < 1 for name in ("learned", "regnet", "gcn"))


def test_pfns_table_counts_each_object_in_its_groups(monkeypatch):
    assert pfn.is_picked(Setup(None, Split.UNSEEN_VAL, 0, Methods()), bottle, 1)
    monkeypatch.setattr(pfn, "is_picked", lambda setup, f, n: f in TAUGHT or (setup.methods.grasps == "learned" and n))
    report = report_of("compare", "pfn", "--scenes", 2, "--workers", 1)
    counts = [report[name]["counts"][group] for name in ("learned", "gcn") for group in ("taught", "untaught", "all")]
    assert (counts, report["error_ratio"]) == ([[14, 14], [5, 10], [19, 24], [14, 14], [0, 10], [14, 24]], 0.5)
