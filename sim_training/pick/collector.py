"""Pick's source of episodes: the actor follows keyframes to a true grasp, and each of its
transitions carries some of the synthetic data set, which is unrelated to it."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from policy_core.geometry.pose import Pose
from policy_core.pick.config import FollowConfig
from policy_core.pick.execute.follower import Follower
from policy_core.pick.plan.keyframes import APPROACH_LEAD, Keyframe
from policy_core.pick.terms import ACTOR_INPUT_SIZE, CONCEPTS
from policy_core.runtime.parts import build_networks
from policy_core.spec import Tolerance
from sim_training.collect.collector import spec_for
from sim_training.collect.rollout import Decision, roll_out, training_seed
from sim_training.envs.env import Outcome
from sim_training.envs.real_arm import BASE_ABOVE_TABLE
from sim_training.learning.episodes import Episode, not_judged
from sim_training.pick.env import pick_env
from sim_training.pick.objects.files import read_objects
from sim_training.pick.objects.shapes import generate
from sim_training.pick.settings import PickSettings
from sim_training.pick.synthetic.prints import any_prints
from sim_training.pick.synthetic.samples import Sample, draw_samples
from sim_training.pick.task import among
from sim_training.pick.teacher import script
from sim_training.pick.top_down_teacher import true_input
from sim_training.runs.plan import RunPlan

_SOLID_OBJECTS = 6
_GRASPS_A_PICTURE = 5
_PRINTS = 60
_CLOSING_FRAMES = 9
_RANDOM_SHARE = 0.04  # Of a new run's rounds, in which grasps are tried without the scorer.


class PickCollector:
    """Each round has the same number of decisions, so its last episode is cut short."""

    def __init__(self, plan: RunPlan) -> None:
        assert isinstance(plan.settings, PickSettings)
        self._plan, self._settings = plan, plan.settings
        self._own = read_objects(self._settings.things)
        rng = np.random.default_rng(plan.settings.seed)
        targets = [generate(rng) for _ in range(_SOLID_OBJECTS)]
        self._env = pick_env(among(targets, rng), look=plan.settings.look)
        tolerance = Tolerance(base_above_table=BASE_ABOVE_TABLE)
        self.spec = spec_for(plan, self._env, concepts=CONCEPTS, tolerance=tolerance)
        self._networks = build_networks(self.spec).eval()

    def state_size(self) -> int:
        return ACTOR_INPUT_SIZE

    def collect(self, number: int, weights: dict[str, np.ndarray]) -> list[Episode]:
        self._networks.load_arrays(weights)
        rng = np.random.default_rng([self._settings.seed, number, 0, 0])
        left = max(2, self._plan.steps_per_round // 2)
        is_random = number < _RANDOM_SHARE * self._plan.rounds and not self._settings.start_from
        columns, episodes = self._samples(left, is_random, rng), list[Episode]()
        while left >= 2:
            episode = self._play(left, number * self._plan.steps_per_round, rng)
            rows = slice(left - len(episode["reward"]), left)
            episode, left = episode | {k: each[rows] for k, each in columns.items()}, rows.start
            is_cut = not (left or episode["succeeded"][-1])
            episodes.append(not_judged(episode) if is_cut else episode)
        return episodes

    def _samples(self, rows: int, is_random: bool, rng: Generator) -> Sample:
        def score(features: Sample) -> np.ndarray:
            return self._networks.call("scorer", **features)["logits"][:, 0]

        wanted, patterns = rows * self._settings.stills_per_moment, any_prints(_PRINTS, rng)
        pictures, grasps = list[Sample](), list[Sample]()
        while len(pictures) < wanted or len(grasps) < wanted * _GRASPS_A_PICTURE:
            drawn = draw_samples(rng, self._own, patterns, None if is_random else score)
            pictures, grasps = pictures + drawn[0], grasps + drawn[1]
        return {
            name: np.array([each[name] for each in kind[:count]]).reshape(rows, -1, *first.shape)
            for kind, count in ((pictures, wanted), (grasps, wanted * _GRASPS_A_PICTURE))
            for name, first in kind[0].items()
        }

    def _play(self, most: int, steps_done: int, rng: Generator) -> Episode:
        env, scene = self._env, self._env.scene
        env.begin(training_seed(rng))
        reach, lift = self._keyframes(rng)
        follower = Follower(scene.grip_pose(), reach, FollowConfig())
        teacher_drives = rng.random() > self._plan.progress(steps_done)
        decisions = closing = 0

        def decide(past: np.ndarray, last: Outcome) -> Decision:
            nonlocal decisions, closing, follower
            follower.update(scene.grip_pose(), was_driven=True)
            decisions += 1
            closing += bool(closing or follower.has_arrived or follower.is_stalled)
            if closing == _CLOSING_FRAMES:
                follower = Follower(scene.grip_pose(), [lift], FollowConfig())
            state, fingers = follower.actor_input().packed(), 1 if closing else -1
            own = self._networks.call("actor", inputs=state[None])["action"]
            own, taught = (
                np.append(each, fingers).astype("f4") for each in (own, script(state[None]))
            )
            noise = rng.normal(0, self._plan.noise(steps_done), own.shape)
            action = np.clip((taught if teacher_drives else own) + noise, -1, 1).astype("f4")
            seen = {"concepts": np.tile(lift.pose.position, (len(CONCEPTS), 1)).astype("f4")}
            return Decision(seen, state, own, taught, action, last.succeeded or decisions == most)

        def repeat(action: np.ndarray) -> Outcome:
            return env.repeat(action, list(range(len(action))), 2)

        return roll_out(decide, repeat, np.zeros((0, self.spec.action_size), "f4"))

    def _keyframes(self, rng: Generator) -> tuple[list[Keyframe], Keyframe]:
        """To the target's true grasp from above, by way of a tilted pose, and then up."""
        grip, truth = self._env.scene.grip_pose(), true_input(self._env.scene)
        turned = Pose.from_rotvec(grip.position + truth[:3], truth[3:6])
        grasp = Pose(turned.position, turned.rotation @ grip.rotation)
        tilted = Pose.from_rotvec((0, 0, 0), rng.normal(0, 0.25, 3)).rotation @ grasp.rotation
        height = max(grip.position[2], grasp.position[2] + 0.1)
        over = Pose(np.append(grasp.position[:2], height), tilted)
        pregrasp, lifted = (Pose(np.array([0, 0, up])) @ grasp for up in (0.07, 0.12))
        reach = [
            Keyframe("over", over),
            Keyframe("pregrasp", pregrasp, tolerance=0.006),
            Keyframe("grasp", grasp, APPROACH_LEAD, 0.002, creep=0.01),
        ]
        return reach, Keyframe("lift", lifted)
