"""One run of `regrad teach`: each hold is previewed, and kept if the user confirms it."""

from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from regrad.core.arrays import Pose
from regrad.core.frame import Frame
from regrad.core.pictures import save_image
from regrad.core.scene import Grasp
from regrad.teaching.demonstrations import Notebook
from regrad.teaching.watcher import Hold, Watcher
from regrad.view.overview import Sketch, backdrop

PREVIEW = "preview.png"
DRAWN_OPENING = 0.07  # m
KEPT_COLOR, NEW_COLOR = (102, 207, 106), (255, 202, 40)


class Lesson:
    def __init__(self, folder: Path, ask: Callable[[str], str], say: Callable[[str], None]) -> None:
        self.notebook, self._preview, self._ask, self._say = Notebook(folder), folder / PREVIEW, ask, say

    def run(self, frames: Iterable[Frame], watcher: Watcher) -> None:
        for frame in frames:
            if isinstance(event := watcher.see(frame), str):
                self._say(event)
            elif event:
                question = f"Keep the yellow grasp in {self._preview}?"
                answer = self._answer(question, ("yes", "no", "quit"), event)
                if answer == "quit":
                    return
                if answer == "yes":
                    self.notebook.keep(event.scene, event.pose)
                    self._say(f"Kept grasp {len(self.notebook.kept)}, in {self.notebook.kept[-1][0]}.")
                self._draw(event.scene)
        if self.notebook.kept:
            self._answer("The recording has ended. Finish?", ("yes",))

    def _answer(self, question: str, answers: tuple[str, ...], hold: Hold | None = None) -> str:
        """Undoing is always on offer. An empty answer is the first."""
        while True:
            if hold:
                self._draw(hold.scene, hold.pose)
            offered = (*answers, "undo") if self.notebook.kept else answers
            typed = self._ask(f"{question} [{'/'.join(offered)}] ").strip().lower()
            answer = next((word for word in offered if word.startswith(typed)), None)
            if answer == "undo":
                self._say(f"Removed grasp {len(self.notebook.kept)}.")
                self.notebook.undo()
            elif answer:
                return answer

    def _draw(self, scene: Frame, new: Pose | None = None) -> None:
        kept, focus = self.notebook.shown_in(scene), np.zeros(scene.depth.shape, np.uint8)
        pixels = scene.pixels_of(np.array([pose[:3, 3] for pose in (*kept, new) if pose is not None]).reshape(-1, 3))
        focus.ravel()[pixels[pixels >= 0]] = 1
        sketch = Sketch(scene, backdrop(scene), focus)
        for pose in kept:
            sketch.hand(Grasp(pose, DRAWN_OPENING, 0, 0), KEPT_COLOR, 2)
        if new is not None:
            sketch.hand(Grasp(new, DRAWN_OPENING, 0, 0), NEW_COLOR)
        save_image(self._preview, sketch.image)
