"""Reads a robot's bag: what the policy believed, what the arm did and felt, and how it ended."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from policy_core.errors import InputError
from policy_core.io.bags import read_bag
from policy_core.io.trials import trial_of
from policy_core.runtime.parts import policy_class
from policy_core.runtime.preprocessing import prepare
from policy_core.sensing import topics
from policy_core.sensing.images import nanoseconds, to_intrinsics, to_metres, to_rgb
from policy_core.spec import PolicySpec
from sim_training.evaluation.traces import ModeChange, RobotLog, Trace

MAX_SECONDS = 120
_SAMPLE_SECONDS = 0.19
_THUMBNAIL_ROWS = 120
_COLOUR, _LENS = "/color/image_raw", "/color/camera_info"
_DEPTH = "/aligned_depth_to_color/image_raw"
_VIEW, _MASK, _CONCEPTS = topics.VIEW, topics.MASK, topics.CONCEPTS
_POSE, _ACTION, _WRENCH = f"/{topics.EE_POSE}", topics.ACTION, topics.WRENCH
_DIAGNOSTICS = topics.DIAGNOSTICS
_TOPICS = (_COLOUR, _LENS, _DEPTH, _VIEW, _MASK, _CONCEPTS, _POSE, _ACTION, _WRENCH, _DIAGNOSTICS)

Series = dict[float, Any]
"""A topic's contents by their stamps."""


def read_trial(bag: Path, spec: PolicySpec) -> Trace:
    """Positions are in the robot's base frame."""
    found = _read(bag, spec)
    for topic in (_POSE, _COLOUR):
        if not found[topic]:
            raise InputError(f"the bag {bag} has no {topic}. Record one with `cggt-robot record`")
    if any(tuple(named) != spec.concepts for named in found[_CONCEPTS].values()) or any(
        len(mask) != spec.image_size for mask in found[_MASK].values()
    ):
        raise InputError(f"{bag} was not recorded with this checkpoint")
    stamps, start = _sampled(found), min(found[_COLOUR])
    marked = trial_of(bag)
    trace = Trace(bag.name, spec.concepts, "trial", success=marked.success if marked else None)
    trace.title += f", {marked.scenario}" if marked else ""
    trace.robot = RobotLog(
        actions=_rows(found[_ACTION], start),
        forces=_rows(found[_WRENCH], start),
        modes=_mode_changes(found[_DIAGNOSTICS], start),
        colours=[found[_COLOUR][stamp] for stamp in stamps],
        depths=[_nearest(found[_DEPTH], stamp) for stamp in stamps] if found[_DEPTH] else [],
    )
    times, *grips = _rows(found[_POSE], 0).T
    side, unknown = (spec.image_size,) * 2, [np.nan] * 3
    for stamp in stamps:
        grip = [np.interp(stamp, times, axis) for axis in grips]
        true = [grip if name == "gripper" else unknown for name in spec.concepts]
        predicted = [found[_CONCEPTS].get(stamp, {}).get(name, unknown) for name in spec.concepts]
        trace.add(
            stamp - start,
            found[_VIEW].get(stamp, np.zeros((*side, 3), np.uint8)),
            found[_MASK].get(stamp, np.zeros(side)),
            np.reshape(predicted, (-1, 3)),
            np.reshape(true, (-1, 3)),
        )
    return trace


def _sampled(found: dict[str, Series]) -> list[float]:
    """Frames that the policy answered and, where it answered none, others."""
    frames = sorted(found[_COLOUR])
    stamps = [next((stamp for stamp in frames[:4] if stamp in found[_MASK]), frames[0])]
    for stamp in frames:
        if stamp - stamps[-1] >= _SAMPLE_SECONDS * (1 if stamp in found[_MASK] else 1.5):
            stamps.append(stamp)
    return stamps


def _read(bag: Path, spec: PolicySpec) -> dict[str, Series]:
    found: dict[str, Series] = defaultdict(dict)
    lens, view = None, spec.camera.intrinsics(spec.image_size)
    # Older bags hold no view. One that needs only the frame can be made again.
    can_remake_view = not policy_class(spec).needs
    for record in read_bag(bag, _TOPICS, max_seconds=MAX_SECONDS):
        topic, message = record.topic, record.message()
        if topic == _LENS:
            lens = to_intrinsics(message)
        elif topic == _CONCEPTS and message.markers:
            named = {marker.ns: _xyz(marker.pose.position) for marker in message.markers}
            if "place" in named and named["place"] == named.get("target"):  # Pick was given none.
                named["place"] = (np.nan,) * 3
            found[topic][_seconds(message.markers[0])] = named
        elif topic == _DIAGNOSTICS:
            for status in (each for each in message.status if each.name == "cggt_arm"):
                # A simulator's clock may stand while the mode changes.
                values = {pair.key: pair.value for pair in status.values}
                found[topic].setdefault(_seconds(message), []).append(values)
        elif topic != _CONCEPTS:
            found[topic][_seconds(message)] = _content(topic, message)
        if topic == _COLOUR and lens is not None and can_remake_view:
            rgb = to_rgb(message)
            remade = prepare(rgb, np.zeros(rgb.shape[:2]), view, lens).rgb
            found[_VIEW].setdefault(_seconds(message), remade)
    return found


def _content(topic: str, message: Any) -> Any:
    if topic == _POSE:
        return _xyz(message.pose.position)
    if topic == _WRENCH:
        return (np.linalg.norm(_xyz(message.wrench.force)),)
    if topic == _ACTION:
        return np.resize(message.axes, 7)
    stride = max(1, message.height // _THUMBNAIL_ROWS) if topic in (_COLOUR, _DEPTH) else 1
    return _pixels(topic, message)[::stride, ::stride].copy()


def _pixels(topic: str, image: Any) -> np.ndarray:
    if topic == _MASK:
        return image.data.reshape(image.height, image.step)[:, : image.width] / np.float32(255)
    return to_metres(image) if topic == _DEPTH else to_rgb(image)


def _mode_changes(reports: Series, start: float) -> list[ModeChange]:
    changes: list[ModeChange] = []
    for stamp, values in ((t, each) for t in sorted(reports) for each in reports[t]):
        if "mode" in values and (
            not changes or changes[-1][1:] != (values["mode"], values["cause"])
        ):
            changes.append(ModeChange(max(0.0, stamp - start), values["mode"], values["cause"]))
    return changes


def _rows(series: Series, start: float) -> np.ndarray:
    return np.array([(stamp - start, *series[stamp]) for stamp in sorted(series) if stamp >= start])


def _nearest(series: Series, stamp: float) -> Any:
    return series[min(series, key=lambda other: abs(other - stamp))]


def _seconds(message: Any) -> float:
    return nanoseconds(message) / 1e9


def _xyz(point: Any) -> tuple[float, float, float]:
    return point.x, point.y, point.z
