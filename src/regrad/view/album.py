"""The page for saved frames, results and recordings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from regrad.core.errors import InputError
from regrad.core.scene import Scene
from regrad.motion.kinematics import Kinematics
from regrad.motion.planner import Trajectory
from regrad.robots.cell import CellFile
from regrad.robots.gripper import Gripper
from regrad.view import shapes
from regrad.view.page import Page


@dataclass(frozen=True)
class Entry:
    name: str
    read: Callable[[], Scene]
    lines: Sequence[str] = ()
    plan: Sequence[Trajectory] = ()
    config: CellFile | None = None


class Album(Page):
    def __init__(self, address: str, gripper: Gripper, entries: Sequence[Entry]) -> None:
        self._entries, self._default_gripper = entries, gripper
        super().__init__(address, gripper)
        self._turn_to(0)

    def add_controls(self) -> None:
        if len(self._entries) > 1:
            slider = self.gui.add_slider("Frame", 1, len(self._entries), 1, 1)
            slider.on_update(lambda _: self._turn_to(int(slider.value) - 1))

    def _turn_to(self, index: int) -> None:
        entry = self._entries[index]
        with self._lock:
            try:
                scene = entry.read()
            except InputError as error:
                self.say(entry.name, f"error: {error}")
                return
            self._gripper = entry.config.robot.gripper if entry.config else self._default_gripper
            self.show(scene)
            self.say(entry.name, *entry.lines)
            self.stage.draw("cell", shapes.cell_shapes(entry.config) if entry.config else [])
            self.stage.draw("path", [])
            if entry.config and entry.plan:
                self.show_path(Kinematics(entry.config.robot), np.vstack([one.positions for one in entry.plan]))
