"""A bag's TF tree."""

from bisect import bisect
from collections import defaultdict
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from regrad.core.arrays import Pose
from regrad.core.poses import invert, make_pose
from regrad.core.ros_fields import stamp_of, transform_of
from regrad.sensors.bags.storage import TF, Bag, frame_id_of


class Transforms:
    def __init__(self, bag: Bag) -> None:
        self._links: dict[str, list[Any]] = defaultdict(list)
        for record in bag.records([topic for topic, kind in bag.topics.items() if kind == TF]):
            for link in record.message.transforms:
                self._links[link.child_frame_id.lstrip("/")].append(link)
        for history in self._links.values():
            history.sort(key=stamp_of)

    def lookup(self, a: str, b: str, time: float) -> Pose | None:
        """`T_a_b`, or None if the tree does not join them."""
        (root_a, T_root_a), (root_b, T_root_b) = self._from_root(a, time), self._from_root(b, time)
        return invert(T_root_a) @ T_root_b if root_a == root_b else None

    def _from_root(self, frame: str, time: float) -> tuple[str, Pose]:
        pose, passed = np.eye(4), set()
        while frame in self._links and frame not in passed:
            passed.add(frame)
            history = self._links[frame]
            later = bisect(history, time, key=stamp_of)
            before, after = history[max(later - 1, 0)], history[min(later, len(history) - 1)]
            frame, pose = frame_id_of(before), _between(before, after, time) @ pose
        return frame, pose


def _between(before: Any, after: Any, time: float) -> Pose:
    start, span = transform_of(before.transform), stamp_of(after) - stamp_of(before)
    if span <= 0 or frame_id_of(before) != frame_id_of(after):
        return start
    step, share = invert(start) @ transform_of(after.transform), (time - stamp_of(before)) / span
    turn = Rotation.from_rotvec(share * Rotation.from_matrix(step[:3, :3]).as_rotvec())
    return start @ make_pose(share * step[:3, 3], turn.as_matrix())
