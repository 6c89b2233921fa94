"""The ways in which people write a pose. Where one can mean two things, both are given."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from cggt_robot.calibration.saved.transform import (
    NUMBER,
    from_matrix,
    from_quaternion,
    from_roll_pitch_yaw,
    is_rotation,
    words,
)
from policy_core.geometry.pose import Pose

_POSITION = {"t", "p", "tvec", "trans", "translation", "pos", "position", "xyz", "origin"}
_VECTOR = {"rvec", "rotvec", "rodrigues", "vec", "vector", "axis"}
_ANGLES = {"rpy", "ypr", "euler", "roll"}
_ROTATION = {
    *("r", "rot", "rotation", "rmat", "ori", "orientation", "rvec", "rotvec", "rodrigues"),
    *("q", "quat", "quaternion", "xyzw", "wxyz", *_ANGLES),
}
_DETAIL = {*_VECTOR, *("matrix", "mat", "m", "mm", "cm", "deg", "degrees", "rad", "radians")}
_POSE = {"pose", "transform", "transformation", "extrinsic", "extrinsics", "tf", "xyzrpy"}
_NAMED_POSITIONS = (("x", "y", "z"), ("tx", "ty", "tz"))
_NAMED_ROTATIONS: dict[tuple[str, ...], str] = {
    ("qx", "qy", "qz", "qw"): "xyzw",
    ("roll", "pitch", "yaw"): "rpy",
    ("rx", "ry", "rz"): "rotation",
}
_UNDER_A_ROTATION = {("x", "y", "z", "w"): "xyzw", ("x", "y", "z"): ""}
_LAST_ROW = (0, 0, 0, 1)

Turn = tuple[np.ndarray, tuple[str, ...]]
"""A rotation matrix, and what was assumed to get it."""


class Spelt(NamedTuple):
    position: np.ndarray
    rotation: np.ndarray
    assumed: tuple[str, ...] = ()


class PartError(ValueError):
    def __init__(self, key: str, cause: object) -> None:
        super().__init__(cause)
        self.key = key


def whole(node: Any, key: str) -> list[Spelt]:
    """A pose that is one run of numbers: a matrix, or a position and then a rotation."""
    values, pieces = _numbers(node), list(_pieces(node))
    others = [piece for piece in pieces if not re.fullmatch(NUMBER, piece)]
    if len(pieces) == 16 and 0 < len(others) <= 4:
        raise ValueError(f"the matrix has '{others[0]}' in place of a number")
    if len(values) == 16:
        matrix = values.reshape(4, 4)
        if np.allclose(matrix[3], _LAST_ROW, atol=1e-4):
            return [Spelt(matrix[:3, 3], from_matrix(matrix[:3, :3]))]
        if np.allclose(matrix[:, 3], _LAST_ROW, atol=1e-4):
            return [Spelt(matrix[3, :3], from_matrix(matrix[:3, :3].T), ("listed by columns",))]
        if is_rotation(matrix[:3, :3]):
            raise ValueError("the matrix's last row is not 0 0 0 1")
    if len(values) == 12:
        rows, stacked = values.reshape(3, 4), values.reshape(4, 3)
        forms = [Spelt(rows[:, 3], rows[:, :3]), Spelt(stacked[3], stacked[:3])]
        forms.append(Spelt(stacked[0], stacked[1:]))  # As in autolab_core's .tf files.
        return [Spelt(at, from_matrix(turn)) for at, turn, _ in forms if is_rotation(turn)][:1]
    if len(values) in (6, 7) and (not key or {*words(key)} & {*_POSE, "xyz", "qw", "base"}):
        return [Spelt(values[:3], *turn) for turn in _turns(values[3:], key)]
    return []


def in_parts(mapping: dict[str, Any]) -> Iterator[tuple[str, Spelt]]:
    """Poses whose position and rotation have keys of their own, each with its position's key."""
    positions = {"": _named(mapping, _NAMED_POSITIONS)[0]}
    rotations = {"": _named_rotation(mapping, "")}
    for key, value in mapping.items():
        is_rotation_key = bool({*words(key)} & _ROTATION)
        if is_rotation_key:
            named = _named_rotation(value, key)
            rotations[key] = named if len(named[0]) else (_numbers(value), key)
        elif {*words(key)} & _POSITION:
            positions[key] = _xyz(value)
    positions = {key: values for key, values in positions.items() if len(values) == 3}
    rotations = {key: each for key, each in rotations.items() if len(each[0]) in (3, 4, 9)}
    if bool(positions) != bool(rotations):
        _name_the_gap(mapping)
    for key, position in positions.items():
        partners = [other for other in rotations if _subject(other) == _subject(key)]
        ways = []
        for other in partners or (rotations if len(positions) == 1 else ()):
            try:
                ways.append((_turns(*rotations[other]), len(rotations[other][0])))
            except ValueError as error:
                raise PartError(other, error) from None
        if ways:  # Files often give one rotation in several ways. Take the least ambiguous.
            turns, _ = min(ways, key=lambda way: (len(way[0]), -way[1]))
            yield from ((key, Spelt(position, *turn)) for turn in turns)


def _name_the_gap(mapping: dict[str, Any]) -> None:
    """In half a pose, if it is laid out as ROS lays one out."""
    layouts = {"translation": "x y z", "rotation": "x y z w", "": "x y z qx qy qz qw"}
    for key, names in layouts.items():
        part = mapping.get(key) if key else mapping
        if isinstance(part, dict) and len(part.keys() & names.split()) >= len(names.split()) - 1:
            for name in names.split():
                if len(_numbers(part.get(name))) != 1:
                    raise PartError(key or name, f"{key} {name} needs a number".strip())


def _subject(key: str) -> list[str]:
    """What R_cam2base and t_cam2base have in common."""
    return [word for word in words(key) if word not in _POSITION | _ROTATION | _DETAIL]


def _turns(values: np.ndarray, key: str) -> list[Turn]:
    said, letters = {*words(key)}, "".join(words(key)).replace("q", "")
    if len(values) == 9:
        return [(from_matrix(values.reshape(3, 3)), ())]
    if len(values) == 4:
        orders = {"xyzw": values, "wxyz": np.roll(values, -1)}
        if stated := re.findall("xyzw|wxyz", letters.replace("xyzwxyz", "wxyz")):
            return [(from_quaternion(orders[stated[-1]]), ())]
        return [(from_quaternion(q), (f"the quaternion as {name}",)) for name, q in orders.items()]
    assumed: tuple[str, ...] = ()
    if said & {"deg", "degree", "degrees"}:
        values = np.radians(values)
    elif np.abs(values).max() > 2 * np.pi + 0.01:
        values, assumed = np.radians(values), ("angles in degrees",)
    if "ypr" in said or "yawpitchroll" in letters:
        values, said = values[::-1], {"rpy"}
    angles, vector = from_roll_pitch_yaw(values), Pose.from_rotvec(values, values).rotation
    if said & {"rpy", "roll", "xyzrpy"}:
        return [(angles, assumed)]
    if said & _VECTOR and not said & _ANGLES:
        return [(vector, assumed)]
    as_angles = (angles, (*assumed, "the angles as roll, pitch and yaw"))
    as_vector = (vector, (*assumed, "the rotation as a rotation vector"))
    return [as_angles] if "euler" in said else [as_angles, as_vector]


def _xyz(node: Any) -> np.ndarray:
    named = _named(node, _NAMED_POSITIONS)[0]
    return named if len(named) else _numbers(node)


def _named_rotation(node: Any, key: str) -> tuple[np.ndarray, str]:
    """The numbers, and a key that says what they are."""
    choices = _NAMED_ROTATIONS | (_UNDER_A_ROTATION if key else {})
    values, names = _named(node, tuple(choices))
    return values, f"{key} {choices.get(names, '')}"


def _named(node: Any, choices: tuple[tuple[str, ...], ...]) -> tuple[np.ndarray, tuple[str, ...]]:
    folded = {key.lower(): value for key, value in node.items()} if isinstance(node, dict) else {}
    for names in choices:
        if folded.keys() >= {*names}:
            return _numbers([folded[name] for name in names]), names
    return np.empty(0), ()


def _numbers(node: Any) -> np.ndarray:
    """All of them, row by row, or none if anything else is there. OpenCV's are under `data`."""
    pieces = list(_pieces(node.get("data") if isinstance(node, dict) else node))
    values = np.array(pieces if all(re.fullmatch(NUMBER, each) for each in pieces) else [], float)
    return values if (np.abs(values) < 1e9).all() else np.empty(0)


def _pieces(node: Any) -> Iterator[str]:
    if isinstance(node, list):
        for item in node:
            yield from _pieces(item)
    else:
        yield from re.findall(r"[^\s,;\[\]]+", "?" if isinstance(node, dict) else str(node))
