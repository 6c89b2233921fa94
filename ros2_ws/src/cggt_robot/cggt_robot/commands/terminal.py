"""Asking the operator."""

from policy_core.errors import CggtError


def ask(question: str) -> str:
    try:
        return input(question).strip().lower()
    except EOFError:
        raise CggtError("the input ended before the command did") from None
