"""Asking and waiting from a thread other than the executor's."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.action.client import ClientGoalHandle
from unique_identifier_msgs.msg import UUID

from regrad.core.errors import Outcome, TaskError

POLL = 0.004  # s
REPLY_TIMEOUT = 10.0  # s
REPEAT = 0.5  # s
PERCEPTION_TIMEOUT = 120.0  # s; the first look may compile
PERCEPTION_REPEAT = 15.0  # s; longer than the node waits for a frame


def ask(node: Any, request: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """Send from the executor's thread: rclpy drops a reply that comes while another thread is still sending."""

    async def exchange() -> Any:
        return await request(*arguments, **options)

    return node.executor.create_task(exchange)


def insist(
    node: Any, is_ready: Callable[[], bool], request: Callable[..., Any], *arguments: Any, every: float = REPEAT
) -> Callable[[], Any]:
    """What it returns is polled for the reply, and repeats the request until there is one.

    A server can look ready before it has discovered its client. It then acts on a request, and drops the reply.
    """
    replies, due = list[Any](), 0.0

    def reply() -> Any:
        nonlocal due
        answered = next((one.result() for one in replies if one.done()), None)
        if answered is None and time.monotonic() > due and is_ready():
            replies.append(ask(node, request, *arguments))
            due = time.monotonic() + every
        return answered

    return reply


def greeting(node: Any, action: Any) -> Callable[[], Any]:
    """A goal must not be repeated, so first ask for the result of one that does not exist.

    Discovery keeps its order: once the server answers, it also knows all the clients that were made before this one.
    """
    return insist(node, action.server_is_ready, ClientGoalHandle(action, UUID(), None).get_result_async)


def perceiving(node: Any, service: Any, request: Any) -> Callable[[], Any]:
    """A look moves nothing, so it may be repeated."""
    return insist(node, service.service_is_ready, service.call_async, request, every=PERCEPTION_REPEAT)


def wait(is_over: Callable[[], object], timeout: float, what: str, outcome: Outcome = Outcome.MOTION_FAILED) -> None:
    """By the wall clock, which runs on when a simulation's has stopped."""
    deadline = time.monotonic() + timeout
    while not is_over():
        if time.monotonic() > deadline:
            raise TaskError(outcome, f"waited {timeout:.0f} s in vain for {what}")
        time.sleep(POLL)
