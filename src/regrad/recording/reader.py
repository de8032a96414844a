"""Reading a task's recording, whole or as far as it got."""

import json
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from mcap.exceptions import McapError
from mcap.records import Channel, Message
from mcap.stream_reader import StreamReader
from zstandard import ZstdError

from regrad.core.box import Box
from regrad.core.errors import InputError
from regrad.core.scene import Scene
from regrad.motion.planner import Trajectory
from regrad.picking.cell import Phase, Step
from regrad.recording import recorder
from regrad.recording.snapshot import MAX_BYTES, decode_scene
from regrad.robots.catalogue import DATA
from regrad.robots.cell import CellFile
from regrad.robots.gripper import Gripper
from regrad.robots.placement import Calibration


@dataclass
class Look:
    read: Callable[[], Scene]
    steps: list[Step] = field(default_factory=list)
    """Those from this look to the next."""


@dataclass
class Recording:
    task: dict[str, Any]
    """`goal`, and the `cell` and `gripper` as they were."""
    looks: list[Look] = field(default_factory=list)
    ending: str = "the recording ends before the task did"

    @property
    def gripper(self) -> Gripper:
        return Gripper.model_validate(self.task["gripper"])

    @property
    def workspace(self) -> Box:
        return Box.model_validate(self.task["cell"]["workspace"])

    @property
    def config(self) -> CellFile | None:
        """The cell as it was, if its arm and hand are built in. A recording names no other file to be read."""
        cell = self.task["cell"]
        models = {part: DATA / f"{part}s" / Path(cell[part]["model"]).name for part in ("arm", "gripper")}
        if not all(path.is_file() for path in models.values()):
            return None
        calibration = {key: cell["camera"]["calibration"][key] for key in Calibration.model_fields}
        config = CellFile.model_validate(cell | {"camera": cell["camera"] | {"calibration": calibration}})
        return config.changed("arm", model=str(models["arm"]), kinematics=None).changed(
            "gripper", model=str(models["gripper"])
        )


def is_recording(path: Path) -> bool:
    return path.is_file() and next(_messages(path), ("", b""))[0] == recorder.TASK


def read_recording(path: Path) -> Recording:
    if not is_recording(path):
        raise InputError(f"{path} is not a recording of a regrad task")
    messages = _messages(path)
    try:
        recording = Recording(json.loads(next(messages)[1]))
        if recording.task["format"] != recorder.FORMAT:
            raise InputError(
                f"{path} has format {recording.task['format']}; this regrad reads format {recorder.FORMAT}"
            )
        _ = recording.gripper, recording.config
        for topic, data in messages:
            if topic == recorder.SCENE:
                recording.looks.append(Look(partial(decode_scene, data, path)))
            elif topic == recorder.STEP and recording.looks:
                step = json.loads(data)
                plan = [Trajectory(**{name: np.array(values) for name, values in one.items()}) for one in step["plan"]]
                recording.looks[-1].steps.append(
                    Step(Phase(step["phase"]), step["message"], step["object"], None, plan)
                )
            elif topic == recorder.OUTCOME:
                recording.ending = "{outcome}: {message}".format_map(json.loads(data))
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged: {error!r}") from error
    return recording


def _messages(path: Path) -> Iterator[tuple[str, bytes]]:
    topics = {}
    with path.open("rb") as file:
        try:
            for record in StreamReader(file, validate_crcs=True, record_size_limit=MAX_BYTES).records:
                if isinstance(record, Channel):
                    topics[record.id] = record.topic
                elif isinstance(record, Message):
                    yield topics.get(record.channel_id, ""), record.data
        except (McapError, ValueError, struct.error, ZstdError):
            return  # where a crash cut it off
