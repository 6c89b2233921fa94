"""Judges a policy, through the same `Policy.step` that a robot calls."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from policy_core.intervals import wilson_interval
from policy_core.runtime.policy import Policy
from policy_core.safety import METRES_PER_ACTION, Limits
from policy_core.spec import CONTROL_HZ, PolicySpec, Tolerance
from sim_training.envs.env import TaskEnv
from sim_training.envs.free_env import FreeEnv
from sim_training.envs.real_arm import BASE_ABOVE_TABLE
from sim_training.evaluation.traces import Trace
from sim_training.randomisation import Look
from sim_training.settings import Settings
from sim_training.tasks import find_task

_TRACE_EVERY = 4
_MASK_EVERY = 10  # Steps. In stock robosuite a true mask doubles the cost of a frame.


@dataclass(frozen=True)
class EpisodeResult:
    seed: int
    success: bool
    reflex: bool
    steps: int
    total_reward: float
    mask_iou: float | None = None
    concept_error_mm: dict[str, float] | None = None
    doubt: str | None = None
    """The doubt that ended the episode, as a failure."""


def env_for(
    spec: PolicySpec,
    simulator: str = "fast",
    spawn: float | None = None,
    limits: Limits | None = None,
    **free: Any,
) -> TaskEnv:
    """A checkpoint's task, with its camera, concepts, workspace and base, and a cell's `limits`.

    `free` are `FreeEnv`'s arguments, for a checkpoint with the free view.
    """
    task = find_task(spec.task).as_trained(spec)
    task = replace(task, limits=limits or task.limits)
    base = spec.tolerance.base_above_table
    if base == Tolerance().base_above_table:  # Training never moved it, and `deploy` still does.
        base = BASE_ABOVE_TABLE
    sizes: dict[str, Any] = {
        "image_size": spec.image_size,
        "spawn": spawn,
        "base_above_table": base,
    }
    return (FreeEnv if spec.is_free else TaskEnv)(task, "train", simulator, **sizes, **free)


def play(
    env: TaskEnv,
    policy: Policy,
    look: str | Look,
    seed: int,
    *,
    until_success: bool,
    trace: Trace | None = None,
) -> EpisodeResult:
    """One episode, with the errors of the policy's mask and concepts.

    A doubt before success ends it as a failure, as it would hold a real arm, and the return is what
    it had earned until then. After success a doubt ends nothing, so the return covers every step.
    """
    env.reset(seed=seed, options={"look": look})
    policy.reset()
    overlaps, errors = [], []
    doubt: str | None = None

    def act() -> np.ndarray | None:
        nonlocal doubt
        if not policy.decides_next:
            return policy.hold()
        scored = policy.spec.has_mask and env.steps % _MASK_EVERY == 0
        seen = env.observe(mask=scored)
        out = policy.step(seen["rgb"], seen["depth"], **env.told())
        predicted = np.reshape(list(out.concepts.values()), (-1, 3))
        errors.append(np.linalg.norm(predicted - seen["concepts"], axis=1))
        doubt = None if env.has_succeeded else out.doubt
        if trace is not None and (doubt or env.steps % _TRACE_EVERY == 0):
            trace.add(env.steps / CONTROL_HZ, out.frame.rgb, out.mask, predicted, seen["concepts"])
        if scored:
            kept, true = out.mask > 0.5, seen["mask"] > 0
            overlaps.append((kept & true).sum() / max(1, (kept | true).sum()))
        return None if doubt else out.action

    outcome = _run(env, act, until_success)
    by_name = dict(zip(policy.spec.concepts, (1000 * np.mean(errors, 0)).tolist(), strict=True))
    overlap = float(np.mean(overlaps)) if overlaps else None
    return EpisodeResult(seed, *outcome, overlap, by_name, doubt)


def play_traced(env: TaskEnv, policy: Policy, look: Look, seed: int) -> Trace:
    trace = Trace(f"{look.name}, seed {seed}", policy.spec.concepts, look.name)
    result = play(env, policy, look, seed, until_success=False, trace=trace)
    trace.success = result.success
    trace.reflex = result.reflex
    trace.doubt = result.doubt
    trace.total_reward = result.total_reward
    return trace


def play_teacher(env: TaskEnv, look: Look, seed: int, settings: Settings) -> EpisodeResult:
    """The teacher, held to a student's axes and pace. It is the ceiling of what can be taught."""
    assert env.task.teacher is not None
    env.reset(seed=seed, options={"look": look})
    teacher, action = env.task.teacher, np.zeros(env.scene.action_size)
    free = list(env.scene.free_actions(settings.frozen))

    def act() -> np.ndarray:
        if env.steps % settings.architecture.action_repeat == 0:
            action[free] = teacher(env.scene)[free]
        return action

    return EpisodeResult(seed, *_run(env, act, until_success=True))


def play_blind(env: TaskEnv, look: str | Look, seed: int, *, until_success: bool) -> EpisodeResult:
    """Grab at the table's centre and lift: the score of a Lift policy that sees nothing."""
    env.reset(seed=seed, options={"look": look})
    table = env.scene.env.table_offset

    def act() -> np.ndarray:
        height = 0.07 if env.steps < 25 else 0.02 if env.steps < 70 else 0.15
        offset = table + np.array([0, 0, height]) - env.scene.grip_pose().position
        return np.array(
            [*np.clip(2 * offset / METRES_PER_ACTION, -1, 1), 0, 0, 0, np.sign(env.steps - 50)]
        )

    return EpisodeResult(seed, *_run(env, act, until_success))


def _run(
    env: TaskEnv, act: Callable[[], np.ndarray | None], until_success: bool
) -> tuple[bool, bool, int, float]:
    """Success, reflex, steps and return. `act` gives None to end the episode as a failure."""
    total = 0.0
    while (action := act()) is not None:
        reward, succeeded, reflex = env.advance(action)
        total += reward
        if reflex or env.steps >= env.horizon or (succeeded and until_success):
            return succeeded, reflex, env.steps, total
    return False, False, env.steps, total


def summarise(episodes: Iterable[EpisodeResult], *, until_success: bool) -> dict[str, Any]:
    """The figures of `cggt evaluate --json` for one look."""
    results = list(episodes)
    successes = sum(result.success for result in results)
    errors = [result.concept_error_mm for result in results if result.concept_error_mm]
    overlaps = [result.mask_iou for result in results if result.mask_iou is not None]
    return {
        "episodes": len(results),
        "successes": successes,
        "success_interval": [round(end, 3) for end in wilson_interval(successes, len(results))],
        "failed_seeds": [result.seed for result in results if not result.success],
        "doubted_seeds": [result.seed for result in results if result.doubt],
        "reflexes": sum(result.reflex for result in results),
        "mean_steps": _mean([result.steps for result in results], 1),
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
