"""What a policy saw and believed through an episode, and what that says about a failure."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from policy_core.reasons import Reason
from sim_training.evaluation.runner import EpisodeResult

_SETTLED = 3  # Samples in a row. One bad frame moves no arm far.
_RUNNING, _FAULT = "running", "fault"  # Codes of the arm's modes, as a bag stores them.


class ModeChange(NamedTuple):
    seconds: float
    mode: str
    cause: str
    """A sentence, which is only shown."""


class RobotLog(NamedTuple):
    """What only a robot's bag holds. Each row of `actions` and `forces` begins with its time."""

    actions: np.ndarray
    forces: np.ndarray
    modes: list[ModeChange]
    colours: list[np.ndarray]
    depths: list[np.ndarray]
    """The camera's own pictures, small, at each of the trace's samples."""

    @property
    def ending(self) -> ModeChange | None:
        """The last fault to begin in it or, without one, the last stop that followed a start."""
        pairs = list(itertools.pairwise(self.modes))
        faults = [now for before, now in pairs if now.mode == _FAULT != before.mode]
        stops = [now for before, now in pairs if before.mode == _RUNNING]
        lasting = [change for change in self.modes[:1] if change.mode == _FAULT]
        return next(reversed(faults or stops or lasting), None)


@dataclass
class Trace:
    title: str
    names: tuple[str, ...]
    group: str = ""
    success: bool | None = None
    """For a robot, the operator's mark, or None without one."""
    reflex: bool = False
    doubt: str | None = None
    """The doubt that ended a simulated episode. The last sample is the doubted frame."""
    reason: Reason | None = None
    total_reward: float | None = None
    seconds: list[float] = field(default_factory=list)
    rgb: list[np.ndarray] = field(default_factory=list)
    masks: list[np.ndarray] = field(default_factory=list)
    predicted: list[np.ndarray] = field(default_factory=list)
    true: list[np.ndarray] = field(default_factory=list)
    """NaN where the truth is not known."""
    robot: RobotLog | None = None
    _passed_over: tuple[Any, ...] = ()

    def add(
        self,
        seconds: float,
        rgb: np.ndarray,
        mask: np.ndarray,
        predicted: np.ndarray,
        true: np.ndarray,
    ) -> None:
        self.seconds.append(seconds)
        self.rgb.append(rgb)
        self.masks.append(mask)
        self.predicted.append(predicted)
        self.true.append(true)

    def offer(self, *sample: Any, keep: bool) -> None:
        """`add`, or hold the sample back in case it is the one that a doubt ends the episode at."""
        self._passed_over = () if keep else sample
        if keep:
            self.add(*sample)

    def end(self, result: EpisodeResult) -> None:
        self.success, self.reflex = result.success, result.reflex
        self.doubt, self.reason, self.total_reward = (
            result.doubt,
            result.reason,
            result.total_reward,
        )
        if result.doubt and self._passed_over:
            self.add(*self._passed_over)

    @property
    def errors_mm(self) -> np.ndarray:
        """Shaped (samples, concepts)."""
        return 1000 * np.linalg.norm(np.subtract(self.predicted, self.true), axis=2)


def first_mistake(trace: Trace, tolerance_mm: float) -> tuple[int, int] | None:
    """The sample at which a concept first went wrong and stayed so, and which concept."""
    errors = trace.errors_mm
    for start in range(len(errors) - _SETTLED + 1):
        least = np.nan_to_num(errors[start : start + _SETTLED].min(0))
        if least.max(initial=0) > tolerance_mm:
            return start, int(least.argmax())
    return None


def explain(trace: Trace, tolerance_mm: float) -> str:
    """The outcome and its cause."""
    mistake = _mistake(trace, tolerance_mm)
    if trace.robot is not None:
        mark = {True: "Succeeded.", False: "Failed.", None: ""}[trace.success]
        return " ".join(filter(None, (mark, _ending(trace.robot), mistake)))
    if trace.success:
        return "Succeeded."
    if trace.doubt:
        stop = f"A doubt ended the episode at {trace.seconds[-1]:.1f} s: {trace.doubt.rstrip('.')}."
        return " ".join(filter(None, (stop, mistake)))
    ending = " A contact would have stopped a real arm." * trace.reflex
    right = f"Perception was right, within {tolerance_mm:g} mm, and control failed."
    return (mistake or right) + ending


def _mistake(trace: Trace, tolerance_mm: float) -> str | None:
    if (mistake := first_mistake(trace, tolerance_mm)) is None:
        return None
    sample, concept = mistake
    return (
        f"Perception went wrong first in {trace.names[concept]}, "
        f"at {trace.seconds[sample]:.1f} s: {trace.errors_mm[sample, concept]:.0f} mm off."
    )


def _ending(log: RobotLog) -> str:
    force = f" The force was at most {log.forces[:, 1].max():.0f} N." if len(log.forces) else ""
    if (end := log.ending) is not None:
        what = "A fault held the arm" if end.mode == _FAULT else "The arm stopped"
        return f"{what} at {end.seconds:.1f} s: {end.cause or end.mode}.{force}"
    if not log.modes:
        return "The bag does not hold the arm's mode."
    return f"There was no fault, and the arm was {log.modes[-1].mode} at the end.{force}"


def correlation(traces: list[Trace]) -> float | None:
    """Pearson's, between the episodes' returns and their mean concept errors."""
    pairs = np.array(
        [(t.errors_mm.mean(), t.total_reward) for t in traces if t.total_reward is not None]
    )
    if len(pairs) < 3 or not np.ptp(pairs, axis=0).all():
        return None
    return float(np.corrcoef(pairs.T)[0, 1])
