"""A bag's topics and raw messages, whether or not its recorder lived to close it."""

from __future__ import annotations

import contextlib
import struct
from collections.abc import Collection, Iterator
from pathlib import Path

from mcap.exceptions import McapError
from mcap.reader import NonSeekingReader
from rosbags.rosbag2 import Reader

from policy_core.errors import InputError

_ROS_1 = b"#ROSBAG V2.0"
_VIEWER_TOPIC = b"/device_0/"
VIEWER_ADVICE = (
    "is a recording of RealSense Viewer, whose depth is not aligned to colour. Play it with "
    "`ros2 launch realsense2_camera rs_launch.py rosbag_filename:=FILE align_depth.enable:=true`, "
    "and record that with `ros2 bag record --all`"
)
Raw = tuple[str, str, int, bytes]
"""A message's topic, its type, when it was received, and its bytes."""


def is_bag(path: Path) -> bool:
    """By its looks. It may still be damaged."""
    if path.is_dir():
        return (path / "metadata.yaml").exists() or bool(_storage_files(path))
    return path.suffix.lower() in (".mcap", ".db3", ".bag")


def raw_messages(path: Path, topics: Collection[str], max_seconds: float) -> Iterator[Raw]:
    too_long = InputError(f"{path} is longer than the limit of {max_seconds:g} s")
    with _named_errors(path):
        for part in _parts(path):
            if _is_unclosed(part):
                first_ns = None
                for each in _scanned(part):
                    first_ns = first_ns or each[2]
                    if each[2] - first_ns > max_seconds * 1e9:
                        raise too_long
                    if each[0] in topics:
                        yield each
                continue
            with Reader(part) as reader:
                if reader.duration > max_seconds * 1e9:
                    raise too_long
                # To rosbags, no connections means all of them.
                if wanted := [each for each in reader.connections if each.topic in topics]:
                    for connection, time_ns, data in reader.messages(wanted):
                        yield connection.topic, connection.msgtype, time_ns, bytes(data)


def topic_types(path: Path) -> dict[str, str]:
    """Of the topics that have a message."""
    types: dict[str, str] = {}
    with _named_errors(path):
        for part in _parts(path):
            if _is_unclosed(part):
                types |= {topic: kind for topic, kind, *_ in _scanned(part)}
                continue
            with Reader(part) as reader:
                types |= {each.topic: each.msgtype for each in reader.connections if each.msgcount}
    return types


def _parts(path: Path) -> list[Path]:
    if path.is_file():
        with path.open("rb") as file:
            start = file.read(2**20)
        if start.startswith(_ROS_1):
            advice = f"is a ROS 1 bag. Convert it with `rosbags-convert --src {path} --dst FOLDER`"
            raise InputError(f"{path} {VIEWER_ADVICE if _VIEWER_TOPIC in start else advice}")
    elif not path.is_dir():
        raise InputError(f"{path} is not a readable ROS 2 bag: there is no such file or folder")
    elif not (path / "metadata.yaml").exists():
        if files := _storage_files(path):
            return files
        raise InputError(f"{path} is not a readable ROS 2 bag: it holds no .mcap or .db3 file")
    return [path]


def _storage_files(folder: Path) -> list[Path]:
    files = [*folder.glob("*.mcap"), *folder.glob("*.db3")]
    return sorted(files, key=lambda file: (len(file.name), file.name))


def _is_unclosed(part: Path) -> bool:
    """An MCAP file ends as it begins."""
    if part.suffix != ".mcap" or not part.is_file():
        return False
    with part.open("rb") as file:
        magic = file.read(8)
        file.seek(-len(magic), 2)
        return file.read() != magic


def _scanned(file: Path) -> Iterator[Raw]:
    """As far as the last whole chunk."""
    with file.open("rb") as stream, contextlib.suppress(McapError, struct.error):
        for schema, channel, message in NonSeekingReader(stream).iter_messages(
            log_time_order=False
        ):
            yield channel.topic, schema.name if schema else "", message.log_time, message.data


@contextlib.contextmanager
def _named_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # Each storage format and compressor has errors of its own.
        raise InputError(f"{path} is not a readable ROS 2 bag: {error}") from None
