"""Hand-built scenes, and running the command."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image
from typer.testing import CliRunner

from regrad.cli.main import app
from regrad.core.box import Box
from regrad.core.frame import Frame
from regrad.core.intrinsics import Intrinsics
from regrad.core.poses import from_rpy, make_pose, orbit
from regrad.sim import noise
from regrad.sim.body import Body
from regrad.sim.layout import FIXTURE_LABEL, Layout
from regrad.sim.objects import textures
from regrad.sim.objects.solids import block
from regrad.sim.render.raycast import RaycastRenderer
from regrad.sim.render.stage import Lighting

CAMERA = Intrinsics.centred(525, 640, 480)
TABLE = Box(min=(-0.7, -0.9, -0.05), max=(1.1, 0.9, 0))


def box(size, centre, rpy=(0, 0, 0), mass=0.15, friction=0.7):
    texture = textures.printed(np.random.default_rng(round(1000 * sum(size))))
    return Body(block(*size).shape("box", "box"), texture, mass, friction), from_rpy(centre, rpy)


def on_table(*objects):
    table = Body.slab("table", TABLE, textures.plain((210, 195, 170))), make_pose(TABLE.centre)
    world = Layout(objects, (table,)).build()
    world.settle(2.0)
    return Layout.of(world)


def tower_and_neighbour(x=0.0):
    """Object 3 on 2 on 1, and 4 apart."""
    return on_table(
        box((0.07, 0.2, 0.05), (x, 0, 0.025)),
        box((0.11, 0.06, 0.04), (x, 0.02, 0.07), (0, 0, 0.3)),
        box((0.04, 0.04, 0.06), (x, 0.02, 0.12), (0, 0, 0.8)),
        box((0.05, 0.05, 0.1), (x + 0.05, -0.2, 0.05)),
    )


def photograph(layout, pose=None, seed=0):
    """A noisy frame with its pose, and the true masks."""
    pose = orbit((0, 0, 0.05), 0.8, 0.6, 0.3) if pose is None else pose
    renderer = RaycastRenderer()
    renderer.set_stage(layout.props(), Lighting.studio())
    picture = renderer.render(pose, CAMERA)
    depth, labels = noise.protocol(picture.depth, picture.labels, CAMERA.fx, np.random.default_rng(seed))
    return Frame(picture.color, depth, CAMERA, pose), np.where(labels == FIXTURE_LABEL, 0, labels) * (depth > 0)


def true_numbers(scene, labels):
    return {i: int(np.bincount(labels[scene.instances == i]).argmax()) for i in scene.ids}


def save_frame(frame, folder):
    folder.mkdir(parents=True)
    Image.fromarray(frame.color).save(folder / "color.png")
    Image.fromarray(np.rint(frame.depth * 1000).astype(np.uint16)).save(folder / "depth.png")
    (folder / "camera_info.yaml").write_text(
        f"image_width: 640\nimage_height: 480\ncamera_matrix:\n  data: {frame.intrinsics.matrix.ravel().tolist()}\n"
    )
    return folder


def doc_example(page, containing, language="python"):
    blocks = re.findall(rf"```{language}\n(.*?)```", (Path(__file__).parents[1] / page).read_text(), re.DOTALL)
    (block,) = (block for block in blocks if containing in block)
    return block


def regrad(*arguments, status=0):
    result = subprocess.run(
        [sys.executable, "-m", "regrad", *map(str, arguments)], capture_output=True, text=True, timeout=600
    )
    assert result.returncode == status, result.stdout + result.stderr
    assert "Traceback" not in result.stderr
    return result


def report_of(*arguments):
    """A command's JSON, from this process, which spares the seconds that its imports take."""
    result = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)
