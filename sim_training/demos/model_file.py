"""What a demonstration's MJCF says of its states. Its meshes are elsewhere, so it is only read."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from policy_core.geometry.pose import Pose

_SIZES = {"free": (7, 6), "ball": (4, 3)}


class Layout(NamedTuple):
    joints: dict[str, tuple[slice, slice]]
    """Each one's columns of a flattened state: its position, and its velocity."""
    width: int
    places: dict[str, Pose]
    """Of the bodies that are fixed to the world."""
    box_sizes: dict[str, np.ndarray]


def read_layout(xml: str) -> Layout:
    world = ElementTree.fromstring(xml).findall("worldbody")[0]
    sizes = {_name(joint): _SIZES.get(_kind(joint), (1, 1)) for joint in _joints(world)}
    # A state is the time, then every position, then every velocity.
    joints, at, then = {}, 1, 1 + sum(count for count, _ in sizes.values())
    for name, (positions, velocities) in sizes.items():
        joints[name] = slice(at, at + positions), slice(then, then + velocities)
        at, then = at + positions, then + velocities
    places = {
        body.attrib["name"]: Pose.from_wxyz(
            _numbers(body, "pos", "0 0 0"), _numbers(body, "quat", "1 0 0 0")
        )
        for body in world.findall("body[@name]")
        if not _own_joints(body)
    }
    boxes = world.findall(".//geom[@name][@size][@type='box']")
    return Layout(
        joints, then, places, {box.attrib["name"]: _numbers(box, "size") for box in boxes}
    )


def _joints(body: ElementTree.Element) -> Iterator[ElementTree.Element]:
    """In MuJoCo's order: a body's own, then its children's."""
    yield from _own_joints(body)
    for child in body.findall("body"):
        yield from _joints(child)


def _own_joints(body: ElementTree.Element) -> list[ElementTree.Element]:
    return [child for child in body if child.tag in ("joint", "freejoint")]


def _kind(joint: ElementTree.Element) -> str:
    return "free" if joint.tag == "freejoint" else joint.get("type", "hinge")


def _name(joint: ElementTree.Element) -> str:
    """As robosuite 1.5 has it, which put the arm's side into a gripper's names."""
    return re.sub(r"^(gripper\d_)(?!right_)", r"\1right_", joint.attrib["name"])


def _numbers(element: ElementTree.Element, key: str, default: str = "") -> np.ndarray:
    return np.array(element.get(key, default).split(), float)
