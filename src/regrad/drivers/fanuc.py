"""A FANUC controller that runs ROS-Industrial's KAREL server.

That server ignores timing, rounds corners, acknowledges a point before it is reached, and cannot take back points
that it has queued. So points are sent close together, no sooner than they are due, and only a little ahead of the arm.
"""

import socket
from dataclasses import dataclass

import numpy as np

from regrad.core.arrays import Array
from regrad.core.errors import DeviceError
from regrad.drivers.simple_message import FAILURE, POINT, REQUEST, STOP, Connection, Joints, Status

CONNECT_TIMEOUT = 1.0  # s
POINT_TIME = 0.04  # s; the server takes about 42 points a second
POINT_STEP = 0.02  # rad; a corner is cut by at most a quarter of this
LEAD = 4  # points sent beyond the one that the arm is at
ARRIVED = 0.0005  # rad
CLOSE_ENOUGH = 0.004  # rad from the end, for an arm that has stalled, as on setting down an object that hangs low
STILL = 1e-4  # rad
STALL_SECONDS = 2.0
REST_SECONDS = 0.2


@dataclass(eq=False)
class _Stream:
    times: Array
    points: Array
    clock: float = 0.0
    """Of the trajectory. It waits for an arm that is slower than planned."""
    sent: int = 0
    acknowledged: int = 0
    reached: int = 0


class Fanuc:
    def __init__(self, address: str, ports: tuple[int, int], now: float) -> None:
        connections = []
        for port in ports:
            try:
                connections.append(Connection(socket.create_connection((address, port), CONNECT_TIMEOUT)))
            except OSError as error:
                for connection in connections:
                    connection.close()
                raise DeviceError(f"cannot reach the FANUC controller at {address}:{port}: {error}") from error
        self._motion, self._state = connections
        self.joints: Array | None = None
        self.status = Status()
        self.failure: str | None = None
        """Why the last trajectory was not completed."""
        self._stream: _Stream | None = None
        self._now = self._moved_at = now
        self._rested_at = np.zeros(6)

    @property
    def is_following(self) -> bool:
        return self._stream is not None

    @property
    def is_at_rest(self) -> bool:
        return not self._stream and self._now - self._moved_at > REST_SECONDS

    @property
    def setpoint(self) -> Array | None:
        """The nearest place on the path, since the controller keeps to the path but not to its timing."""
        if self._stream is None or self.joints is None:
            return self.joints
        near = self._stream.points[max(self._stream.reached - 1, 0) : self._stream.reached + 2]
        places = np.linspace(near[:-1], near[1:], 20).reshape(-1, 6)
        return np.asarray(places[np.linalg.norm(places - self.joints, axis=1).argmin()])

    def follow(self, times: Array, positions: Array) -> None:
        # Steps in a measure that grows by one for each POINT_TIME or POINT_STEP, whichever comes first.
        costs = np.maximum(np.diff(times) / POINT_TIME, np.abs(np.diff(positions, axis=0)).max(axis=1) / POINT_STEP)
        knots = np.append(0, np.cumsum(costs))
        marks = np.linspace(0, knots[-1], int(np.ceil(knots[-1])) + 1)
        points = np.column_stack([np.interp(marks, knots, joint) for joint in positions.T])
        self._stream, self.failure, self._moved_at = _Stream(np.interp(marks, knots, times), points), None, self._now

    def stop(self, reason: str) -> None:
        """Send no more. The arm still goes to the few points that it has."""
        if self._stream:
            self._stream, self.failure, self._moved_at = None, reason, self._now
            self._motion.send(Joints(POINT, REQUEST, 0, STOP, np.zeros(6)))

    def poll(self, now: float) -> bool:
        """Call about a hundred times a second. True if there is a new position."""
        elapsed, self._now, has_news = now - self._now, now, False
        for message in self._state.receive():
            if isinstance(message, Status):
                self.status = message
            else:
                self.joints, has_news = message.angles, True
                if np.abs(self.joints - self._rested_at).max() > STILL:
                    self._rested_at, self._moved_at = self.joints, now
        for reply in self._motion.receive():
            if isinstance(reply, Joints) and self._stream:
                if reply.verdict == FAILURE:
                    self.stop("the controller refused a point as out of its range")
                elif reply.sequence == self._stream.sent - 1:
                    self._stream.acknowledged = self._stream.sent
        if fault := self.status.fault:
            self.stop(fault)
        if self._stream and self.joints is not None:
            self._advance(self._stream, self.joints, elapsed)
        return has_news

    def _advance(self, stream: _Stream, joints: Array, elapsed: float) -> None:
        distances = np.linalg.norm(stream.points[stream.reached : stream.sent + 1] - joints, axis=1)
        stream.reached += int(np.flatnonzero(distances < distances.min() + STILL)[-1])
        stream.clock = min(stream.clock + elapsed, stream.times[min(stream.sent + 1, len(stream.times) - 1)])
        is_done, has_stalled = stream.sent == len(stream.points), self._now - self._moved_at > STALL_SECONDS
        if is_done and np.abs(joints - stream.points[-1]).max() < (CLOSE_ENOUGH if has_stalled else ARRIVED):
            self._stream = None
        elif (
            np.abs(joints - stream.points[max(stream.sent - 1, 0)]).max() < ARRIVED
            and stream.acknowledged == stream.sent
        ):
            self._moved_at = self._now  # it is waiting for the next point
        elif has_stalled:
            self.stop("the arm has not moved toward its next point; is the controller on hold?")
        is_due = not is_done and stream.clock >= stream.times[stream.sent]
        if self._stream and is_due and stream.acknowledged == stream.sent <= stream.reached + LEAD:
            self._motion.send(Joints(POINT, REQUEST, 0, stream.sent, stream.points[stream.sent]))
            stream.sent += 1

    def close(self) -> None:
        self._motion.close()
        self._state.close()
