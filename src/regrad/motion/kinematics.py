"""Forward and inverse kinematics of a six-joint arm."""

import numpy as np
from eaik.IK_HP import HPRobot

from regrad.core.arrays import Array, Pose
from regrad.core.jit import jit
from regrad.core.poses import invert, make_pose, transform
from regrad.robots.robot import Robot

IK_TOLERANCE = 1e-4  # EAIK also returns least-squares answers for poses out of reach
SAME_SOLUTION = 1e-3  # rad
NEWTON_STARTS = np.array([(swing, 0, 0, 0, 0, roll) for swing in (0, -1.5, 1.5) for roll in (0, np.pi)])
NEWTON_STEPS, MAX_NEWTON_STEP = 40, 0.4


class Kinematics:
    """Products of exponentials: each body's motion is relative to where it is with all joints at zero."""

    def __init__(self, robot: Robot) -> None:
        self.robot = robot
        at_zero = robot.arm_model.link_poses({})
        links = [link for link in robot.arm_model.links if link.joint in robot.joints]
        self.axes = np.array([at_zero[link.name][:3, :3] @ link.joint.axis for link in links])
        self.pivots = np.array([at_zero[link.name][:3, 3] for link in links])
        self.T_base_flange_at_zero = at_zero[robot.arm.flange]
        offsets = np.diff(self.pivots, axis=0, prepend=np.zeros((1, 3)), append=self.pivots[-1:])
        self._solver = HPRobot(self.axes, offsets)
        self._has_closed_form = self._solver.hasKnownDecomposition()
        self._wrist = 3 if abs(self.axes[3] @ self.axes[2]) > 0.5 else 4  # where the forearm ends
        self._T_flange_base_at_zero = invert(self.T_base_flange_at_zero)
        self._T_flange_last = self._T_flange_base_at_zero @ make_pose(self.pivots[-1])

    def flange(self, joints: Array) -> Pose:
        return np.asarray(
            body_motions(np.asarray(joints, float), self.axes, self.pivots)[-1] @ self.T_base_flange_at_zero
        )

    def elbow_side(self, joints: Array) -> bool:
        """Which way the elbow is bent."""
        motions = body_motions(np.asarray(joints, float), self.axes, self.pivots)
        shoulder, elbow, wrist = (transform(motions[j], self.pivots[j]) for j in (1, 2, self._wrist))
        return bool(np.linalg.det([elbow - shoulder, wrist - elbow, motions[2, :3, :3] @ self.axes[2]]) > 0)

    def solutions(self, T_base_flange: Pose, near: Array) -> list[Array]:
        """Within the limits, nearest first, each joint wound the way that is nearest."""
        goal = T_base_flange @ self._T_flange_base_at_zero
        if self._has_closed_form:
            joints = self._solver.IK(T_base_flange @ self._T_flange_last).Q.reshape(-1, len(near))
        else:  # as for any arm with its factory calibration
            joints = np.array([_newton(goal, start, self.axes, self.pivots) for start in near + NEWTON_STARTS])
        joints = np.ascontiguousarray(near + (joints - near + np.pi) % (2 * np.pi) - np.pi)
        return list(_sound(joints, np.array(near, float), np.array(self.robot.limits), goal, self.axes, self.pivots))


@jit
def _sound(joints: Array, near: Array, limits: Array, goal: Array, axes: Array, pivots: Array) -> Array:
    """Those that fit the limits, if need be by a turn, and give the last body this motion. Nearest first, each once."""
    joints = joints + 2 * np.pi * (joints < limits[0]) - 2 * np.pi * (joints > limits[1])
    kept, count = np.empty_like(joints), 0
    for k in np.argsort(np.abs(joints - near).sum(axis=1)):
        q = kept[count] = joints[k]
        if (q >= limits[0]).all() and (q <= limits[1]).all():
            is_new = not count or np.abs(q - kept[count - 1]).max() > SAME_SOLUTION
            count += is_new and np.abs(body_motions(q, axes, pivots)[-1] - goal).max() < IK_TOLERANCE
    return np.asarray(kept[:count])


@jit
def body_motions(joints: Array, axes: Array, pivots: Array) -> Array:
    """(8, 4, 4) for the base, the six bodies and the tool."""
    motions, step = np.zeros((len(joints) + 2, 4, 4)), np.eye(4)
    motions[0] = step
    for j in range(len(joints)):
        cos, sin, axis = np.cos(joints[j]), np.sin(joints[j]), axes[j]
        for r in range(3):
            after, before = (r + 1) % 3, (r + 2) % 3
            step[r, r] = cos + (1 - cos) * axis[r] ** 2
            step[r, after] = (1 - cos) * axis[r] * axis[after] - sin * axis[before]
            step[r, before] = (1 - cos) * axis[r] * axis[before] + sin * axis[after]
            step[r, 3] = (
                pivots[j, r] - step[r, 0] * pivots[j, 0] - step[r, 1] * pivots[j, 1] - step[r, 2] * pivots[j, 2]
            )
        for r in range(4):
            for c in range(4):
                for k in range(4):
                    motions[j + 1, r, c] += motions[j, r, k] * step[k, c]
    motions[-1] = motions[-2]
    return motions


@jit
def _newton(goal: Array, start: Array, axes: Array, pivots: Array) -> Array:
    """Damped Newton steps toward the joints at which the last body's motion is `goal`."""
    joints, jacobian, error = start.copy(), np.empty((6, len(start))), np.empty(6)
    wanted = (goal[:3, :3] * pivots[-1]).sum(axis=1) + goal[:3, 3]
    for _ in range(NEWTON_STEPS):
        motions = body_motions(joints, axes, pivots)
        tip = (motions[-1, :3, :3] * pivots[-1]).sum(axis=1) + motions[-1, :3, 3]
        error[:3], error[3:] = wanted - tip, np.cross(motions[-1, :3, :3].T, goal[:3, :3].T).sum(axis=0) / 2
        if np.abs(error).max() < 1e-9:
            break
        for j in range(len(joints)):
            jacobian[3:, j] = (motions[j, :3, :3] * axes[j]).sum(axis=1)
            pivot = (motions[j, :3, :3] * pivots[j]).sum(axis=1) + motions[j, :3, 3]
            jacobian[:3, j] = np.cross(jacobian[3:, j], tip - pivot)
        step = np.linalg.solve(jacobian.T @ jacobian + 1e-6 * np.eye(len(joints)), jacobian.T @ error)
        joints += step * MAX_NEWTON_STEP / max(np.abs(step).max(), MAX_NEWTON_STEP)
    return joints
