"""Recording each task to an MCAP file, which a crash leaves readable up to its last message."""

import base64
import json
import logging
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, BinaryIO

import cv2
from mcap.writer import Writer
from platformdirs import user_state_path

from regrad.core.scene import Scene
from regrad.picking.cell import Report, Step
from regrad.recording.snapshot import encode_scene
from regrad.robots.cell import CellFile

FORMAT = 1
TASK, SCENE, STEP, OUTCOME, PICTURE = "/task", "/scene", "/step", "/outcome", "/picture"
NAMES = "task-????????T??????.??????Z.mcap"
"""Only files with these names are ever deleted."""

log = logging.getLogger(__name__)


def default_folder() -> Path:
    return user_state_path("regrad") / "recordings"


class Recorder:
    """Writes in a thread of its own. A disk that is slow or full never stops a task."""

    def __init__(self, config: CellFile, goal: str) -> None:
        self._folder, self._budget = config.recordings.folder or default_folder(), 1e6 * config.recordings.budget_mb
        self.path = self._folder / f"task-{datetime.now(UTC):%Y%m%dT%H%M%S.%f}Z.mcap"
        self._thread, self._is_off = ThreadPoolExecutor(1), not self._budget
        self._file: BinaryIO | None = None
        self._channels: dict[str, int] = {}
        task = {"format": FORMAT, "goal": goal, "cell": config.model_dump(mode="json")}
        self._record(TASK, task | {"gripper": config.robot.gripper.model_dump(mode="json")})

    def on_step(self, step: Step) -> None:
        if step.scene:
            self._record(SCENE, step.scene)
        plan = [{name: values.round(5).tolist() for name, values in vars(one).items()} for one in step.trajectories]
        self._record(STEP, {"phase": step.phase, "message": step.message, "object": step.object_id, "plan": plan})

    def finish(self, report: Report) -> None:
        self._record(OUTCOME, vars(report) | {"outcome": report.outcome.name})
        self._thread.shutdown()

    def _record(self, topic: str, content: Scene | dict[str, Any]) -> None:
        self._thread.submit(self._write, topic, content, time.time_ns())

    def _write(self, topic: str, content: Scene | dict[str, Any], moment: int) -> None:
        if self._is_off:
            return
        try:
            if self._file is None:
                self._folder.mkdir(parents=True, exist_ok=True)
                self._file = self.path.open("xb")
                self._writer = Writer(self._file, chunk_size=1)  # each message is compressed and written at once
                self._writer.start()
            if not isinstance(content, Scene):
                self._add(topic, json.dumps(content).encode(), moment)
            elif self._has_room(len(data := encode_scene(content))):
                self._add(topic, data, moment)
                if content.frame.color is not None:  # for Foxglove and the like
                    picture = base64.b64encode(cv2.imencode(".jpg", content.frame.color[..., ::-1])[1]).decode()
                    self._add(PICTURE, json.dumps({"format": "jpeg", "data": picture}).encode(), moment)
            self._file.flush()
            if topic == OUTCOME:
                self._writer.finish()
                self._file.close()
        except OSError as error:
            self._is_off = True
            log.warning("the rest of this task is not recorded in %s: %s", self.path, error)

    def _add(self, topic: str, data: bytes, moment: int) -> None:
        if topic not in self._channels:
            schema = 0 if topic != PICTURE else self._writer.register_schema(*_PICTURE_SCHEMA)
            self._channels[topic] = self._writer.register_channel(topic, "npz" if topic == SCENE else "json", schema)
        self._writer.add_message(self._channels[topic], moment, data, moment)
        self._writer.flush()

    def _has_room(self, needed: int) -> bool:
        """Delete the oldest recordings to make it. A task that fills the budget alone keeps only its steps."""
        sizes = {path: path.stat().st_size for path in sorted(self._folder.glob(NAMES))}
        if sizes.get(self.path, 0) + needed > self._budget:
            return False
        for path in [path for path in sizes if path != self.path]:
            if sum(sizes.values()) + needed > self._budget:
                path.unlink(missing_ok=True)
                del sizes[path]
        return True


_PICTURE_SCHEMA = (
    "foxglove.CompressedImage",
    "jsonschema",
    json.dumps(
        {
            "type": "object",
            "properties": {"format": {"type": "string"}, "data": {"type": "string", "contentEncoding": "base64"}},
        }
    ).encode(),
)
