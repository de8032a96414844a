"""Whether a guarded motion has met something."""

import numpy as np

from regrad.core.arrays import Array
from regrad.motion.kinematics import Kinematics
from regrad.robots.cell import CellFile


class ContactGuard:
    def __init__(self, config: CellFile) -> None:
        self._arm, self._kinematics = config.arm, Kinematics(config.robot)

    def has_met(self, max_force: float, force_change: Array, setpoint: Array, joints: Array) -> bool:
        """By the wrist's force sensor, or without one by how far the flange is behind its controller's setpoint."""
        if self._arm.wrench_topic:
            return bool(np.linalg.norm(force_change) > max_force)
        lag = self._kinematics.flange(setpoint)[:3, 3] - self._kinematics.flange(joints)[:3, 3]
        return bool(np.linalg.norm(lag) > self._arm.max_lag)
