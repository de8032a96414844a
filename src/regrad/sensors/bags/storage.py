"""The messages of a bag, whichever container holds them.

They are decoded by ROS's standard definitions. Those in the file would have to be compiled, and are ignored.
"""

import logging
import struct
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from mcap.exceptions import EndOfFile
from mcap.reader import NonSeekingReader, SeekingReader
from rosbags import rosbag1, rosbag2
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from regrad.core.errors import InputError

IMAGE, COMPRESSED_IMAGE = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
CAMERA_INFO, TF = "sensor_msgs/msg/CameraInfo", "tf2_msgs/msg/TFMessage"

log = logging.getLogger(__name__)


class Record(NamedTuple):
    topic: str
    logged: float
    """When the recorder got it, in seconds."""
    message: Any


def frame_id_of(message: Any) -> str:
    return str(message.header.frame_id).lstrip("/")


class Bag(ABC):
    def __init__(self, path: Path, topics: dict[str, str], is_ros1: bool) -> None:
        self.path, self.is_ros1 = path, is_ros1
        self.topics = {topic: _type_name(name) for topic, name in topics.items()}
        """The type of each topic that has messages."""

    @abstractmethod
    def _serialised(self, topics: Collection[str]) -> Iterator[tuple[str, int, bytes]]: ...

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        with _reading(self.path):
            for topic, nanoseconds, content in self._serialised(topics) if topics else ():
                try:
                    yield Record(topic, nanoseconds * 1e-9, self._decode(content, self.topics[topic]))
                except (SerdeError, ValueError, AssertionError, struct.error):
                    log.warning("%s: skipped a damaged message on %s", self.path, topic)

    def first_messages(self, topics: Collection[str]) -> dict[str, Any]:
        first: dict[str, Any] = {}
        for record in self.records(topics):
            first.setdefault(record.topic, record.message)
            if len(first) == len(topics):
                break
        return first

    def _decode(self, content: bytes, type_name: str) -> Any:
        if not self.is_ros1:
            return _types(Stores.ROS2_JAZZY).deserialize_cdr(content, type_name)
        try:
            return _types(Stores.ROS1_NOETIC).deserialize_ros1(content, type_name)
        except (SerdeError, AssertionError):
            # librealsense ends an image with a float that its definition does not declare.
            return _types(Stores.ROS1_NOETIC).deserialize_ros1(content[:-4], type_name)


class _Rosbag(Bag):
    def __init__(self, path: Path, reader: rosbag1.Reader | rosbag2.Reader) -> None:
        topics = {connection.topic: connection.msgtype for connection in reader.connections if connection.msgcount}
        super().__init__(path, topics, isinstance(reader, rosbag1.Reader))
        self._reader = reader

    def _serialised(self, topics: Collection[str]) -> Iterator[tuple[str, int, bytes]]:
        wanted = [connection for connection in self._reader.connections if connection.topic in topics]
        return ((connection.topic, time, content) for connection, time, content in self._reader.messages(wanted))


class _Mcap(Bag):
    """A recorder that crashed leaves no index, and rosbags needs one. Such a file is read from start to break."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with path.open("rb") as file:
            reader = SeekingReader(file)
            is_ros1 = reader.get_header().profile == "ros1"
            file.seek(0)
            magic = file.read(8)
            file.seek(-len(magic), 2)
            is_whole = file.read() == magic
            summary = reader.get_summary() if is_whole else None
        if not is_whole:
            log.warning("%s was not closed; reading as much of it as is whole", path)
        self._is_indexed = bool(summary and summary.chunk_indexes and summary.statistics and summary.schemas)
        if summary and summary.statistics and self._is_indexed:
            used = [summary.channels[i] for i, count in summary.statistics.channel_message_counts.items() if count]
            topics = {channel.topic: summary.schemas[channel.schema_id].name for channel in used if channel.schema_id}
        else:
            topics = {channel.topic: schema.name for schema, channel, _ in self._entries(None) if schema}
        super().__init__(path, topics, is_ros1)

    def _serialised(self, topics: Collection[str]) -> Iterator[tuple[str, int, bytes]]:
        return ((channel.topic, message.log_time, message.data) for _, channel, message in self._entries(topics))

    def _entries(self, topics: Collection[str] | None) -> Iterator[Any]:
        with self.path.open("rb") as file:
            if self._is_indexed:
                yield from SeekingReader(file).iter_messages(topics)
                return
            try:
                yield from NonSeekingReader(file).iter_messages(topics, log_time_order=False)
            except Exception as error:
                if file.read(1) and not isinstance(error, EndOfFile):
                    raise


@contextmanager
def open_bag(path: Path) -> Iterator[Bag]:
    """A `.bag`, `.db3` or `.mcap` file, or the folder of a ROS 2 bag."""
    with _reading(path):
        if path.is_file() and path.suffix.lower() == ".mcap":
            bag: Bag = _Mcap(path)
            reader = None
        else:
            reader = rosbag1.Reader(path) if path.is_file() and path.suffix.lower() == ".bag" else rosbag2.Reader(path)
            reader.open()
            bag = _Rosbag(path, reader)
    try:
        yield bag
    finally:
        if reader:
            reader.close()


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # damage surfaces as the errors of three readers, SQLite and three decompressors
        raise InputError(f"{path} is not a readable bag: {str(error) or 'it ends too early'}") from error


def _type_name(name: str) -> str:
    """In ROS 2's form. ROS 1 leaves out `msg`, and its first TF had another package."""
    name = name if name.count("/") != 1 else name.replace("/", "/msg/")
    return TF if name == "tf/msg/tfMessage" else name


@cache
def _types(store: Stores) -> Typestore:
    types = get_typestore(store)
    if TF not in types.types:
        types.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TF))
    return types
