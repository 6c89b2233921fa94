"""The one loop that plays an evaluated episode, and the figures that its results give."""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from policy_core.intervals import wilson_interval
from policy_core.reasons import Reason
from policy_core.runtime.output import PolicyOutput

if TYPE_CHECKING:
    from sim_training.envs.env import TaskEnv


class Until(enum.Enum):
    """What ends an episode, beside a doubt, a reflex and the horizon."""

    HORIZON = enum.auto()
    SUCCESS = enum.auto()
    DONE = enum.auto()
    """The policy says that it is done. No success stands before that."""


@dataclass(frozen=True)
class EpisodeResult:
    seed: int | None
    success: bool
    reflex: bool
    steps: int
    total_reward: float
    doubt: str | None = None
    """The doubt that ended the episode, as a failure."""
    reason: Reason | None = None
    """That doubt's code."""
    is_done: bool = False
    """The policy ended it, by saying that it was done."""
    mask_iou: float | None = None
    concept_error_mm: dict[str, float] | None = None


def run_episode(
    env: TaskEnv[Any, Any],
    act: Callable[[], PolicyOutput | np.ndarray],
    until: Until,
    actuate: Callable[[np.ndarray], np.ndarray] = np.asarray,
) -> EpisodeResult:
    """Play an episode that has begun. At each control step `act` gives a policy's answer, or an
    action that is held or scripted. `actuate` stands between that and the arm.

    A doubt before success ends the episode as a failure, as it would hold a real arm, and the
    return is what it had earned until then. After success a doubt ends nothing.
    """
    total, reflex = 0.0, False
    while not (
        reflex or env.steps >= env.horizon or (env.has_succeeded and until is Until.SUCCESS)
    ):
        answer = act()
        if isinstance(answer, PolicyOutput):
            if answer.doubt and (until is Until.DONE or not env.has_succeeded):
                doubt = (answer.doubt, answer.reason)
                return EpisodeResult(env.episode_seed, False, False, env.steps, total, *doubt)
            if answer.is_done and until is Until.DONE:
                success = env.has_succeeded
                return EpisodeResult(
                    env.episode_seed, success, False, env.steps, total, is_done=True
                )
            env.opening, answer = answer.opening, answer.action
        reward, _, reflex = env.advance(actuate(answer))
        total += reward
    success = env.has_succeeded and until is not Until.DONE
    return EpisodeResult(env.episode_seed, success, reflex, env.steps, total)


def count_outcomes(results: Sequence[EpisodeResult]) -> dict[str, Any]:
    successes = sum(result.success for result in results)
    return {
        "episodes": len(results),
        "successes": successes,
        "success_interval": [round(end, 3) for end in wilson_interval(successes, len(results))],
        "failed_seeds": [result.seed for result in results if not result.success],
        "doubted_seeds": [result.seed for result in results if result.doubt],
        "doubt_reasons": [result.reason for result in results if result.doubt],
        "reflexes": sum(result.reflex for result in results),
        "mean_steps": _mean([result.steps for result in results], 1),
    }


def summarise(episodes: Iterable[EpisodeResult], *, until_success: bool) -> dict[str, Any]:
    """The figures of `cggt evaluate --json` for one look."""
    results = list(episodes)
    errors = [result.concept_error_mm for result in results if result.concept_error_mm]
    overlaps = [result.mask_iou for result in results if result.mask_iou is not None]
    return count_outcomes(results) | {
        "return": None if until_success else _mean([result.total_reward for result in results], 1),
        "returns": None if until_success else [round(result.total_reward, 1) for result in results],
        "mean_errors_mm": [_mean(list(each.values()), 1) for each in errors],
        "mask_iou": _mean(overlaps, 3) if overlaps else None,
        "concept_error_mm": {name: _mean([e[name] for e in errors], 1) for name in errors[0]}
        if errors
        else None,
    }


def _mean(values: list[float], digits: int) -> float:
    return round(float(np.mean(values)), digits)
