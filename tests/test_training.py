import json
import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from helpers import photograph, regrad, report_of, tower_and_neighbour

from regrad import InputError, Perceiver
from regrad.core.methods import Methods
from regrad.dataset import batch
from regrad.dataset.generator import Options
from regrad.dataset.store import scene_paths
from regrad.perception.learned.join_inputs import MAX_REGIONS, join_inputs
from regrad.perception.learned.weights import RELEASED
from regrad.perception.plane import find_plane
from regrad.perception.tabletop import Tabletop
from regrad.training import trainer
from regrad.training.augment import with_slivers
from regrad.training.masks import MaskTask

ONE_STEP = ["--steps", 1, "--rounds", 1, "--workers", 1]


@pytest.fixture(scope="module")
def splits(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes")
    for split in ("train", "seen_val"):
        list(batch.generate(Options(split=split, preset="towers", count=4, views=1, width=320, grasps=0), 2, folder, 1))
    return ["--data", folder / "train", "--validation", folder / "seen_val"]


def test_a_resumed_run_ends_where_an_unbroken_one_does(splits, tmp_path, monkeypatch):
    def interrupted(batches, total):
        yield from (next(iterator) for iterator in [iter(batches)] for _ in range(2))
        raise KeyboardInterrupt

    monkeypatch.setattr(trainer, "CHECKPOINT_SECONDS", 0)
    task = MaskTask(scene_paths(splits[1]))
    whole, losses = trainer.train(task, 4, 0, tmp_path / "whole", lambda batches, total: batches)
    with pytest.raises(KeyboardInterrupt):
        trainer.train(task, 4, 0, tmp_path / "broken", interrupted)
    resumed, resumed_losses = trainer.train(task, 4, 0, tmp_path / "broken", lambda batches, total: batches)
    assert resumed_losses == pytest.approx(losses, rel=1e-3)
    torch.manual_seed(0)
    start, end, resumed_end = (
        torch.cat([p.flatten() for p in net.parameters()]) for net in (task.model(), whole, resumed)
    )
    assert (resumed_end - end).norm() < 0.1 * (end - start).norm()  # two unbroken runs also differ, by rounding


def test_trained_weights_learn_and_are_used(splits, tmp_path):
    report = report_of("train", "grasps", *splits, "--out", tmp_path, "--steps", 60, "--workers", 1)
    brief = report_of("train", "grasps", *splits, "--out", tmp_path / "brief", *ONE_STEP)
    assert report["training_loss"] < 0.7 * brief["training_loss"]
    assert (tmp_path / "grasps.png").exists()
    frame = photograph(tower_and_neighbour())[0]
    own, released = (Perceiver(methods=Methods(weights=folder)).perceive(frame) for folder in (tmp_path, None))
    assert own.graph == released.graph
    assert own.objects[0].grasps[0].score != released.objects[0].grasps[0].score
    assert "another seed" in regrad("train", "grasps", *splits, "--out", tmp_path, "--seed", 1, status=1).stderr


def test_masks_go_on_from_given_weights_and_bring_their_join_network(splits, tmp_path):
    report = report_of("train", "masks", *splits, "--out", tmp_path, "--start", RELEASED, *ONE_STEP)
    _, (untrained,) = trainer.train(
        MaskTask(scene_paths(splits[1])), 1, 0, tmp_path / "new", lambda batches, total: batches
    )
    assert report["training_loss"] < 0.8 * untrained
    assert (tmp_path / "joins.safetensors").exists()
    assert Perceiver(methods=Methods(weights=tmp_path)).perceive(photograph(tower_and_neighbour())[0]).objects


def test_a_batch_has_the_size_asked_for_where_it_can_be_chosen(splits, tmp_path):
    assert len(MaskTask(scene_paths(splits[1]), 3).batch(np.random.default_rng(0))[0]) == 3
    small, large = (
        report_of("train", "relations", *splits, "--out", tmp_path / size, "--batch", size, *ONE_STEP)
        for size in ("1", "8")
    )
    assert small["training_loss"] != large["training_loss"]
    assert "is fixed" in regrad("train", "rests", *splits, "--out", tmp_path, "--batch", 8, status=1).stderr


def test_only_the_largest_of_very_many_regions_are_paired():
    frame = photograph(tower_and_neighbour())[0]
    regions = np.kron(np.arange(1, 769).reshape(24, 32), np.ones((20, 20), np.int32)) * (frame.depth > 0)
    pairs = join_inputs(Tabletop(frame, find_plane(frame)), regions, *np.zeros((2, 769, 769)))[0]
    assert 0 < len(np.unique(pairs)) <= MAX_REGIONS < regions.max()


def test_a_sliver_is_a_small_part_of_its_hosts_rim():
    labels = photograph(tower_and_neighbour())[1]
    cut, hosts = with_slivers(labels, 0.0015, 3, np.random.default_rng(0))
    assert len(hosts) >= 2
    assert np.array_equal(cut[cut <= 4], labels[cut <= 4])
    for sliver, host in hosts.items():
        assert set(labels[cut == sliver]) == {host}
        assert (cut == sliver).sum() < (cut == host).sum() / 3


def test_two_processes_train_together_under_torchrun(splits, tmp_path, loopback_only):
    launcher = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--rdzv-backend=static",
        "--master-addr=127.0.0.1",
    ]
    arguments = ["train", "relations", *splits, "--out", tmp_path, "--steps", 5, "--workers", 1, "--json"]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "CUDA_VISIBLE_DEVICES": ""}
    output = subprocess.check_output(
        [*loopback_only, *launcher, "-m", "regrad", *map(str, arguments)], env=environment, timeout=300
    )
    first, second = map(json.loads, output.splitlines())
    assert first["training_loss"] != second["training_loss"]
    assert first["validation_loss"] == second["validation_loss"]


def test_foreign_weights_are_refused(tmp_path):
    with pytest.raises(InputError, match="holds no weights"):
        Perceiver(methods=Methods(weights=tmp_path))
    torch.save({}, tmp_path / "masks.safetensors")
    with pytest.raises(InputError, match="cannot load"):
        Perceiver(methods=Methods(weights=tmp_path))


def test_released_weights_are_small_and_have_cards():
    files = list(RELEASED.glob("*.safetensors"))
    assert len(files) == 10
    assert sum(path.stat().st_size for path in files) < 16e6
    assert all(path.with_suffix(".md").exists() for path in files)
