"""Judges Pick, through the same `Policy.step` that a robot calls. A doubt ends an episode, as it
would hold a real arm, and counts as a failure."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from policy_core.geometry.world import TABLE_Z
from policy_core.intervals import wilson_interval
from policy_core.pick.terms import grasp_height
from policy_core.reasons import Reason
from policy_core.runtime.output import PolicyOutput
from policy_core.runtime.policy import Policy
from policy_core.spec import CONTROL_HZ
from sim_training.evaluation.traces import Trace
from sim_training.pick.env import PickEnv
from sim_training.pick.teacher import teacher
from sim_training.randomisation import Look

_TRACE_EVERY = 4


@dataclass(frozen=True)
class PickResult:
    seed: int
    thing: str
    success: bool
    steps: int
    doubt: str | None
    reason: Reason | None
    reflex: bool
    disturbance_mm: float
    """How far any other thing was moved."""


def step(env: PickEnv, policy: Policy) -> PolicyOutput:
    """Show the policy what the camera and the arm now give."""
    rgb, depth, _ = env.capture(geoms=False)
    return policy.step(rgb, depth, **env.told())


def play_pick(
    env: PickEnv, policy: Policy | None, look: Look, seed: int, trace: Trace | None = None
) -> PickResult:
    """Without a policy, the teacher plays, at a student's pace."""
    env.reset(seed=seed, options={"look": look})
    if policy is not None:
        policy.reset(env.target, env.place)
    action, doubt, reason, succeeded, reflex = np.zeros(7), None, None, False, False
    while not (succeeded or reflex or env.steps >= env.horizon):
        if policy is None:
            action = action if env.steps % 2 else teacher(env.scene)
        elif policy.decides_next:
            out = step(env, policy)
            action, doubt, reason = out.action, out.doubt, out.reason
            if trace is not None and (doubt or env.steps % _TRACE_EVERY == 0):
                concepts = np.array([out.concepts[name] for name in trace.names])
                trace.add(env.steps / CONTROL_HZ, out.frame.rgb, out.mask, concepts, _truth(env))
            if doubt:
                break
        else:
            action = policy.hold()
        _, succeeded, reflex = env.advance(action)
    name, moved = env.table.things[env.table.target].name, env.table.disturbance(env.scene.data)
    return PickResult(
        seed, name, succeeded, env.steps, doubt, reason, reflex, round(1000 * moved, 1)
    )


def play_pick_traced(env: PickEnv, policy: Policy, look: Look, seed: int) -> Trace:
    trace = Trace(f"{look.name}, seed {seed}", ("gripper", "target"), look.name)
    result = play_pick(env, policy, look, seed, trace)
    trace.title += f", {result.thing}"
    trace.success, trace.reflex, trace.doubt = result.success, result.reflex, result.doubt
    return trace


def _truth(env: PickEnv) -> np.ndarray:
    """The gripper and the grasp, where the policy's calibration would have them."""
    table = env.table
    height = grasp_height(TABLE_Z + table.things[table.target].height, TABLE_Z) - TABLE_Z
    grasp = table.pose(env.scene.data, table.target).apply((0, 0, height))
    return (env.told_camera @ env.true_camera.inverse()).apply(
        [env.scene.grip_pose().position, grasp]
    )


def summarise_picks(results: Sequence[PickResult]) -> dict[str, Any]:
    successes = sum(result.success for result in results)
    tries = Counter(result.thing for result in results)
    wins = Counter(result.thing for result in results if result.success)
    return {
        "episodes": len(results),
        "successes": successes,
        "success_interval": [round(end, 3) for end in wilson_interval(successes, len(results))],
        "mean_steps": round(float(np.mean([result.steps for result in results])), 1),
        "doubts": sum(result.doubt is not None for result in results),
        "reflexes": sum(result.reflex for result in results),
        "by_thing": {name: [wins[name], tries[name]] for name in sorted(tries)},
        "failures": [asdict(result) for result in results if not result.success],
    }
