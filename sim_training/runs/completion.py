"""Whether the run that wrote a checkpoint had reached its end."""

from typing import Any


def why_unfinished(training: dict[str, Any]) -> str | None:
    """From a checkpoint's record of its training. None if the run finished."""
    settings = training.get("settings", {})
    done, planned = training.get("steps", 0), settings.get("steps", 0)
    # A learned teacher stops as soon as it is good enough.
    if done >= planned or settings.get("method") == "state-teacher":
        return None
    return f"its training stopped at {done:,} of {planned:,} steps"
