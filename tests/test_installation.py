"""What `pip install` gives, used outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from helpers import photograph, save_frame, tower_and_neighbour
from PIL import Image

ROOT = Path(__file__).parents[1]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """From the last commit, beside the dependencies that are already there."""
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    folder = tmp_path_factory.mktemp("installed")
    subprocess.run([*PIP, "install", "--no-deps", "--target", folder, f"git+file://{ROOT}"], check=True)
    for compiled in (ROOT / "src").rglob("*.nb[ic]"):  # Numba uses them only for the same source, and saves a minute
        shutil.copy(compiled, folder / compiled.relative_to(ROOT / "src"))
    return folder


def test_an_installed_copy_runs_the_demo_and_perceives(installed, tmp_path):
    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(installed)}
        return subprocess.check_output([sys.executable, *arguments], cwd=tmp_path, env=environment, text=True)

    origin = python("-c", "from regrad.perception.learned.weights import RELEASED; print(RELEASED.resolve())")
    assert origin.startswith(str(installed))
    assert python(installed / "bin/regrad", "demo", "--seed", "1").count("picking object") == 3
    truth = json.loads((tmp_path / "out/demo/truth.json").read_text())
    assert (truth["delivered"], truth["set_aside"], truth["disturbed"]) == ([1], [2, 3], [])
    assert Image.open(tmp_path / "out/demo/animation.gif").n_frames > 40
    save_frame(photograph(tower_and_neighbour())[0], tmp_path / "frame")
    python(installed / "bin/regrad", "perceive", "frame", "--out", "results")
    assert len(json.loads((tmp_path / "results/frame/scene.json").read_text())["objects"]) == 4


def test_the_wheel_holds_the_code_the_robots_and_the_weights(tmp_path):
    subprocess.run([*PIP, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT], check=True)
    patterns = ("**/*.py", "robots/data/*/*", "models/*")
    wanted = {
        f"regrad/{path.relative_to(ROOT / 'src/regrad')}" for p in patterns for path in (ROOT / "src/regrad").glob(p)
    }
    assert "regrad/models/masks.safetensors" in wanted
    assert wanted <= set(zipfile.ZipFile(*tmp_path.glob("*.whl")).namelist())


@pytest.mark.parametrize(
    ("package", "arguments", "extra"),
    [
        ("matplotlib", "train masks --data . --validation . --out .", "train"),
        ("ray", "dataset generate --scenes 1 --ray local --out .", "ray"),
    ],
)
def test_a_missing_extra_is_named_with_its_install_command(tmp_path, package, arguments, extra):
    script = f"import sys; sys.modules['{package}'] = None; from regrad.cli.main import main; main()"
    result = subprocess.run([sys.executable, "-c", script, *arguments.split()], cwd=tmp_path, capture_output=True)
    assert (result.returncode, result.stderr.decode().splitlines()[-1].split("run: ")[1]) == (
        1,
        f'pip install ".[{extra}]"',
    )


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "regrad", "--help"]
    imported = {
        line.split()[-1] for line in subprocess.run(command, capture_output=True, text=True).stderr.splitlines()
    }
    assert "typer" in imported
    assert not imported & {"numpy", "torch", "pydantic", "open3d", "sapien"}
