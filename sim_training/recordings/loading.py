"""Reads each recording once, skips those that are unfit, and holds some out."""

from __future__ import annotations

import functools
import logging
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

from policy_core import load_policy
from policy_core.errors import InputError
from policy_core.recordings.folders import find_bags
from policy_core.recordings.steps import Recording
from policy_core.runtime.parts import check_fits
from policy_core.runtime.policy import Policy

_HELD_OUT_EVERY = 5
Sample = TypeVar("Sample")
Extract = Callable[[Recording, Policy], list[Sample]]
"""The policy has been given the recording's cell."""


class Split(NamedTuple, Generic[Sample]):
    learned: list[Sample]
    held_out: list[Sample]
    bags: tuple[int, int]
    """How many gave each of the two."""


@functools.lru_cache(1)
def load(folders: tuple[str, ...], checkpoint: str, extract: Extract[Sample]) -> Split[Sample]:
    """Every fifth bag is held out, or the last of two to four."""
    policy, read = load_policy(checkpoint), []
    for bag in find_bags(folders):
        try:
            read.append(_samples(Recording(bag), policy, extract))
        except InputError as error:
            logging.getLogger(__name__).warning("warning: skipped %s: %s", bag, error)
    if not read:
        raise InputError(f"no bag in {', '.join(folders)} can be learned from")
    every = max(2, min(_HELD_OUT_EVERY, len(read)))
    held_out = read[every - 1 :: every]
    del read[every - 1 :: every]
    learned, judged = ([each for bag in bags for each in bag] for bags in (read, held_out))
    return Split(learned, judged, (len(read), len(held_out)))


def _samples(recording: Recording, policy: Policy, extract: Extract[Sample]) -> list[Sample]:
    if recording.cell is None:
        raise InputError("it does not hold its cell, without which no label can be worked out")
    if (task := recording.policy.get("task", policy.spec.task)) != policy.spec.task:
        raise InputError(f"it was recorded for {task}, not for {policy.spec.task}")
    check_fits(recording.cell, policy.spec)
    policy.use_base_frame(recording.cell)
    if not (samples := extract(recording, policy)):
        raise InputError("it holds nothing to learn from")
    return samples


def comparison(bags: tuple[int, int], before: dict[str, float], after: dict[str, float]) -> str:
    """The errors on the held-out recordings, as a table."""
    if not bags[1]:
        return "It learned from one recording. With two or more, some are held out to judge it."
    lines = [f"It learned from {bags[0]} recording(s). Its errors on {bags[1]} that were held out:"]
    lines.append(f"{'':28}{'before':>10}{'after':>10}")
    return "\n".join(lines + [f"{k:28}{before[k]:10.3g}{after[k]:10.3g}" for k in before])
