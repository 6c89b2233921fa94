"""Judges Pick among a user's objects or generated ones, and reports each failure by its object."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from policy_core.errors import InputError
from policy_core.intervals import describe_rate
from policy_core.io.cell import Cell
from policy_core.pick.doubts import stage_of
from policy_core.runtime.parts import load_policy
from sim_training.evaluation.preview import Glimpse
from sim_training.evaluation.runner import EpisodeResult, count_outcomes
from sim_training.free_view.evaluator import FreeViewEvaluator
from sim_training.pick.objects import Goal, SceneKind
from sim_training.pick.objects.files import read_objects
from sim_training.pick.task import PICK, to_judge, usual_scene

if TYPE_CHECKING:
    from policy_core.runtime.policy import Policy
    from policy_core.safety import Limits
    from policy_core.spec import PolicySpec
    from sim_training.evaluation.traces import Trace
    from sim_training.pick.env import PickEnv
    from sim_training.randomisation import Look
    from sim_training.runs.plan import RunPlan

_PREVIEW_STEPS = 10
_OF_A_FAILURE = (
    "seed",
    "thing",
    "success",
    "steps",
    "doubt",
    "reason",
    "stage",
    "reflex",
    "disturbance_mm",
    "was_in_view",
)


@dataclass(frozen=True, kw_only=True)
class PickResult(EpisodeResult):
    thing: str
    """The target's name, as `--things` gave it."""
    disturbance_mm: float
    """How far any other object was moved."""
    stage: str | None
    """The stage that failed."""
    was_in_view: bool
    """The camera could see the target and any place. No scene is drawn again where it cannot."""


@dataclass
class PickEvaluator(FreeViewEvaluator):
    things: Sequence[str] = ()
    goal: Goal = "lift"
    scene: SceneKind | None = None

    def __post_init__(self) -> None:
        if self.spawn is not None:
            raise InputError("--spawn is not for Pick, whose target lies anywhere in the workspace")
        self._scene = self.scene or usual_scene(bool(self.things), self.goal)
        if self.goal != "lift" and self._scene != "spaced":
            raise InputError(
                f"--goal {self.goal} needs --scene spaced, which leaves room for a place"
            )
        self._objects = read_objects(self.things)  # A bad one is refused before robosuite loads.

    def default_looks(self, usual: Sequence[str]) -> Sequence[str]:
        return ("deploy",)

    def check_looks(self, looks: Sequence[Look]) -> None:
        if any(look.clutter for look in looks):
            raise InputError(
                "the preset 'clutter' is not for Pick, whose scenes have clutter of their own"
            )

    def make_env(self, spec: PolicySpec, limits: Limits | None = None) -> PickEnv:
        """A checkpoint of Pick runs in every cell, so nothing of its own cell is used."""
        return self._make_env(None)

    def preview_env(self, plan: RunPlan, cell: Cell | None) -> PickEnv:
        if cell and self.cameras:
            raise InputError("--cell and --cameras each say where the camera stands. Give one")
        env = self._make_env(cell)
        for each in self._objects[: len(self.things)]:
            width, height = 1000 * each.grips.widths.min(), 1000 * each.height
            print(
                f"{each.name}: as it lies, {height:.0f} mm high and {width:.0f} mm across the grasp"
            )
        return env

    def _make_env(self, cell: Cell | None) -> PickEnv:
        from sim_training.envs.free_rig import FreeRig
        from sim_training.pick.env import in_cell, pick_env

        task, rig = to_judge(self._objects, self.seed, self._scene), FreeRig(**self.rig_options())
        options: dict[str, Any] = {"goal": self.goal, "simulator": self.simulator}
        return in_cell(task, rig, cell, **options) if cell else pick_env(task, rig, **options)

    def begin(self, env: PickEnv, look: str | Look, seed: int) -> None:
        env.begin(seed, look)
        self._was_in_view = env.scenario.is_in_view()

    def scores_mask(self, policy: Policy) -> bool:
        """Its mask is in the virtual camera, of which the simulator knows nothing."""
        return False

    def play(self, env: PickEnv, policy: Policy, *episode: Any, **options: Any) -> PickResult:
        """Pick is judged by its success alone, so that always ends the episode."""
        options["until_success"] = True
        policy.use_cell(Cell.trained_for(policy.spec))  # The arm is behind its safety filter.
        result, table = super().play(env, policy, *episode, **options), env.scenario.table
        moved = round(1000 * table.disturbance(env.scene.data), 1)
        # Without a doubt, a wrong object was verify's to notice, and the rest was the motion's.
        stage = "verify" if table.has_lifted_another(env.scene.data) else "execute"
        stage = stage_of(result.reason) if result.reason else stage
        name = table.target_object.name
        return PickResult(
            **vars(result),
            thing=name,
            disturbance_mm=moved,
            stage=None if result.success else stage,
            was_in_view=self._was_in_view,
        )

    def trace(self, env: PickEnv, policy: Policy, look: Look, seed: int) -> Trace:
        policy.use_cell(Cell.trained_for(policy.spec))
        trace = super().trace(env, policy, look, seed)
        trace.title += f", {env.scenario.table.target_object.name}"
        trace.total_reward = None
        return trace

    def summarise(self, results: Iterable[PickResult], *, until_success: bool) -> dict[str, Any]:
        results = list(results)
        tries = Counter(result.thing for result in results)
        wins = Counter(result.thing for result in results if result.success)
        failures = [result for result in results if not result.success]
        in_view = [result for result in results if result.was_in_view]
        return count_outcomes(results) | {
            "doubts": sum(result.doubt is not None for result in results),
            "in_view": [sum(each.success for each in in_view), len(in_view)],
            "failures_by_stage": dict(Counter(result.stage for result in failures)),
            "by_thing": {name: [wins[name], tries[name]] for name in sorted(tries)},
            "failures": [{key: getattr(each, key) for key in _OF_A_FAILURE} for each in failures],
        }

    def describe(self) -> dict[str, Any]:
        names = [Path(each).name for each in self.things or ["generated"]]
        return super().describe() | {"things": names, "goal": self.goal, "scene": self._scene}

    def print_report(self, report: dict[str, Any]) -> None:
        print(
            f"{report['policy']}, to {self.goal} in {self._scene} scenes, "
            f"in the {self.simulator} simulator"
        )
        for look, result in report["looks"].items():
            print(f"{look}: {describe_rate(result['successes'], result['episodes'])}")
            if result["in_view"][1] < result["episodes"]:
                successes, episodes = result["in_view"]
                print(
                    f"  where the camera could see the target and any place: {successes}/{episodes}"
                )
            if stages := result["failures_by_stage"]:
                print("  failures by stage:", ", ".join(f"{k} {n}" for k, n in stages.items()))
            for each in result["failures"]:
                print(f"  seed {each['seed']}, {each['thing']}: {_cause(each)}")

    def glimpse(self, env: PickEnv, look: Look, seed: int) -> Glimpse:
        """The shipped checkpoint's mask, soon after a click on the target."""
        env.begin(seed, look)
        self._shipped.reset(**env.scenario.request())
        out = [self._shipped.answer(env.frame()) for _ in range(_PREVIEW_STEPS)][-1]
        seen, rig = env.observe(), env.rig
        click = rig.lens.project(rig.pose.inverse().apply(env.scenario.target))
        title = f"seed {seed}, {env.scenario.table.target_object.name}"
        return Glimpse(title, seen["rgb"], seen["depth"], out, click)

    @cached_property
    def _shipped(self) -> Policy:
        return load_policy(PICK.name)


def _cause(failure: dict[str, Any]) -> str:
    late = f"it ran out of time, and moved other objects by {failure['disturbance_mm']:.0f} mm"
    return failure["doubt"] or ("a contact set off the reflex" if failure["reflex"] else late)
