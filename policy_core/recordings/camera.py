"""Finds a camera in a bag by its topics' types, and reads its frames as the policy node would."""

from __future__ import annotations

import contextlib
import itertools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from policy_core.errors import InputError
from policy_core.geometry.camera import Intrinsics
from policy_core.io.bag_storage import VIEWER_ADVICE, topic_types
from policy_core.io.bags import TRANSPORTS, Recorded, read_bag
from policy_core.sensing import topics
from policy_core.sensing.images import nanoseconds, to_depth_mm, to_intrinsics, to_rgb
from policy_core.sensing.pairing import Pairer

_IMAGES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
_DEPTHS, _GREYS = ("16UC1", "32FC1", "mono16"), ("mono8", "8UC1")
_WARMING_FRAMES = 8  # As many as librealsense's temporal filter remembers.


class CameraFrame(NamedTuple):
    stamp_ns: int
    received_ns: int
    """By the recorder's clock."""
    rgb: np.ndarray
    depth: np.ndarray
    """Metres."""
    lens: Intrinsics


class RecordedCamera:
    """`choice` is any part of its colour topic's name, for a bag that has several."""

    def __init__(self, bag: Path, choice: str = "") -> None:
        self.bag, self._complaint, types = bag, "", topic_types(bag)
        if any(name.startswith("/device_0/") for name in types):
            raise InputError(f"{bag} {VIEWER_ADVICE}")
        theirs = {name: kind for name, kind in types.items() if "/cggt/" not in name}
        images = self._firsts([_unpacked_name(k) for k, v in theirs.items() if v in _IMAGES])
        lenses = self._firsts([k for k, v in theirs.items() if v == "sensor_msgs/msg/CameraInfo"])
        depths = {name: each for name, each in images.items() if each.encoding in _DEPTHS}
        colours = [name for name, each in images.items() if each.encoding not in _DEPTHS + _GREYS]
        cameras = {
            name: (depth, lens)
            for name in colours
            if (depth := _nearest(name, images[name], depths))
            and (lens := _nearest(name, images[name], lenses))
        }
        colour = self._chosen(list(cameras), choice, [*images, *lenses])
        depth, lens = cameras[colour]
        self.lens = to_intrinsics(lenses[lens])
        self._names = {colour: topics.COLOUR, depth: topics.RAW_DEPTH, lens: topics.COLOUR_INFO}
        if (depth_lens := _nearest(depth, images[depth], lenses)) != lens:
            self._names[depth_lens] = topics.RAW_DEPTH_INFO

    def records(self) -> Iterator[Recorded]:
        """Under the names that realsense-ros gives them."""
        for record in read_bag(self.bag, self._names):
            yield record._replace(topic=self._names[record.topic])

    def frames(self, filtered: bool) -> Iterator[CameraFrame]:
        """Twenty a second. `filtered` passes the depth through librealsense's filters."""
        pairer, smooth = Pairer(), self._warm_filter() if filtered else np.asarray
        for record in self.records():
            message, pair = record.message(), None
            if record.topic == topics.COLOUR:
                pair = pairer.add(nanoseconds(message), message, is_depth=False)
            elif record.topic == topics.RAW_DEPTH:
                pair = pairer.add(nanoseconds(message), smooth(to_depth_mm(message)), is_depth=True)
            if pair is not None:
                rgb, depth = to_rgb(pair[0]), pair[1] * np.float32(0.001)
                yield CameraFrame(nanoseconds(pair[0]), record.time_ns, rgb, depth, self.lens)

    def _warm_filter(self) -> Any:
        """The robot's had been running before the bag began, and filled holes from earlier."""
        from policy_core.sensing.depth_filter import DepthFilter  # Only this needs pyrealsense2.

        depth_filter = DepthFilter(self.lens)
        depths = (each for each in self.records() if each.topic == topics.RAW_DEPTH)
        for record in reversed(list(itertools.islice(depths, _WARMING_FRAMES))):
            depth_filter(to_depth_mm(record.message()))
        return depth_filter

    def _firsts(self, names: list[str]) -> dict[str, Any]:
        """An image that cannot be read may be of a camera that nobody asks for."""
        firsts = {}
        for name in dict.fromkeys(names):
            try:
                with contextlib.suppress(StopIteration):
                    firsts[name] = next(read_bag(self.bag, [name])).message()
            except InputError as error:
                self._complaint = str(error)
        return firsts

    def _chosen(self, cameras: list[str], choice: str, seen: list[str]) -> str:
        if not cameras:
            raise InputError(
                self._complaint
                or f"the bag {self.bag} has no colour image with a depth image and a CameraInfo of "
                f"its size and frame. It has: {', '.join(seen) or 'no images'}"
            )
        matching = [choice] if choice in cameras else [name for name in cameras if choice in name]
        if len(matching) != 1:
            raise InputError(
                f"the bag {self.bag} has {'the cameras' if cameras[1:] else 'only the camera'} "
                f"{' and '.join(cameras)}. Choose one by a part of its name: give --camera, or "
                "bag_camera:= to a launch file"
            )
        return matching[0]


def _unpacked_name(topic: str) -> str:
    return next(topic.removesuffix(end) for end in TRANSPORTS[::-1] if topic.endswith(end))


def _nearest(topic: str, image: Any, others: dict[str, Any]) -> str:
    """Among those of the image's size and frame, the one whose name begins most like its own."""
    fitting = [
        name
        for name, each in others.items()
        if (each.width, each.height) == (image.width, image.height)
        and each.header.frame_id == image.header.frame_id
    ]
    return max(fitting, key=lambda name: len(os.path.commonpath([name, topic])), default="")
