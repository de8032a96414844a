"""Using the known table to undo the camera's small errors."""

import numpy as np

from regrad.core.arrays import Array, Pose
from regrad.core.box import Box
from regrad.core.errors import Outcome, TaskError
from regrad.core.poses import from_rpy, make_pose
from regrad.core.scene import Scene

MAX_TABLE_ERROR = 0.02  # m
MAX_TURN = np.radians(0.4)  # a larger slope is likelier the table's or the sensor's than the calibration's


def levelling(scene: Scene, table_height: float, workspace: Box) -> Pose:
    """The plane's height and two slopes fix three unknowns: a depth bias, and how the camera is pitched and rolled."""
    T_base_camera = scene.frame.T_scene_camera
    eye, middle = T_base_camera[:3, 3], np.append(workspace.centre[:2], table_height)
    spots = middle + workspace.size * np.array([(0, 0, 0), (1, 1, 0), (1, -1, 0), (-1, 1, 0), (-1, -1, 0)]) / 4
    sunk: Array = spots @ scene.plane[:3] + scene.plane[3]
    if abs(error := sunk[np.abs(sunk).argmax()]) > MAX_TABLE_ERROR:
        raise TaskError(
            Outcome.TABLE_MISMATCH,
            f"the camera sees the table {1000 * abs(error):.0f} mm {'below' if error > 0 else 'above'} where "
            "the cell file puts it; check table_height and the camera's calibration",
        )
    arms = spots - eye
    rays = arms / (arms @ T_base_camera[:3, 2:3])
    effects = np.column_stack([arms[:, 1], -arms[:, 0], rays[:, 2]])
    turn = np.linalg.lstsq(effects, sunk, rcond=None)[0][:2]
    turn *= MAX_TURN / max(np.linalg.norm(turn), MAX_TURN)
    slide = (sunk[0] - effects[0, :2] @ turn) / rays[0, 2]
    return from_rpy(eye + slide * rays[0], (*turn, 0)) @ make_pose(-eye)
