"""What Pick is asked to do: which object to take, and where to put it."""

from __future__ import annotations

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from policy_core.errors import InputError
from policy_core.geometry.pose import Pose
from policy_core.geometry.region import Region
from policy_core.records import Record, Vector
from policy_core.runtime.observation import numbers

MOST_LETTERS = 100
LARGEST_PLACE = 0.6
"""Metres across, of a region in which objects are put."""


class Anything(Record):
    """Whichever object Pick can best take."""

    within: tuple[Region, ...] = Field((), max_length=4)
    """Its middle lies in all of these. Pick looks at the last."""
    outside: tuple[Region, ...] = Field((), max_length=200)
    """And in none of these."""

    def allows(self, point: np.ndarray) -> bool:
        return all(each.outside(point) <= 0 for each in self.within) and all(
            each.outside(point) > 0 for each in self.outside
        )


class Words(Record):
    """The object that these name."""

    words: str = Field(min_length=1, max_length=MOST_LETTERS)


class Held(Record):
    """The object that Pick has lifted, and that the fingers still hold."""

    held: Literal[True]


HELD = Held(held=True)
Target = ArrayLike | str | Anything | Words | Held
Place = ArrayLike | Region


class Request(Record):
    target: Vector | Words | Held | Anything | None = None
    place: Vector | Region | None = None

    @staticmethod
    def of(target: Target | None = None, place: Place | None = None) -> Request:
        """From what a user passes. The text "anything" needs no language model."""
        if isinstance(target, str):
            if not 0 < len(words := " ".join(target.split())) <= MOST_LETTERS:
                raise InputError(f"name the target in 1 to {MOST_LETTERS} characters")
            target = Anything() if words.lower() == "anything" else Words(words=words)
        if isinstance(target, Held) and place is None:
            raise InputError("an object that is held needs a place")
        if isinstance(place, Region) and np.ptp(place.bounds, axis=0).max() > LARGEST_PLACE:
            raise InputError(f"a region to put objects in may be {LARGEST_PLACE} m across at most")
        given = {"target": target, "place": place}
        return Request.model_validate(
            {
                name: each
                if isinstance(each, Record | None)
                else numbers(name, each, (3,)).tolist()
                for name, each in given.items()
            }
        )

    @property
    def target_point(self) -> np.ndarray | None:
        return np.array(self.target) if isinstance(self.target, tuple) else None

    @property
    def place_point(self) -> np.ndarray | None:
        """A region's is its middle."""
        if isinstance(self.place, Region):
            return self.place.middle
        return None if self.place is None else np.array(self.place)

    def carried_by(self, frame: Pose) -> Request:
        """In the parent of a frame whose z points up."""
        target: Target | None = self.target
        place: Place | None = self.place
        if isinstance(target, Anything):
            target = Anything(
                within=tuple(each.carried_by(frame) for each in target.within),
                outside=tuple(each.carried_by(frame) for each in target.outside),
            )
        elif (point := self.target_point) is not None:
            target = frame.apply(point)
        if place is not None:
            place = place.carried_by(frame) if isinstance(place, Region) else frame.apply(place)
        return Request.of(target, place)
