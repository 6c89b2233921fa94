"""ROS 2 bags, read and written without ROS."""

from __future__ import annotations

import io
import math
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image
from rosbags.rosbag2 import Reader, ReaderError, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from policy_core.errors import InputError

TYPES = get_typestore(Stores.ROS2_JAZZY)
_IMAGE = "sensor_msgs/msg/Image"
_TRANSPORTS = ("", "/compressed", "/compressedDepth")  # image_transport's, the best first.
_DEPTH_HEADER_BYTES = 12


class Recorded(NamedTuple):
    topic: str
    """As it was asked for, whatever namespace it was recorded in."""
    time_ns: int
    kind: str
    data: bytes

    def message(self) -> Any:
        return TYPES.deserialize_cdr(self.data, self.kind)


def read_bag(
    path: Path, topics: Collection[str], needed: Collection[str] = (), max_seconds: float = math.inf
) -> Iterator[Recorded]:
    """The messages of the topics that end in one of `topics`. Compressed images come unpacked."""
    try:
        with Reader(path) as reader:
            if reader.duration > max_seconds * 1e9:
                raise InputError(f"{path} is longer than the limit of {max_seconds:g} s")
            found = {c.id: topic for topic in topics for c in _carrying(topic, reader.connections)}
            for topic in needed:
                if topic not in found.values():
                    raise InputError(f"the bag {path} has no /{topic.lstrip('/')}")
            wanted = [c for c in reader.connections if c.id in found]
            # To rosbags, no connections means all of them.
            for connection, time_ns, data in reader.messages(wanted) if wanted else ():
                record = Recorded(found[connection.id], time_ns, connection.msgtype, bytes(data))
                is_packed = record.kind == "sensor_msgs/msg/CompressedImage"
                yield _unpacked(record, path) if is_packed else record
    except (ReaderError, FileNotFoundError) as error:
        raise InputError(f"{path} is not a readable ROS 2 bag: {error}") from None


def _carrying(topic: str, connections: list[Any]) -> list[Any]:
    for transport in _TRANSPORTS:
        if found := [c for c in connections if c.msgcount and c.topic.endswith(topic + transport)]:
            return found
    return []


def _unpacked(record: Recorded, path: Path) -> Recorded:
    packed = record.message()
    is_depth, content = packed.format.startswith("16UC1"), packed.data.tobytes()
    if "compressedDepth" in packed.format:
        content = content[_DEPTH_HEADER_BYTES:]
    try:
        picture = Image.open(io.BytesIO(content))
        if packed.format.startswith("32FC1") or (is_depth and picture.format != "PNG"):
            raise OSError
        pixels = np.asarray(picture, "<u2") if is_depth else np.asarray(picture.convert("RGB"))
    except (OSError, Image.DecompressionBombError):
        raise InputError(
            f"the bag {path} has an image in '{packed.format}' that cannot be read. "
            "Colour may be JPEG or PNG, and depth a PNG of 16UC1"
        ) from None
    image = TYPES.types[_IMAGE](
        header=packed.header,
        height=picture.height,
        width=picture.width,
        encoding="16UC1" if is_depth else "rgb8",
        is_bigendian=0,
        step=pixels[0].nbytes,
        data=pixels.ravel().view(np.uint8),
    )
    return record._replace(kind=_IMAGE, data=bytes(TYPES.serialize_cdr(image, _IMAGE)))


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
