"""`scaling`: how time and memory grow with ten times the objects, the frames and the scenes."""

import resource
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from regrad.bench.speed import OBJECTS
from regrad.bench.trials import Setup, Trial
from regrad.core.arrays import Array
from regrad.core.frame import Frame
from regrad.core.intrinsics import Intrinsics
from regrad.core.poses import UP, look_at, shifted
from regrad.core.processes import in_processes
from regrad.dataset.batch import generate
from regrad.dataset.generator import Options
from regrad.sensors.sources import frames_in
from regrad.sensors.writing import save_frame
from regrad.sim import noise
from regrad.sim.layout import FIXTURE_LABEL, Layout
from regrad.sim.render.raycast import RaycastRenderer
from regrad.sim.render.stage import Lighting
from regrad.sim.surroundings import TABLE_HEIGHT, table
from regrad.view.results import save_results

FACTOR = 10
FRAMES, SCENES = 10, 10
PITCH = 0.6  # m between the piles
HEIGHT, FOCAL, SIDE = 1.2, 800, 440  # m over the table; pixels; pixels for each pile
REPEATS = 5


def scaling_report(setup: Setup) -> dict[str, Any]:
    """Each job runs on one core in a new process, after a warm-up."""
    report = {}
    for job, usual in ((_objects, OBJECTS), (_frames, FRAMES), (_scenes, SCENES)):
        (small,), (large,) = (in_processes(partial(_measure, job, setup), [n], 1) for n in (usual, FACTOR * usual))
        report[job.__name__.strip("_")] = {
            "count": [usual, FACTOR * usual],
            "seconds": [round(small[0], 2), round(large[0], 2)],
            "peak_rss_mb": [small[1], large[1]],
            "time_ratio": round(large[0] / small[0], 1),
        }
    return report


def _measure(job: Callable[[Setup, int, Path], float], setup: Setup, count: int) -> tuple[float, int]:
    with TemporaryDirectory() as folder:
        return job(setup, count, Path(folder)), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


def _objects(setup: Setup, count: int, _: Path) -> float:
    """Copies of one pile, in an image that grows with them. True masks are given too, so that none is merged away."""
    (frame, masks), perceiver, seconds = _piles(setup, count // OBJECTS), setup.perceiver(), []
    for _repeat in range(REPEATS):
        start = time.process_time()
        for instances in (None, masks):
            perceiver.perceive(Frame(frame.color, frame.depth, frame.intrinsics), instances).to_json()
        seconds.append(time.process_time() - start)
    return float(np.median(seconds))


def _frames(setup: Setup, count: int, folder: Path) -> float:
    """Reading, perceiving and saving, as `regrad perceive` does."""
    frame, perceiver = _piles(setup, 1)[0], setup.perceiver()
    for number in range(count):
        save_frame(folder / "in" / str(number), frame)
    save_results(perceiver.perceive(frame), folder / "warm")
    start = time.process_time()
    for saved in frames_in(folder / "in"):
        save_results(perceiver.perceive(saved.read()), folder / "out" / saved.name)
    return time.process_time() - start


def _scenes(setup: Setup, count: int, folder: Path) -> float:
    options = Options(seed=setup.seed, count=OBJECTS, views=1, grasps=20, lifts=1)
    list(generate(options, 1, folder / "warm", 1))
    start = time.process_time()
    list(generate(options, count, folder, 1))
    return time.process_time() - start


def _piles(setup: Setup, count: int) -> tuple[Frame, Array]:
    rng, rows = np.random.default_rng(setup.seed), 1 + (count > 1)
    pile, grid = Trial(setup, 1, rng, OBJECTS).scenario.layout.objects, np.array([count // rows, rows])
    middle = setup.config().workspace.centre * [1, 1, 0]
    spots = [np.append(PITCH * (np.array(cell) - (grid - 1) / 2), TABLE_HEIGHT) - middle for cell in np.ndindex(*grid)]
    objects = tuple((body, shifted(pose, spot)) for spot in spots for body, pose in pile)
    renderer, camera = RaycastRenderer(), Intrinsics.centred(FOCAL, *(SIDE * grid).tolist())
    renderer.set_stage(Layout(objects, (table((4, 4), rng),)).props(), Lighting.studio())
    picture = renderer.render(look_at((TABLE_HEIGHT + HEIGHT) * UP, (0, 0, 0)), camera)
    depth, labels = noise.protocol(picture.depth, picture.labels, FOCAL, rng)
    return Frame(picture.color, depth, camera), np.where(labels == FIXTURE_LABEL, 0, labels)
