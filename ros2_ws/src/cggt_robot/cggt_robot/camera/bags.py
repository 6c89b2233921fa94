"""ROS 2 bags in MCAP, read and written without ROS."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from rosbags.rosbag2 import Reader, ReaderError, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from cggt_robot import names
from policy_core.errors import InputError

TYPES = get_typestore(Stores.ROS2_JAZZY)


class Recorded(NamedTuple):
    topic: str
    """One of `names.CAMERA_TOPICS`, whatever namespace it was recorded in."""
    time_ns: int
    kind: str
    data: bytes

    def message(self) -> Any:
        return TYPES.deserialize_cdr(self.data, self.kind)


def read_camera(path: Path) -> Iterator[Recorded]:
    try:
        with Reader(path) as reader:
            topics = {
                connection.id: topic
                for connection in reader.connections
                for topic in names.CAMERA_TOPICS
                if connection.topic.endswith(topic)
            }
            for needed in (names.COLOUR, names.COLOUR_INFO, names.RAW_DEPTH):
                if needed not in topics.values():
                    raise InputError(f"the bag {path} has no /{needed}")
            for connection, time_ns, data in reader.messages(
                [c for c in reader.connections if c.id in topics]
            ):
                yield Recorded(topics[connection.id], time_ns, connection.msgtype, bytes(data))
    except (ReaderError, FileNotFoundError) as error:
        raise InputError(f"{path} is not a readable ROS 2 bag: {error}") from None


class BagWriter:
    """The bag takes its name only once it is whole."""

    def __init__(self, path: Path) -> None:
        self._path = path
        attempts = (path.with_name(f".{path.name}.partial{n}") for n in range(10**6))
        self._partial = next(attempt for attempt in attempts if not attempt.exists())
        self._writer = Writer(
            self._partial / path.name, version=8, storage_plugin=StoragePlugin.MCAP
        )
        self._writer.open()
        self._connections: dict[str, Any] = {}

    def write(self, topic: str, kind: str, time_ns: int, data: bytes) -> None:
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                f"/{topic}", kind, typestore=TYPES
            )
        self._writer.write(self._connections[topic], time_ns, data)

    def close(self) -> None:
        self._writer.close()
        (self._partial / self._path.name).rename(self._path)
        self._partial.rmdir()
