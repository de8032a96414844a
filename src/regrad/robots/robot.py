"""An arm with a gripper on it."""

import numpy as np

from regrad.core.arrays import Array, Pose
from regrad.core.errors import InputError
from regrad.core.poses import invert
from regrad.robots.arm import Arm
from regrad.robots.gripper import Gripper
from regrad.robots.hand_model import hand_model
from regrad.robots.model import Model

ARM_JOINTS = 6


class Robot:
    def __init__(self, arm: Arm, gripper: Gripper, T_flange_gripper: Pose) -> None:
        self.arm, self.gripper, self.T_flange_gripper = arm, gripper, T_flange_gripper
        self.arm_model = Model.from_urdf(arm.urdf)
        self.gripper_model = hand_model(gripper)
        self.joints = self.arm_model.driven_joints
        if [joint.kind for joint in self.joints] != ["revolute"] * ARM_JOINTS:
            raise InputError(f"{arm.urdf} must have {ARM_JOINTS} revolute joints and no other moving ones")
        if arm.flange not in {link.name for link in self.arm_model.links}:
            raise InputError(f"{arm.urdf} has no link named '{arm.flange}' to be the flange")
        self.model = self.arm_model.with_tool(self.gripper_model, arm.flange, T_flange_gripper)
        self.joint_names = [joint.name for joint in self.joints]
        self.limits: Array = np.array([joint.limits for joint in self.joints]).T
        self.max_speeds: Array = np.array([joint.max_speed for joint in self.joints])

    @property
    def base(self) -> str:
        """The name of the root link, in whose frame the cell is described."""
        return self.model.links[0].name

    def link_poses(self, joints: Array, gap: float) -> dict[str, Pose]:
        positions = dict(zip(self.joint_names, joints, strict=True))
        return self.model.link_poses(positions | {self.gripper.joint: self.gripper.position_at(gap)})

    def flange_pose(self, T_base_grasp: Pose, width: float) -> Pose:
        """Where the flange must be for a grasp on something this wide."""
        return T_base_grasp @ self.gripper.T_grasp_gripper(width) @ invert(self.T_flange_gripper)
