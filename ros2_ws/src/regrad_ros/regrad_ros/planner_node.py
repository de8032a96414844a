"""The planner node: the pick loop behind the Retrieve and Clear actions."""

import atexit
import threading
import traceback
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from regrad_interfaces import msg as interfaces
from regrad_interfaces.action import Clear, Retrieve
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

from regrad.core.errors import Outcome, TaskError
from regrad.core.processes import return_memory
from regrad.core.ros_fields import vector_of
from regrad.motion.collision import CollisionModel
from regrad.motion.embedded import EmbeddedPlanner
from regrad.motion.planner import Planner as MotionPlanner
from regrad.picking.cell import Phase, Report, Step
from regrad.picking.picker import Picker
from regrad.recording.recorder import Recorder
from regrad_ros import messages
from regrad_ros.ros_cell import RosCell
from regrad_ros.running import LATCHED, CellNode, spin


class Planner(CellNode):
    """Nothing moves until a goal arrives, and a goal is rejected while another runs."""

    def __init__(self) -> None:
        super().__init__("planner")
        self._cell, self._is_busy, self._is_ending = RosCell(self), False, False
        self._picker = Picker(self.config, self._cell, make_planner=self._make_planner)
        self._steps = self.create_publisher(interfaces.Step, "regrad/step", 10)
        self._plans = self.create_publisher(JointTrajectory, "regrad/plan", LATCHED)
        group = ReentrantCallbackGroup()
        common = {"goal_callback": self._admit, "cancel_callback": self._cancel, "callback_group": group}
        self._servers = (
            ActionServer(self, Retrieve, "regrad/retrieve", self._retrieve, **common),
            ActionServer(self, Clear, "regrad/clear", self._clear, **common),
        )
        self.create_service(Trigger, "regrad/zones_emptied", self._zones_emptied, callback_group=group)
        self.create_service(Trigger, "regrad/stop", self._stop, callback_group=group)
        self.create_service(Trigger, "regrad/release", self._release, callback_group=group)

    def _make_planner(self, model: CollisionModel, speed_share: float) -> MotionPlanner:
        if self.config.arm.planner != "moveit":
            return EmbeddedPlanner(model, speed_share)
        from regrad_ros.moveit.planner import MoveItPlanner

        atexit.register((planner := MoveItPlanner(model, speed_share)).close)
        return planner

    def wind_down(self) -> None:
        self._is_ending = True
        self._cell.cancelled.set()
        if not self._is_busy:
            super().wind_down()

    def _stop(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        """Cancels the running goal, whoever sent it."""
        self._cell.cancelled.set()
        return Trigger.Response(success=True, message="stopping" if self._is_busy else "nothing was running")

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
        request, base = goal.request, self.config.robot.base
        target = request.target_id or vector_of(request.target_point.point)

        def retrieve() -> Report:
            if not request.target_id and request.target_point.header.frame_id != base:
                raise TaskError(Outcome.UNKNOWN_TARGET, f"give a target_id, or a target_point in the frame '{base}'")
            return self._picker.preview(target) if request.plan_only else self._picker.retrieve(target)

        return await self._execute(goal, Retrieve, retrieve, f"retrieve {target}")

    async def _clear(self, goal: Any) -> Clear.Result:
        task = partial(self._picker.preview, None) if goal.request.plan_only else self._picker.clear
        return await self._execute(goal, Clear, task, "clear")

    async def _execute(self, goal: Any, action: Any, task: Callable[[], Report], name: str) -> Any:
        recorder, plan = None if goal.request.plan_only else Recorder(self.config, name), JointTrajectory()

        def on_step(step: Step) -> None:
            nonlocal plan
            message = interfaces.Step(phase=step.phase.value, message=step.message, object_id=max(step.object_id, 0))
            if step.trajectories:
                self._plans.publish(plan := messages.plan_message(step.trajectories, self.config.robot.joint_names))
            self._steps.publish(message)
            goal.publish_feedback(action.Feedback(step=message))
            if recorder:
                recorder.on_step(step)

        def refuse() -> Report:
            message = "camera.recording is set, so the frames do not show the cell as it is; only plan_only is allowed"
            return Report(Outcome.PERCEPTION_FAILED, message, (), 0)

        self._picker.on_step = on_step
        report = await self._in_thread(refuse if self.config.camera.recording and not goal.request.plan_only else task)
        if recorder:
            recorder.finish(report)
            self._plans.publish(plan := JointTrajectory())
        self._steps.publish(interfaces.Step(phase=Phase.END.value, message=f"{report.outcome.name}: {report.message}"))
        if report.outcome == Outcome.SUCCESS:
            goal.succeed()
        elif goal.is_cancel_requested:
            goal.canceled()
        else:
            goal.abort()
        outcome = interfaces.Outcome(code=report.outcome.value, message=report.message)
        order = [i for i in report.order if i > 0]
        return action.Result(outcome=outcome, moved=report.moved, attempts=report.attempts, order=order, plan=plan)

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

        report = await self._in_thread(task, needs_everything=False)
        response.success, response.message = report.outcome == Outcome.SUCCESS, report.message
        return response

    async def _in_thread(self, task: Callable[[], Report], needs_everything: bool = True) -> Report:
        """The executor stays free to take readings and cancels."""
        future = Future(executor=self.executor)

        def work() -> None:
            try:
                self._cell.begin_task(needs_everything)
                future.set_result(task())
            except TaskError as error:
                future.set_result(Report(error.outcome, str(error), (), 0))
            except Exception as error:  # a fault in regrad must still end the goal
                self.get_logger().error(traceback.format_exc())
                future.set_result(Report(Outcome.INTERNAL_ERROR, repr(error), (), 0))
            self.executor.wake()
            return_memory()

        threading.Thread(target=work, daemon=True).start()
        report: Report = await future
        self._is_busy = False
        return report


if __name__ == "__main__":
    spin(Planner)
