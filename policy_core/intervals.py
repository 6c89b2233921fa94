"""Confidence intervals for success rates."""


def wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    """The 95% interval. Unlike the normal one, it stays sound at 0% and 100%."""
    from scipy.stats import binomtest  # It takes a second to import, which `--help` should not.

    low, high = binomtest(int(successes), trials).proportion_ci(method="wilson")
    return float(low), float(high)


def describe_rate(successes: int, trials: int) -> str:
    low, high = wilson_interval(successes, trials)
    return f"{successes}/{trials} ({low:.0%} to {high:.0%})"
