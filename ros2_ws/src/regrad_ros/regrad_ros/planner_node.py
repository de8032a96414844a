"""The planner node: the pick loop behind the Retrieve and Clear actions."""

import threading
import traceback
from collections.abc import Callable
from typing import Any

from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from regrad_interfaces import msg as interfaces
from regrad_interfaces.action import Clear, Retrieve
from std_srvs.srv import Trigger

from regrad.core.errors import Outcome, TaskError
from regrad.picking.cell import Report, Step
from regrad.picking.picker import Picker
from regrad_ros import messages
from regrad_ros.ros_cell import RosCell
from regrad_ros.running import CellNode, spin


class Planner(CellNode):
    """Nothing moves until a goal arrives, and a goal is rejected while another runs."""

    def __init__(self) -> None:
        super().__init__("planner")
        self._cell = RosCell(self)
        self._picker, self._is_busy, self._is_ending = Picker(self.config, self._cell), False, False
        self._steps = self.create_publisher(interfaces.Step, "regrad/step", 10)
        group = ReentrantCallbackGroup()
        common = {"goal_callback": self._admit, "cancel_callback": self._cancel, "callback_group": group}
        self._servers = (
            ActionServer(self, Retrieve, "regrad/retrieve", self._retrieve, **common),
            ActionServer(self, Clear, "regrad/clear", self._clear, **common),
        )
        self.create_service(Trigger, "regrad/zones_emptied", self._zones_emptied, callback_group=group)
        self.create_service(Trigger, "regrad/release", self._release, callback_group=group)

    def wind_down(self) -> None:
        self._is_ending = True
        self._cell.cancelled.set()
        if not self._is_busy:
            super().wind_down()

    def _admit(self, _: Any) -> GoalResponse:
        if self._is_busy or self._is_ending:
            return GoalResponse.REJECT
        self._is_busy = True
        self._cell.cancelled.clear()
        return GoalResponse.ACCEPT

    def _cancel(self, _: Any) -> CancelResponse:
        self._cell.cancelled.set()
        return CancelResponse.ACCEPT

    async def _retrieve(self, goal: Any) -> Retrieve.Result:
        def retrieve() -> Report:
            point, base = goal.request.target_point, self.config.robot.base
            if not goal.request.target_id and point.header.frame_id != base:
                raise TaskError(Outcome.UNKNOWN_TARGET, f"give a target_id, or a target_point in the frame '{base}'")
            return self._picker.retrieve(goal.request.target_id or messages.vector_of(point.point))

        return await self._execute(goal, Retrieve, retrieve)

    async def _clear(self, goal: Any) -> Clear.Result:
        return await self._execute(goal, Clear, self._picker.clear)

    async def _execute(self, goal: Any, action: Any, task: Callable[[], Report]) -> Any:
        def on_step(step: Step) -> None:
            message = interfaces.Step(phase=step.phase.value, message=step.message, object_id=step.object_id)
            self._steps.publish(message)
            goal.publish_feedback(action.Feedback(step=message))

        self._picker.on_step = on_step
        report = await self._in_thread(task)
        if report.outcome == Outcome.SUCCESS:
            goal.succeed()
        elif goal.is_cancel_requested:
            goal.canceled()
        else:
            goal.abort()
        outcome = interfaces.Outcome(code=report.outcome.value, message=report.message)
        return action.Result(outcome=outcome, moved=report.moved, attempts=report.attempts)

    async def _zones_emptied(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        return await self._serve(self._picker.zones_emptied, response)

    async def _release(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        return await self._serve(self._picker.release, response)

    async def _serve(self, work: Callable[[], None], response: Trigger.Response) -> Trigger.Response:
        if self._admit(None) == GoalResponse.REJECT:
            return Trigger.Response(success=False, message="a task is running; cancel it first")

        def task() -> Report:
            work()
            return Report(Outcome.SUCCESS, "done", (), 0)

        report = await self._in_thread(task)
        response.success, response.message = report.outcome == Outcome.SUCCESS, report.message
        return response

    async def _in_thread(self, task: Callable[[], Report]) -> Report:
        """The executor stays free to take readings and cancels."""
        future = Future(executor=self.executor)

        def work() -> None:
            try:
                self._cell.wait_until_ready()
                future.set_result(task())
            except TaskError as error:
                future.set_result(Report(error.outcome, str(error), (), 0))
            except Exception as error:  # a fault in regrad must still end the goal
                self.get_logger().error(traceback.format_exc())
                future.set_result(Report(Outcome.INTERNAL_ERROR, repr(error), (), 0))
            self.executor.wake()

        threading.Thread(target=work, daemon=True).start()
        report: Report = await future
        self._is_busy = False
        return report


if __name__ == "__main__":
    spin(Planner)
