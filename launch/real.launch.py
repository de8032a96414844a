"""The robot. It plans with MoveIt, starts at 20% speed, and moves only on a goal."""

import runpy
from pathlib import Path

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument


def generate_launch_description() -> LaunchDescription:
    describe = runpy.run_path(str(Path(__file__).with_name("nodes.py")))["describe"]
    cell = DeclareLaunchArgument("cell", default_value="~/.config/regrad/cell.yaml", description="The cell file")
    return describe([cell], "--real")
