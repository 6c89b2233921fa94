"""Lengths in a file that people write: metres, and never millimetres by mistake."""

from typing import Annotated

from pydantic import AfterValidator

LARGEST_LENGTH = 3.0


def in_metres(length: float) -> float:
    if abs(length) > LARGEST_LENGTH:
        raise ValueError(f"{length:g} looks like millimetres. Lengths are in metres")
    return length


Metres = Annotated[float, AfterValidator(in_metres)]
Position = tuple[Metres, Metres, Metres]
