"""Asking and waiting from a thread other than the executor's."""

import time
from collections.abc import Callable
from typing import Any

from regrad.core.errors import Outcome, TaskError

POLL = 0.004  # s
REPLY_TIMEOUT = 10.0  # s


def ask(node: Any, request: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """Send from the executor's thread: rclpy drops a reply that comes while another thread is still sending."""

    async def exchange() -> Any:
        return await request(*arguments, **options)

    return node.executor.create_task(exchange)


def wait(is_over: Callable[[], object], timeout: float, what: str, outcome: Outcome = Outcome.MOTION_FAILED) -> None:
    """By the wall clock, which runs on when a simulation's has stopped."""
    deadline = time.monotonic() + timeout
    while not is_over():
        if time.monotonic() > deadline:
            raise TaskError(outcome, f"waited {timeout:.0f} s in vain for {what}")
        time.sleep(POLL)
