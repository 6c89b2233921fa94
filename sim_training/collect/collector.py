"""Plays training episodes. A round depends only on its number and the weights that it is given."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from policy_core.runtime.filter_inputs import finger_gap
from policy_core.runtime.output import PolicyOutput
from policy_core.runtime.parts import build_networks, build_policy
from policy_core.spec import PolicySpec, Tolerance
from sim_training.collect.exploration import HeldActions
from sim_training.collect.labeller import labeller
from sim_training.collect.rollout import Decision, roll_out, training_seed
from sim_training.collect.second_view import orbited
from sim_training.collect.state import state_of
from sim_training.envs.env import Observation, Outcome, TaskEnv
from sim_training.envs.real_arm import BASE_ABOVE_TABLE
from sim_training.envs.rig import CameraRig, FixedRig
from sim_training.learning.episodes import Episode
from sim_training.methods import find_method
from sim_training.randomisation import Look, clutter, find_look
from sim_training.randomisation.depth_sensor import training_noise
from sim_training.runs.plan import RunPlan
from sim_training.runs.task_checks import check_task
from sim_training.tasks.pruning import pruned

_SETTLING_STEPS = 4  # robosuite drops its objects from a little way up.


def spec_for(plan: RunPlan, env: TaskEnv, **differences: Any) -> PolicySpec:
    """Of the policy that this run trains in this environment."""
    method = find_method(plan.settings.method)
    return PolicySpec(
        task=plan.task.name,
        camera=env.camera,
        depth_range=plan.depth_range,
        concepts=(),
        action_size=env.scene.action_size,
        free_actions=env.scene.free_actions(plan.settings.frozen),
        architecture=plan.settings.architecture,
        mounting=env.scene.mounting,
        view=method.view,
        networks=method.networks,
    ).model_copy(update=differences)


class Collector:
    """The usual source of episodes: the student in the simulator, with any teacher at its side.

    Another view or kind of task overrides some of its public methods.
    """

    def __init__(self, plan: RunPlan) -> None:
        self.plan, self.settings = plan, plan.settings
        task, settings = plan.task, plan.settings
        self._look, self._plain = self.make_look(settings.look), self.make_look("train")
        self._base = plan.base_above_table or BASE_ABOVE_TABLE
        learned = pruned(task, **settings.concepts.model_dump())
        # A critic on state knows the task's own concepts, whichever the policy learns.
        measured = task.spatial_concepts | learned.spatial_concepts
        has_concepts = settings.architecture.concept_head != "none"
        shapes = [clutter.shapes()] if settings.collection.clutter_share else []
        things = (*learned.things, *shapes)
        self.env = TaskEnv(
            replace(learned, spatial_concepts=measured, things=things),
            camera=plan.camera,
            image_size=settings.architecture.image_size,
            spawn=settings.spawn,
            base_above_table=self._base,
            rig=self.make_rig(),
        )
        check_task(self.env.scene)
        self._clutter = clutter.Clutter(self.env.scene, self.env.camera) if shapes else None
        self._is_cluttered = False
        self.spec = self.make_spec(tuple(learned.spatial_concepts) if has_concepts else ())
        self.policy = build_policy(build_networks(self.spec).eval())
        self._labeller = labeller(plan, self.env.scene)
        self._learned = [list(measured).index(name) for name in self.spec.concepts]
        self._free = list(self.spec.free_actions)

    def make_look(self, name: str) -> Look:
        look, shake = find_look(name), self.settings.collection.camera_shake
        return replace(look, camera_metres=max(look.camera_metres, shake))

    def make_rig(self) -> CameraRig:
        return FixedRig()

    def make_spec(self, concepts: tuple[str, ...]) -> PolicySpec:
        look = self._look
        tolerance = Tolerance(
            camera_metres=look.camera_metres,
            camera_degrees=look.camera_degrees,
            base_above_table=self._base if look.real_arm else Tolerance().base_above_table,
        )
        return spec_for(self.plan, self.env, concepts=concepts, tolerance=tolerance)

    def collect(self, number: int, weights: dict[str, np.ndarray]) -> list[Episode]:
        return self.collect_some(
            number, weights, range(self.settings.collection.episodes_per_round)
        )

    def collect_some(
        self, number: int, weights: dict[str, np.ndarray], indices: Iterable[int]
    ) -> list[Episode]:
        """Each episode seeds itself, so any process may play it."""
        self.policy.networks.load_arrays(weights)
        self.steps_done, episodes = number * self.plan.steps_per_round, []
        for index in indices:
            self.rng = np.random.default_rng([self.settings.seed, number, index, 0])
            episodes.append(self.play())
        return episodes

    def play(self) -> Episode:
        """One episode, in which the student or its teacher drives."""
        env, collection, free = self.env, self.settings.collection, self._free
        first = self.begin()
        hold = HeldActions(len(free), self.plan.held_share(self.steps_done), self.rng)
        ends_early = collection.early_end_share and self.rng.random() < collection.early_end_share

        def decide(past: np.ndarray, last: Outcome) -> Decision:
            seen = self.observe() if env.steps else first
            out = self.answer(seen)
            own, state = out.action[free], self.state(past, last.reward)
            taught = own if self._labeller is None else self._labeller(state)
            action = hold(self._explore(taught if self._teacher_drives else own))
            is_last = env.steps >= collection.episode_steps or bool(ends_early and last.succeeded)
            columns = self.columns(seen, out)
            return Decision(columns, state, own, taught.astype("f4"), action, is_last)

        return roll_out(decide, self._act, self._no_past_actions())

    def begin(self) -> Observation:
        """Draw an episode, reset the env and the policy, and return the first frame."""
        rng, settings = self.rng, self.settings
        look = self._plain if rng.random() < settings.collection.plain_share else self._look
        seed = training_seed(rng)
        if self._clutter is not None:
            self._clutter.clear()
        seen, _ = self.env.reset(seed=seed, options={"look": look})
        if self._clutter is not None:
            self._is_cluttered = rng.random() < settings.collection.clutter_share
            seen = self.observe() if self._is_cluttered else seen
        self.policy.reset()
        self._teacher_drives = self.teacher_drives()
        self._noise = 0 if look.real_depth else rng.uniform(0, settings.augmentation.depth_noise)
        self._second = orbited(self.spec, rng) if settings.collection.second_view else None
        return seen

    def teacher_drives(self) -> bool:
        return self.rng.random() > self.plan.progress(self.steps_done)

    def observe(self) -> Observation:
        if self._clutter is not None and self._is_cluttered:
            self._clutter.scatter(int(self.rng.integers(3, clutter.MOST + 1)), self.rng)
            self.env.renderer.refresh()
        return self.env.observe()

    def answer(self, seen: Observation) -> PolicyOutput:
        return self.policy.step(seen["rgb"], self.sensed(seen["depth"]), **self.env.told())

    def sensed(self, depth: np.ndarray) -> np.ndarray:
        """With this episode's noise."""
        return training_noise(depth, self._noise, self.rng) if self._noise else depth

    def columns(self, seen: Observation, out: PolicyOutput) -> dict[str, np.ndarray]:
        """What replay keeps of a frame."""
        learning = self.settings.learning
        columns = {
            "rgb": out.frame.rgb,
            "depth_mm": out.frame.depth_mm.astype(np.int16),
            "true_mask": seen["mask"].astype(np.uint8),
            "concepts": seen["concepts"][self._learned],
        }
        if learning.masker_batch:
            mask = seen["mask"] if self.steps_done < learning.masker_warmup_steps else out.mask
            columns["mask"] = np.rint(mask * 255.0).astype(np.uint8)
        if out.measured is not None:
            columns |= {"measured": out.measured, "filtered": np.array([*out.concepts.values()])}
            columns["finger_gap"] = np.array(finger_gap(self.env.told().get("robot")), "f4")
        if self._second is not None:
            aside = self.env.observe(mask=False, camera=self._second)
            columns["second_rgb"] = aside["rgb"]
            columns["second_depth_mm"] = np.rint(1000 * self.sensed(aside["depth"])).astype("i2")
        return columns

    def _explore(self, action: np.ndarray) -> np.ndarray:
        if self._labeller is None and self.steps_done < self.settings.collection.random_steps:
            return self.rng.uniform(-1, 1, action.shape).astype(np.float32)
        noise = self.rng.normal(0, self.plan.noise(self.steps_done), action.shape)
        return np.clip(action + noise, -1, 1).astype(np.float32)

    def commit(self, free_action: np.ndarray) -> None:
        """Tell the policy what is done from its last frame until its next."""
        self.policy.overrule(free_action)
        for _ in range(self.settings.architecture.action_repeat - 1):
            self.policy.hold()

    def _act(self, free_action: np.ndarray) -> Outcome:
        """Early in an episode the objects are then laid anew, so that it shows many layouts."""
        env, collection = self.env, self.settings.collection
        self.commit(free_action)
        outcome = env.repeat(free_action, self._free, self.settings.architecture.action_repeat)
        if _SETTLING_STEPS <= env.steps < collection.shuffle_steps:
            env.scene.shuffle(self.rng)
        elif env.task.loose and env.steps < collection.spin_steps:
            env.scene.spin(env.task.loose, self.rng.uniform(0, 2 * np.pi))
        return outcome

    def _no_past_actions(self) -> np.ndarray:
        return np.zeros((self.settings.architecture.action_history, len(self._free)), np.float32)

    def state_size(self) -> int:
        return len(self.state(self._no_past_actions(), 0.0))

    def state(self, past_actions: np.ndarray, reward: float) -> np.ndarray:
        return state_of(self.env.scene, len(self.plan.task.spatial_concepts), past_actions, reward)
