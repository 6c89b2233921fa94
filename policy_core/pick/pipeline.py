"""One pick, and perhaps a place, from the first look to the last check.

Each method is a generator that yields once for each frame, so the order of events reads from top
to bottom. An attempt returns None when it has succeeded, and otherwise the reason.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Generator, Sequence

import numpy as np

from policy_core.geometry.pose import Pose
from policy_core.pick.config import PickConfig
from policy_core.pick.execute.executor import Executor
from policy_core.pick.execute.fingers import Grip, Narrowing
from policy_core.pick.plan.keyframes import LIFTING_LEAD, Keyframe
from policy_core.pick.plan.paths import at_height, backed_off, raised
from policy_core.pick.plan.planner import Plan
from policy_core.pick.planning import Planning, Stages, Steps
from policy_core.pick.scene.model import Scene
from policy_core.pick.scene.robot_body import base_of
from policy_core.pick.select import Selection
from policy_core.pick.terms import Phase
from policy_core.pick.verify import LiftCheck, SceneWatch, check_place
from policy_core.reasons import Reason
from policy_core.runtime.observation import CalibratedFrame

Attempt = Generator[Reason | None, None, Reason | None]
_USUAL_FOCUS = np.array([0.52, 0, 0])  # In the base frame.
_MISSED = Reason.GAVE_UP  # It is told to the operator only after the last attempt.
_PUT_BACK = (Reason.WRONG_OBJECT, Reason.NOT_LIFTED)
_WORTH_A_RETRY = (_MISSED, Reason.PATH_BLOCKED, *_PUT_BACK)


class PickPipeline:
    """`target` is as the camera sees it, and None means any object. `place` is as the arm
    measures it."""

    def __init__(
        self,
        target: np.ndarray | None,
        place: np.ndarray | None,
        first: CalibratedFrame,
        stages: Stages,
        narrowing: Narrowing,
        config: PickConfig,
    ) -> None:
        self._config, self.phase, self.attempts = config, Phase.LOOKING, 1
        self.scene = Scene(first, _focus(first, config) if target is None else target, config)
        self.scene.add(first)
        self.executor = Executor(self.scene.body, stages.act, narrowing, config)
        self.planning = Planning(
            self.scene, self.executor, Selection(target, config.select), place, stages, config
        )
        self.is_done, self.moved = False, np.zeros(3)
        """How far the object has been carried."""
        self._steps, self._first = self._run(), first

    def step(self, frame: CalibratedFrame) -> Reason | None:
        """This frame's doubt. `executor.action` is then what to do."""
        if frame is not self._first:
            self.scene.add(frame)
        self.executor.update(self.scene.body)
        if self.executor.is_loaded:
            self.moved = self.executor.grip.position - self._closed_at
        return Reason.MISCALIBRATED if self.scene.is_miscalibrated else next(self._steps)

    def _run(self) -> Steps:
        config, frames, changes = self._config, self._config.scene.fused_frames - 1, 0
        put_backs = 0
        while True:
            self.phase, self.moved = Phase.LOOKING, np.zeros(3)
            plan = yield from self.planning.until_planned(frames)
            reason = yield from self._reach(plan)
            if reason is Reason.LOST and (changes := changes + 1) < config.execute.replans:
                self.executor.stop()
                self.executor.fingers.open()
                frames = 1
                continue
            reason = reason or (yield from self._grasp(plan)) or (yield from self._lift(plan))
            if reason is None:
                reason = yield from (self._hold() if plan.spot is None else self._place(plan))
            if reason in _WORTH_A_RETRY:
                yield from self._withdraw(plan)
            put_backs += reason in _PUT_BACK
            is_last = (
                self.attempts == config.execute.attempts or put_backs == config.execute.put_backs
            )
            if reason not in _WORTH_A_RETRY or is_last:
                self.executor.stop()
                self.is_done = reason is None
                yield from itertools.repeat(reason)
            self.planning.failed.append(plan.grasp)
            self.attempts, frames = self.attempts + 1, config.scene.frames_after_change

    def _go(
        self,
        keyframes: Sequence[Keyframe],
        watch: Callable[[], Reason | None] = lambda: None,
        slack: float = 0.0,
    ) -> Attempt:
        """A hand that stalls within `slack` of the end has arrived."""
        follower = self.executor.follow(keyframes)
        while True:
            yield None
            if reason := watch():
                return reason
            if follower.has_arrived:
                return None
            if follower.is_stalled:
                return None if follower.distance < slack else Reason.BLOCKED

    def _reach(self, plan: Plan) -> Attempt:
        self.phase, fingers, config = Phase.REACHING, self.executor.fingers, self._config
        assert self.planning.outcome is not None
        watch, opening = (
            SceneWatch(plan, self.planning.outcome.seen, config),
            plan.grasp.openings[0],
        )
        for _ in range(config.fingers.release_frames):
            if fingers.is_at(config.hand.opening) or opening == config.hand.opening:
                break
            yield None
        fingers.narrow(opening)

        def see() -> Reason | None:
            # The fingers' driver, or the table's true height, may turn out not to suit the plan.
            floor = config.floor + self.scene.calibration.offset[2] - config.follow.settled
            is_possible = opening in fingers.openings and plan.grasp.positions[0, 2] > floor
            return watch.see(self.scene.memory) if is_possible else Reason.LOST

        reason = yield from self._go(plan.motion.reach, see, config.execute.near_enough)
        while not (reason or fingers.is_at(opening)):
            yield None
            reason = Reason.NOT_RELEASED if fingers.is_jammed else see()
        return Reason.PATH_BLOCKED if reason is Reason.BLOCKED else reason

    def _grasp(self, plan: Plan) -> Attempt:
        self.phase, self.scene.is_hand_free, fingers = Phase.GRASPING, False, self.executor.fingers
        if (yield from self._go([plan.motion.grasp], slack=self._config.execute.near_enough)):
            return _MISSED
        if self.executor.follower and self.executor.follower.is_stalled:
            self.executor.follow([plan.motion.grasp._replace(pose=self.executor.grip)])
        fingers.close()
        while not fingers.has_closed:
            yield None
        self._closed_at = self.executor.grip.position
        return None if fingers.take_hold() else _MISSED

    def _lift(self, plan: Plan) -> Attempt:
        """It pauses a little way up, from where a wrong object is easily put back."""
        self.phase, self.executor.is_loaded, config = Phase.LIFTING, True, self._config.verify
        assert self.planning.outcome is not None
        check = LiftCheck(
            plan, self.planning.outcome.seen, self.planning.selection.point, self._config
        )
        origin, doubts = self.executor.grip, 0

        def see() -> Reason | None:
            nonlocal doubts
            reason = (
                check.see(self.scene.memory, self.moved)
                if self.moved[2] > config.clear_of_origin
                else None
            )
            doubts = (doubts + 1) * bool(reason)
            return self._grip_failure() or (reason if doubts >= config.frames_to_doubt else None)

        def wait(frames: int) -> Attempt:
            for frame in range(frames):
                if frame and check.is_confirmed and not doubts:
                    break
                yield None
                if reason := see():
                    return reason
            return None

        trial = Keyframe(
            "trial lift", raised(origin, config.trial_lift), LIFTING_LEAD, config.trial_lift / 4
        )
        reason = (
            (yield from self._go([trial], see, config.trial_lift / 2))
            or (yield from wait(config.frames_to_confirm + 1))
            or (Reason.NOT_LIFTED if self.executor.fingers.is_creeping else None)
            or (yield from self._go([plan.motion.lift], see, config.sag))
            or (yield from wait(2 * config.frames_to_confirm))
        )
        if reason is None and not check.is_confirmed:
            for _ in self.planning.step_aside(plan.item.some_points(30), plan.item):
                yield None
                if (reason := see()) or check.is_confirmed:
                    break
        if reason in (Reason.WRONG_OBJECT, Reason.NOT_LIFTED, Reason.BLOCKED):
            return (yield from self._put_back(plan, origin)) or (
                Reason.NOT_LIFTED if reason is Reason.BLOCKED else reason
            )
        return reason or (None if check.is_confirmed else Reason.LIFT_UNSEEN)

    def _hold(self) -> Attempt:
        self.phase = Phase.HOLDING
        while not (reason := self._grip_failure()):
            self.is_done = (
                self.executor.fingers.grip is Grip.FIRM and self.executor.fingers.is_steady
            )
            yield None
        self.is_done = False
        return reason

    def _put_back(self, plan: Plan, origin: Pose) -> Attempt:
        here, config = self.executor.grip, self._config
        over = Keyframe("over", at_height(origin, here.position[2]), tolerance=config.plan.lined_up)
        down = plan.motion.grasp._replace(pose=origin, creep=config.plan.creep)
        reason = yield from self._go(
            [over, down], self._grip_failure, config.execute.release_stalled
        )
        return reason or (yield from self._release(plan))

    def _place(self, plan: Plan) -> Attempt:
        self.phase, scene, config = Phase.CARRYING, self.scene, self._config
        placement, spot, grasp = plan.placement, plan.spot, plan.motion.grasp.pose
        assert placement is not None and spot is not None
        held = grasp.inverse().apply(
            np.vstack(
                [
                    plan.item.points,
                    2 * plan.item.foot * (1, 1, 0) + plan.item.points * (-1, -1, 1),
                    plan.item.foot,
                ]
            )
        )
        scene.carried, taken = (
            np.array([held.min(0) - config.verify.sag, held.max(0) + config.verify.sag]),
            0,
        )

        def see() -> Reason | None:
            nonlocal taken
            taken = (taken + 1) * placement.is_taken(scene.local_view_at(placement.place), spot)
            return self._grip_failure() or (
                Reason.PLACE_OCCUPIED if taken >= config.place.intruder_frames else None
            )

        # Closing fingers draw the object to their middle, and the hand may have stopped short.
        along, closed = grasp.rotation[:, 0], self._closed_at - grasp.position
        drawn = (
            along * ((plan.item.foot - grasp.position) @ along)
            if plan.item.size[0] < config.hand.opening and self._is_across(plan)
            else 0
        )
        shift = Pose(closed - along * (closed @ along) + drawn * np.array([1, 1, 0]))
        carry, set_down, retreat = (
            [each._replace(pose=shift @ each.pose) for each in part] for part in plan.motion[3:]
        )
        reason = (
            (yield from self._go(carry, see, config.execute.near_enough))
            or (yield from self._go(set_down, self._grip_failure, config.execute.release_stalled))
            or (yield from self._release(plan))
        )
        scene.carried = None
        if reason:
            return reason
        yield from self._go(retreat)
        return (yield from self._verify_place(plan))

    def _is_across(self, plan: Plan) -> bool:
        """Whether the fingers hold the whole width of the object, about its middle."""
        grasp, gap = plan.motion.grasp.pose, self.executor.fingers.gap
        x = grasp.inverse().apply(np.vstack([plan.item.foot, plan.item.points]))[:, 0]
        return bool(plan.grasp.tilts[0] < 0.2 and abs(x[0]) < gap / 4 and np.ptp(x[1:]) < 1.3 * gap)

    def _release(self, plan: Plan) -> Attempt:
        self.phase, executor = Phase.RELEASING, self.executor
        executor.follow([plan.motion.grasp._replace(pose=executor.grip)])
        executor.fingers.open(plan.grasp.openings[0])
        executor.is_loaded, executor.may_only_sink = False, True
        while not (executor.fingers.has_let_go or executor.fingers.is_jammed):
            yield None
        executor.may_only_sink = False
        return None if executor.fingers.has_let_go else Reason.NOT_RELEASED

    def _verify_place(self, plan: Plan) -> Attempt:
        self.phase, scene, config = Phase.VERIFYING, self.scene, self._config.verify
        assert plan.placement is not None and plan.spot is not None
        shape, may_step_aside = plan.placement.shape, True
        self.executor.fingers.open()
        while True:
            scene.memory.forget()
            reasons: list[Reason | None] = []
            while len(reasons) < config.frames_to_search:
                yield None
                view = scene.local_view_at(plan.spot + np.array([0, 0, shape.height / 2]))
                reasons.append(check_place(view, shape, plan.spot, config))
                if reasons[-config.frames_to_confirm :] == [None] * config.frames_to_confirm:
                    return None
            points = plan.spot + shape.points
            if not may_step_aside or view.share_behind_arm(points) < self._config.place.behind_arm:
                return next(filter(None, reversed(reasons)))
            may_step_aside = False
            yield from self.planning.step_aside(points[::6])

    def _withdraw(self, plan: Plan) -> Steps:
        """Fingers that rose before they were open would take the object along."""
        executor = self.executor
        if self.phase is not Phase.RELEASING and executor.fingers.command > 0:
            yield from self._release(plan)
        away = backed_off(executor.grip)
        clear = at_height(away, max(away.position[2], plan.motion.lift.pose.position[2]))
        yield from self._go(
            [Keyframe("retreat", away, LIFTING_LEAD), Keyframe("clear", clear)], slack=np.inf
        )
        executor.stop()
        executor.fingers.open()
        self.scene.is_hand_free = True
        self.scene.memory.forget()

    def _grip_failure(self) -> Reason | None:
        return {Grip.EMPTY: _MISSED, Grip.SLIPPED: Reason.SLIPPED}.get(self.executor.fingers.grip)


def _focus(first: CalibratedFrame, config: PickConfig) -> np.ndarray:
    """Where to look for objects: at the middle of the workspace, or else where the camera looks."""
    box, camera, height = config.workspace, first.camera_pose, config.table_height
    if (base := base_of(first.robot, config.hand)) is None:
        ahead = camera.rotation[:, 2]
        return camera.position + ahead * (height - camera.position[2]) / min(ahead[2], -0.1)
    middle = _USUAL_FOCUS if box is None else np.mean([box.low, box.high], 0)
    return np.append(base.apply(middle)[:2], height + 0.04)
