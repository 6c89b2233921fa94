"""What a policy saw and believed through an episode, and what that says about a failure."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

_SETTLED = 3  # Samples in a row. One bad frame moves no arm far.


@dataclass
class Trace:
    title: str
    names: tuple[str, ...]
    group: str = ""
    success: bool | None = None
    """None for a robot's trial, whose outcome the recording does not hold."""
    reflex: bool = False
    total_reward: float | None = None
    seconds: list[float] = field(default_factory=list)
    rgb: list[np.ndarray] = field(default_factory=list)
    masks: list[np.ndarray] = field(default_factory=list)
    predicted: list[np.ndarray] = field(default_factory=list)
    true: list[np.ndarray] = field(default_factory=list)
    """NaN where the truth is not known."""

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

    @property
    def errors_mm(self) -> np.ndarray:
        """Shaped (samples, concepts)."""
        return 1000 * np.linalg.norm(np.subtract(self.predicted, self.true), axis=2)


def first_mistake(trace: Trace, tolerance_mm: float) -> tuple[int, int] | None:
    """The sample at which a concept first went wrong and stayed so, and which concept."""
    errors = trace.errors_mm
    for start in range(len(errors) - _SETTLED + 1):
        least = np.nan_to_num(errors[start : start + _SETTLED].min(0))
        if least.max() > tolerance_mm:
            return start, int(least.argmax())
    return None


def verdict(trace: Trace, tolerance_mm: float) -> str:
    if trace.success:
        return "Succeeded."
    mistake = first_mistake(trace, tolerance_mm)
    ending = " A contact would have stopped a real arm." * trace.reflex
    if mistake is not None:
        sample, concept = mistake
        return (
            f"Perception went wrong first in {trace.names[concept]}, "
            f"at {trace.seconds[sample]:.1f} s: "
            f"{trace.errors_mm[sample, concept]:.0f} mm off.{ending}"
        )
    if trace.success is None:
        return f"The gripper was seen within {tolerance_mm:g} mm. No other truth is recorded."
    return f"Perception was right, within {tolerance_mm:g} mm, and control failed.{ending}"


def correlation(traces: list[Trace]) -> float | None:
    """Pearson's, between the episodes' returns and their mean concept errors."""
    pairs = np.array(
        [(t.errors_mm.mean(), t.total_reward) for t in traces if t.total_reward is not None]
    )
    if len(pairs) < 3 or not np.ptp(pairs, axis=0).all():
        return None
    return float(np.corrcoef(pairs.T)[0, 1])
