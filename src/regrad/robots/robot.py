"""An arm with a gripper on it."""

import numpy as np

from regrad.core.arrays import Array, Pose
from regrad.core.errors import InputError
from regrad.core.poses import invert
from regrad.robots.arm import Arm
from regrad.robots.factory_calibration import calibrated
from regrad.robots.gripper import Gripper
from regrad.robots.hand_model import hand_model
from regrad.robots.model import Joint, Link, Model

ARM_JOINTS = 6
TOOL = ARM_JOINTS + 1
NEIGHBOURS = 3  # bodies fewer than this many apart touch by design
CAMERA, CAMERA_MASS = "wrist_camera", 0.2


class Robot:
    def __init__(self, arm: Arm, gripper: Gripper, T_flange_gripper: Pose, camera: Array | None = None) -> None:
        """`camera` is the corners of a camera on the wrist, in the flange's frame."""
        self.arm, self.gripper, self.T_flange_gripper = arm, gripper, T_flange_gripper
        self.arm_model = Model.from_urdf(arm.urdf)
        if arm.kinematics:
            self.arm_model = calibrated(self.arm_model, arm.kinematics)
        self.gripper_model = hand_model(gripper)
        self.joints = self.arm_model.driven_joints
        if [joint.kind for joint in self.joints] != ["revolute"] * ARM_JOINTS:
            raise InputError(f"{arm.urdf} must have {ARM_JOINTS} revolute joints and no other moving ones")
        if arm.flange not in {link.name for link in self.arm_model.links}:
            raise InputError(f"{arm.urdf} has no link named '{arm.flange}' to be the flange")
        self.model = self.arm_model.with_tool(self.gripper_model, arm.flange, T_flange_gripper)
        if camera is not None:
            self.model = Model((*self.model.links, Link(CAMERA, arm.flange, Joint(CAMERA), (camera,), CAMERA_MASS)))
        names = [link.name for link in self.model.links]
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(f"the arm and the gripper both have a link named '{twice[0]}'; rename one")
        self.bodies: dict[str, int] = {}
        """For each link, how many of the arm's joints move it. All on the flange counts as one more."""
        for link in self.arm_model.links:
            self.bodies[link.name] = self.bodies[link.parent] + (link.joint.kind != "fixed") if link.parent else 0
        if self.bodies[arm.flange] != ARM_JOINTS:
            raise InputError(f"{arm.urdf}: the flange '{arm.flange}' must come after all {ARM_JOINTS} joints")
        self.bodies = dict.fromkeys(names, TOOL) | self.bodies
        shaped = {self.bodies[link.name] for link in self.arm_model.links if link.shapes}
        if bare := [self.joints[body - 1].name for body in range(1, ARM_JOINTS) if body not in shaped]:
            raise InputError(f"{arm.urdf} has no collision shape on the link that {bare[0]} moves")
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
