"""The file in which `cggt-robot trials` keeps each trial's outcome, beside the bags."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

from policy_core.io.files import write_atomically
from policy_core.io.validation import read_stored_json, validate
from policy_core.records import Record

VERSION = 3
_FILE = "trials.json"


class Turn(Record):
    """From this stamp until the next turn's, this one drove the arm."""

    stamp_ns: int
    driver: Literal["policy", "person", "nobody"]


class Trial(Record):
    scenario: str
    success: bool
    bag: str
    ended_by: str
    fault: str = ""
    """The cause of the first fault, even one that was recovered from."""
    checkpoint: str = ""
    weights: str = ""
    """The checkpoint's fingerprint. Version 1 recorded none of these three."""
    turns: tuple[Turn, ...] = ()
    """Before version 3, only a policy could drive."""

    @property
    def drivers(self) -> set[str]:
        return {str(turn.driver) for turn in self.turns} - {"nobody"} or {"policy"}


class _Saved(Record):
    format_version: int
    trials: list[Trial]


def read_trials(folder: Path) -> list[Trial]:
    file = folder / _FILE
    return validate(_Saved, read_stored_json(file, VERSION), file).trials if file.exists() else []


def trial_of(bag: Path) -> Trial | None:
    """As the file beside the bag has it."""
    return next((each for each in read_trials(bag.parent) if each.bag == bag.name), None)


def write_trials(folder: Path, trials: list[Trial]) -> None:
    saved = _Saved(format_version=VERSION, trials=trials)
    write_atomically(folder / _FILE, saved.model_dump_json(indent=2) + "\n")
