"""ROS 2 bags, read and written without ROS."""

from __future__ import annotations

import io
import math
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore

from policy_core.errors import InputError
from policy_core.io.bag_storage import raw_messages, topic_types

TYPES = get_typestore(Stores.ROS2_JAZZY)
_IMAGE = "sensor_msgs/msg/Image"
TRANSPORTS = ("", "/compressed", "/compressedDepth")  # image_transport's, the best first.
_DEPTH_HEADER_BYTES = 12


class Recorded(NamedTuple):
    topic: str
    """As it was asked for, whatever namespace it was recorded in."""
    time_ns: int
    kind: str
    data: bytes

    def message(self) -> Any:
        try:
            return TYPES.deserialize_cdr(self.data, self.kind)
        except (SerdeError, KeyError):
            raise InputError(f"a message on {self.topic} is no {self.kind} that is known") from None


def read_bag(
    path: Path, topics: Collection[str], needed: Collection[str] = (), max_seconds: float = math.inf
) -> Iterator[Recorded]:
    """The messages of these topics, in any one namespace. Compressed images come unpacked."""
    names = topic_types(path)
    found = {name: topic for topic in topics if (name := _carrying(topic, names, path))}
    for topic in needed:
        if topic not in found.values():
            raise InputError(f"the bag {path} has no /{topic.lstrip('/')}")
    for name, kind, time_ns, data in raw_messages(path, found, max_seconds):
        record = Recorded(found[name], time_ns, kind, data)
        yield _unpacked(record, path) if kind == "sensor_msgs/msg/CompressedImage" else record


def _carrying(topic: str, names: Collection[str], path: Path) -> str:
    """The topic of that very name, or else the only one that ends in it."""
    for transport in TRANSPORTS:
        if (end := f"/{topic.lstrip('/')}{transport}") in names:
            return end
        if len(found := [name for name in names if name.endswith(end)]) > 1:
            raise InputError(f"the bag {path} has {' and '.join(found)}, and may have only one")
        if found:
            return found[0]
    return ""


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
