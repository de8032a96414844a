"""From a camera's frame and the joints at that moment to a scene in the base frame, with ids that last."""

from collections.abc import Callable

import numpy as np

from regrad.core.arrays import Array, Pose
from regrad.core.errors import InputError, Outcome, TaskError
from regrad.core.frame import Frame
from regrad.core.scene import Scene
from regrad.motion.collision import CollisionModel
from regrad.motion.kinematics import Kinematics
from regrad.perception.tracking import Tracker
from regrad.picking.levelling import levelled
from regrad.robots.cell import CellFile


class Eyes:
    def __init__(self, config: CellFile, perceive: Callable[[Frame], Scene]) -> None:
        self._config, self._perceive, self._tracker = config, perceive, Tracker()
        self._model = CollisionModel(Kinematics(config.robot))

    def camera_pose(self, joints: Array) -> Pose:
        mount = self._model.kinematics.flange(joints) if self._config.has_wrist_camera else np.eye(4)
        return mount @ self._config.calibration.pose

    def see(self, frame: Frame, joints: Array, gap: float) -> Scene:
        """The robot's own pixels lose their depth, so it is no object, and what it hides is unknown.

        If the frame has a pose, it is that of the optical frame in the frame that was calibrated.
        """
        config = self._config
        try:
            frame = Frame(frame.color, frame.depth, frame.intrinsics, self.camera_pose(joints) @ frame.T_scene_camera)
            if (is_robot := self._model.in_view(frame, joints, gap, config.table_height)).any():
                frame = Frame(frame.color, frame.depth * ~is_robot, frame.intrinsics, frame.T_base_camera)
            scene = self._perceive(frame)
        except InputError as error:
            raise TaskError(Outcome.PERCEPTION_FAILED, str(error)) from error
        return self._tracker.update(levelled(scene, config.table_height, config.workspace))
