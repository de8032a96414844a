"""What every node that offers a trajectory or gripper action has in common."""

from collections.abc import Callable
from typing import Any

from control_msgs.action import FollowJointTrajectory
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from trajectory_msgs.msg import JointTrajectoryPoint

from regrad.core.arrays import Array
from regrad.core.errors import RegradError
from regrad_ros.running import CellNode, inside


def serve(
    node: CellNode, action: Any, name: str, execute: Callable[..., Any], vet: Callable[[Any], object]
) -> ActionServer:
    """`vet` raises the reason for rejecting a goal."""

    def admit(request: Any) -> GoalResponse:
        try:
            vet(request)
        except RegradError as error:
            node.get_logger().error(str(error))
            return GoalResponse.REJECT
        return GoalResponse.ACCEPT

    return ActionServer(
        node, action, inside(name), execute, goal_callback=admit, callback_group=ReentrantCallbackGroup(),
        cancel_callback=lambda _: CancelResponse.ACCEPT,
    )  # fmt: skip


def feedback(names: list[str], setpoint: Array, joints: Array) -> FollowJointTrajectory.Feedback:
    desired, actual, error = (JointTrajectoryPoint(positions=q.tolist()) for q in (setpoint, joints, setpoint - joints))
    return FollowJointTrajectory.Feedback(joint_names=names, desired=desired, actual=actual, error=error)
