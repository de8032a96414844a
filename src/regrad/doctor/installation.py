"""Whether the software and the devices that a cell file names are there."""

import os
import shutil
import socket
import subprocess
import sys
from collections.abc import Iterator
from importlib.util import find_spec

from regrad.doctor.finding import Finding
from regrad.perception.perceiver import Perceiver
from regrad.recording.recorder import default_folder
from regrad.robots.cell import CellFile

SDKS = {"realsense": ("pyrealsense2", "realsense"), "azure_kinect": ("pyk4a", "kinect")}
UR_DASHBOARD_PORT = 29999
CONNECT_TIMEOUT = 2.0  # s


def models(config: CellFile) -> Iterator[Finding]:
    Perceiver(config.gripper.model, config.workspace, config.perception)
    yield from ()


def ros(config: CellFile) -> Iterator[Finding]:
    if not (find_spec("rclpy") and shutil.which("regrad-ros")):
        yield Finding(
            "the ROS 2 nodes are not installed in this shell", "run `make setup`, and source what docs/ros.md says"
        )
    if config.arm.planner != "embedded" and not find_spec("moveit"):
        fix = "sudo apt install ros-jazzy-moveit-py ros-jazzy-moveit-planners-ompl, or set arm.planner to embedded"
        yield Finding("MoveIt is not installed", fix)
    if config.arm.driver == "ur" and not (shutil.which("ros2") and find_spec("ur_robot_driver")):
        yield Finding("Universal Robots' driver is not installed", "sudo apt install ros-jazzy-ur")


def camera(config: CellFile) -> Iterator[Finding]:
    if config.camera.recording:
        yield Finding("with a recording for a camera, goals can only be planned", "remove camera.recording", False)
    elif config.camera.driver in SDKS:
        module, extra = SDKS[config.camera.driver]
        python = config.camera.python or sys.executable
        if not shutil.which(python):
            yield Finding(f"camera.python, {python}, cannot be run", "see docs/cameras.md")
        elif subprocess.run([python, "-c", f"import {module}"], capture_output=True, check=False).returncode:
            fix = f"install {module} for that Python" if config.camera.python else f'pip install ".[{extra}]"'
            yield Finding(f"{python} cannot import {module}", f"{fix}; see docs/cameras.md")


def arm(config: CellFile) -> Iterator[Finding]:
    settings = config.arm
    if settings.driver != "topics":
        port = settings.ports[1] if settings.driver == "fanuc" else UR_DASHBOARD_PORT
        try:
            socket.create_connection((settings.address, port), CONNECT_TIMEOUT).close()
        except OSError as error:
            also = ", and start the ROS program on the pendant" * (settings.driver == "fanuc")
            yield Finding(
                f"nothing answers at {settings.address}:{port} ({error})", f"check arm.address and the cable{also}"
            )
    if settings.driver == "ur" and not config.robot.arm.kinematics:
        fix = "run ur_calibration, and name its file as arm.kinematics"
        yield Finding("without its factory calibration the arm is off by millimetres", fix, is_fault=False)
    if not settings.wrench_topic:
        fix = "fit a force sensor and set arm.wrench_topic, or set the controller's collision guard as low as it works"
        yield Finding("without a force sensor, light contact is not noticed", fix, is_fault=False)


def gripper(config: CellFile) -> Iterator[Finding]:
    port = config.gripper.port
    if config.gripper.driver == "trx_s" and not port.exists():
        yield Finding(
            f"the hand's port {port} does not exist", "plug it in, and set gripper.port from /dev/serial/by-id"
        )
    elif config.gripper.driver == "trx_s" and not os.access(port, os.R_OK | os.W_OK):
        yield Finding(f"{port} may not be opened", "sudo adduser $USER dialout, and log in again")


def recordings(config: CellFile) -> Iterator[Finding]:
    folder = config.recordings.folder or default_folder()
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    if config.recordings.budget_mb and not (existing.is_dir() and os.access(existing, os.W_OK)):
        yield Finding(f"recordings cannot be written to {folder}", "set recordings.folder", is_fault=False)
