"""Set up .venv: system libraries, pinned packages, ROS 2, and the workspace. `make setup` runs this."""

import ctypes.util
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = VENV / "bin" / "python"
PIP = (str(PYTHON), "-m", "pip", "install", "--quiet", "--disable-pip-version-check")
REQUIREMENTS = ROOT / "requirements"
HAS_ROS = "ROS_DISTRO" in os.environ

LIBRARIES = {
    "usb-1.0": "libusb-1.0-0",
    "EGL": "libegl1",
    "GL": "libgl1",
    "glib-2.0": "libglib2.0-0",
    "gomp": "libgomp1",
    "X11": "libx11-6",
    "gfortran": "libgfortran5",
}
PROGRAMS = {"g++": "g++", "cmake": "cmake"}


def run(*command: str | Path, cwd: Path = ROOT, **environment: str) -> None:
    if subprocess.run(command, cwd=cwd, env=os.environ | environment, check=False).returncode:
        sys.exit(f"set-up failed at: {' '.join(map(str, command))}")


def install_system_packages() -> None:
    missing = [package for name, package in LIBRARIES.items() if not ctypes.util.find_library(name)]
    missing += [package for name, package in PROGRAMS.items() if not shutil.which(name)]
    python = f"python3.{sys.version_info.minor}"
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        missing.append(f"{python}-dev")
    if subprocess.run([sys.executable, "-c", "import ensurepip"], capture_output=True, check=False).returncode:
        missing.append(f"{python}-venv")
    if not missing:
        return
    sudo = [] if os.geteuid() == 0 else ["sudo"]
    if not all(map(shutil.which, ["apt-get", *sudo])):
        sys.exit(f"install these first, which Debian calls: {' '.join(missing)}")
    print(f"Installing {' '.join(missing)}", flush=True)
    run(*sudo, "apt-get", "update", "-qq")
    run(*sudo, "apt-get", "install", "-y", "-qq", "--no-install-recommends", *missing, DEBIAN_FRONTEND="noninteractive")


def install_python_packages() -> None:
    # A venv made for the wheels would shadow a sourced ROS, and the other way round.
    marker = VENV / f".for-{'ros' if HAS_ROS else 'wheels'}-python3.{sys.version_info.minor}"
    if not marker.exists():
        venv.create(VENV, system_site_packages=HAS_ROS, clear=True, symlinks=True, with_pip=True)
        shutil.rmtree(ROOT / "ros2_ws" / "build", ignore_errors=True)
        marker.touch()
    run(*PIP, "uv")
    pins = REQUIREMENTS / ("sourced_ros.txt" if HAS_ROS else "wheels.txt")
    run(
        VENV / "bin" / "uv",
        "pip",
        "install",
        "--quiet",
        "--python",
        PYTHON,
        "--compile-bytecode",
        "--no-deps",
        "-r",
        pins,
        "-e",
        ROOT,
    )


def install_torch_and_compile() -> None:
    # pip, unlike uv, honours a CPU build of torch that the machine's pip settings offer.
    run(*PIP, "-r", REQUIREMENTS / "torch.txt")
    run(PYTHON, "-m", "compileall", "-q", "src")
    if not (first := VENV / "first-run").exists():
        print("Compiling the hot loops, by one retrieval without ROS", flush=True)
        subprocess.run([PYTHON, "-m", "regrad", "demo", "--out", first], stdout=subprocess.DEVNULL, check=False)


def repair_wheel_paths() -> None:
    """The ROS wheels' CMake files name the include folders of the machine that built them."""
    numpy = subprocess.check_output([PYTHON, "-c", "import numpy; print(numpy.get_include())"], text=True).strip()
    for path in (VENV / "share").rglob("*.cmake"):
        text = path.read_text()
        repaired = re.sub(r"/opt/python/[^;\"]*/numpy/_?core/include", lambda _: numpy, text)
        repaired = re.sub(
            r"/opt/python/[^;\"]*/include/python[\d.]+", lambda _: sysconfig.get_path("include"), repaired
        )
        if repaired != text:
            path.unlink()  # uv links files from its cache, which must stay as it is
            path.write_text(repaired)


def build_workspace() -> None:
    colcon = [str(PYTHON), "-m", "colcon", "--log-base", "/dev/null", "build", "--merge-install"]
    colcon += ["--base-paths", "src"]
    cmake = [
        "--cmake-args",
        "--no-warn-unused-cli",
        "-Wno-dev",
        "-DBUILD_TESTING=OFF",
        f"-DPython3_EXECUTABLE={PYTHON}",
    ]
    environment = {"PATH": f"{VENV / 'bin'}{os.pathsep}{os.environ['PATH']}", "PYTHONWARNINGS": "ignore"}
    environment["PYTHONDONTWRITEBYTECODE"] = ""  # or each node would compile the messages anew
    if not HAS_ROS:
        repair_wheel_paths()
        colcon += [*map(str, (ROOT / "ros2_ws" / "wheels_only").glob("*_msgs")), "--install-base", str(VENV)]
        environment |= {"AMENT_PREFIX_PATH": str(VENV), "CMAKE_PREFIX_PATH": str(VENV)}
    run(*colcon, *cmake, cwd=ROOT / "ros2_ws", **environment)


if __name__ == "__main__":
    if sys.version_info[:2] not in ((3, 11), (3, 12)):
        sys.exit("regrad needs Python 3.11 or 3.12; name one, as in `make setup PYTHON=python3.12`")
    install_system_packages()
    install_python_packages()
    with ThreadPoolExecutor() as pool:
        for job in [pool.submit(step) for step in (build_workspace, install_torch_and_compile)]:
            job.result()
