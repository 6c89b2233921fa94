"""Declarations that other packages add through entry points."""

import importlib.metadata
import pkgutil
from typing import Any, Protocol, TypeVar

from policy_core.errors import InputError


class Named(Protocol):
    @property
    def name(self) -> str: ...


Declaration = TypeVar("Declaration", bound=Named)


def load(kind: str, name: str) -> Any:
    """What `module:name` names."""
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"cannot load the {kind} {name}: {error}") from None


def with_plugins(
    ours: dict[str, Declaration], kind: type[Declaration], group: str
) -> dict[str, Declaration]:
    found = dict(ours)
    for entry in importlib.metadata.entry_points(group=group):
        try:
            declared = entry.load()
        except Exception as error:
            raise InputError(
                f"cannot load the {kind.__name__.lower()} {entry.value}: {error!r}"
            ) from None
        if not isinstance(declared, kind):
            raise InputError(f"{entry.value} is not a {kind.__module__}.{kind.__name__}")
        if declared.name.lower() in map(str.lower, found):
            raise InputError(f"{entry.value} declares {declared.name}, which is taken")
        found[declared.name] = declared
    return found
