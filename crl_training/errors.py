"""Errors that users can cause."""

import difflib
from collections.abc import Collection


class CrlError(ValueError):
    """Something the user can mend. The message names the cause."""


class UnknownNameError(CrlError):
    """A name is not among its choices."""

    def __init__(self, message: str, name: str = "") -> None:
        super().__init__(message)
        self.name = name


def choose(kind: str, name: str, choices: Collection[str]) -> str:
    """The choice that `name` spells. Choices are in lower case; the name may be in any."""
    wanted = name.strip().lower()
    if wanted not in choices:
        hint = "".join(
            f" Did you mean '{c}'?" for c in difflib.get_close_matches(wanted, choices, 1)
        )
        complaint = f"unknown {kind} '{name}'.{hint} Choose from: {', '.join(choices)}"
        raise UnknownNameError(complaint, name)
    return wanted
