"""The simulated Cell, in the same process as the pick loop and as fast as it will go."""

from collections.abc import Callable

import numpy as np

from regrad.core.arrays import Array
from regrad.core.errors import Outcome, TaskError
from regrad.core.frame import Frame
from regrad.core.scene import Scene
from regrad.motion.planner import Trajectory
from regrad.picking.cell import EarlyLook
from regrad.picking.contact import ContactGuard
from regrad.picking.eyes import Eyes
from regrad.sim.workcell import CAMERA, TICK, Workcell

SETTLE_SECONDS = 0.1
FINGERS_AT_REST = 1e-4  # m in SETTLE_SECONDS
MAX_GRIP_SECONDS = 3.0
GRIP_TOLERANCE = 0.001  # m of gap
MAX_TRACKING_ERROR = 0.05  # rad at the end of a motion


class SimCell:
    scene: Scene
    true_labels: Array
    """Both of the last look. The labels are for scoring."""

    def __init__(self, workcell: Workcell, perceive: Callable[..., Scene]) -> None:
        self.workcell, self._eyes, self._guard = (
            workcell,
            Eyes(workcell.config, perceive),
            ContactGuard(workcell.config),
        )

    def joints(self) -> Array:
        return self.workcell.joints

    def gap(self) -> float:
        return self.workcell.fingers.gap

    def look(self, thorough: bool = False) -> Scene:
        picture = self.workcell.capture()
        self.true_labels, frame = picture.labels, Frame(picture.color, picture.depth, CAMERA, check_unit=False)
        self.scene = self._eyes.see(frame, self.joints(), self.gap(), thorough)
        return self.scene

    def begin_look(self) -> EarlyLook:
        try:
            scene = self.look()
        except TaskError:
            return lambda: None
        return lambda: scene

    def glance(self) -> Frame:
        return self._eyes.glance(
            Frame(None, self.workcell.capture(with_color=False).depth, CAMERA, check_unit=False),
            self.joints(),
            self.gap(),
        )

    def move(self, trajectory: Trajectory, max_force: float | None = None, gap: float | None = None) -> bool:
        workcell, has_touched = self.workcell, False
        at_rest = workcell.wrist_force
        workcell.follow(trajectory)
        if gap is not None:
            workcell.fingers.command(gap)
        while workcell.is_moving:
            workcell.tick()
            if max_force and not has_touched:
                change = workcell.wrist_force - at_rest
                if has_touched := self._guard.has_met(max_force, change, np.array(workcell.setpoint), workcell.joints):
                    workcell.stop()
        self.pause(SETTLE_SECONDS)
        if not has_touched and np.abs(workcell.joints - trajectory.end).max() > MAX_TRACKING_ERROR:
            raise TaskError(Outcome.MOTION_FAILED, "the arm did not reach the end of its trajectory")
        if gap is not None and abs(self.gap() - gap) > GRIP_TOLERANCE:
            self.grip(gap)
        return has_touched

    def grip(self, gap: float) -> float:
        self.workcell.fingers.command(gap)
        for _ in range(round(MAX_GRIP_SECONDS / SETTLE_SECONDS)):
            before = self.gap()
            self.pause(SETTLE_SECONDS)
            if abs(self.gap() - before) < FINGERS_AT_REST:
                break
        return self.gap()

    def pause(self, seconds: float) -> None:
        for _ in range(round(seconds / TICK)):
            self.workcell.tick()
