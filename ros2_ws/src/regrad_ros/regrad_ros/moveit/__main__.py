"""The MoveIt process: answers requests on the descriptor that it is given, until the other end closes."""

import signal
import sys
from contextlib import suppress
from multiprocessing.connection import Connection

from regrad.core.processes import end_with_parent
from regrad_ros.moveit.requests import Search
from regrad_ros.moveit.session import Session


def main() -> None:
    end_with_parent()
    planner = Connection(int(sys.argv[1]))
    with suppress(EOFError, ConnectionError):
        session = Session(planner.recv())
        # rclcpp has just taken these signals, and would go on living after them.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_DFL)
        planner.send(None)
        while True:
            request = planner.recv()
            planner.send(session.search(request) if isinstance(request, Search) else session.follow(request))


if __name__ == "__main__":
    main()
