"""YAML as people really save it, and the line on which a mistake stands."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from policy_core.errors import InputError, UnknownNameError

MAX_FILE_BYTES = 256 * 1024
MAX_NESTING = 16


def read_yaml(path: Path, *, is_stream: bool = False) -> dict[str, Any]:
    """Read a mapping. Keys come back in lower case, with underscores for hyphens.

    Of a stream of messages, as `ros2 topic echo` prints them, only the first is read.
    """
    values = parse_yaml(read_text(path), path, is_stream=is_stream)
    if values is None:
        raise InputError(f"{path} is empty")
    if not isinstance(values, dict):
        raise InputError(f"{path}: expected lines of the form 'key: value'")
    return values


def read_text(path: Path) -> str:
    """A small text file, with Unix line ends and plain spaces."""
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if len(raw) > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_FILE_BYTES // 1024} KB")
    try:
        text = yaml.reader.Reader(raw).prefix(len(raw)).strip("\ufeff\0")
    except yaml.reader.ReaderError as error:
        line = raw.count(b"\n", 0, error.position) + 1
        raise InputError(f"{path}, line {line}: not UTF-8 text") from None
    # YAML forbids tabs, and pasted text brings no-break spaces.
    return re.sub("\r\n?", "\n", text).replace("\t", "    ").replace("\u00a0", " ")


def parse_yaml(
    text: str, source: object, *, exact_keys: bool = False, is_stream: bool = False
) -> Any:
    """`exact_keys` is for other tools' files, in which T and t are two things."""
    try:
        _check_shape(text, source, is_stream)
        root = first_document(text)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{source}, line {mark.line + 1}" if mark else str(source)
        cause = getattr(error, "problem", None) or str(error).splitlines()[0]
        raise InputError(f"{where}: not valid YAML: {cause}") from None
    return root and _plain(root, source, exact_keys)


def first_document(text: str) -> yaml.Node | None:
    return next(yaml.compose_all(text, Loader=yaml.SafeLoader), None)


class _Dumper(yaml.SafeDumper):
    """One key a line, for editing, and each list on one line."""

    def represent_list(self, data: Any) -> yaml.SequenceNode:
        return self.represent_sequence("tag:yaml.org,2002:seq", data, flow_style=True)


_Dumper.add_representer(list, _Dumper.represent_list)


def to_yaml(values: dict[str, Any]) -> str:
    return yaml.dump(values, Dumper=_Dumper, sort_keys=False)


def line_of(path: Path, keys: list[str]) -> int | None:
    """Where a YAML file has these keys, one under another, or as many of them as it has."""
    nodes, line, remaining = [_compose(path)], None, list(keys)
    while nodes and remaining:
        node = nodes.pop(0)
        pairs = node.value if isinstance(node, yaml.MappingNode) else []
        named = {_key(key): (key, value) for key, value in pairs}
        if remaining[0] in named:
            key, value = named[remaining.pop(0)]
            line, nodes = key.start_mark.line + 1, [value]
        elif line is None:  # A sweep keeps its settings further in.
            nodes += [value for _, value in pairs]
    return line


@contextlib.contextmanager
def names_placed_in(path: Path | None) -> Iterator[None]:
    """Add its line to the complaint about an unknown name, if it is a value in this file."""
    try:
        yield
    except UnknownNameError as error:
        for node in _values(path and _compose(path)):
            if node.value.strip().lower() == error.name.strip().lower():
                raise InputError(f"{path}, line {node.start_mark.line + 1}: {error}") from None
        raise


def _compose(path: Path) -> yaml.Node | None:
    try:
        return first_document(read_text(path))
    except (InputError, yaml.YAMLError, RecursionError):
        return None


def _values(node: object) -> Iterator[yaml.ScalarNode]:
    if isinstance(node, yaml.ScalarNode):
        yield node
    elif isinstance(node, yaml.CollectionNode):
        for item in node.value:
            yield from _values(item[1] if isinstance(node, yaml.MappingNode) else item)


def _key(node: yaml.Node) -> str:
    return str(node.value).strip().lower().replace("-", "_")


def _check_shape(text: str, source: object, is_stream: bool) -> None:
    depth, has_ended = 0, False
    for event in yaml.parse(text, Loader=yaml.SafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        where = f"{source}, line {event.start_mark.line + 1}" if event.start_mark else source
        if depth > MAX_NESTING:
            raise InputError(f"{where}: nested deeper than the limit of {MAX_NESTING}")
        if isinstance(event, yaml.AliasEvent):
            raise InputError(f"{where}: YAML aliases (*name) are not supported")
        # A closing --- starts a document that holds one empty scalar.
        if has_ended and isinstance(event, yaml.NodeEvent) and getattr(event, "value", None) != "":
            raise InputError(f"{where}: a second document follows '---'. Keep only one")
        has_ended |= isinstance(event, yaml.DocumentEndEvent)
        if has_ended and is_stream:
            return


def _plain(node: yaml.Node, source: object, exact_keys: bool) -> Any:
    """Scalars stay text: the record's types read them, where YAML takes 010 for 8."""
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, source, exact_keys) for item in node.value]
    if isinstance(node, yaml.ScalarNode):
        return None if node.tag.endswith(":null") else node.value.strip()
    mapping: dict[str, Any] = {}
    for key_node, value in node.value:
        key = str(key_node.value) if exact_keys else _key(key_node)
        if key in mapping:
            raise InputError(f"{source}, line {key_node.start_mark.line + 1}: '{key}' is set twice")
        mapping[key] = _plain(value, source, exact_keys)
    return mapping
