import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from regrad.robots.catalogue import SIM_CELL
from regrad.robots.cell import CellFile
from regrad.robots.gripper import Gripper

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that start nodes choose domains and look for each other, so one worker runs them all, in order."""
    with_nodes = {item.path for item in items if {"shared_memory_only", "camera_node"} & set(item.fixturenames)}
    for item in items:
        item.add_marker(pytest.mark.xdist_group("nodes" if item.path in with_nodes else item.path.name))


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("REGRAD_DATA"):
        pytest.skip("REGRAD_DATA does not name the folder of reference data")
    return Path(os.environ["REGRAD_DATA"])


@pytest.fixture(scope="session")
def config():
    return CellFile.load()


@pytest.fixture(scope="session")
def gripper():
    return Gripper.load("robotiq_2f85")


@pytest.fixture(autouse=True)
def _private_cache(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture(scope="session")
def shared_memory_only():
    """The shell is on a simulation's first choice of domain."""
    from regrad_ros import isolation

    with pytest.MonkeyPatch.context() as patch:
        for key, value in isolation.environment(isolation.DOMAINS[0]).items():
            patch.setenv(key, value)
        yield


@pytest.fixture(scope="session")
def write_cell(tmp_path_factory):
    """The simulated cell's file as a user's own, with text replaced."""

    def write(*replacements):
        text, path = SIM_CELL.read_text(), tmp_path_factory.mktemp("cell") / "cell.yaml"
        for old, new in replacements:
            assert old in text
            text = text.replace(old, new)
        path.write_text(text + "recordings: {folder: recordings}\n")
        return path

    return write


@pytest.fixture
def loopback_only():
    """A command prefix for programs that would otherwise listen on every address."""
    isolated = ["unshare", "--map-root-user", "--net"]
    if not shutil.which("unshare") or subprocess.run([*isolated, "true"], check=False).returncode:
        pytest.skip("no network namespace can be made")
    return [*isolated, sys.executable, Path(__file__).with_name("loopback_only.py")]
