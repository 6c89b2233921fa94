"""The time of each method's update, at the fast recipe's sizes. Run it on a quiet machine."""

from typing import Any

from benchmarks.reporting import main
from sim_training.methods import METHODS
from sim_training.runs.plan import RunPlan
from sim_training.runs.resolution import resolve
from sim_training.runs.timing import measure_pace
from sim_training.tasks import TASKS

_PLAIN = {"joint_step": False, "masker_batch": None}
"""Algorithm 1's four steps, which mask their batch anew."""


def _milliseconds(method: str, updates: int, **learning: object) -> float:
    changes: dict[str, Any] = {"method": method, "teacher": "none"}
    changes["learning"] = {"critic_input": "image", **learning}
    plan = RunPlan(TASKS["Lift"], "fast", resolve(TASKS["Lift"], "fast", changes, method))
    return round(1000 * measure_pace(plan, updates).update_seconds, 1)


def measure(updates: int) -> dict[str, Any]:
    """Medians, all from reward, with a critic on images."""
    names = [name for name, method in METHODS.items() if method.kind == "method"]
    tuned = {name: _milliseconds(name, updates) for name in names}
    plain = _milliseconds("cggt", updates, **_PLAIN)
    return {
        "update_ms": tuned,
        "plain_cggt_update_ms": plain,
        "plain_over_tuned": round(plain / tuned["cggt"], 1),
    }


if __name__ == "__main__":
    main(measure, updates=20)
