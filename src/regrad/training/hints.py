"""What is really between the fingers, hidden sides included. It costs a hundredth of a lift, and teaches shape."""

import numpy as np

from regrad.core.arrays import Array
from regrad.core.jit import jit
from regrad.perception.hand_fit import in_axes, lead
from regrad.perception.learned.grasp_scorer import HINTS
from regrad.robots.gripper import Gripper
from regrad.sim.true_grasps import Surfaces

X_HINTS, Y_HINTS = [6, 9], [2, 10]
"""Those that change sign when the grasp is mirrored in x, or in y."""
REACH = 0.1  # m from a grasp, within which surfaces count
BAND = 0.003  # m behind the first point that a pad meets


def hints(surfaces: Surfaces, poses: Array, openings: Array, number: int, centre: Array, gripper: Gripper) -> Array:
    """(N, HINTS) for grasps on one object, whose centre of mass is given."""
    positions = poses[:, :3, 3]
    near = ((surfaces.points > positions.min(axis=0) - REACH) & (surfaces.points < positions.max(axis=0) + REACH)).all(
        1
    )
    found = _contacts(
        surfaces.points[near], surfaces.normals[near], surfaces.owners[near] == number, poses, openings,
        gripper.sections, gripper.finger_length, gripper.tip_overhang,
    )  # fmt: skip
    found[:, 9:] = np.tanh(np.einsum("nij,ni->nj", poses[:, :3, :3], centre - positions) / 0.04) * 1.5
    return found


@jit
def _contacts(
    points: Array, normals: Array, is_own: Array, poses: Array, openings: Array,
    sections: Array, finger_length: float, tip: float,
) -> Array:  # fmt: skip
    """Room ahead of the hand; another object inside it; the held part's middle and width; the contacts' two
    squarenesses; their normals along x and z; and how far they are from facing each other."""
    found, held, zero = np.zeros((len(poses), HINTS), np.float32), np.empty((len(points), 6)), np.zeros(3)
    for g in range(len(poses)):
        origin, axes, half = poses[g, :3, 3], poses[g, :3, :3], openings[g] / 2
        room, count, others = 0.02, 0, 0
        for i in range(len(points)):
            x, y, z = in_axes(points, i, origin, axes)
            if z < tip + room and abs(x) < 0.05:
                room = max(min(room, z + lead(x, y, 2 * half, sections, finger_length, 0.001) - tip), -0.02)
            if tip - finger_length < z < tip and abs(x) < sections[0, 2] and abs(y) < half + 0.01:
                others += not is_own[i] and abs(y) < half
                if is_own[i]:
                    held[count, 0], held[count, 1], held[count, 2] = x, y, z
                    held[count, 3], held[count, 4], held[count, 5] = in_axes(normals, i, zero, axes)
                    count += 1
        found[g, 0], found[g, 1] = 2 * np.tanh(room / 0.008), 2 * np.tanh(others / 4)
        if count:
            own = held[:count]
            low, high = own[:, 1].min(), own[:, 1].max()
            a, b = own[own[:, 1] < low + BAND], own[own[:, 1] > high - BAND]
            ends = np.array([-a[:, 4].mean(), b[:, 4].mean()])
            askew = np.hypot(a[:, 0].mean() - b[:, 0].mean(), a[:, 2].mean() - b[:, 2].mean())
            found[g, 2], found[g, 3] = np.tanh((high + low) / 0.02) * 2, np.tanh((2 * half - high + low) / 0.04) * 2
            found[g, 4], found[g, 5] = 3 * ends.min() ** 2, 3 * ends.max() ** 2
            found[g, 6], found[g, 7] = a[:, 3].mean() + b[:, 3].mean(), 2 * (a[:, 5].mean() + b[:, 5].mean())
            found[g, 8] = 2 * np.tanh(askew / 0.02)
    return found
