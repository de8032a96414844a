"""Values in ROS messages, whether they come from a bag or a topic. Only the fields' names are relied on."""

from typing import Any

import numpy as np

from regrad.core.arrays import Array, Pose
from regrad.core.errors import InputError
from regrad.core.poses import from_quaternion


def seconds_of(time: Any) -> float:
    return float(time.sec + time.nanosec * 1e-9)


def stamp_of(message: Any) -> float:
    return seconds_of(message.header.stamp)


def vector_of(message: Any) -> Array:
    return np.array([message.x, message.y, message.z])


def transform_of(message: Any) -> Pose:
    try:
        return from_quaternion(vector_of(message.translation), [*vector_of(message.rotation), message.rotation.w])
    except ValueError as error:
        raise InputError("a transform's quaternion is not a rotation") from error
