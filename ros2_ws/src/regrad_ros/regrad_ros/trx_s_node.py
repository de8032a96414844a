"""Serves `GripperCommand` and `/joint_states` for a THK TRX-S."""

import time
from typing import Any

from control_msgs.action import GripperCommand
from sensor_msgs.msg import JointState
from std_msgs.msg import Header

from regrad.core.errors import DeviceError
from regrad.drivers.trx_s import TrxS
from regrad_ros.controllers import serve
from regrad_ros.running import CellNode, spin

PERIOD = 0.04  # s
RETRY_PERIOD = 1.0
START_SECONDS = 0.25  # that the motor gets to set off
STILL, REST_SECONDS = 0.002, 0.15  # rad, in this time
ARRIVED = 0.005  # rad
MAX_POSITION = 1.2


class TrxSDriver(CellNode):
    """A goal at the closed position runs the hand's grasp script, whose force is set in the hand."""

    def __init__(self) -> None:
        super().__init__("trx_s")
        self._gripper = self.config.robot.gripper
        self._hand: TrxS | None = None
        self._retry_at = self._rests_from = self._rested_at = 0.0
        self._joints = self.create_publisher(JointState, "joint_states", 5)
        serve(self, GripperCommand, self.config.gripper.controller, self._grip, self._vet)
        self.every(PERIOD, self._poll)

    def _poll(self) -> None:
        try:
            if self._hand is None and self.now and time.monotonic() > self._retry_at:
                self._retry_at = time.monotonic() + RETRY_PERIOD
                self._hand = TrxS(self.config.gripper.port, self.config.gripper.can_id)
            if self._hand and self._hand.poll(self.now) and (position := self._hand.position) is not None:
                header = Header(stamp=self.get_clock().now().to_msg())
                self._joints.publish(JointState(header=header, name=[self._gripper.joint], position=[position]))
                if self._hand.is_homing or abs(position - self._rested_at) > STILL:
                    self._rested_at, self._rests_from = position, self.now + START_SECONDS * self._hand.is_homing
        except DeviceError as error:
            self._lose(error)
        self.check_waits()

    def _lose(self, error: DeviceError) -> None:
        self.get_logger().warning(f"{error}; trying again every second", throttle_duration_sec=10)
        if self._hand:
            self._hand.close()
        self._hand = None

    def _vet(self, request: GripperCommand.Goal) -> None:
        if self._hand is None or self._hand.position is None:
            raise DeviceError("the TRX-S is not connected")
        if not 0 <= request.command.position <= MAX_POSITION:
            raise DeviceError(f"the position must be from 0 to {MAX_POSITION} rad")

    async def _grip(self, goal: Any) -> GripperCommand.Result:
        hand, wanted = self._hand, goal.request.command.position
        try:
            if hand and wanted >= self._gripper.stroke[0].position:
                hand.grasp()
            elif hand:
                hand.move(wanted, self.now)
        except DeviceError as error:
            self._lose(error)
        self._rests_from = self.now + START_SECONDS
        await self.until(lambda: self._hand is not hand or self.now > self._rests_from + REST_SECONDS)
        has_arrived = abs(self._rested_at - wanted) < ARRIVED
        goal.succeed() if has_arrived else goal.abort()
        return GripperCommand.Result(position=self._rested_at, stalled=not has_arrived, reached_goal=has_arrived)

    def wind_down(self) -> None:
        if self._hand:
            self._hand.close()
        super().wind_down()


if __name__ == "__main__":
    spin(TrxSDriver)
