"""A bag's depth images, each paired with the colour image of the same moment."""

import logging
from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from regrad.core.frame import Frame
from regrad.core.ros_fields import stamp_of
from regrad.sensors.bags.driver_camera import DriverCamera
from regrad.sensors.bags.realsense_camera import RealSenseCamera, is_realsense
from regrad.sensors.bags.storage import Record, open_bag
from regrad.sensors.saved import Hints, SavedFrame

MAX_SKEW = 0.2  # s between the stamps of a pair; a little over one frame at a RealSense's lowest rate
MAX_LAG = 0.5  # s by which one topic may reach the recorder after the other


def frames_of_bag(path: Path, hints: Hints) -> Iterator[SavedFrame]:
    name, folder = (path.resolve().name, path) if path.is_dir() else (path.stem, path.parent)
    with open_bag(path) as bag:
        camera = RealSenseCamera(bag, hints) if is_realsense(bag) else DriverCamera(bag, hints)
        records = bag.records([topic for topic in (camera.depth_topic, camera.color_topic) if topic])
        for index, (depth, color) in enumerate(_pairs(records, camera.depth_topic)):
            own_name = f"{name}/{index:06d}"
            yield SavedFrame(own_name, folder, partial(_read, own_name, camera, depth, color), _time(depth))


def _read(name: str, camera: DriverCamera | RealSenseCamera, depth: Record, color: Record | None) -> Frame:
    if camera.color_topic and color is None:
        logging.getLogger(__name__).warning("%s: no colour image is within %g s; using depth alone", name, MAX_SKEW)
    return camera.frame(depth.message, color.message if color else None)


def _time(record: Record) -> float:
    """Scripts that write bags often leave the stamps at zero."""
    return stamp_of(record.message) or record.logged


def _pairs(records: Iterable[Record], depth_topic: str) -> Iterator[tuple[Record, Record | None]]:
    depths: deque[Record] = deque()
    colors: deque[Record] = deque()

    def oldest_pair() -> tuple[Record, Any]:
        depth = depths.popleft()
        color = min(colors, key=lambda color: abs(_time(color) - _time(depth)), default=None)
        return depth, color if color and abs(_time(color) - _time(depth)) <= MAX_SKEW else None

    for record in records:
        (depths if record.topic == depth_topic else colors).append(record)
        while depths and depths[0].logged < record.logged - MAX_LAG:
            yield oldest_pair()
        while len(colors) > 1 and colors[0].logged < record.logged - 2 * MAX_LAG:
            colors.popleft()
    while depths:
        yield oldest_pair()
