"""Which of a bag's topics are the camera's."""

import os
import re
from collections.abc import Callable, Collection
from typing import Any

from regrad.core.errors import InputError
from regrad.sensors.bags.pictures import encoding_of
from regrad.sensors.bags.storage import frame_id_of

DEPTH_ENCODINGS = ("16UC1", "32FC1", "64FC1")
ALIGNED = re.compile(r"aligned_depth|depth_to_(rgb|color)|depth_registered")
COLOR_ENCODING = re.compile(r"rgb|bgr|yuv|uyvy|yuyv|bayer|8UC3|jpe?g|png")


def choose(option: str, given: str | None, topics: Collection[str], rank: Callable[[str], Any]) -> str | None:
    """The given topic, or the one that ranks highest. A rank of None rules a topic out, and a tie is an error."""
    if given:
        named = [topic for topic in topics if topic.lstrip("/") == given.lstrip("/")]
        if not named:
            raise InputError(f"{option} must be one of the bag's topics of that type: {listed(topics)}")
        return named[0]
    ranks = {topic: value for topic in topics if (value := rank(topic)) is not None}
    best = [topic for topic, value in ranks.items() if value == max(ranks.values())]
    if len(best) > 1:
        raise InputError(f"several topics fit; choose one with {option}: {listed(best)}")
    return best[0] if best else None


def listed(topics: Collection[str]) -> str:
    return ", ".join(sorted(topics)) or "it has none"


def is_rectified(topic: str) -> bool:
    return "rect" in topic.rsplit("image", 1)[-1]


def depth_rank(topic: str, image: Any) -> tuple[bool, ...] | None:
    is_named, encoding = "depth" in topic.lower(), encoding_of(image)
    if encoding in DEPTH_ENCODINGS or (is_named and encoding in ("mono16", "png")):
        is_aligned = bool(ALIGNED.search(topic)) and "infra" not in topic
        return is_named, is_aligned, hasattr(image, "encoding"), is_rectified(topic)
    return None


def color_rank(topic: str, image: Any, depth_topic: str, depth: Any) -> tuple[int, ...] | None:
    if topic == depth_topic or not COLOR_ENCODING.match(encoding_of(image)):
        return None
    return (
        bool(re.search(r"colou?r|rgb", topic.lower())) and "depth" not in topic.lower(),
        frame_id_of(image) == frame_id_of(depth),
        _shared_names(topic, depth_topic),
        hasattr(image, "encoding"),
        is_rectified(topic) == is_rectified(depth_topic),
        -len(topic),
    )


def info_rank(topic: str, info: Any, image_topic: str, image: Any) -> tuple[int, ...] | None:
    """By convention it lies beside its image, and has the same frame."""
    is_beside = image_topic.startswith(topic.rpartition("/")[0] + "/")
    is_same_frame = frame_id_of(info) == frame_id_of(image)
    is_for_aligned = bool(ALIGNED.search(image_topic) and re.search(r"colou?r|rgb", topic))
    if is_beside or is_same_frame or is_for_aligned:
        return is_same_frame, is_beside, _shared_names(topic, image_topic), is_for_aligned
    return None


def _shared_names(a: str, b: str) -> int:
    return os.path.commonpath(["/" + a, "/" + b]).rstrip("/").count("/")
