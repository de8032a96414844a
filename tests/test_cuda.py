import json

import numpy as np
import pytest
import torch
from helpers import photograph, regrad, save_frame, tower_and_neighbour
from PIL import Image

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="torch finds no CUDA device")


@pytest.mark.parametrize(
    ("relations", "grasps"), [("learned", "learned"), ("vmrn_rgb", "gcn"), ("vmrn_depth", "regnet")]
)
def test_cuda_sees_what_the_cpu_does(relations, grasps, tmp_path, monkeypatch):
    frame = save_frame(photograph(tower_and_neighbour())[0], tmp_path / "frame")

    def perceived(name):
        regrad("perceive", frame, "--relations", relations, "--grasps", grasps, "--out", tmp_path / name)
        scene = json.loads((tmp_path / name / "frame/scene.json").read_text())
        best = [[g["score"], *np.ravel(g["pose"])] for found in scene["objects"] for g in found["grasps"][:1]]
        edges = [found["rests_on"] for found in scene["objects"]]
        return np.array(Image.open(tmp_path / name / "frame/instances.png")), edges, np.array(best)

    masks, edges, best = perceived("cuda")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    cpu_masks, cpu_edges, cpu_best = perceived("cpu")
    assert np.array_equal(masks, cpu_masks)
    assert edges == cpu_edges
    assert len(best)
    assert best == pytest.approx(cpu_best, abs=2e-4)
