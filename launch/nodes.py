"""What both launch files do: ask `regrad-ros` for the cell's processes, and start them."""

import json
import shutil
import subprocess
from functools import partial

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction, Shutdown
from launch.events.process import ProcessExited
from launch.substitutions import LaunchConfiguration

# On SIGTERM, or when killed, ros2 launch would leave the nodes running, and the arm with them.
END_WITH_LAUNCH = ["setpriv", "--pdeathsig", "INT", "--"]
SHARED = [
    DeclareLaunchArgument("planner", default_value="default", choices=["default", "moveit", "embedded"]),
    DeclareLaunchArgument("speed", default_value="default", description="The share of the arm's limits"),
    DeclareLaunchArgument("rviz", default_value="false", choices=["true", "false"]),
    DeclareLaunchArgument("web", default_value="false", description="[HOST:]PORT at which to serve the page"),
]


def describe(arguments: list[DeclareLaunchArgument], *flags: str) -> LaunchDescription:
    arguments = [*arguments, *SHARED]
    return LaunchDescription([*arguments, OpaqueFunction(function=partial(_nodes, arguments, flags))])


def _nodes(
    arguments: list[DeclareLaunchArgument], flags: tuple[str, ...], context: LaunchContext
) -> list[ExecuteProcess]:
    # Through the command, because ros2 launch runs on the system's Python, which does not have the library.
    if not shutil.which("regrad-ros"):
        raise RuntimeError(
            "regrad-ros is not on the PATH; source .venv/bin/activate and, beside ROS, ros2_ws/install/local_setup.bash"
        )
    values = {argument.name: LaunchConfiguration(argument.name).perform(context) for argument in arguments}
    values["web"] = "8080" if values["web"] == "true" else values["web"]
    options = [
        f"--{name}" if value == "true" else f"--{name}={value}"
        for name, value in values.items()
        if value not in ("default", "false")
    ]
    listing = subprocess.run(
        ["regrad-ros", "up", "--list", *flags, *options], capture_output=True, text=True, check=False
    )
    if listing.returncode:
        raise RuntimeError(listing.stderr.strip())
    return [
        ExecuteProcess(
            cmd=[*END_WITH_LAUNCH, *node["command"]],
            name=node["name"],
            additional_env=node["environment"],
            output="screen",
            on_exit=_on_exit if node["is_required"] else None,
        )
        for node in json.loads(listing.stdout)
    ]


def _on_exit(event: ProcessExited, context: LaunchContext) -> list[Shutdown]:
    if context.is_shutdown:
        return []
    if event.returncode:
        raise RuntimeError(f"{event.process_name} ended with status {event.returncode}")  # launch then exits with 1
    return [Shutdown()]
