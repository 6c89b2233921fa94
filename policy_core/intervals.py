"""Confidence intervals for success rates."""

import math

_Z_95 = 1.959964


def wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    """The 95% interval. Unlike the normal one, it stays sound at 0% and 100%."""
    centre = successes + _Z_95**2 / 2
    spread = _Z_95 * math.sqrt(successes * (trials - successes) / trials + _Z_95**2 / 4)
    total = trials + _Z_95**2
    return max(0.0, (centre - spread) / total), min(1.0, (centre + spread) / total)


def describe_rate(successes: int, trials: int) -> str:
    low, high = wilson_interval(successes, trials)
    return f"{successes}/{trials} ({low:.0%} to {high:.0%})"
