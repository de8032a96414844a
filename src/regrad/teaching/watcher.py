"""Following a lesson frame by frame: the scene at rest without the tool, and the tool held still in it."""

from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from regrad.core.arrays import Array, Mask, Pose
from regrad.core.errors import InputError
from regrad.core.frame import Frame
from regrad.core.intrinsics import Intrinsics
from regrad.core.poses import gap_between, invert, make_pose, transform
from regrad.perception.plane import find_plane
from regrad.perception.tabletop import Tabletop
from regrad.teaching.tool import find_cube

STILL, STILL_SHARE = (0.008, np.radians(4)), 0.8  # m and rad from the middle pose, within which so many must be
ELSEWHERE = (0.012, np.radians(10))  # from the last hold, for the next to count
JITTER, NOISE = 9, 0.007  # pixels, and m
NOISE_REACH = 8  # times the median difference between two frames
MIN_CHANGE = 2e-4  # m² of surface
MAX_RANGE = 1.6  # m; what moves beyond is in the room, not on the table
BETWEEN_FINGERS = (0.02, 0.06, 0.03)  # m to each side of a grasp
MIN_PIXELS = 10


@dataclass(frozen=True, eq=False)
class Hold:
    scene: Frame
    pose: Pose
    """Of the grasp, in the camera's frame."""


class Watcher:
    def __init__(self, reach: float, frames: int) -> None:
        """`reach` is from the cube's centre to the grasp. The tool or the scene must be still for `frames`."""
        self._T_cube_grasp, self._frames = make_pose((0, 0, reach)), frames
        self._poses: deque[Pose] = deque(maxlen=frames)
        self._camera: Intrinsics | None = None
        self._last: Pose | None = None
        self._scene: Frame | None = None
        self._rest: Frame | None = None
        self._rested = self._unread = 0

    def see(self, frame: Frame) -> Hold | str | None:
        """A new hold, or something to tell the user, or neither."""
        self._camera = self._camera or frame.intrinsics
        if frame.intrinsics != self._camera:
            raise InputError("the camera's intrinsics changed between frames; give the frames of one camera")
        sighting = find_cube(frame)
        if not sighting.is_in_view:
            return self._without_tool(frame)
        self._rest, self._unread = None, self._unread + 1 if sighting.T_camera_cube is None else 0
        if sighting.T_camera_cube is not None:
            return self._with_tool(frame, sighting.T_camera_cube @ self._T_cube_grasp)
        if self._unread == self._frames:
            return "The cube is seen but cannot be measured. Turn a face to the camera, and check its size and range."
        return None

    def _without_tool(self, frame: Frame) -> str | None:
        if self._rest is None or _differ(self._rest, frame):
            self._rest, self._rested = frame, 0
        self._rested += 1
        if self._rested != self._frames:
            return None
        self._poses.clear()
        self._last = None
        if self._scene and not _differ(self._scene, frame):
            return None
        self._scene = frame
        return "Captured the scene. Hold the tool still on a grasp."

    def _with_tool(self, frame: Frame, pose: Pose) -> Hold | str | None:
        self._poses.append(pose)
        still = max(([b for b in self._poses if _is_within(a, b, STILL)] for a in self._poses), key=len)
        if len(self._poses) < self._frames or len(still) < STILL_SHARE * self._frames:
            return None
        mean = _mean(np.array(still))
        if self._last is not None and _is_within(mean, self._last, ELSEWHERE):
            return None
        self._last = mean
        if self._scene is None:
            return "The scene is not captured yet. Take the tool and your hand out of view for a moment."
        if _is_large(_changes(self._scene, frame)[1], self._scene):
            return "Something has moved. Take the tool and your hand out of view, to capture the scene again."
        table = Tabletop(self._scene, find_plane(self._scene))
        near = transform(invert(mean) @ invert(table.T_table_camera), table.points[table.raised])
        if (np.abs(near) < BETWEEN_FINGERS).all(axis=1).sum() < MIN_PIXELS:
            return "No object is at the tool's tips, so this is no grasp. If one is, check --reach."
        return Hold(self._scene, mean)


def _mean(poses: Array) -> Pose:
    return make_pose(poses[:, :3, 3].mean(axis=0), Rotation.from_matrix(poses[:, :3, :3]).mean().as_matrix())


def _is_within(a: Pose, b: Pose, limits: tuple[float, float]) -> bool:
    return bool(np.less(gap_between(a, b), limits).all())


def _changes(old: Frame, new: Frame) -> tuple[Mask, Mask]:
    """The pixels that are nearer, and farther, by more than edges jitter and this camera's noise reaches."""
    both, growth = (old.depth > 0) & (new.depth > 0), 1 + old.depth**2
    usual = np.median((np.abs(new.depth - old.depth) / growth)[both][::7]) if both.any() else 0
    around, noise = np.ones((JITTER, JITTER)), max(NOISE, NOISE_REACH * usual) * growth
    nearest = cv2.erode(np.where(old.depth > 0, old.depth, np.float32(np.inf)), around)
    return both & (new.depth < nearest - noise), both & (new.depth > cv2.dilate(old.depth, around) + noise)


def _differ(old: Frame, new: Frame) -> bool:
    return _is_large(np.logical_or(*_changes(old, new)), old)


def _is_large(changed: Mask, old: Frame) -> bool:
    solid = cv2.morphologyEx((changed & (old.depth < MAX_RANGE)).astype(np.uint8), cv2.MORPH_OPEN, np.ones((5, 5)))
    return bool(((old.depth[solid > 0] / old.intrinsics.fx) ** 2).sum() > MIN_CHANGE)
