"""The simulated cell. `task:=retrieve` runs one task and exits with its status."""

import json
import subprocess

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction, Shutdown
from launch.events.process import ProcessExited
from launch.substitutions import LaunchConfiguration

ARGUMENTS = [
    DeclareLaunchArgument("cell", default_value="", description="The cell file; by default the simulated cell"),
    DeclareLaunchArgument("task", default_value="none", choices=["none", "retrieve", "clear"]),
    DeclareLaunchArgument("seed", default_value="0", description="Turns and shifts the pile"),
    DeclareLaunchArgument("out", default_value="out/demo", description="Where a task's animation is saved"),
]


def _on_exit(event: ProcessExited, context: LaunchContext) -> list[Shutdown]:
    if context.is_shutdown:
        return []
    if event.returncode:
        raise RuntimeError(f"{event.process_name} ended with status {event.returncode}")  # launch then exits with 1
    return [Shutdown()]


def _nodes(context: LaunchContext) -> list[ExecuteProcess]:
    # Through the command, because ros2 launch runs on the system's Python, which does not have the library.
    values = {argument.name: LaunchConfiguration(argument.name).perform(context) for argument in ARGUMENTS}
    options = [f"--{name}={value}" for name, value in values.items() if value]
    listing = subprocess.run(["regrad-ros", "nodes", *options], capture_output=True, text=True, check=False)
    if listing.returncode:
        raise RuntimeError(listing.stderr.strip())
    return [
        ExecuteProcess(
            cmd=node["command"],
            name=node["name"],
            additional_env=node["environment"],
            output="screen",
            on_exit=_on_exit,
        )
        for node in json.loads(listing.stdout)
    ]


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription([*ARGUMENTS, OpaqueFunction(function=_nodes)])
