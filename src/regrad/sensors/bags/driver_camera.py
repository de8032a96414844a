"""A camera as a ROS driver publishes it: images, camera info and TF."""

import logging
from bisect import bisect
from collections import defaultdict
from typing import Any

import numpy as np

from regrad.core.arrays import Pose
from regrad.core.errors import InputError
from regrad.core.frame import Frame
from regrad.core.ros_fields import stamp_of
from regrad.sensors.assembly import assemble
from regrad.sensors.bags import topics
from regrad.sensors.bags.pictures import color_of, depth_of
from regrad.sensors.bags.storage import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE, Bag, frame_id_of
from regrad.sensors.bags.transforms import Transforms
from regrad.sensors.camera_files import Calibration, read_calibration
from regrad.sensors.files import given_pose
from regrad.sensors.images import check_size
from regrad.sensors.registration import Rig
from regrad.sensors.saved import Hints
from regrad.sensors.units import MILLIMETRE, in_metres

BASE_FRAME = "base_link"


class DriverCamera:
    def __init__(self, bag: Bag, hints: Hints) -> None:
        self._origin, self._hints = str(bag.path), hints
        images = bag.first_messages([topic for topic, kind in bag.topics.items() if kind in (IMAGE, COMPRESSED_IMAGE)])
        depth_topic = topics.choose(
            "--depth-topic", hints.depth_topic, images, lambda t: topics.depth_rank(t, images[t])
        )
        if depth_topic is None:
            raise InputError(f"no topic has 16-bit or float depth for --depth-topic; images: {topics.listed(images)}")
        self.depth_topic, depth = depth_topic, images[depth_topic]
        self.color_topic = topics.choose(
            "--color-topic", hints.color_topic, images, lambda t: topics.color_rank(t, images[t], depth_topic, depth)
        )
        self._infos: dict[str, list[Any]] = defaultdict(list)
        for record in bag.records([topic for topic, kind in bag.topics.items() if kind == CAMERA_INFO]):
            history = self._infos[record.topic]
            if not history or _numbers(history[-1]) != _numbers(record.message):
                history.append(record.message)
        self._transforms = Transforms(bag)
        self._depth_info = None if hints.intrinsics else self._info_topic(hints.info_topic, depth_topic, depth)
        if not (self._depth_info or hints.intrinsics):
            raise InputError(
                f"no camera info belongs to {depth_topic}; "
                f"give --intrinsics, or --info-topic: {topics.listed(self._infos)}"
            )
        self._color_frame = frame_id_of(depth)
        self._color_info: str | None = None
        if self.color_topic and self._depth_info and not topics.ALIGNED.search(depth_topic):
            self._find_color_camera(self.color_topic, images[self.color_topic], depth)

    def frame(self, depth: Any, color: Any | None) -> Frame:
        time, hints = stamp_of(depth), self._hints
        if hints.intrinsics:
            calibration = read_calibration(hints.intrinsics)
        else:
            calibration = self._calibration(self._depth_info, self.depth_topic, time)
        metres = in_metres(depth_of(depth), self._origin, hints.depth_scale, calibration.depth_unit or MILLIMETRE)
        picture, pose = None if color is None else color_of(color), self._pose(time)
        T_color_depth = self._transforms.lookup(self._color_frame, frame_id_of(depth), time)
        if self._color_info is None or T_color_depth is None:
            return assemble(picture, metres, calibration, pose, self._origin)
        both = calibration, self._calibration(self._color_info, self.color_topic or "", time)
        depth_lens, color_lens = (each.lens(*each.size or metres.shape[::-1]) for each in both)
        return Rig(depth_lens, color_lens, T_color_depth).frame(picture, metres, pose)

    def _info_topic(self, given: str | None, image_topic: str, image: Any) -> str | None:
        return topics.choose(
            "--info-topic", given, self._infos, lambda t: topics.info_rank(t, self._infos[t][0], image_topic, image)
        )

    def _find_color_camera(self, topic: str, color: Any, depth: Any) -> None:
        """Depth that another lens took must be registered, which needs that lens's info and its place."""
        if frame_id_of(color) == frame_id_of(depth):
            return
        info, time = self._info_topic(None, topic, color), stamp_of(depth)
        is_placed = self._transforms.lookup(frame_id_of(color), frame_id_of(depth), time) is not None
        if info and np.array_equal(self._calibration(info, topic, time).matrix, self._depth_matrix(time)):
            return
        if info and is_placed:
            self._color_frame, self._color_info = frame_id_of(color), info
            return
        logging.getLogger(__name__).warning(
            "%s: %s is not registered to %s, and the bag lacks the %s to do it; using depth alone",
            *(self._origin, self.depth_topic, topic, "TF" if info else "camera info"),
        )
        self.color_topic = None

    def _depth_matrix(self, time: float) -> Any:
        return self._calibration(self._depth_info, self.depth_topic, time).matrix

    def _calibration(self, info_topic: str | None, image_topic: str, time: float) -> Calibration:
        history = self._infos[info_topic or ""]
        info = history[max(bisect(history, time, key=stamp_of) - 1, 0)]
        check_size(info_topic, info.width, info.height)
        size, matrix, distortion, projection = _numbers(info)
        if topics.is_rectified(image_topic):
            rectified = np.reshape(projection, (3, 4))[:, :3] if any(projection) else np.reshape(matrix, (3, 3))
            return Calibration(rectified, size)
        return Calibration(np.reshape(matrix, (3, 3)), size, info.distortion_model, distortion)

    def _pose(self, time: float) -> Pose | None:
        hints = self._hints
        if hints.pose or hints.no_pose:
            return given_pose(hints)
        base = (hints.base_frame or BASE_FRAME).lstrip("/")
        pose = self._transforms.lookup(base, self._color_frame, time)
        if pose is None and hints.base_frame:
            raise InputError(f"the bag's TF does not lead from --base-frame {base} to '{self._color_frame}'")
        return pose


def _numbers(info: Any) -> tuple[Any, ...]:
    """The size, K, D and P. ROS 1 names them in capitals."""
    arrays = (tuple(getattr(info, name if hasattr(info, name) else name.upper()).tolist()) for name in "kdp")
    return (info.width, info.height) if info.width else None, *arrays
