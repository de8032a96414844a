"""Saves a view for `regrad calibrate` whenever the arm rests in a new pose with the board in sight. Moves nothing."""

from itertools import count
from pathlib import Path

import numpy as np

from regrad.calibration.board import find_corners
from regrad.calibration.views import read_joints, save_view, view_folders
from regrad.core.errors import RegradError
from regrad_ros.camera_topics import CameraTopics
from regrad_ros.readings import Joints
from regrad_ros.running import CellNode, spin

STILL, REST_SECONDS = 0.0005, 1.0  # rad, in this time
NEW_POSE = 0.08  # rad, in some joint


class Capture(CellNode):
    def __init__(self) -> None:
        super().__init__("capture")
        self._out, self._wanted = (
            Path(self.declare_parameter("out", "").value),
            self.declare_parameter("views", 20).value,
        )
        self._names, self._camera, self._joints = self.config.robot.joint_names, CameraTopics(self), Joints(self)
        self._saved = [read_joints(folder, self._names) for folder in view_folders(self._out)]
        self._rested_at, self._since, self._said = np.zeros(len(self._names)), 0.0, ""
        self.every(0.1, self._watch)

    def _watch(self) -> None:
        try:
            message = self._capture()
        except RegradError as error:
            message = f"Waiting: {error}"
        if message and message != self._said:
            print(message, flush=True)
            self._said = message
        if len(self._saved) >= self._wanted:
            print(f"Now run: regrad calibrate {self._out}", flush=True)
            self.exit_status = 0

    def _capture(self) -> str | None:
        if np.abs((joints := self._joints.arm) - self._rested_at).max() > STILL:
            self._rested_at, self._since = joints, self.now
        if self.now - self._since < REST_SECONDS or any(np.abs(joints - old).max() < NEW_POSE for old in self._saved):
            return None
        if (images := self._camera.after(self._since + REST_SECONDS / 2)) is None:
            return f"Waiting: {self._camera.why_none()}" if self.now - self._since > 3 * REST_SECONDS else None
        frame = self._camera.frame(images)
        frame.check_unit()
        if frame.color is None or find_corners(frame.color) is None:
            return "The board is not seen from here."
        folder = next(path for k in count(1) if not (path := self._out / f"{k:03d}").exists())
        save_view(folder, frame, self._names, joints)
        self._saved.append(joints)
        return f"Saved view {len(self._saved)} of {self._wanted}. Move the arm, and tilt it another way."


if __name__ == "__main__":
    spin(Capture)
