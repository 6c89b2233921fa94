"""Recorded demonstrations as states and actions of our own scene."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from policy_core.errors import InputError
from policy_core.geometry.pose import Pose
from sim_training.demos.controllers import Controller
from sim_training.demos.files import Recorded, Recording
from sim_training.envs.env import TaskEnv
from sim_training.simulator.scene import Scene
from sim_training.simulator.snapshots import Snapshot

_NEVER_MOVED = re.compile(r"robot\d_base|table")
_CLEARED_METRES = 5  # robosuite keeps the objects that an episode lacks far off.
_CHECKED_STEPS, _MOST_DRIFT = 40, 0.002


class Shown(NamedTuple):
    """A state in which the scene now stands."""

    step: int
    action: np.ndarray
    """The mean of those that were taken until the next one."""
    reward: float
    """Of the state itself."""


class Demonstration:
    def __init__(self, recorded: Recorded, controllers: list[Controller], scene: Scene) -> None:
        """The scene has just been reset."""
        self._scene, self._layout = scene, recorded.layout
        self._check_fits(recorded)
        self.actions = _our_actions(recorded.actions, controllers, scene)
        start, count = Snapshot.of(scene), len(recorded.states)
        positions, velocities = (np.tile(each, (count, 1)) for each in start[:2])
        for name, (position, velocity) in self._layout.joints.items():
            joint, recorded_places = scene.model.joint(name), recorded.states[:, position]
            if np.abs(recorded_places[0]).max() < _CLEARED_METRES:
                first, dof = joint.qposadr[0], joint.dofadr[0]
                positions[:, first : first + recorded_places.shape[1]] = recorded_places
                velocities[:, dof : dof + len(joint.damping)] = recorded.states[:, velocity]
        self.snapshots = []
        for row, action in enumerate(self.actions):
            openings = Snapshot.of(scene).openings
            self.snapshots.append(Snapshot(positions[row], velocities[row], openings))
            for arm in (arm for arm in scene.arms if arm.fingers.size):
                arm.gripper.format_action(action[arm.first_action + 6, None])
        start.restore(scene)

    def lay(self) -> None:
        """After a reset, give the scene this demonstration's sizes and fixed places."""
        model, resized = self._scene.model, self._scene.task.box_sizes
        for body in map(model.body, range(1, model.nbody)):
            if (place := self._layout.places.get(body.name)) is not None:
                body.pos, body.quat = place.position, place.wxyz
        for geom in map(model.geom, range(model.ngeom)):
            if model.body(geom.bodyid[0]).name in resized:
                geom.size = self._layout.box_sizes.get(geom.name, geom.size)

    def show(self, steps: range) -> Iterator[Shown]:
        """Stand the scene in each of these states."""
        for step in steps:
            self.snapshots[step].restore(self._scene)
            action = self.actions[step : step + steps.step].mean(0)
            yield Shown(
                step, action, self._scene.training_reward(float(self._scene.env.reward(action)))
            )

    def _check_fits(self, recorded: Recorded) -> None:
        model = self._scene.model
        ours = {model.joint(index).name for index in range(model.njnt)}
        for name in sorted(ours ^ self._layout.joints.keys()):
            owner = "it lacks the task's" if name in ours else "the task lacks its"
            raise InputError(f"{recorded.name} is of another scene: {owner} joint {name}")
        for body in map(model.body, range(model.nbody)):
            if _NEVER_MOVED.fullmatch(body.name) and body.name in self._layout.places:
                own = Pose.from_wxyz(body.pos, body.quat)
                metres, degrees = own.distance_to(self._layout.places[body.name])
                if metres > _MOST_DRIFT or degrees > 1:
                    raise InputError(
                        f"{recorded.name} is of another scene: its {body.name} stands "
                        f"{metres * 1000:.0f} mm and {degrees:.0f} degrees from the task's"
                    )


def _our_actions(recorded: np.ndarray, controllers: list[Controller], scene: Scene) -> np.ndarray:
    if recorded.shape[1] != scene.action_size:
        raise InputError(f"its actions have {recorded.shape[1]} numbers, not {scene.action_size}")
    actions = recorded.copy()
    for arm, (limit, scale, in_world) in zip(scene.arms, controllers, strict=True):
        own = slice(arm.first_action, arm.first_action + 6)
        moves = (actions[:, own].clip(-limit, limit) * scale).reshape(-1, 3)
        axes = scene.data.xmat[arm.base].reshape(3, 3) if in_world else np.eye(3)
        actions[:, own] = (moves @ axes).reshape(-1, 6)
    return actions.clip(-1, 1).astype(np.float32)


def replayable(recording: Recording, env: TaskEnv) -> list[Demonstration]:
    """Refused unless the first one's actions lead from each of its states to the next."""
    env.begin(0, "train")
    try:
        demos = [Demonstration(each, recording.controllers, env.scene) for each in recording.demos]
    except InputError as error:
        raise InputError(f"{recording.path}: {error}") from None
    if (drift := _drift(demos[0], env)) > _MOST_DRIFT:
        raise InputError(
            f"{recording.path}: its actions do not lead to its states. After one step the hand is "
            f"{drift * 1000:.1f} mm from where it was recorded"
        )
    return demos


def _drift(demo: Demonstration, env: TaskEnv) -> float:
    demo.lay()
    last, gaps = len(demo.actions) - 1, []
    for step, action, _ in demo.show(range(min(last, _CHECKED_STEPS))):
        env.advance(action)
        reached = env.scene.grip_pose().position
        demo.snapshots[step + 1].restore(env.scene)
        gaps.append(np.linalg.norm(reached - env.scene.grip_pose().position))
    return float(np.median(gaps))
