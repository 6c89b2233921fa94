"""Builds records from what files hold, or says which value is wrong."""

import json
from pathlib import Path
from typing import Any, TypeVar, get_args

import pydantic

from policy_core.errors import InputError, unknown
from policy_core.io.yaml_files import line_of

MAX_JSON_BYTES = 2**26

RecordT = TypeVar("RecordT", bound=pydantic.BaseModel)


def refuse_newer(values: dict[str, Any], version: int, source: object) -> None:
    """Before validation, which would only name some key that the newer format has."""
    found = str(values.get("format_version"))
    if found.isdecimal() and float(found) > version:
        raise InputError(f"{source} has format version {found}, newer than {version}. Upgrade cggt")


def read_stored_json(path: Path, version: int) -> dict[str, Any]:
    """A JSON file that cggt wrote, in this version of its format or an older one."""
    if path.stat().st_size > MAX_JSON_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_JSON_BYTES >> 20} MB")
    try:
        values = dict(json.loads(path.read_bytes()))
        values["format_version"] = int(values["format_version"])
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
        raise InputError(f"{path} is damaged, or is not from cggt") from None
    refuse_newer(values, version, path)
    return values


def validate(model: type[RecordT], values: Any, source: object) -> RecordT:
    """Build a record, or say which value of `source` is wrong.

    For values from several sources, `source` is a function from a value's keys to its own.
    """
    try:
        return model.model_validate(values)
    except pydantic.ValidationError as error:
        # A misspelt key also leaves one missing, and the misspelling is the cause.
        problem = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    keys = [str(key) for key in problem["loc"]]
    if callable(source):
        source = source(keys)
    if isinstance(source, Path) and (line := line_of(source, keys)):
        source = f"{source}, line {line}"
    if problem["type"] == "extra_forbidden":
        cause = unknown("key", keys.pop(), _keys_under(model, keys))
    elif problem["type"] == "missing":
        cause = "is missing"
    elif problem["input"] is None and keys:
        cause = "has no value"
    elif problem["type"] == "value_error":
        cause = problem["msg"].removeprefix("Value error, ")
    else:
        cause = f"{problem['msg']}, not {problem['input']!r:.60}"
    raise InputError(": ".join(filter(None, [str(source), ".".join(keys), cause])))


def _keys_under(model: Any, keys: list[str]) -> list[str]:
    for key in keys:
        if key in model.model_fields:
            kinds = [model.model_fields[key].annotation]
            while not hasattr(kinds[0], "model_fields"):
                kinds = [*kinds[1:], *get_args(kinds[0])]
            model = kinds[0]
    return list(model.model_fields)
