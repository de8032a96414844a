"""Gives the simulated cell one task, prints its steps, and exits with its status."""

import time
from typing import Any

from geometry_msgs.msg import PointStamped
from rclpy.action import ActionClient
from regrad_interfaces.action import Clear, Retrieve
from std_srvs.srv import Trigger

from regrad.core.errors import Outcome, RegradError
from regrad_ros.graph import Task
from regrad_ros.requests import greeting
from regrad_ros.ros_cell import STARTUP_TIMEOUT
from regrad_ros.running import LATCHED, CellNode, spin

SILENCE_TIMEOUT = 300.0  # s without a step


class TaskRunner(CellNode):
    def __init__(self) -> None:
        super().__init__("task")
        self._is_retrieval = self.declare_parameter("task", Task.RETRIEVE.value).value == Task.RETRIEVE
        self._client = ActionClient(
            self, *((Retrieve, "regrad/retrieve") if self._is_retrieval else (Clear, "regrad/clear"))
        )
        self._reporter = self.create_client(Trigger, "bridge/report")
        self._is_answered = greeting(self, self._client)
        self._target: PointStamped | None = None
        self.create_subscription(PointStamped, "bridge/target", lambda point: setattr(self, "_target", point), LATCHED)
        self._started, self._deadline = False, time.monotonic() + STARTUP_TIMEOUT
        self.every(0.2, self._supervise)

    def _supervise(self) -> None:
        if time.monotonic() > self._deadline:
            raise RegradError(
                "the planner has gone silent" if self._started else "the planner and the bridge did not start"
            )
        if not self._started and self._target and self._is_answered():
            self._started, self._deadline = True, time.monotonic() + SILENCE_TIMEOUT
            self.executor.create_task(self._run)

    def _on_step(self, update: Any) -> None:
        self._deadline = time.monotonic() + SILENCE_TIMEOUT
        print(f"{update.feedback.step.phase:>6}  {update.feedback.step.message}", flush=True)

    async def _run(self) -> None:
        request = Retrieve.Goal(target_point=self._target) if self._is_retrieval else Clear.Goal()
        goal = await self._client.send_goal_async(request, self._on_step)
        if not goal.accepted:
            raise RegradError("the planner rejected the goal, because another is running")
        outcome = (await goal.get_result_async()).result.outcome
        print(f"{Outcome(outcome.code).name}: {outcome.message}", flush=True)
        truth = await self._reporter.call_async(Trigger.Request())
        print(truth.message, flush=True)
        self.exit_status = int(outcome.code != Outcome.SUCCESS or (self._is_retrieval and not truth.success))

    def wind_down(self) -> None:
        self.exit_status = 130


if __name__ == "__main__":
    spin(TaskRunner)
