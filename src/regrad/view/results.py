"""The files that `regrad perceive` writes for a frame."""

import json
from pathlib import Path

import numpy as np

from regrad.core.files import write_atomically
from regrad.core.pictures import save_image
from regrad.core.scene import Scene
from regrad.recording.snapshot import encode_scene
from regrad.view.overview import overview

SNAPSHOT = "scene.npz"


def save_results(scene: Scene, folder: Path) -> None:
    save_image(folder / "instances.png", scene.instances.astype(np.uint16))
    save_image(folder / "overview.png", overview(scene))
    write_atomically(folder / SNAPSHOT, encode_scene(scene))
    write_atomically(folder / "scene.json", json.dumps(scene.to_json()).encode())


def summary(scene: Scene) -> str:
    graspable = sum(bool(found.grasps) for found in scene.objects)
    return f"{len(scene.objects)} objects, {len(scene.graph.edges)} relations, {graspable} with grasps"
