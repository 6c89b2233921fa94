"""The arguments of `static_transform_publisher`, in a command or in a launch file."""

from __future__ import annotations

import ast
import itertools
import re
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from cggt_robot.calibration.saved.transform import (
    NUMBER,
    Transform,
    from_quaternion,
    from_roll_pitch_yaw,
)
from policy_core.errors import InputError, unknown
from policy_core.geometry.pose import Pose
from policy_core.io.lengths import in_metres

PROGRAM = "static_transform_publisher"
_POSITION, _QUATERNION = ("--x", "--y", "--z"), ("--qx", "--qy", "--qz", "--qw")
_ANGLES, _FRAMES = ("--roll", "--pitch", "--yaw"), ("--frame-id", "--child-frame-id")


def from_arguments(arguments: list[str], source: str) -> Transform:
    own = itertools.takewhile(lambda word: word != "--ros-args", arguments)
    try:
        flags = _flags([word for word in own if ":=" not in word])
        position = [in_metres(_number(flags, flag)) for flag in _POSITION]
        if not flags.keys() & set(_ANGLES):
            rotation = from_quaternion(np.array([_number(flags, flag) for flag in _QUATERNION]))
        elif flags.keys() & set(_QUATERNION):
            raise ValueError("it has both a quaternion and Euler angles")
        else:
            angles = np.array([_number(flags, flag) for flag in _ANGLES])
            if np.abs(angles).max() > 2 * np.pi + 0.01:
                raise ValueError("the angles look like degrees, and it takes radians")
            rotation = from_roll_pitch_yaw(angles)
        if not all(flags.get(flag) for flag in _FRAMES):
            raise ValueError(f"it needs both {' and '.join(_FRAMES)}")
    except ValueError as error:
        raise InputError(f"{source}: {PROGRAM}: {error}") from None
    parent, child = (flags[flag] for flag in _FRAMES)
    return Transform(Pose(np.array(position), rotation), source, parent, child)


def _flags(arguments: list[str]) -> dict[str, str]:
    """The old, positional form has yaw first, and in ROS 1 a period after the frames."""
    if any(word.startswith("--") for word in arguments):
        split = [part for word in arguments for part in word.split("=", 1)]
        known = (*_POSITION, *_QUATERNION, *_ANGLES, *_FRAMES)
        flags = [flag.lower() for flag in split[::2]]
        for flag in flags:
            if flag not in known:
                raise ValueError(unknown("argument", flag, known))
            if flags.count(flag) > 1:
                raise ValueError(f"{flag} is given twice")
        if len(split) % 2:
            raise ValueError(f"{split[-1]} has no value")
        return dict(zip(flags, split[1::2], strict=True))
    has_quaternion = len(arguments) > 8 and re.fullmatch(NUMBER, arguments[6])
    order = (*_POSITION, *(_QUATERNION if has_quaternion else _ANGLES[::-1]), *_FRAMES)
    if len(arguments) - len(order) not in (0, 1):
        raise ValueError("expected x y z, then yaw pitch roll or qx qy qz qw, then two frames")
    return dict(zip(order, arguments, strict=False))


def _number(flags: dict[str, str], flag: str) -> float:
    text = flags.get(flag, "1" if flag == "--qw" else "0")
    if not re.fullmatch(NUMBER, text) or not np.isfinite(float(text)):
        raise ValueError(f"{flag[2:]} is '{text}'. Write the number itself")
    return float(text)


def in_shell(text: str, source: object) -> list[Transform]:
    # A command goes on after a backslash, and where the next line starts with a flag.
    command = rf"^[^#\n]*?{PROGRAM} +(?=[-+.\d\\'\"$])((?:\\ *\n|\n\s*(?=--\w)|[^\n#&;|`>])*)"
    return [
        from_arguments(
            re.sub(r"""[\\'"]""", " ", match[1]).split(),
            f"{source}, line {1 + text.count(chr(10), 0, match.start())}",
        )
        for match in re.finditer(command, text.replace("\u2212", "-"), re.MULTILINE)
    ]


def in_xml(root: Element, source: object) -> list[Transform]:
    """Launch arguments take their defaults."""
    defaults = {
        each.get("name"): each.get("value", each.get("default"))
        for each in root.iter()
        if each.tag in ("arg", "let")
    }

    def default_of(match: re.Match[str]) -> str:
        return defaults.get(match[1]) or f"${match[1]}"

    return [
        from_arguments(
            re.sub(r"\$\((?:arg|var) +(\w+)\)", default_of, node.get("args", "")).split(),
            f"{source}, node {node.get('name', number)}",
        )
        for number, node in enumerate(root.iter("node"), 1)
        if PROGRAM in (node.get("type"), node.get("exec"))
    ]


def in_python(text: str, source: object) -> list[Transform]:
    """From the syntax tree: literals, names that are set once, and launch arguments' defaults."""
    try:
        nodes = list(ast.walk(ast.parse(text)))
        known: dict[str, list[ast.expr]] = {}
        for name, value in _definitions(nodes):
            known.setdefault(name, []).append(value)
        return [
            from_arguments(_arguments(node, known), f"{source}, line {node.lineno}")
            for node in nodes
            if isinstance(node, ast.Call)
            and any(
                key.endswith("executable") and getattr(value, "value", None) == PROGRAM
                for key, value in _keywords(node).items()
            )
        ]
    except SyntaxError as error:
        raise InputError(f"{source}, line {error.lineno}: {error.msg}") from None
    except (RecursionError, MemoryError):
        raise InputError(f"{source} is nested too deeply") from None


def _keywords(call: ast.Call) -> dict[str, ast.expr]:
    return {keyword.arg or "": keyword.value for keyword in call.keywords}


def _arguments(call: ast.Call, known: dict[str, list[ast.expr]]) -> list[str]:
    given = _keywords(call).get("arguments")
    return " ".join(_texts(given, dict(known))).split() if given else []


def _definitions(nodes: list[ast.AST]) -> Iterator[tuple[str, Any]]:
    for node in nodes:
        match node:
            case ast.Assign(targets=[ast.Name(name)]) | ast.AnnAssign(target=ast.Name(name)):
                yield name, node.value
            case ast.AugAssign(target=ast.Name(name)):
                yield name, node.target  # So that it counts as set twice.
            case ast.Call(args=[ast.Constant(str(name)), *_]) if "default_value" in _keywords(node):
                yield f"launch:{name}", _keywords(node)["default_value"]


def _texts(node: ast.expr, known: dict[str, list[ast.expr]]) -> list[str]:
    """A list's name is followed once, which rules out circles and growth without bound."""
    match node:
        case ast.Constant(value):
            return [str(value)]
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
            return [str(-number)]
        case ast.List(items) | ast.Tuple(items):
            return [text for item in items for text in _texts(item, known)]
        case (
            ast.Starred(inner)
            | ast.Call(ast.Name("str"), [inner])
            | ast.Call(ast.Attribute(inner, "split"))
        ):
            return _texts(inner, known)
        case ast.Name(name) if len(known.get(name, ())) == 1:
            is_plain = isinstance(known[name][0], ast.Constant)
            return _texts((known[name] if is_plain else known.pop(name))[0], known)
        case ast.Call(ast.Name("LaunchConfiguration"), [ast.Constant(str(name))]):
            match known.get(f"launch:{name}", [_keywords(node).get("default")]):
                case [ast.Constant(default)]:
                    return [str(default)]
    raise SyntaxError(
        f"{ast.unparse(node):.60} has a value only when the file is run. Write the value itself",
        ("", node.lineno, 0, ""),
    )
