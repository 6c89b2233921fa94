"""Episodes in which the actor is told the true concepts, with noise. Each transition also carries
one of the detector's samples, which plays no part in it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from policy_core.errors import InputError
from policy_core.runtime.parts import build_networks
from policy_core.spec import Tolerance
from policy_core.tracking.actor_input import HAND_VALUES, actor_input
from policy_core.tracking.height_map import PIXEL, side_for
from sim_training.collect.collector import spec_for
from sim_training.collect.exploration import HeldActions
from sim_training.collect.rollout import Decision, roll_out, training_seed
from sim_training.envs.env import Outcome, TaskEnv
from sim_training.envs.free_rig import FreeRig
from sim_training.envs.real_arm import BASE_ABOVE_TABLE
from sim_training.learning.episodes import Episode, not_judged
from sim_training.randomisation import clutter
from sim_training.runs.plan import RunPlan
from sim_training.runs.task_checks import check_task
from sim_training.tasks.motions import OPEN, move
from sim_training.tracking.stills import Sample, Stills

_WIDEST = 256  # Pixels, which a checkpoint's picture may have.
_BIAS, _JITTER = 0.002, 0.0007  # Metres by which tracking errs: in an episode, and in each frame.
_AFTER_SUCCESS = 6  # Decisions, in which the hand learns to keep still.
_LONGEST_SEARCH = 16  # Decisions.
_MASSES, _FRICTIONS = (0.35, 1.2), (0.45, 1.1)  # Shares of robosuite's. Printed parts are least.


class TrackingCollector:
    def __init__(self, plan: RunPlan) -> None:
        self._plan, self._settings, task = plan, plan.settings, plan.task
        assert task.goal is not None and task.workspace is not None
        if (side := side_for(task.workspace)) > _WIDEST:
            raise InputError(
                f"{task.name}'s workspace is {side * PIXEL:.1f} m across its corners, and "
                f"{plan.settings.method} takes up to {_WIDEST * PIXEL:.1f} m. Use --method cggt"
            )
        self._env = env = TaskEnv(
            replace(task, things=(*task.things, clutter.shapes())),
            spawn=plan.settings.spawn,
            rig=FreeRig(),
        )
        check_task(env.scene)
        model, bodies = env.scene.model, self._object_bodies()
        self._rows = [list(task.spatial_concepts).index(name) for name in bodies]
        self._stills = Stills(env, list(bodies.values()), side)
        self.spec = spec_for(
            plan,
            env,
            concepts=(task.goal.hand, *bodies),
            tolerance=Tolerance(base_above_table=BASE_ABOVE_TABLE),
            architecture=plan.settings.architecture.model_copy(update={"image_size": side}),
        )
        self._networks, self._free = build_networks(self.spec).eval(), list(self.spec.free_actions)
        self._carried = model.body(bodies[task.goal.carried]).id
        self._stock = [
            each.copy() for each in (model.body_mass, model.body_inertia, model.geom_friction)
        ]

    def _object_bodies(self) -> dict[str, str]:
        """By the name of each spatial concept that is not the robot's."""
        scene, bodies = self._env.scene, {}
        model, robot = scene.model, scene.model.body_rootid[scene.arms[0].base]
        for name, point in scene.task.spatial_concepts.items():
            named = getattr(model, point.kind)(point.name)
            body = named.id if point.kind == "body" else int(named.bodyid[0])
            if model.body_rootid[body] != robot:
                bodies[name] = model.body(body).name
        return bodies

    def state_size(self) -> int:
        return HAND_VALUES + 3 * len(self.spec.concepts)

    def collect(self, number: int, weights: dict[str, np.ndarray]) -> list[Episode]:
        """As many steps as the round's episodes could have, so its last one is cut short."""
        self._networks.load_arrays(weights)
        rng = np.random.default_rng([self._settings.seed, number, 0, 0])
        left = max(2, self._plan.steps_per_round // self.spec.architecture.action_repeat)
        episodes = []
        while left >= 2:
            episode = self._play(left, number * self._plan.steps_per_round, rng)
            left -= len(episode["reward"])
            episodes.append(episode if left or episode["succeeded"][-1] else not_judged(episode))
        return episodes

    def _play(self, most: int, steps_done: int, rng: Generator) -> Episode:
        env, scene, collection = self._env, self._env.scene, self._settings.collection
        env.begin(
            training_seed(rng),
            "train" if rng.random() < collection.plain_share else self._settings.look,
        )
        self._draw_material(rng)
        mounting, teacher, free = scene.mounting, scene.task.teacher, self._free
        assert mounting is not None and teacher is not None
        teacher_drives = rng.random() > self._plan.progress(steps_done)
        hold = HeldActions(len(free), self._plan.held_share(steps_done), rng)
        # A search for a hidden object leaves the hand anywhere at about its home's height.
        viewpoint = (
            np.append(rng.uniform(*mounting.workspace)[:2] * (0, 1), 0) + mounting.home_position
        )
        searching = int(rng.integers(-_LONGEST_SEARCH, _LONGEST_SEARCH))
        bias = rng.normal(0, _BIAS * rng.random() ** 0.5, (len(self._rows), 3))
        samples, gap, decisions, solved = list[Sample](), scene.finger_gap(), 0, 0

        def decide(past: np.ndarray, last: Outcome) -> Decision:
            nonlocal gap, decisions, solved
            grip, true = scene.grip_pose(), scene.concepts()[self._rows]
            if not samples:
                samples.extend(
                    self._stills.draw(true, rng, rng.random() < collection.clutter_share)
                )
            told = true + bias + rng.normal(0, _JITTER, true.shape)
            state = actor_input(grip, (scene.finger_gap(), gap), told, mounting)
            gap, decisions, solved = scene.finger_gap(), decisions + 1, solved + last.succeeded
            own = self._networks.call("actor", inputs=state[None])["action"][0].clip(-1, 1)
            taught = teacher(scene)[free].astype("f4")
            noise = rng.normal(0, self._plan.noise(steps_done), own.shape)
            action = hold(np.clip((taught if teacher_drives else own) + noise, -1, 1).astype("f4"))
            if decisions <= searching:
                action = move(scene, viewpoint - grip.position, OPEN)[free].astype("f4")
            seen = samples.pop() | {"concepts": np.vstack([grip.position, true]).astype("f4")}
            is_last = (
                decisions == most
                or env.steps >= collection.episode_steps
                or solved > _AFTER_SUCCESS
            )
            return Decision(seen, state, own, taught, action, is_last)

        def repeat(action: np.ndarray) -> Outcome:
            return env.repeat(action, free, self.spec.architecture.action_repeat)

        return roll_out(decide, repeat, np.zeros((0, len(free)), "f4"))

    def _draw_material(self, rng: Generator) -> None:
        model, body = self._env.scene.model, self._carried
        (masses, inertias, frictions), share = self._stock, rng.uniform(*_MASSES)
        model.body_mass[body], model.body_inertia[body] = (
            masses[body] * share,
            inertias[body] * share,
        )
        geoms = model.geom_bodyid == body
        model.geom_friction[geoms] = frictions[geoms] * rng.uniform(*_FRICTIONS)
