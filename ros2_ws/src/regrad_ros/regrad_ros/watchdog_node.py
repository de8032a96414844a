"""Cancels the planner's trajectory when the planner dies or hangs. A controller would otherwise run it to its end."""

import time

from action_msgs.msg import GoalInfo
from action_msgs.srv import CancelGoal
from unique_identifier_msgs.msg import UUID

from regrad_ros.running import CellNode, inside, spin

HEARTBEAT = "regrad/heartbeat"
"""The id of the goal that is running, again and again, and zeros once it has ended."""
PERIOD = 0.02  # s
REPEAT_PERIOD, REPEAT_FOR = 0.2, 10.0  # s; the controller may accept the goal only after the first cancel
LAST_WORD = 0.5  # s that a cancel gets to leave when this node is told to end


class Watchdog(CellNode):
    """It cancels that one goal, so it leaves the controller's other clients alone."""

    def __init__(self) -> None:
        super().__init__("watchdog")
        self._cancel = self.create_client(CancelGoal, f"{inside(self.config.arm.controller)}/_action/cancel_goal")
        self._goal, self._deadline, self._sent_at, self._ends_at = UUID(), 0.0, 0.0, float("inf")
        self.create_subscription(UUID, HEARTBEAT, self._on_beat, 10)
        self.every(PERIOD, self._watch)

    def _on_beat(self, goal: UUID) -> None:
        self._goal, self._deadline = (
            goal,
            min(time.monotonic() + self.config.safety.planner_timeout, self._ends_at - LAST_WORD),
        )

    def _watch(self) -> None:
        now = time.monotonic()
        if any(self._goal.uuid) and self._deadline < now < self._deadline + REPEAT_FOR:
            if now - self._sent_at > REPEAT_PERIOD:
                self._cancel.call_async(CancelGoal.Request(goal_info=GoalInfo(goal_id=self._goal)))
                if self._sent_at < self._deadline:
                    self.get_logger().error("the planner has gone silent in a motion, which is now cancelled")
                self._sent_at = now
        elif self._ends_at < float("inf"):
            self.exit_status = 0
        if now > self._ends_at:
            self.exit_status = 0

    def wind_down(self) -> None:
        self._ends_at = min(self._ends_at, time.monotonic() + LAST_WORD)
        self._deadline = min(self._deadline, self._ends_at - LAST_WORD)


if __name__ == "__main__":
    spin(Watchdog)
