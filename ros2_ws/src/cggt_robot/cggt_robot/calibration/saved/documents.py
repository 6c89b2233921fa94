"""Transforms in JSON, YAML and OpenCV's XML, easy_handeye's among them, wherever they stand."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from cggt_robot.calibration.saved import publishers, spellings
from cggt_robot.calibration.saved.transform import Transform, words
from policy_core.errors import InputError
from policy_core.geometry.pose import Pose
from policy_core.io.lengths import LARGEST_LENGTH, in_metres
from policy_core.io.yaml_files import MAX_NESTING, line_of, parse_yaml

_PARENT = re.compile(r"(parent|robot base|base|reference)( frame| link)?( id)?|frame id")
_CHILD = re.compile(r"(child|tracking base|camera)( frame| link)( id)?|child")
_HEADINGS = ("parameters", "header", "frames", "metadata", "meta")
# Keys under which a file keeps the rest of what it measured.
_NOT_THE_CAMERA = {
    *("board", "target", "marker", "tag", "aruco", "charuco", "samples", "poses"),
    *("ee", "gripper", "tcp", "tool", "flange", "wrist"),
    *("home", "start", "goal", "grasp", "object", "joint", "joints", "std", "error", "errors"),
}
_UNITS = {"mm": 0.001, "millimeters": 0.001, "millimetres": 0.001, "cm": 0.01, "m": 1.0}
_SURELY_MILLIMETRES = 200  # As centimetres, further than a D435 sees a table well.


def parse(text: str, path: Path) -> Any:
    """Without OpenCV's first line, and comments in JSON."""
    text = re.sub(r"\A\s*%YAML.*|^ *//.*", "", text, flags=re.MULTILINE)
    return parse_yaml(text, path, exact_keys=True)


def parse_xml(text: str, path: Path) -> ElementTree.Element:
    """Under one root, since a node is often kept without its launch file."""
    try:
        return ElementTree.fromstring(f"<file>{re.sub(r'<[?]xml[^>]*>', '', text)}</file>")
    except ElementTree.ParseError as error:
        raise InputError(f"{path}: not valid XML: {error}") from None


def xml_tree(element: ElementTree.Element, depth: int = 0) -> Any:
    children = element if depth < MAX_NESTING else ()
    return {child.tag: xml_tree(child, depth + 1) for child in children} or element.text


def in_tree(tree: Any, path: Path) -> list[Transform]:
    """Scripts that follow OpenCV call even a fixed camera's pose cam2gripper, so look twice."""
    top = _Place(path)
    return _walk(tree, top, _NOT_THE_CAMERA) or _walk(tree, top, set())


class _OnTheHandError(InputError):
    """It matters only in a file that has no fixed camera besides."""


@dataclass(frozen=True)
class _Place:
    """Where in a file we are, and what it has said so far."""

    path: Path
    keys: tuple[str, ...] = ()
    parent: str = ""
    child: str = ""
    unit: str = ""

    def under(self, *keys: str) -> _Place:
        return replace(self, keys=(*self.keys, *keys))

    def error(self, cause: object) -> InputError:
        line = line_of(self.path, [key.lower() for key in self.keys])
        return InputError(f"{self.path}{f', line {line}' if line else ''}: {cause}")

    def told(self, mapping: dict[str, Any], at: _Place) -> _Place:
        """With the frames and the unit that this mapping, which stands `at`, names."""
        place = self
        for key, value in mapping.items():
            name, said = " ".join(words(key)), " ".join(words(str(value)[:40]))
            if isinstance(value, dict) and name in _HEADINGS:
                place = place.told(value, at.under(key))
            elif not isinstance(value, str) or not said:
                continue
            elif re.fullmatch("eye (in|on) hand( true| yes)", f"{name} {said}") or (
                re.fullmatch("eye (in|on) hand", said)
            ):
                cause = "cggt needs a fixed camera, and this one is on the hand"
                raise _OnTheHandError(at.under(key).error(cause))
            elif _PARENT.fullmatch(name):
                place = replace(place, parent=value)
            elif _CHILD.fullmatch(name):
                place = replace(place, child=value)
            elif re.search("units?$", name) and "depth" not in name and said in _UNITS:
                place = replace(place, unit=said)
        return place

    def transform(self, spelt: spellings.Spelt, key: str = "") -> Transform:
        """`key` is the position's, which may name its unit."""
        position, assumed = spelt.position, spelt.assumed
        named = [word for word in words(" ".join((*self.keys[-2:], key))) if word in _UNITS]
        unit = named[-1] if named else self.unit
        _, middle, largest = np.sort(np.abs(position))
        # One large number beside two small ones is a slip of the keys, and not another unit.
        if not unit and largest > _SURELY_MILLIMETRES and middle > LARGEST_LENGTH:
            unit, assumed = "mm", (*assumed, "lengths in millimetres")
        try:
            metres = np.array([in_metres(length) for length in position * _UNITS[unit or "m"]])
        except ValueError as error:
            raise self.under(key).error(
                f"{error}, unless the file has 'units: mm' or 'cm'"
            ) from None
        source = ", ".join(filter(None, [str(self.path), ".".join(self.keys)]))
        return Transform(Pose(metres, spelt.rotation), source, self.parent, self.child, assumed)


def _walk(node: Any, place: _Place, passed_over: set[str]) -> list[Transform]:
    if isinstance(node, dict):
        if publishers.PROGRAM in (node.get("exec"), node.get("type")):
            return [publishers.from_arguments(str(node.get("args")).split(), str(place.path))]
        place = place.told(node, place)
        node = {key: value for key, value in node.items() if not passed_over & {*words(key)}}
    if (found := _here(node, place)) and not isinstance(node, dict):
        return found
    on_the_hand = None
    for key, value in _children(node):
        try:
            found += _walk(value, place.under(key), passed_over)
        except _OnTheHandError as error:
            on_the_hand = error
    if on_the_hand and not found:
        raise on_the_hand
    return found


def _here(node: Any, place: _Place) -> list[Transform]:
    try:
        if isinstance(node, dict):
            spelt = list(spellings.in_parts(node))
        else:
            name = next((key for key in reversed(place.keys) if key != "data"), "")
            spelt = [("", each) for each in spellings.whole(node, name)]
    except ValueError as error:
        raise place.under(getattr(error, "key", "")).error(error) from None
    return [place.transform(each, key) for key, each in spelt]


def _children(node: Any) -> list[tuple[str, Any]]:
    if isinstance(node, list):
        return [(str(at), item) for at, item in enumerate(node) if isinstance(item, dict | list)]
    return list(node.items()) if isinstance(node, dict) else []
