"""Typed, frozen records, and reading them from YAML as people really save it."""

import codecs
import re
from pathlib import Path
from typing import Any, TypeVar, get_args

import pydantic
import yaml

from policy_core.errors import InputError, unknown

MAX_FILE_BYTES = 256 * 1024
MAX_NESTING = 16

Vector = tuple[float, float, float]
RecordT = TypeVar("RecordT", bound=pydantic.BaseModel)


class Record(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )


def read_yaml(path: Path) -> dict[str, Any]:
    """Read a mapping. Keys come back in lower case, with underscores for hyphens."""
    values = parse_yaml(_read_text(path), path)
    if values is None:
        raise InputError(f"{path} is empty")
    if not isinstance(values, dict):
        raise InputError(f"{path}: expected lines of the form 'key: value'")
    return values


def refuse_newer(values: dict[str, Any], version: int, source: object) -> None:
    """Before validation, which would only name some key that the newer format has."""
    found = str(values.get("format_version"))
    if found.isdecimal() and float(found) > version:
        raise InputError(f"{source} has format version {found}, newer than {version}. Upgrade cggt")


def parse_yaml(text: str, source: object) -> Any:
    try:
        _check_shape(text, source)
        root = yaml.compose(text, Loader=yaml.SafeLoader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{source}, line {mark.line + 1}" if mark else str(source)
        cause = getattr(error, "problem", None) or str(error).splitlines()[0]
        raise InputError(f"{where}: not valid YAML: {cause}") from None
    return root and _plain(root, source)


class _Dumper(yaml.SafeDumper):
    """One key a line, for editing, and each list on one line."""

    def represent_list(self, data: Any) -> yaml.SequenceNode:
        return self.represent_sequence("tag:yaml.org,2002:seq", data, flow_style=True)


_Dumper.add_representer(list, _Dumper.represent_list)


def to_yaml(values: dict[str, Any]) -> str:
    return yaml.dump(values, Dumper=_Dumper, sort_keys=False)


def validate(model: type[RecordT], values: Any, source: object) -> RecordT:
    """Build a record, or say which value of `source` is wrong."""
    try:
        return model.model_validate(values)
    except pydantic.ValidationError as error:
        # A misspelt key also leaves one missing, and the misspelling is the cause.
        problem = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    keys = [str(key) for key in problem["loc"]]
    if isinstance(source, Path) and (line := _line_of(source, keys)):
        source = f"{source}, line {line}"
    if problem["type"] == "extra_forbidden":
        cause = unknown("key", keys.pop(), _keys_under(model, keys))
    elif problem["type"] == "missing":
        cause = "is missing"
    elif problem["type"] == "value_error":
        cause = problem["msg"].removeprefix("Value error, ")
    else:
        cause = f"{problem['msg']}, not {problem['input']!r:.60}"
    raise InputError(": ".join(filter(None, [str(source), ".".join(keys), cause])))


def merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Lay `changes` over `base`, section by section."""
    result = dict(base)
    for key, value in changes.items():
        both_sections = isinstance(value, dict) and isinstance(base.get(key), dict)
        result[key] = merged(base[key], value) if both_sections else value
    return result


def _line_of(path: Path, keys: list[str]) -> int | None:
    """Where a YAML file has these keys, one under another, or as many of them as it has."""
    try:
        nodes = [yaml.compose(_read_text(path), Loader=yaml.SafeLoader)]
    except (InputError, yaml.YAMLError, RecursionError):
        return None
    line, remaining = None, list(keys)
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


def _key(node: yaml.Node) -> str:
    return str(node.value).strip().lower().replace("-", "_")


def _keys_under(model: Any, keys: list[str]) -> list[str]:
    for key in keys:
        if key in model.model_fields:
            kinds = [model.model_fields[key].annotation]
            while not hasattr(kinds[0], "model_fields"):
                kinds = [*kinds[1:], *get_args(kinds[0])]
            model = kinds[0]
    return list(model.model_fields)


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if len(raw) > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_FILE_BYTES // 1024} KB")
    wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = raw.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: not UTF-8 text") from None
    # YAML forbids tabs, and pasted text brings no-break spaces.
    return re.sub("\r\n?", "\n", text).replace("\t", "    ").replace("\u00a0", " ")


def _check_shape(text: str, source: object) -> None:
    depth = 0
    for event in yaml.parse(text, Loader=yaml.SafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        where = f"{source}, line {event.start_mark.line + 1}" if event.start_mark else source
        if depth > MAX_NESTING:
            raise InputError(f"{where}: nested deeper than the limit of {MAX_NESTING}")
        if isinstance(event, yaml.AliasEvent):
            raise InputError(f"{where}: YAML aliases (*name) are not supported")


def _plain(node: yaml.Node, source: object) -> Any:
    """Scalars stay text: the record's types read them, where YAML takes 010 for 8."""
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, source) for item in node.value]
    if isinstance(node, yaml.ScalarNode):
        return None if node.tag.endswith(":null") else node.value.strip()
    mapping: dict[str, Any] = {}
    for key_node, value in node.value:
        key = _key(key_node)
        if key in mapping:
            raise InputError(f"{source}, line {key_node.start_mark.line + 1}: '{key}' is set twice")
        mapping[key] = _plain(value, source)
    return mapping
