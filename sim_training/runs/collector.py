"""Plays training episodes. A round depends only on its number and the weights that it is given."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from policy_core.networks import PolicyNetworks
from policy_core.policy import Policy
from policy_core.spec import PolicySpec, Tolerance
from sim_training.env import TaskEnv, shaken
from sim_training.learning.replay import Episode
from sim_training.looks import find_look
from sim_training.looks.depth_sensor import training_noise
from sim_training.looks.real_arm import BASE_ABOVE_TABLE
from sim_training.runs.exploration import HeldActions
from sim_training.runs.plan import RunPlan
from sim_training.runs.second_view import orbited
from sim_training.tasks.pruning import pruned

# Evaluation's seeds are small numbers, so no training episode is one of its episodes.
_FIRST_TRAINING_SEED = 2**32


class Collector:
    def __init__(self, plan: RunPlan) -> None:
        self._plan, self._settings = plan, plan.settings
        task, settings = plan.task, plan.settings
        shake = settings.collection.camera_shake
        self._look, self._plain = (
            shaken(find_look(name), shake) for name in (settings.look, "train")
        )
        base = plan.base_above_table or BASE_ABOVE_TABLE
        learned = pruned(task, settings.concepts.visual, settings.concepts.spatial)
        # A critic on state knows the task's own concepts, whichever the policy learns.
        measured = task.spatial_concepts | learned.spatial_concepts
        has_concepts = settings.architecture.concept_head != "none"
        names = tuple(learned.spatial_concepts) if has_concepts else ()
        self._learned = [list(measured).index(name) for name in names]
        self._env = TaskEnv(
            replace(learned, spatial_concepts=measured),
            camera=plan.camera,
            image_size=settings.architecture.image_size,
            spawn=settings.spawn,
            base_above_table=base,
        )
        scene = self._env.scene
        tolerance = Tolerance(
            camera_metres=self._look.camera_metres, camera_degrees=self._look.camera_degrees
        )
        self.spec = PolicySpec(
            task=task.name,
            camera=self._env.camera,
            depth_range=plan.depth_range,
            concepts=names,
            action_size=scene.action_size,
            free_actions=scene.free_actions(settings.frozen),
            architecture=settings.architecture,
            mounting=scene.mounting,
            tolerance=tolerance.model_copy(
                update={"base_above_table": base} if self._look.real_arm else {}
            ),
        )
        self._policy = Policy(PolicyNetworks(self.spec).eval())
        self._teacher = None if settings.teacher == "none" else task.teacher
        self._free = list(self.spec.free_actions)

    def collect(self, number: int, weights: dict[str, np.ndarray]) -> list[Episode]:
        self._policy.networks.load_state_dict({k: torch.from_numpy(v) for k, v in weights.items()})
        steps = number * self._plan.steps_per_round
        return [
            self._play(steps, np.random.default_rng([self._settings.seed, number, index, 0]))
            for index in range(self._settings.collection.episodes_per_round)
        ]

    def _play(self, steps: int, rng: np.random.Generator) -> Episode:
        env, policy, settings = self._env, self._policy, self._settings
        sizes = settings.architecture
        look = self._plain if rng.random() < settings.collection.plain_share else self._look
        seed = int(rng.integers(_FIRST_TRAINING_SEED, 2**62))
        seen, _ = env.reset(seed=seed, options={"look": look})
        policy.reset()
        teacher_drives = rng.random() > self._plan.progress(steps)
        depth_noise = 0 if look.real_depth else rng.uniform(0, settings.augmentation.depth_noise)
        past = np.zeros((sizes.action_history, len(self._free)), np.float32)
        hold = HeldActions(len(self._free), self._plan.held_share(steps), rng)
        second = orbited(self.spec, rng) if settings.collection.second_view else None

        def sensed(depth: np.ndarray) -> np.ndarray:
            return training_noise(depth, depth_noise, rng) if depth_noise else depth

        rows: dict[str, list[Any]] = defaultdict(list)
        reward, succeeded, reflex = 0.0, False, False
        while True:
            out = policy.step(seen["rgb"], sensed(seen["depth"]))
            own = out.action[self._free]
            taught = own if self._teacher is None else self._teacher(env.scene)[self._free]
            action = hold(self._explore(taught if teacher_drives else own, steps, rng))
            row = {
                "rgb": out.frame.rgb,
                "depth_mm": out.frame.depth_mm.astype(np.int16),
                "true_mask": seen["mask"].astype(np.uint8),
                "concepts": seen["concepts"][self._learned],
                "state": self._state(past, reward),
                "past_actions": past,
                "policy_action": own,
                "teacher_action": taught.astype(np.float32),
                "action": action,
                "ended": reflex,
                "succeeded": succeeded,
            }
            if settings.learning.masker_batch:
                mask = seen["mask"] if steps < settings.learning.masker_warmup_steps else out.mask
                row["mask"] = np.rint(mask * 255.0).astype(np.uint8)
            if second is not None:
                aside = env.observe(mask=False, camera=second)
                row["second_rgb"] = aside["rgb"]
                row["second_depth_mm"] = np.rint(1000 * sensed(aside["depth"])).astype(np.int16)
            done = reflex or env.steps >= settings.collection.episode_steps
            if not done:
                reward, succeeded, reflex = self._repeat(action)
            for name, value in (row | {"reward": np.float32(0 if done else reward)}).items():
                rows[name].append(value)
            if done:
                return {name: np.array(values) for name, values in rows.items()}
            if env.task.loose and env.steps < settings.collection.spin_steps:
                env.scene.spin(env.task.loose, rng.uniform(0, 2 * np.pi))
            past, seen = np.vstack([action, past])[:-1], env.observe()

    def _explore(self, action: np.ndarray, steps: int, rng: np.random.Generator) -> np.ndarray:
        if self._teacher is None and steps < self._settings.collection.random_steps:
            return rng.uniform(-1, 1, action.shape).astype(np.float32)
        noise = rng.normal(0, self._plan.noise(steps), action.shape)
        return np.clip(action + noise, -1, 1).astype(np.float32)

    def _repeat(self, free_action: np.ndarray) -> tuple[float, bool, bool]:
        """Hold an action, and return its mean reward, success and reflex."""
        repeat, total = self._settings.architecture.action_repeat, 0.0
        self._policy.overrule(free_action)
        action = np.zeros(self.spec.action_size)
        action[self._free] = free_action
        for step in range(repeat):
            outcome = self._env.advance(action if step == 0 else self._policy.hold())
            if outcome.reflex:
                break
            total += outcome.reward
        return total / repeat, outcome.succeeded, outcome.reflex

    def state_size(self) -> int:
        past = np.zeros((self._settings.architecture.action_history, len(self._free)))
        return len(self._state(past, 0.0))

    def _state(self, past_actions: np.ndarray, reward: float) -> np.ndarray:
        """What a critic on state knows, scaled to about 1."""
        scene = self._env.scene
        concepts = scene.concepts()[: len(self._plan.task.spatial_concepts)]
        offsets = (concepts[1:] - concepts[0]).ravel()
        parts = [(concepts - (0, 0, 0.85)).ravel() / 0.1, offsets / 0.1, np.tanh(offsets / 0.02)]
        for index, arm in enumerate(scene.arms):
            velocity = scene.grip_jacobian(index)[:3] @ scene.data.qvel[arm.dofs]
            parts += [velocity / 0.15, scene.grip_pose(index).rotation[:, ::2].ravel()]
            if arm.fingers.size:
                parts.append([scene.finger_gap(index) / 0.02 - 2, arm.gripper.current_action[0]])
        return np.concatenate([*parts, past_actions[:2].ravel(), [reward]], dtype="f4")
