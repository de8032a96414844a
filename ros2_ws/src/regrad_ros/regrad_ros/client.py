"""A Python client for the running system."""

import operator
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, Self

import numpy as np
from geometry_msgs.msg import Point, PointStamped
from rclpy.action import ActionClient
from regrad_interfaces.action import Clear, Retrieve
from regrad_interfaces.srv import Perceive
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from regrad.core.errors import InputError, Outcome, RegradError, TaskError
from regrad.core.scene import Scene
from regrad.picking.cell import Phase, Report, Step
from regrad_ros import isolation, messages
from regrad_ros.requests import PERCEPTION_TIMEOUT, REPLY_TIMEOUT, ask, greeting, insist, perceiving, wait
from regrad_ros.runs import Run
from regrad_ros.spinning import SpinningNode

TRIGGER_TIMEOUT = 120.0  # s; the planner may first wait for the gripper's driver
SILENCE_TIMEOUT = 600.0  # s without a step

OnStep = Callable[[Step], None]


class Client:
    """Its methods block. `cancel` may be called from another thread, and Ctrl-C in a task cancels it.

    Args:
        simulation: Talk to the simulation that runs on this computer. Otherwise, to the robot on the shell's domain.
        timeout: Seconds to wait for the nodes to appear.
        node: A node that some other thread spins, to use instead of a new one.
    """

    def __init__(self, simulation: bool = False, timeout: float = 30.0, node: Any = None) -> None:
        self._own = None if node else SpinningNode(isolation.running_domain() if simulation else None)
        self._timeout, self._node = timeout, self._own.node if self._own else node
        self._planner, self._perception, self._seen_by = Run(self._node, "planner"), Run(self._node, "perception"), ""
        self._services = {
            name: self._node.create_client(Trigger, f"regrad/{name}") for name in ("stop", "release", "zones_emptied")
        }
        self._services["perceive"] = self._node.create_client(Perceive, "regrad/perceive")
        # Made last, so that an action's greeting vouches for the planner's services too.
        self._actions = {
            kind: ActionClient(self._node, kind, f"regrad/{kind.__name__.lower()}") for kind in (Retrieve, Clear)
        }
        self._base: str | None = None

    def scene(self) -> Scene:
        """Perceive the next frame. Nothing moves."""
        answer = perceiving(self._node, self._service("perceive"), Perceive.Request())
        wait(answer, PERCEPTION_TIMEOUT, "an answer from regrad/perceive")
        scene = messages.scene_in(reply := answer())
        self._base, self._seen_by = reply.scene.header.frame_id, self._perception.id
        return scene

    def retrieve(self, target: int | Sequence[float], plan_only: bool = False, on_step: OnStep | None = None) -> Report:
        """The target is an id from `scene()`, or a point on it in the base frame."""
        if np.shape(target) == ():
            if not 0 < (number := operator.index(target)) < 2**32:  # type: ignore[arg-type]
                raise InputError(f"there is no object {target}; ids start at 1")
            if self._perception.has_changed(self._seen_by):
                return Report(
                    Outcome.UNKNOWN_TARGET, "perception has restarted, so ids have changed; look again", (), 0
                )
            return self._run(Retrieve, Retrieve.Goal(target_id=number, plan_only=plan_only), on_step)
        if np.shape(target) != (3,):
            raise InputError("a target is an id, or a point with x, y and z")
        if self._base is None:
            self.scene()
        point = PointStamped(header=Header(frame_id=self._base), point=Point(**messages.xyz_fields(np.array(target))))
        return self._run(Retrieve, Retrieve.Goal(target_point=point, plan_only=plan_only), on_step)

    def clear(self, plan_only: bool = False, on_step: OnStep | None = None) -> Report:
        return self._run(Clear, Clear.Goal(plan_only=plan_only), on_step)

    def cancel(self) -> None:
        """Stop the running task, whoever started it. The hand keeps its grip."""
        stop = self._service("stop")
        reply = insist(self._node, stop.service_is_ready, stop.call_async, Trigger.Request())
        wait(reply, REPLY_TIMEOUT, "an answer from regrad/stop")

    def release(self) -> None:
        """Open the hand where it is. Whatever it holds falls."""
        self._trigger("release")

    def zones_emptied(self) -> None:
        self._trigger("zones_emptied")

    def close(self) -> None:
        if self._own:
            self._own.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _service(self, name: str) -> Any:
        wait(self._services[name].service_is_ready, self._timeout, f"regrad/{name}; are the nodes running?")
        return self._services[name]

    def _action(self, kind: Any) -> Any:
        wait(greeting(self._node, self._actions[kind]), self._timeout, "the planner; are the nodes running?")
        return self._actions[kind]

    def _trigger(self, name: str) -> None:
        self._action(Clear)  # for its greeting
        reply = ask(self._node, self._service(name).call_async, Trigger.Request())
        wait(reply.done, TRIGGER_TIMEOUT, f"an answer from regrad/{name}")
        if not reply.result().success:
            raise RegradError(reply.result().message)

    def _run(self, kind: Any, request: Any, on_step: OnStep | None) -> Report:
        client, steps = self._action(kind), deque[Any]()
        try:
            sent = ask(self._node, client.send_goal_async, request, lambda update: steps.append(update.feedback.step))
            wait(sent.done, REPLY_TIMEOUT, "the planner to take the goal")
            if not sent.result().accepted:
                return Report(Outcome.BUSY, "another task is running; cancel it first", (), 0)
            answer, run = ask(self._node, sent.result().get_result_async), self._planner.id

            def is_gone() -> bool:
                return self._planner.has_ended(run, client.server_is_ready())

            while steps or not answer.done():
                wait(lambda: steps or answer.done() or is_gone(), SILENCE_TIMEOUT, "the planner")
                if steps and (step := steps.popleft()) and on_step:
                    on_step(Step(Phase(step.phase), step.message, step.object_id))
                if is_gone() and not answer.done():
                    raise TaskError(Outcome.MOTION_FAILED, "the planner has gone")
        except BaseException:  # a script that ends must not leave the arm working
            if self._services["stop"].service_is_ready():
                with suppress(TaskError):  # a dead planner's services linger, and its watchdog stops the arm
                    self.cancel()
            raise
        result = answer.result().result
        return Report(
            Outcome(result.outcome.code),
            result.outcome.message,
            tuple(result.moved),
            result.attempts,
            tuple(result.order),
        )
