"""A camera as librealsense records it: raw streams in `.bag` or, from its newer releases, in `.db3`."""

import re
from typing import Any

import numpy as np

from regrad.core.arrays import Pose
from regrad.core.errors import InputError
from regrad.core.frame import Frame
from regrad.core.intrinsics import Intrinsics
from regrad.core.poses import invert, make_pose
from regrad.core.ros_fields import transform_of
from regrad.sensors.bags import topics
from regrad.sensors.bags.pictures import color_of, depth_of
from regrad.sensors.bags.storage import Bag
from regrad.sensors.files import given_pose
from regrad.sensors.images import check_size
from regrad.sensors.lens import Lens, realsense_model
from regrad.sensors.registration import Rig
from regrad.sensors.saved import Hints
from regrad.sensors.units import in_metres

IMAGES = re.compile(r"/device_\d+/sensor_\d+/(\w+)_\d+/image/data")
DESCRIPTIONS = re.compile(r"/device_\d+/sensor_\d+/(option/Depth.Units/value|\w+/(info/)?camera_info|\w+/tf/\w+)$")


def is_realsense(bag: Bag) -> bool:
    return any(map(IMAGES.match, bag.topics))


class RealSenseCamera:
    def __init__(self, bag: Bag, hints: Hints) -> None:
        self._origin, self._hints = str(bag.path), hints
        streams = {topic: found[1] for topic in bag.topics if (found := IMAGES.match(topic))}
        depth_topic = topics.choose(
            "--depth-topic", hints.depth_topic, streams, lambda t: streams[t] == "Depth" or None
        )
        if depth_topic is None:
            raise InputError("the recording has no depth stream")
        self.depth_topic = depth_topic
        self.color_topic = topics.choose(
            "--color-topic", hints.color_topic, streams, lambda t: streams[t] == "Color" or None
        )
        self._described = bag.first_messages([topic for topic in bag.topics if DESCRIPTIONS.match(topic)])
        try:
            self._unit = float(self._description(depth_topic.rpartition("/Depth_")[0], "/option/").data)
            depth = self._lens(depth_topic)
            if self.color_topic is None:
                self._rig = Rig(depth, Lens(depth.pinhole), np.eye(4))
            else:
                T_color_depth = self._pose(self.color_topic) @ invert(self._pose(depth_topic))
                self._rig = Rig(depth, self._lens(self.color_topic), T_color_depth)
        except (LookupError, ValueError) as error:
            raise InputError(f"the recording lacks the camera's calibration: {error}") from error

    def frame(self, depth: Any, color: Any | None) -> Frame:
        metres = in_metres(depth_of(depth), self._origin, self._hints.depth_scale, self._unit)
        return self._rig.frame(None if color is None else color_of(color), metres, given_pose(self._hints))

    def _description(self, image_topic: str, part: str) -> Any:
        stream = image_topic.partition("/image/")[0] + "/"
        for topic, message in self._described.items():
            if topic.startswith(stream) and part in topic:
                return message
        raise LookupError(f"no {part.strip('/')} under {stream}")

    def _lens(self, topic: str) -> Lens:
        info = self._description(topic, "/camera_info")
        if hasattr(info, "K"):
            pinhole, model, coefficients = (
                Intrinsics.from_matrix(info.K, info.width, info.height),
                info.distortion_model,
                info.D,
            )
        else:
            fields = _fields(info)
            fx, fy, cx, cy = (float(fields[key]) for key in ("fx", "fy", "ppx", "ppy"))
            pinhole = Intrinsics(fx, fy, cx, cy, int(fields["width"]), int(fields["height"]))
            model, coefficients = fields["model"], fields["coeffs"].split(",")
        check_size(topic, pinhole.width, pinhole.height)
        return Lens(
            pinhole, realsense_model(model, is_depth=topic == self.depth_topic), tuple(map(float, coefficients))
        )

    def _pose(self, topic: str) -> Pose:
        """The device's reference frame, in the stream's."""
        message = self._description(topic, "/tf/")
        if hasattr(message, "rotation"):
            return transform_of(message)
        columns, shift = (np.array(_fields(message)[key].split(","), float) for key in ("rotation", "translation"))
        return make_pose(shift, columns.reshape(3, 3).T)


def _fields(message: Any) -> dict[str, str]:
    """In `.db3`, a description is a string such as `width=640;height=480`."""
    return dict(re.findall(r"(\w+)=([^;]*)", message.data))
