"""The web page: a 3D view, and beside it the current step and what must move before the chosen object can."""

import html
import threading
from collections.abc import Iterable
from typing import Any

from regrad.core.arrays import Array
from regrad.core.scene import Scene
from regrad.motion.kinematics import Kinematics
from regrad.robots.gripper import Gripper
from regrad.view import shapes
from regrad.view.gate import Gate
from regrad.view.reasons import reasons
from regrad.view.stage import Stage

NOTHING = "none"


class Page:
    """Subclasses add their controls in `add_controls`, which come first and so never scroll out of sight."""

    def __init__(self, address: str, gripper: Gripper) -> None:
        self.gate, self._gripper, self._lock = Gate(address), gripper, threading.RLock()
        self.server = self.gate.serve()
        self.gui, self.stage = self.server.gui, Stage(self.server, self.select)
        self.gui.configure_theme(control_layout="fixed", dark_mode=True, show_logo=False, show_share_button=False)
        self.scene: Scene | None = None
        self.selected: int | None = None
        self.add_controls()
        self._status = self.gui.add_html("")
        self._choice: Any = self.gui.add_dropdown("Object", [NOTHING])
        self._choice.on_update(self._on_choice)
        self._why = self.gui.add_html("")

    def add_controls(self) -> None: ...

    def say(self, *lines: str) -> None:
        self._status.content = _paragraphs(lines)

    def show(self, scene: Scene) -> None:
        with self._lock:
            self.scene, self._choice.options = scene, [NOTHING, *map(str, scene.ids)]
            self.stage.draw("scene", shapes.scene_shapes(scene, self._gripper))
            self._highlight(self.selected)

    def show_path(self, kinematics: Kinematics, positions: Array) -> None:
        with self._lock:
            self.stage.draw("path", shapes.path_shapes(kinematics, positions))

    def select(self, object_id: int | None) -> None:
        with self._lock:
            self._highlight(object_id)

    def _on_choice(self, event: Any) -> None:
        if event.client:  # and not `_highlight` itself
            self.select(None if self._choice.value == NOTHING else int(self._choice.value))

    def _highlight(self, object_id: int | None) -> None:
        if scene := self.scene:
            self.selected = object_id if object_id in scene.ids else None
            self._choice.value = str(self.selected or NOTHING)
            self._why.content = _paragraphs(reasons(scene, self.selected) if self.selected else ["Click an object."])
            self.stage.show_scene(scene, self.selected)


def _paragraphs(lines: Iterable[str]) -> str:
    """Not Markdown, in which viser runs code."""
    text = "".join(f"<p style='margin: 0 0 0.4em'>{html.escape(line)}</p>" for line in lines)
    return f"<div style='padding: 0.3em 0.9em; font-size: 0.85em; max-height: 26vh; overflow: auto'>{text}</div>"
