"""From a camera's frame and the joints at that moment to a scene in the base frame, with ids that last."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from regrad.core.arrays import Array, Pose
from regrad.core.errors import InputError, Outcome, TaskError
from regrad.core.frame import Frame
from regrad.core.scene import Scene
from regrad.motion.collision import CollisionModel
from regrad.motion.kinematics import Kinematics
from regrad.perception.tracking import Tracker
from regrad.picking.levelling import levelling
from regrad.robots.cell import CellFile


class Eyes:
    def __init__(self, config: CellFile, perceive: Callable[..., Scene]) -> None:
        self._config, self._perceive, self._tracker = config, perceive, Tracker()
        self._model = CollisionModel(Kinematics(config.robot))
        self._correction = np.eye(4)

    def camera_pose(self, joints: Array) -> Pose:
        mount = self._model.kinematics.flange(joints) if self._config.has_wrist_camera else np.eye(4)
        return mount @ self._config.calibration.pose

    def see(self, frame: Frame, joints: Array, gap: float, thorough: bool = False) -> Scene:
        """If the frame has a pose, it is that of the optical frame in the frame that was calibrated."""
        with _as_failure():
            frame.check_unit()
            scene = self._perceive(self._without_robot(frame, joints, gap, np.eye(4)), thorough=thorough)
        self._correction = levelling(scene, self._config.table_height, self._config.workspace)
        return self._tracker.update(scene.moved(self._correction))

    def glance(self, frame: Frame, joints: Array, gap: float) -> Frame:
        """The arm may fill the view, so only a look can judge the depth's unit."""
        with _as_failure():
            return self._without_robot(frame, joints, gap, self._correction)

    def _without_robot(self, frame: Frame, joints: Array, gap: float, correction: Pose) -> Frame:
        """The robot's own pixels lose their depth, so it is no object, and what it hides is unknown."""
        pose = correction @ self.camera_pose(joints) @ frame.T_scene_camera
        frame = Frame(frame.color, frame.depth, frame.intrinsics, pose, check_unit=False)
        is_robot = self._model.in_view(frame, joints, gap, self._config.table_height)
        if not is_robot.any():
            return frame
        return Frame(frame.color, frame.depth * ~is_robot, frame.intrinsics, pose, check_unit=False)


@contextmanager
def _as_failure() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise TaskError(Outcome.PERCEPTION_FAILED, str(error)) from error
