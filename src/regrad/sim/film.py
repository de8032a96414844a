"""An animation of a run: the cell from outside, beside what the robot last perceived."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from PIL import Image, ImageDraw

from regrad.core.intrinsics import Intrinsics
from regrad.core.pictures import save_image
from regrad.core.poses import orbit
from regrad.core.scene import Scene
from regrad.sim.render.stage import Prop
from regrad.sim.workcell import Workcell
from regrad.view.overview import INK, PAPER, font, overview, scene_sketch

PERIOD = 0.25  # s of simulation between frames
SPEED_UP = 2.5
MAX_FRAMES = 240  # beyond this, every other frame is dropped
CAMERA = Intrinsics.centred(520, 480, 360)
CAPTION_HEIGHT = 36


@dataclass(frozen=True, eq=False)
class _Shot:
    props: list[Prop]
    caption: str
    scene: Scene


class Film:
    """Records poses while the run goes on, from the first look, and renders them afterwards."""

    def __init__(self, workcell: Workcell) -> None:
        self._workcell, self._due, self._period = workcell, 0.0, PERIOD
        self._shots: list[_Shot] = []
        self._scenes: list[Scene] = []
        self._caption = ""
        workcell.observers.append(self._record)

    def show(self, scene: Scene) -> None:
        self._scenes = [*self._scenes[:1], scene]

    def say(self, caption: str) -> None:
        self._caption = caption

    def _record(self) -> None:
        if self._scenes and self._workcell.time >= self._due:
            self._shots.append(_Shot(self._workcell.props(), self._caption, self._scenes[-1]))
            if len(self._shots) > MAX_FRAMES:
                self._shots, self._period = self._shots[::2], 2 * self._period
            self._due = self._workcell.time + self._period

    def save(self, folder: Path) -> str:
        """Write `animation.gif`, and `overview.png` of the first look. Return a line that says so."""
        self._due = 0
        self._record()
        if not self._shots:
            return "Nothing was perceived, so there is no animation."
        save_image(folder / "overview.png", overview(self._scenes[0]))
        workcell, frames = self._workcell, []
        sketch = cache(lambda scene: scene_sketch(scene, CAMERA.width).image)
        middle = workcell.config.workspace.centre * [0.8, 1, 0] + [0, 0, workcell.config.table_height + 0.14]
        for shot in self._shots:
            workcell.renderer.set_stage(shot.props, workcell.lighting)
            frame = Image.new("RGB", (2 * CAMERA.width, CAMERA.height + CAPTION_HEIGHT), INK)
            frame.paste(Image.fromarray(workcell.renderer.render(orbit(middle, 1.6, 1.0, -0.12), CAMERA).color))  # type: ignore[arg-type]
            frame.paste(sketch(shot.scene), (CAMERA.width, 0))
            pen = ImageDraw.Draw(frame)
            pen.text((12, CAMERA.height + 8), shot.caption, PAPER, font(18))
            pen.text((10, 8), f"in simulation, {SPEED_UP * self._period / PERIOD:g}x speed", INK, font(13))
            pen.text((CAMERA.width + 10, 8), "last look", PAPER, font(13))
            frames.append(frame)
        # One palette for all frames keeps the file small and the colours steady.
        samples = frames[:: len(frames) // 6 + 1]
        strip = Image.new("RGB", (frames[0].width, frames[0].height * len(samples)))
        for k, sample in enumerate(samples):
            strip.paste(sample, (0, k * sample.height))
        palette = strip.quantize(255, Image.Quantize.FASTOCTREE)
        first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
        durations = [1000 * PERIOD / SPEED_UP] * len(rest) + [2000]
        first.save(
            folder / "animation.gif", save_all=True, append_images=rest, duration=durations, loop=0, optimize=False
        )
        return f"Saved {folder / 'animation.gif'} and {folder / 'overview.png'}"
