"""Drives the hand along keyframes with the learned actor, and bounds what the actor may do."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from policy_core.geometry.pose import shortened
from policy_core.pick.config import PickConfig
from policy_core.pick.execute.fingers import Fingers, Narrowing
from policy_core.pick.execute.follower import Follower
from policy_core.pick.plan.keyframes import Keyframe
from policy_core.pick.scene.robot_body import RobotBody
from policy_core.pick.terms import ActorInput
from policy_core.safety import METRES_PER_ACTION

Act = Callable[[ActorInput], np.ndarray]
"""The seam of this stage: the first six of robosuite's values."""


class Executor:
    """Poses are as the camera sees them."""

    def __init__(self, body: RobotBody, act: Act, narrowing: Narrowing, config: PickConfig) -> None:
        self._act, self._config, self.grip = act, config.follow, body.grip
        self.fingers = Fingers(config.hand, config.fingers, narrowing)
        self.follower: Follower | None = None
        self.may_only_sink = self._was_driven = False

    def update(self, body: RobotBody) -> None:
        self.grip = body.grip
        self.fingers.update(body.finger_gap, self._was_driven)
        if self.follower is not None:
            self.follower.update(body.grip, self._was_driven)

    def follow(self, keyframes: Sequence[Keyframe]) -> Follower:
        self.follower = Follower(self.grip, keyframes, self._config)
        return self.follower

    def stop(self) -> None:
        self.follower = None

    def acted(self, action: np.ndarray) -> None:
        self._was_driven = bool(action[:6].any())
        self.fingers.acted(action[6])

    def action(self) -> np.ndarray:
        motion = np.zeros(6)
        if self.follower is not None:
            told = self.follower.actor_input()
            motion = np.array(self._act(told), float)
            if self.follower.is_guarded:
                motion[:3] = self._gentle(motion[:3] * METRES_PER_ACTION, told) / METRES_PER_ACTION
        if self.may_only_sink:  # The arm may lower the hand to the support itself.
            motion[2] = min(motion[2], 0)
        return np.append(motion.clip(-1, 1), self.fingers.command).astype("f4")

    def _gentle(self, offset: np.ndarray, told: ActorInput) -> np.ndarray:
        """Whatever the actor has learned, a contact must stay gentle. It may pull harder towards
        its path, off which an arm drifts near a singularity."""
        onwards = offset @ told.direction * told.direction
        most_aside = min(told.lead + float(np.linalg.norm(told.aside)), self._config.most_aside)
        return shortened(onwards, told.lead) + shortened(offset - onwards, most_aside)
