"""One request: it plans, makes an attempt, and does both again until it is done or gives up."""

from __future__ import annotations

import itertools
from collections.abc import Generator

import numpy as np

from policy_core.pick.attempt import MISSED, OUTDATED, PUT_BACK, Attempt, Load
from policy_core.pick.config import PickConfig
from policy_core.pick.execute.executor import Executor
from policy_core.pick.execute.fingers import Narrowing
from policy_core.pick.planning import Planning, Stages
from policy_core.pick.request import Anything, Held, Request
from policy_core.pick.scene.model import Scene
from policy_core.pick.scene.robot_body import base_of
from policy_core.pick.terms import Phase
from policy_core.reasons import Reason
from policy_core.runtime.observation import CalibratedFrame

_USUAL_FOCUS = np.array([0.52, 0, 0])  # In the base frame.
_FOCUS_HEIGHT = 0.04  # Metres above the table.
_WORTH_A_RETRY = (MISSED, Reason.PATH_BLOCKED, *PUT_BACK)


class PickPipeline:
    """The target is as the camera sees it, and a place as the arm measures it. `load` is what an
    earlier request lifted."""

    def __init__(
        self,
        request: Request,
        load: Load | None,
        first: CalibratedFrame,
        stages: Stages,
        narrowing: Narrowing,
        config: PickConfig,
    ) -> None:
        self._config, self._first, is_held = config, first, isinstance(request.target, Held)
        self._load = load = load if is_held else None
        self.scene = Scene(first, _focus(request, first, config), config, load and load.calibration)
        self.scene.carried = load and load.box(config.verify.sag)
        self.scene.add(first)
        self.executor = Executor(self.scene.body, stages.act, narrowing, config)
        self.planning = Planning(self.scene, self.executor, request, stages, config)
        self.attempt: Attempt | None = None
        self.attempts, self._doubts = 1, self._run()
        if is_held:
            opening = load.plan.grasp.openings[0] if load else config.hand.opening
            self.executor.fingers.keep_hold(first.robot.finger_gap, opening)
            self._doubts = self._place_load()

    @property
    def phase(self) -> Phase:
        return self.attempt.phase if self.attempt else Phase.LOOKING

    def step(self, frame: CalibratedFrame) -> Reason | None:
        """This frame's doubt. `executor.action` is then what to do."""
        if frame is not self._first:
            self.scene.add(frame)
        self.executor.update(self.scene.body)
        return Reason.MISCALIBRATED if self.scene.is_miscalibrated else next(self._doubts)

    def close(self) -> None:
        """Its generator refers back to it, and would keep the frames until a full collection."""
        self._doubts.close()

    def _run(self) -> Generator[Reason | None]:
        """It yields once for each frame. The last attempt's doubt stands for ever."""
        config, most = self._config, self._config.execute
        frames, replans, put_backs = config.scene.fused_frames - 1, 0, 0
        while True:
            self.attempt = None
            plan = yield from self.planning.until_planned(frames)
            self.attempt = attempt = Attempt(plan, self.scene, self.executor, self.planning, config)
            reason = yield from attempt.run()
            if reason in _WORTH_A_RETRY:
                reason = (yield from attempt.withdraw()) or reason
            self.executor.stop()
            replans, put_backs = replans + (reason is OUTDATED), put_backs + (reason in PUT_BACK)
            may_retry = self.attempts < most.attempts and put_backs < most.put_backs
            if reason is OUTDATED and replans < most.replans:
                self.executor.fingers.open()
                frames = 1
            elif reason in _WORTH_A_RETRY and may_retry:
                self.planning.failed.append(plan.grasp)
                self.attempts, frames = self.attempts + 1, config.scene.frames_after_change
            else:
                yield from itertools.repeat(reason)

    def _place_load(self) -> Generator[Reason | None]:
        load, config = self._load, self._config
        gap, open_gap = self.executor.fingers.gap, config.hand.opening - config.fingers.stroke
        if load and abs(gap - load.gap) < config.fingers.near_wanted and gap < open_gap:
            plan = yield from self.planning.until_planned(config.scene.fused_frames - 1, load.plan)
            self.attempt = Attempt(plan, self.scene, self.executor, self.planning, config)
            outcome = yield from self.attempt.place(load)
            self.executor.stop()
            yield from itertools.repeat(outcome)
        yield from itertools.repeat(Reason.NOT_HELD)


def _focus(request: Request, first: CalibratedFrame, config: PickConfig) -> np.ndarray:
    """Where to look. Without a point or a region, it is the middle of the workspace, or else where
    the camera looks."""
    target = request.target
    point = request.place_point if isinstance(target, Held) else request.target_point
    if point is not None:
        return point
    if isinstance(target, Anything) and target.within:
        return np.append(target.within[-1].middle[:2], config.table_height + _FOCUS_HEIGHT)
    box, camera, height = config.workspace, first.camera_pose, config.table_height + _FOCUS_HEIGHT
    if (base := base_of(first.robot, config.hand)) is None:
        ahead = camera.rotation[:, 2]
        return camera.position + ahead * (height - camera.position[2]) / min(ahead[2], -0.1)
    middle = _USUAL_FOCUS if box is None else np.mean([box.low, box.high], 0)
    return np.append(base.apply(middle)[:2], height)
