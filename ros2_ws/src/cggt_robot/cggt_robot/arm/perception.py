"""What the arm has last heard from the policy and the watchdog, and what that forbids."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from cggt_robot.arm.liveness import Liveness, Timing
from cggt_robot.status.codes import NO_CAUSE, Cause, Code
from cggt_robot.status.records import PolicyStatus, WatchdogStatus
from policy_core.safety import UnsafeError, checked_action

_LOADING = Cause(
    "the policy or the watchdog is still loading the checkpoint", Code.WRONG_CHECKPOINT
)


def objection_to(action: np.ndarray) -> Cause:
    try:
        checked_action(action)
    except UnsafeError as error:
        return Cause(str(error), Code.BAD_ACTION)
    return NO_CAUSE


class Perception:
    def __init__(self, timing: Timing, clock: Callable[[], float]) -> None:
        self._timing, self.liveness = timing, Liveness(timing.stale_seconds, clock)
        self.watchdog, self.policy, self.bad_action = WatchdogStatus(), PolicyStatus(), NO_CAUSE

    def hear_watchdog(self, status: WatchdogStatus) -> None:
        self.liveness.hear("watchdog")
        self.watchdog = status

    def hear_action(self, action: np.ndarray, frame_age: float) -> None:
        self.liveness.hear("policy")
        self.bad_action = self._timing.lateness(frame_age) or objection_to(action)

    def objection(self, checkpoint: str | None) -> Cause:
        """To a start. `checkpoint` is the one that the arm was changed to, if it was."""
        policy, watchdog = self.policy, self.watchdog
        is_loading = not policy.checkpoint == watchdog.checkpoint == checkpoint
        return (
            self.liveness.silence("policy", "watchdog")
            or watchdog.alarm
            or (_LOADING if is_loading else watchdog.objection or policy.doubt)
        )

    @property
    def silence(self) -> Cause:
        return self.liveness.silence("arm", "policy", "watchdog")

    @property
    def failure(self) -> Cause:
        """What is wrong with the camera, the policy or the watchdog."""
        return self.silence or self.watchdog.alarm or self.bad_action

    @property
    def has_room_below(self) -> bool:
        return self._is_camera_sound and self.watchdog.room_below

    def obstacles(self) -> np.ndarray:
        return np.reshape(self.watchdog.obstacles if self._is_camera_sound else (), (-1, 3))

    @property
    def _is_camera_sound(self) -> bool:
        """Otherwise it shows neither obstacles nor free space."""
        return not (self.liveness.silence("watchdog") or self.watchdog.alarm)
