"""Judges a policy, through the same `Policy.step` that a robot calls.

Commands check their flags with an evaluator, so it loads the simulator only when it needs one.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from policy_core.runtime.output import PolicyOutput
from policy_core.runtime.preprocessing import Frame, to_millimetres
from policy_core.safety import Limits
from policy_core.spec import CONTROL_HZ, PolicySpec, Tolerance
from sim_training.evaluation.preview import Glimpse
from sim_training.evaluation.runner import EpisodeResult, Until, run_episode, summarise
from sim_training.evaluation.table import print_table
from sim_training.evaluation.traces import Trace
from sim_training.plugins import load
from sim_training.randomisation import Look

if TYPE_CHECKING:
    from policy_core.io.cell import Cell
    from policy_core.runtime.policy import Policy
    from sim_training.envs.env import TaskEnv
    from sim_training.envs.rig import CameraRig
    from sim_training.runs.plan import RunPlan
    from sim_training.tasks import Task

    AnyEnv = TaskEnv[Any, Any]

EVALUATORS = {
    "free": "sim_training.free_view.evaluator:FreeViewEvaluator",
    "tracking": "sim_training.tracking.evaluator:TrackingEvaluator",
}
"""By a checkpoint's view, where that needs more than `Evaluator` and the task names none."""
_TRACE_EVERY = 4
_MASK_EVERY = 10  # Steps. In stock robosuite a true mask doubles the cost of a frame.


@dataclass
class Evaluator:
    """How one kind of policy is judged. Its fields are the command-line flags that it takes."""

    simulator: str = "fast"
    spawn: float | None = None
    seed: int = 0

    def default_looks(self, usual: Sequence[str]) -> Sequence[str]:
        return usual

    def check_looks(self, looks: Sequence[Look]) -> None:
        """Refuse any that means nothing for this kind of policy."""

    def make_rig(self) -> CameraRig | None:
        """None is the task's fixed camera."""
        return None

    def make_env(self, spec: PolicySpec, limits: Limits | None = None) -> AnyEnv:
        """A checkpoint's task, with its camera, concepts, workspace and base."""
        from sim_training.envs.env import TaskEnv
        from sim_training.envs.real_arm import BASE_ABOVE_TABLE
        from sim_training.tasks import find_task

        task, base = find_task(spec.task).as_trained(spec), spec.tolerance.base_above_table
        if base == Tolerance().base_above_table:  # Training never moved it, and `deploy` does.
            base = BASE_ABOVE_TABLE
        return TaskEnv(
            replace(task, limits=limits or task.limits),
            simulator=self.simulator,
            image_size=spec.image_size,
            spawn=self.spawn,
            base_above_table=base,
            rig=self.make_rig(),
        )

    def begin(self, env: AnyEnv, look: str | Look, seed: int) -> None:
        env.reset(seed=seed, options={"look": look})

    def scores_mask(self, policy: Policy) -> bool:
        return policy.spec.has_mask

    def masks(self, env: AnyEnv, out: PolicyOutput, true: np.ndarray) -> tuple[np.ndarray, ...]:
        """The policy's and the true one, in the same pixels."""
        return out.mask > 0.5, true

    def play(
        self,
        env: AnyEnv,
        policy: Policy,
        look: str | Look,
        seed: int,
        *,
        until_success: bool,
        trace: Trace | None = None,
    ) -> EpisodeResult:
        """One episode, with the errors of the policy's mask and concepts."""
        self.begin(env, look, seed)
        policy.reset(**env.scenario.request())
        names, overlaps, errors = _known_concepts(env, policy), [], []
        rows = [env.scenario.concept_names.index(name) for name in names]

        def act() -> PolicyOutput | np.ndarray:
            if not policy.decides_next:
                return policy.hold()
            scored = self.scores_mask(policy) and env.steps % _MASK_EVERY == 0
            seen = env.observe(mask=scored)
            out = policy.step(seen["rgb"], seen["depth"], **env.told())
            true = seen["concepts"][rows]
            predicted = np.reshape([out.concepts[name] for name in names], (-1, 3))
            errors.append(np.linalg.norm(predicted - true, axis=1))
            if trace is not None:
                sample = (env.steps / CONTROL_HZ, out.frame.rgb, out.mask, predicted, true)
                trace.offer(*sample, keep=env.steps % _TRACE_EVERY == 0)
            if scored:
                kept, mask = self.masks(env, out, seen["mask"] > 0)
                overlaps.append((kept & mask).sum() / max(1, (kept | mask).sum()))
            return out

        return replace(
            run_episode(env, act, Until.SUCCESS if until_success else Until.HORIZON),
            mask_iou=float(np.mean(overlaps)) if overlaps else None,
            concept_error_mm=dict(zip(names, (1000 * np.mean(errors, 0)).tolist(), strict=True)),
        )

    def trace(self, env: AnyEnv, policy: Policy, look: Look, seed: int) -> Trace:
        trace = Trace(f"{look.name}, seed {seed}", _known_concepts(env, policy), look.name)
        trace.end(self.play(env, policy, look, seed, until_success=False, trace=trace))
        return trace

    def summarise(self, results: Iterable[Any], *, until_success: bool) -> dict[str, Any]:
        return summarise(results, until_success=until_success)

    def describe(self) -> dict[str, Any]:
        """For a report. Files go by their names, which mean the same on any machine."""
        return {"simulator": self.simulator, "spawn": self.spawn, "first_seed": self.seed}

    def print_report(self, report: dict[str, Any]) -> None:
        print_table(report)

    def preview_env(self, plan: RunPlan, cell: Cell | None) -> AnyEnv:
        """The environment that this run would train in."""
        from sim_training.collect.collector import Collector

        return Collector(plan.for_cell(cell) if cell else plan).env

    def glimpse(self, env: AnyEnv, look: Look, seed: int) -> Glimpse:
        """No policy has been trained for this cell, so the mask is the one that it would learn."""
        seen, _ = env.reset(seed=seed, options={"look": look})
        frame = Frame(seen["rgb"], to_millimetres(seen["depth"]))
        out = PolicyOutput(np.zeros(0), seen["mask"].astype("f4"), {}, frame)
        return Glimpse(f"seed {seed}", seen["rgb"], seen["depth"], out)


def _known_concepts(env: AnyEnv, policy: Policy) -> tuple[str, ...]:
    """Those of the policy's concepts whose true positions the simulator has."""
    return tuple(name for name in policy.spec.concepts if name in env.scenario.concept_names)


def evaluator_class(task: str | Task, view: str | None = None) -> type[Evaluator]:
    from sim_training.tasks import find_task

    name = (find_task(task) if isinstance(task, str) else task).evaluator or EVALUATORS.get(
        view or ""
    )
    return load("evaluator", name) if name else Evaluator


def env_for(
    spec: PolicySpec,
    simulator: str = "fast",
    spawn: float | None = None,
    limits: Limits | None = None,
) -> TaskEnv:
    """A checkpoint's task, with its camera, concepts, workspace and base, and a cell's `limits`."""
    return evaluator_class(spec.task, spec.view)(simulator, spawn).make_env(spec, limits)


def play(
    env: AnyEnv, policy: Policy, look: str | Look, seed: int, *, until_success: bool
) -> EpisodeResult:
    """One episode, as `cggt evaluate` plays it. A doubt before success ends it as a failure."""
    evaluator = evaluator_class(env.task, policy.spec.view)()
    return evaluator.play(env, policy, look, seed, until_success=until_success)
