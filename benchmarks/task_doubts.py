"""How often a task's policy doubts an episode that fails, or one that would have succeeded.

Episodes are in the fast simulator, with the `deploy` preset. Each doubted one is played again
without any doubts, which tells whether it would have succeeded. With `--free 1` the checkpoints are
those for any camera, and each episode draws one.
"""

import sys
from collections import Counter
from contextlib import closing
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from benchmarks.reporting import main
from benchmarks.task_faults import FAULTS
from policy_core import load_policy
from policy_core.intervals import describe_rate
from policy_core.io.checkpoint import FREE
from policy_core.reasons import Reason
from policy_core.runtime.observation import Observation
from policy_core.runtime.output import PolicyOutput
from policy_core.runtime.policy import Policy
from policy_core.spec import CONTROL_HZ
from policy_core.tracking.policy import TrackingPolicy
from sim_training.envs.env import TaskEnv
from sim_training.evaluation.evaluator import env_for

TASKS = ("Lift", "Stack", "NutAssemblyRound", "NutAssemblySquare")
_IN_TIME = 3.0  # Seconds.


class Played(NamedTuple):
    is_solved: bool
    """At its end, by robosuite's test."""
    is_done: bool
    reason: Reason | None
    seconds_wrong: float | None
    """From its fault to its end, if the fault came."""


class _Undoubting(TrackingPolicy):
    """It needs its goal to follow the objects, so it cannot just be given none."""

    def _respond(self, observation: Observation) -> PolicyOutput:
        self.end()
        return replace(super()._respond(observation), doubt=None, reason=None)


def play(env: TaskEnv[Any, Any], policy: Policy, fault: str, seed: int) -> Played:
    """Until the policy doubts or is done. One without a goal plays until it has succeeded."""
    env.begin(seed, "deploy")
    policy.reset()
    cannot_be_done = not policy.training or isinstance(policy, _Undoubting)
    wrong, is_over, reason, is_done = 0, False, None, False
    with closing(FAULTS[fault](env, np.random.default_rng(seed))) as steps:
        while not (is_over or reason or is_done):
            wrong += next(steps)
            if policy.decides_next:
                out = policy.answer(env.frame())
                action, reason, is_done = out.action, out.reason, out.is_done
            else:
                action = policy.hold()
            _, has_succeeded, reflex = env.advance(action)
            is_over = reflex or env.steps >= env.horizon or (has_succeeded and cannot_be_done)
    return Played(env.is_solved, is_done, reason, wrong / CONTROL_HZ or None)


def _undoubting(policy: Policy) -> Policy:
    if not isinstance(policy, TrackingPolicy):
        return type(policy)(policy.networks, {})
    return _Undoubting(policy.networks, policy.training)


def _count(task: str, seeds: range, faulty: range) -> Counter[str]:
    policy = load_policy(task)
    undoubting = _undoubting(policy)
    env, counts = env_for(policy.spec), Counter[str]()
    for fault in FAULTS:
        for seed in seeds if fault == "none" else faulty:
            played = play(env, policy, fault, seed)
            is_doubted = played.reason is not None
            counts.update(done=played.is_done, falsely_done=played.is_done and not played.is_solved)
            if played.is_solved or (is_doubted and play(env, undoubting, fault, seed).is_solved):
                counts.update(successes=1, false_doubts=is_doubted)
            elif played.seconds_wrong is None:
                counts.update(own_failures=1, own_doubted=is_doubted)
            else:
                is_in_time = is_doubted and played.seconds_wrong <= _IN_TIME
                counts.update(made_to_fail=1, doubted_in_time=is_in_time, doubted=is_doubted)
    print(task, dict(counts), file=sys.stderr)
    return counts


def _rates(counts: Counter[str]) -> dict[str, str]:
    pairs = {
        "doubted_in_time": "made_to_fail",
        "doubted": "made_to_fail",
        "own_doubted": "own_failures",
        "false_doubts": "successes",
        "falsely_done": "done",
    }
    return {
        name: describe_rate(counts[name], counts[of]) if counts[of] else "0/0"
        for name, of in pairs.items()
    }


def measure(seed: int, episodes: int, faulty: int, free: int) -> dict[str, Any]:
    seeds, names = range(seed, seed + episodes), [task + FREE * free for task in TASKS]
    counts = {name: _count(name, seeds, seeds[:faulty]) for name in names}
    counts["all"] = sum(counts.values(), Counter())
    return {task: _rates(each) for task, each in counts.items()}


if __name__ == "__main__":
    main(measure, seed=3000, episodes=30, faulty=5, free=0)
