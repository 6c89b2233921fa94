"""A user's ROS parameter file, checked against a graph, since ROS drops what it cannot place."""

from __future__ import annotations

import dataclasses
import math
import posixpath
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pydantic
import yaml

from cggt_robot.arm.liveness import Timing
from cggt_robot.launching.graph import NodeSpec
from policy_core.errors import InputError, unknown
from policy_core.io.yaml_files import first_document, read_text, read_yaml
from policy_core.safety import Limits
from policy_core.sensing.depth_filter import FILTERS

TUNABLE: dict[str, dict[str, Any]] = {
    "cggt_arm": vars(Timing()),
    "cggt_depth": dict.fromkeys(FILTERS, True),
    "cggt_policy": {"device": "cpu"},
}
"""What a node takes besides that which its graph gives it."""

_NODES = (
    *TUNABLE,
    *("cggt_watchdog", "cggt_camera", "cggt_bag", "cggt_cell", "cggt_recorder", "cggt_view"),
    *("cggt_jobs", "camera", "robot_state_publisher", "rviz2"),
    *("cggt_teleop", "game_controller_node", "spacenav_node"),
)
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
_MARKER = "ros__parameters"


class _Setting(NamedTuple):
    pattern: str
    pattern_line: int
    key: str
    line: int
    value: yaml.Node


def typed_like(example: Any, name: str, text: object) -> Any:
    """Read text as the example's type, so that 8 is 8.0 and a serial number keeps its 0."""
    try:
        return pydantic.TypeAdapter(type(example)).validate_python(text)
    except pydantic.ValidationError:
        raise InputError(f"{name} must be {_KINDS[type(example)]}, not {text!r}") from None


def with_parameter_file(
    nodes: list[NodeSpec], path: Path, namespace: str, given: Collection[str] = ()
) -> tuple[list[NodeSpec], list[str]]:
    """The nodes with the file's settings, and warnings. It may not undo a `given` argument."""
    read_yaml(path)  # For its complaints. Only the composed file knows lines and quotes.
    root: Any = first_document(read_text(path))
    added: dict[str, dict[str, Any]] = {node.name: {} for node in nodes}
    warnings = []
    for setting in _settings(root, path):
        reached = [node for node in nodes if _reaches(setting.pattern, namespace, node)]
        if not reached:
            warnings.append(_unreached(setting, path))
            continue
        where = f"{path}, line {setting.line}"
        try:
            values = _values(setting, reached)
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
        if not values:
            warnings.append(f"{where}: no node that takes {setting.key} is in this graph")
        for node, key, value in values:
            added[node.name][key] = value
            if (before := node.parameters.get(key, value)) == value:
                continue
            if key in given:
                raise InputError(f"{where}: {key} is {value} here, and {before} as an argument")
            warnings.append(f"{where}: {key} is {value} in place of this graph's {before!r}")
    merged = [dataclasses.replace(n, parameters=n.parameters | added[n.name]) for n in nodes]
    return merged, list(dict.fromkeys(warnings))


class _Dumper(yaml.SafeDumper):
    """Quotes all text: ROS reads 048122071234 as a number, where PyYAML sees no need to."""


_Dumper.add_representer(
    str, lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", text, style='"')
)
_Dumper.add_multi_representer(yaml.Node, lambda _, as_written: as_written)


def parameter_text(parameters: dict[str, Any]) -> str:
    """A file that gives a node exactly these values."""
    content = {"/**": {_MARKER: parameters}}
    return yaml.dump(content, Dumper=_Dumper, width=math.inf, allow_unicode=True)


def _settings(
    section: yaml.Node, path: Path, pattern: str = "", line: int = 1
) -> Iterator[_Setting]:
    for key, value in section.value:
        name, at = str(key.value).strip(), key.start_mark.line + 1
        is_mapping = isinstance(value, yaml.MappingNode)
        # Its lines may all be commented out.
        if name.lower() == _MARKER and pattern and (is_mapping or value.value == ""):
            for inner, leaf in _leaves(value):
                yield _Setting(pattern, line, inner, leaf.start_mark.line + 1, leaf)
        elif re.fullmatch(r"[\w/*]+", name) and "parameters" not in name and is_mapping:
            yield from _settings(value, path, f"{pattern}/{name.strip('/')}", at)
        else:
            raise InputError(
                f"{path}, line {at}: '{name}' is out of place. Settings go under a node, as "
                f"'/**/cggt_arm:', and then under '{_MARKER}:', each indented further"
            )


def _leaves(section: yaml.Node, prefix: str = "") -> Iterator[tuple[str, yaml.Node]]:
    for key, value in section.value:
        if isinstance(value, yaml.MappingNode):
            yield from _leaves(value, f"{prefix}{key.value}.")
        else:
            yield f"{prefix}{key.value}", value


def _reaches(pattern: str, namespace: str, node: NodeSpec) -> bool:
    """As ROS has it, /* is one word and /** any number."""
    wildcards = {"*": r"/\w+", "**": r"(/\w+)*"}
    words = (wildcards.get(word, f"/{re.escape(word)}") for word in pattern.split("/")[1:])
    full_name = posixpath.join("/", namespace, node.namespace, node.name)
    return bool(re.fullmatch("".join(words), full_name, re.IGNORECASE))


def _unreached(setting: _Setting, path: Path) -> str:
    """One file may serve several graphs, so a node of another is only warned of."""
    where, name = f"{path}, line {setting.pattern_line}", setting.pattern.rpartition("/")[2]
    if name.lower() not in (*_NODES, "*", "**"):
        raise InputError(f"{where}: {unknown('node', name, _NODES)}")
    return f"{where}: {setting.pattern} is not in this graph, so its settings are not used"


def _values(setting: _Setting, reached: list[NodeSpec]) -> list[tuple[NodeSpec, str, Any]]:
    key, written = setting.key.strip().lower().replace("-", "_"), setting.value
    if written.tag.endswith(":null"):
        raise InputError(f"{key} has no value")
    text = written.value.strip() if isinstance(written, yaml.ScalarNode) else [...]
    known = [
        (node, {"use_sim_time": False} | TUNABLE.get(node.name, {}) | node.parameters)
        for node in reached
    ]
    if values := [(n, key, typed_like(its[key], key, text)) for n, its in known if key in its]:
        return values
    if not any(node.package.startswith("cggt_") for node in reached):
        return [(node, setting.key, written) for node in reached]  # Theirs to judge.
    if key in Limits.model_fields:
        raise InputError(f"{key} is no parameter: set limits.{key} in the cell file")
    owner = next((name for name, keys in TUNABLE.items() if key in keys), None)
    if owner and setting.pattern.endswith("*"):
        return []
    if owner:
        raise InputError(f"{key} belongs under '/**/{owner}:'")
    choices = [name for node, its in known if node.package.startswith("cggt_") for name in its]
    raise InputError(unknown("parameter", setting.key, choices))
