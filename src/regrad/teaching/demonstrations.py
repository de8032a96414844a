"""Demonstrations on disk: a frame folder for each scene, with the grasps that were shown in it."""

import json
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import ValidationError

from regrad.core.arrays import Array, Pose
from regrad.core.errors import InputError
from regrad.core.files import write_atomically
from regrad.core.frame import Frame
from regrad.core.poses import checked_pose
from regrad.core.settings import Settings, faults
from regrad.sensors.files import read_frame
from regrad.sensors.saved import Hints
from regrad.sensors.writing import save_frame

GRASPS = "grasps.json"
Row = tuple[float, float, float, float]


class _GraspsFile(Settings):
    format: Literal[1]
    simulated: bool = False
    grasps: list[tuple[Row, Row, Row, Row]]
    """In the camera's optical frame."""


def demonstration_folders(folder: Path) -> list[Path]:
    return sorted(path.parent for path in folder.glob(f"*/{GRASPS}"))


def save_grasps(folder: Path, poses: Sequence[Pose], is_simulated: bool = False) -> None:
    """Saved after the frame, so a scene that was cut short does not count."""
    content = {"format": 1, "simulated": is_simulated, "grasps": [pose.round(6).tolist() for pose in poses]}
    write_atomically(folder / GRASPS, json.dumps(content).encode())


def read_demonstration(folder: Path) -> tuple[Frame, Array]:
    path = folder / GRASPS
    try:
        grasps = _GraspsFile.model_validate(json.loads(path.read_bytes())).grasps
    except ValidationError as error:
        raise InputError(f"{path}: {faults(error)}") from error
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON: {error}") from error
    poses = [checked_pose(pose, f"{path}: grasp {number}") for number, pose in enumerate(grasps, 1)]
    return read_frame(folder, Hints(no_pose=True)), np.array(poses).reshape(-1, 4, 4)


class Notebook:
    """Saves each grasp as it is confirmed. It only ever adds scenes to what the folder already holds."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._scene: tuple[Frame, Path] | None = None
        self.kept: list[tuple[Path, Pose]] = []

    def shown_in(self, scene: Frame) -> list[Pose]:
        return self._poses(self._scene[1]) if self._scene and self._scene[0] is scene else []

    def keep(self, scene: Frame, pose: Pose) -> None:
        if not self._scene or self._scene[0] is not scene:
            self._scene = scene, self._new_folder()
            save_frame(self._scene[1], scene)
        folder = self._scene[1]
        save_grasps(folder, [*self._poses(folder), pose])
        self.kept.append((folder, pose))

    def undo(self) -> None:
        folder, _ = self.kept.pop()
        save_grasps(folder, self._poses(folder))

    def _poses(self, folder: Path) -> list[Pose]:
        return [pose for own, pose in self.kept if own == folder]

    def _new_folder(self) -> Path:
        self._folder.mkdir(parents=True, exist_ok=True)
        for folder in (self._folder / f"{number:05d}" for number in count(1)):
            with suppress(FileExistsError):
                folder.mkdir()
                break
        return folder
