"""The simulated cell. `task:=retrieve` runs one task and exits with its status."""

import runpy
from pathlib import Path

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument


def generate_launch_description() -> LaunchDescription:
    describe = runpy.run_path(str(Path(__file__).with_name("nodes.py")))["describe"]
    return describe([
        DeclareLaunchArgument("cell", default_value="sim", description="A built-in cell, or a cell file"),
        DeclareLaunchArgument("task", default_value="none", choices=["none", "retrieve", "clear"]),
        DeclareLaunchArgument("seed", default_value="0", description="Turns and shifts the pile"),
        DeclareLaunchArgument("out", default_value="out/demo", description="Where a task's animation is saved"),
    ])  # fmt: skip
