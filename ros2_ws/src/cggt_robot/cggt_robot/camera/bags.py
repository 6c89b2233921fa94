"""The camera's topics in a ROS 2 bag."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from cggt_robot import names
from policy_core.io.bags import Recorded, read_bag


def read_camera(path: Path) -> Iterator[Recorded]:
    """Each record's topic is one of `names.CAMERA_TOPICS`."""
    return read_bag(path, names.CAMERA_TOPICS, (names.COLOUR, names.COLOUR_INFO, names.RAW_DEPTH))
