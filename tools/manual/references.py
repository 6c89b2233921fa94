"""The references for the commands and for the Python API."""

import contextlib
import enum
import importlib
import inspect
import io
import os
import pkgutil
import re
import textwrap
from collections.abc import Iterator
from typing import Any
from unittest import mock

_COLUMNS = 84
_PROGRAMS = {
    "cggt-robot": "cggt_robot",
    "cggt-demo": "cggt_sim",
    "cggt": "sim_training",
    "crl": "crl_training",
}
_PACKAGES = ("cggt_robot", "policy_core", "sim_training", "crl_training")
_RETURNED = {
    "cggt_robot": ["cggt_robot.jobs.results:PickResult", "cggt_robot.jobs.results:ClearResult"],
    "policy_core": [
        "policy_core.runtime.policy:Policy",
        "policy_core.runtime.output:PolicyOutput",
        "policy_core.runtime.output:FoundObject",
    ],
}


def commands() -> str:
    parts = []
    for program, package in _PROGRAMS.items():
        text = _help(package)
        parts.append(f"## {program}\n\n```text\n{text}```")
        for name in re.findall(r"^ {2}(?: {2})?([a-z][-a-z]*)(?: {2,}|$)", text, re.MULTILINE):
            parts.append(f"### {program} {name}\n\n```text\n{_help(package, name)}```")
    return "\n\n".join(parts)


def _help(package: str, *words: str) -> str:
    with (
        contextlib.redirect_stdout(io.StringIO()) as printed,
        contextlib.suppress(SystemExit),
        mock.patch.dict(os.environ, COLUMNS=str(_COLUMNS)),
    ):
        importlib.import_module(f"{package}.cli").main([*words, "--help"])
    return printed.getvalue()


def api() -> str:
    parts = []
    for name in _PACKAGES:
        package = importlib.import_module(name)
        public = {each: getattr(package, each) for each in package.__all__}
        public |= {p.partition(":")[2]: pkgutil.resolve_name(p) for p in _RETURNED.get(name, ())}
        parts += [f"## {name}", inspect.getdoc(package) or ""]
        for title, value in public.items():
            parts += [f"### {title}", *_described(title, value)]
    return "\n\n".join(parts)


def _described(name: str, value: Any) -> Iterator[str]:
    if not callable(value):
        yield f"It holds {', '.join(f'`{each}`' for each in value)}."
        return
    yield (value.__doc__ and inspect.cleandoc(value.__doc__)) or ""
    if not inspect.isclass(value):
        yield _signature(name, value)
    elif issubclass(value, enum.Enum):
        yield ", ".join(f"`{each.name}`" for each in value)
    else:
        yield from _members(value)


def _members(kind: type) -> Iterator[str]:
    source = inspect.getsource(kind)
    fields = re.findall(r'^    ([a-z]\w*: .*)\n(?:    """((?s:.*?))""")?', source, re.MULTILINE)
    if fields:
        yield "\n".join(f"- `{field}` {' '.join(words.split())}" for field, words in fields)
    for name, member in vars(kind).items():
        if name == "__init__" and "def __init__" in source:
            yield _signature(kind.__name__, member)
        elif name.startswith("_") or f"def {name}(" not in source:
            continue
        elif callable(member):
            yield _signature(f".{name}", getattr(kind, name))
        else:
            yield f"```python\n.{name}\n```"
        if f"def {name}(" in source and member.__doc__:
            yield inspect.cleandoc(member.__doc__)


def _signature(name: str, function: Any) -> str:
    text = re.sub(r"(?<=: )'(.*?)'|(?<=-> )'(.*?)'", r"\1\2", str(inspect.signature(function)))
    text = name + re.sub(r"^.self(, )?", "(", re.sub(r"<function .*? at \w+>", "...", text))
    return f"```python\n{textwrap.fill(text, _COLUMNS, subsequent_indent='    ')}\n```"
