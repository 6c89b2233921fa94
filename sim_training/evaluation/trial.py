"""Reads a bag from `cggt-robot trials`: what the policy believed then, and where the arm was."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from policy_core.bags import read_bag
from policy_core.camera import Intrinsics
from policy_core.errors import InputError
from policy_core.preprocessing import prepare
from policy_core.spec import PolicySpec
from sim_training.evaluation.traces import Trace

MAX_SECONDS = 120
_SAMPLE_SECONDS = 0.19
_TOPICS = (
    "/color/image_raw",
    "/color/camera_info",
    "/cggt/mask",
    "/cggt/concepts",
    "/cggt/ee_pose",
)
_COLOUR, _LENS, _MASK, _CONCEPTS, _POSE = _TOPICS
_VIEW = "/cggt/view"


def _seconds(header: Any) -> float:
    return float(header.stamp.sec + header.stamp.nanosec * 1e-9)


def _xyz(point: Any) -> tuple[float, float, float]:
    return point.x, point.y, point.z


def _pixels(image: Any) -> np.ndarray:
    if image.encoding not in ("rgb8", "bgr8", "mono8"):
        raise InputError(f"the bag has images in {image.encoding}, not rgb8, bgr8 or mono8")
    rows = image.data.reshape(image.height, image.step)
    if image.encoding == "mono8":
        return rows[:, : image.width].copy()
    colours = rows[:, : 3 * image.width].reshape(image.height, image.width, 3)
    return colours[..., ::-1] if image.encoding == "bgr8" else colours


def _read(bag: Path, spec: PolicySpec) -> dict[str, dict[float, Any]]:
    """Each topic's contents by their stamps. Colour is cut down to the policy's view."""
    lens, view = None, spec.camera.intrinsics(spec.image_size)
    found: dict[str, dict[float, Any]] = {topic: {} for topic in _TOPICS}
    # A free view's picture cannot be made again from colour alone, so it is recorded.
    topics = [_VIEW if topic == _COLOUR and spec.is_free else topic for topic in _TOPICS]
    for record in read_bag(bag, topics, max_seconds=MAX_SECONDS):
        topic, message = record.topic, record.message()
        if topic == _LENS:
            found[topic][0] = lens = Intrinsics.from_matrix(
                message.k, message.width, message.height
            )
        elif topic == _COLOUR and lens is not None:
            rgb = _pixels(message)
            frame = prepare(rgb, np.zeros(rgb.shape[:2]), view, lens)
            found[topic][_seconds(message.header)] = frame.rgb
        elif topic == _VIEW:
            found[_COLOUR][_seconds(message.header)] = _pixels(message)
        elif topic == _MASK:
            found[topic][_seconds(message.header)] = _pixels(message) / 255
        elif topic == _POSE:
            found[topic][_seconds(message.header)] = _xyz(message.pose.position)
        elif topic == _CONCEPTS and message.markers:
            named = {marker.ns: _xyz(marker.pose.position) for marker in message.markers}
            found[topic][_seconds(message.markers[0].header)] = named
    return found


def read_trial(bag: Path, spec: PolicySpec) -> Trace:
    """Positions are in the robot's base frame."""
    found = _read(bag, spec)
    for topic in _TOPICS[::-1]:
        if not found[topic]:
            raise InputError(f"the bag {bag} has no {topic}. Record one with `cggt-robot trials`")
    stamps = sorted(found[_CONCEPTS].keys() & found[_COLOUR].keys() & found[_MASK].keys())
    if not stamps:
        raise InputError(f"the bag {bag} has no frame with both its mask and its concepts")
    if (
        tuple(found[_CONCEPTS][stamps[0]]) != spec.concepts
        or found[_MASK][stamps[0]].shape[0] != spec.image_size
    ):
        raise InputError(f"{bag} was not recorded with this checkpoint")
    times, grips = zip(*sorted(found[_POSE].items()), strict=True)
    trace = Trace(bag.name, spec.concepts, "trial")
    for stamp in stamps:
        if not trace.seconds or stamp - stamps[0] - trace.seconds[-1] >= _SAMPLE_SECONDS:
            grip = [np.interp(stamp, times, axis) for axis in np.transpose(grips)]
            true = [grip if name == "gripper" else [np.nan] * 3 for name in spec.concepts]
            predicted = np.array(list(found[_CONCEPTS][stamp].values()))
            trace.add(
                stamp - stamps[0],
                found[_COLOUR][stamp],
                found[_MASK][stamp],
                predicted,
                np.array(true),
            )
    return trace
