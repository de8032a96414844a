"""A FANUC controller with ROS-Industrial's server, and that server's habits, on loopback."""

import socket
from collections import deque
from contextlib import suppress

import numpy as np

from regrad.core.arrays import Array
from regrad.core.errors import DeviceError
from regrad.drivers import simple_message as wire
from regrad.drivers.simple_message import Connection, Joints, Status
from regrad.sim.workcell import TICK, Workcell

SPEED = 0.2  # of each joint's limit: the server's default, whatever a trajectory says
BLEND = 0.5  # of a move that is left when the next begins, as with CNT 50
SMOOTHING = 0.03  # s
SERVER_PERIOD = 1 / 42  # s
STATUS_EVERY = 11


class FanucServer:
    def __init__(self, workcell: Workcell, ports: tuple[int, int] = (0, 0)) -> None:
        self._workcell, self._robot = workcell, workcell.config.robot
        self._listeners = [socket.create_server(("127.0.0.1", port)) for port in ports]
        for listener in self._listeners:
            listener.setblocking(False)
        self.ports = tuple(listener.getsockname()[1] for listener in self._listeners)
        self._connections: list[Connection | None] = [None, None]
        self._unread: deque[Joints | Status] = deque()
        self._queue: deque[Array] = deque()
        """One point in the position register, and one that the relay has acknowledged and waits to put there."""
        self._aim = self._goal = self._smooth = workcell.joints
        self._length, self._due, self._cycles = 0.0, 0.0, 0
        self.status = Status()
        workcell.observers.append(self._tick)

    def _tick(self) -> None:
        if self._workcell.time >= self._due:
            self._due += SERVER_PERIOD
            self._serve()
        if self.status.fault:
            self._queue.clear()
            self._aim = self._goal = self._smooth
        if self._queue and np.abs(self._goal - self._aim).max() <= BLEND * self._length:
            self._goal = self._queue.popleft()
            self._length = float(np.abs(self._goal - self._aim).max())
        way = self._goal - self._aim
        self._aim = self._aim + way / max((np.abs(way) / (SPEED * self._robot.max_speeds * TICK)).max(), 1)
        speeds = (self._aim - self._smooth) / SMOOTHING
        self._smooth = self._smooth + speeds * TICK
        self._workcell.steer(self._smooth, speeds)

    def _serve(self) -> None:
        for k, serve in enumerate((self._relay, self._report)):
            with suppress(BlockingIOError):
                connection = self._connections[k] = self._connections[k] or Connection(self._listeners[k].accept()[0])
                try:
                    serve(connection)
                except DeviceError:
                    connection.close()
                    self._connections[k] = None

    def _relay(self, connection: Connection) -> None:
        """A stop waits its turn behind the points, and does not reach the program that moves the arm."""
        self._unread += connection.receive()
        if len(self._queue) < 2 and self._unread and isinstance(point := self._unread.popleft(), Joints):
            connection.send(Joints(wire.POSITION, wire.REPLY, wire.SUCCESS, point.sequence, np.zeros(6)))
            if ((point.angles < self._robot.limits[0]) | (point.angles > self._robot.limits[1])).any():
                connection.send(Joints(wire.POSITION, wire.REPLY, wire.FAILURE, point.sequence, np.zeros(6)))
            elif point.sequence >= 0:
                self._queue.append(point.angles)

    def _report(self, connection: Connection) -> None:
        connection.send(Joints(wire.POSITION, wire.TOPIC, 0, 0, self._workcell.joints))
        if self._cycles % STATUS_EVERY == 0:
            connection.send(self.status)
        self._cycles += 1

    def close(self) -> None:
        self._workcell.observers.remove(self._tick)
        for listener in self._listeners:
            listener.close()
        for connection in filter(None, self._connections):
            connection.close()
