"""Carries out one plan: reach, grasp, lift, and hold or place.

Each step is a generator that yields once for each frame, so the order of events reads from top to
bottom. It returns None when it has succeeded, and otherwise the reason.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from typing import NamedTuple

import numpy as np

from policy_core.geometry.pose import Pose
from policy_core.pick.config import PickConfig
from policy_core.pick.execute.executor import Executor
from policy_core.pick.execute.fingers import Grip
from policy_core.pick.execute.probing import Probing
from policy_core.pick.plan.keyframes import LIFTING_LEAD, Keyframe
from policy_core.pick.plan.packing import Packing
from policy_core.pick.plan.paths import at_height, backed_off, raised
from policy_core.pick.plan.planner import Plan
from policy_core.pick.planning import Planning
from policy_core.pick.scene.calibration_offset import CalibrationOffset
from policy_core.pick.scene.model import Scene
from policy_core.pick.terms import Phase
from policy_core.pick.verify import LiftCheck, SceneWatch, check_release
from policy_core.reasons import Reason

Step = Generator[None, None, Reason | None]
Watch = Callable[[], Reason | None]
OUTDATED, MISSED = Reason.LOST, Reason.GAVE_UP
"""The operator is told these only when there is to be no further plan, or no further attempt."""
PUT_BACK = (Reason.WRONG_OBJECT, Reason.NOT_LIFTED)


class Load(NamedTuple):
    """An object that was seen to be lifted, from which a later request can go on."""

    plan: Plan
    origin: Pose
    """The grip's, when the fingers closed."""
    gap: float
    calibration: CalibrationOffset

    def box(self, margin: float) -> np.ndarray:
        """Its corners in the grip's frame. The hidden side is taken to mirror the seen one."""
        item = self.plan.item
        mirrored = item.foot + (item.points - item.foot) * (-1, -1, 1)
        held = self.plan.motion.grasp.pose.inverse().apply([*item.points, *mirrored, item.foot])
        return np.array([held.min(0) - margin, held.max(0) + margin])


class Attempt:
    def __init__(
        self, plan: Plan, scene: Scene, executor: Executor, planning: Planning, config: PickConfig
    ) -> None:
        self._plan, self._scene, self._planning, self._config = plan, scene, planning, config
        self._executor, self._fingers = executor, executor.fingers
        self.phase, self.is_done = Phase.REACHING, False
        self._origin: Pose | None = None
        self._release: Pose | None = None
        self.load: Load | None = None

    @property
    def moved(self) -> np.ndarray:
        """How far the hand has carried the object."""
        if self._origin is None:
            return np.zeros(3)
        return (self._release or self._executor.grip).position - self._origin.position

    def run(self) -> Step:
        return (
            (yield from self._reach())
            or (yield from self._grasp())
            or (yield from self._lift())
            or (yield from self._hold() if self._plan.spot is None else self._carry())
        )

    def place(self, load: Load) -> Step:
        """In place of `run`, for an object that is held already."""
        self._origin, self.load = load.origin, load
        return self._place()

    def withdraw(self) -> Step:
        """After a failure. Fingers that rose before they were open would take the object along."""
        if self._fingers.command > 0 and (reason := (yield from self._let_go())):
            return reason
        away = backed_off(self._executor.grip)
        height = max(away.position[2], self._plan.motion.lift.pose.position[2])
        clear = Keyframe("clear", at_height(away, height))
        yield from self._go([Keyframe("retreat", away, LIFTING_LEAD), clear])
        self._fingers.open()
        self._scene.is_hand_free = True
        self._scene.memory.forget()
        return None

    def _go(
        self, keyframes: Sequence[Keyframe], watch: Watch = lambda: None, slack: float = 0.0
    ) -> Step:
        """A hand that stalls within `slack` of the end has arrived."""
        follower = self._executor.follow(keyframes)
        while True:
            yield
            if (reason := watch()) or follower.has_arrived:
                return reason
            if follower.is_stalled:
                return None if follower.distance < slack else Reason.BLOCKED

    def _stay(self) -> None:
        self._executor.follow([self._plan.motion.grasp._replace(pose=self._executor.grip)])

    def _reach(self) -> Step:
        plan, fingers, config = self._plan, self._fingers, self._config
        scene_watch, opening = SceneWatch(plan, config), plan.grasp.openings[0]

        def watch() -> Reason | None:
            return scene_watch.see(self._scene.memory) if self._still_suits() else OUTDATED

        while opening < config.hand.opening and not fingers.is_at(config.hand.opening):
            yield
            if fingers.is_jammed:
                return Reason.NOT_RELEASED
        fingers.narrow(opening)
        reason = yield from self._go(plan.motion.reach, watch, config.execute.near_enough)
        while not (reason or fingers.is_at(opening)):
            yield
            reason = Reason.NOT_RELEASED if fingers.is_jammed else watch()
        return Reason.PATH_BLOCKED if reason is Reason.BLOCKED else reason

    def _still_suits(self) -> bool:
        """The fingers' driver, and the calibration, may turn out otherwise than was planned."""
        plan, config, offset = self._plan, self._config, self._scene.calibration.offset
        is_shifted = np.linalg.norm(offset - plan.offset) > config.place.most_offset_change
        return (
            plan.grasp.openings[0] in self._fingers.openings
            and plan.grasp.positions[0, 2] > config.floor + offset[2] - config.follow.settled
            and not (is_shifted and plan.spot is not None)
        )

    def _grasp(self) -> Step:
        self.phase, self._scene.is_hand_free = Phase.GRASPING, False
        if (yield from self._enter()):
            return MISSED
        if self._executor.follower and self._executor.follower.is_stalled:
            self._stay()
        self._fingers.close()
        while not self._fingers.has_closed:
            yield
        return None if self._fingers.take_hold() else MISSED

    def _enter(self) -> Step:
        """Until the fingers are round the object."""
        grasp, slack = self._plan.motion.grasp, self._slack_at_grasp()
        reason = yield from self._go([grasp], slack=slack)
        assert self._executor.follower is not None
        probing = Probing(grasp, self._executor.follower.lead, self._config.execute)
        for _ in range(self._config.execute.probes):
            if reason:
                reason = yield from self._go(probing.after(self._executor.grip), slack=slack)
        return reason

    def _slack_at_grasp(self) -> float:
        """A hand that stalls short has met the table, or else must still reach over the object."""
        plan, config = self._plan, self._config
        most, tips = config.execute.near_enough, plan.grasp.lowest(config.hand)[0][0]
        if plan.grasp.positions[0, 2] - tips < plan.seen.view.table + most:
            return most
        overlap = plan.grasp.overlaps(plan.item.points, config.hand)[0]
        return min(overlap / 2, most)

    def _lift(self) -> Step:
        """It pauses a little way up, from where a wrong object is easily put back."""
        plan, config, self._origin = self._plan, self._config.verify, self._executor.grip
        self.phase, check = Phase.LIFTING, LiftCheck(plan, self._planning.selection, self._config)

        def watch() -> Reason | None:
            return self._grip_failure() or check.see(self._scene.memory, self.moved)

        def wait(frames: int) -> Step:
            for _ in range(frames):
                yield
                if (reason := watch()) or check.is_confirmed:
                    return reason
            return None

        height = config.trial_lift
        trial = Keyframe("trial lift", raised(self._origin, height), LIFTING_LEAD, height / 4)
        reason = (
            (yield from self._rise_gently(trial, watch))
            or (yield from wait(config.frames_to_confirm + 1))
            or (yield from self._let_grip_settle(watch))
        )
        # An object that has a place rises only a little, unless the camera needs more.
        low = Keyframe("lift", raised(self._origin, self._config.plan.lift_to_carry), LIFTING_LEAD)
        for keyframe in [plan.motion.lift] if plan.spot is None else [low, plan.motion.lift]:
            reason = reason or (yield from self._go([keyframe], watch, config.sag))
            if reason or check.is_confirmed:
                break
        if not (reason or check.is_confirmed):
            reason = yield from wait(2 * config.frames_to_confirm)
        if not (reason or check.is_confirmed):
            for _ in self._planning.step_aside(plan.item.some_points(30), plan.item, plan.spot):
                yield
                if (reason := watch()) or check.is_confirmed:
                    break
        reason = reason or (yield from self._let_grip_settle(watch))
        reason = Reason.NOT_LIFTED if reason is Reason.BLOCKED else reason
        if reason in PUT_BACK:
            return (yield from self._put_back(self._origin)) or reason
        if reason or not check.is_confirmed:
            return reason or Reason.LIFT_UNSEEN
        self.load = Load(plan, self._origin, self._fingers.gap, self._scene.calibration)
        return None

    def _rise_gently(self, trial: Keyframe, watch: Watch) -> Step:
        """It stops for an object that creeps, which then has the least way to fall."""
        rising = self._go([trial], watch, self._config.verify.trial_lift / 2)
        try:
            while not self._fingers.is_creeping:
                yield next(rising)
        except StopIteration as risen:
            return risen.value
        self._stay()
        return (yield from self._let_grip_settle(watch)) or (
            yield from self._go([trial], watch, self._config.verify.trial_lift / 2)
        )

    def _let_grip_settle(self, watch: Watch) -> Step:
        """An object may turn in the fingers and then be firm, or slip on and fall."""
        for _ in range(self._config.fingers.slipped_frames):
            if self._fingers.grip is Grip.FIRM and not self._fingers.is_creeping:
                return None
            yield
            if reason := watch():
                return reason
        return Reason.NOT_LIFTED

    def _hold(self) -> Step:
        self.phase, fingers = Phase.HOLDING, self._fingers
        while not (reason := self._grip_failure()):
            self.is_done = fingers.grip is Grip.FIRM and fingers.is_steady
            yield
        self.is_done = False
        return reason

    def _put_back(self, origin: Pose) -> Step:
        """The object may have turned, and may land early."""
        config, height = self._config, self._executor.grip.position[2]
        over = Keyframe("over", at_height(origin, height), tolerance=config.plan.lined_up)
        down = self._plan.motion.grasp._replace(pose=origin, creep=config.verify.trial_lift)
        slack = config.execute.put_back_stalled
        reason = yield from self._go([over, down], self._grip_failure, slack)
        return reason or (yield from self._let_go())

    def _carry(self) -> Step:
        """The spot in a region is chosen again, now that the arm has uncovered all of it."""
        assert self.load is not None
        if isinstance(self._plan.placement, Packing):
            self.phase, self._scene.carried = Phase.CARRYING, self.load.box(self._config.verify.sag)
            planning = self._planning.until_planned(0, self._plan)
            try:
                while not (reason := next(planning) or self._grip_failure()):
                    yield
            except StopIteration as planned:
                self._plan = planned.value
            else:
                self._scene.carried = None
                return reason
        return (yield from self._place())

    def _place(self) -> Step:
        plan, scene, config = self._plan, self._scene, self._config
        placement, spot, taken = plan.placement, plan.spot, 0
        assert placement is not None and spot is not None and self.load is not None

        def watch() -> Reason | None:
            nonlocal taken
            taken = (taken + 1) * placement.is_taken(scene.local_view_at(spot), spot)
            is_taken = taken >= config.place.intruder_frames
            return self._grip_failure() or (Reason.PLACE_OCCUPIED if is_taken else None)

        self.phase, scene.carried = Phase.CARRYING, self.load.box(config.verify.sag)
        motion, slack = plan.motion.placing_shifted(self._shift_in_hand()), config.execute
        rise, *carry = motion.carry
        if rise.pose.position[2] > self._executor.grip.position[2] + config.plan.lined_up:
            carry.insert(0, rise)
        reason = yield from self._go(carry, watch, slack.near_enough)
        has_slid = self._fingers.gap < self.load.gap - config.fingers.slid
        reason = reason or (yield from self._set_down(motion.set_down[-1], has_slid))
        scene.carried = None
        if reason:
            return reason
        assert self._release is not None
        # An object that reaches lower than it seemed to stands with what was seen of it higher.
        above = self._release.position[2] - motion.set_down[-1].pose.position[2]
        yield from self._go(motion.retreat)
        self._fingers.open()
        lower = (above + config.place.set_down) * (above > slack.release_stalled)
        rises = {lower, 0.0} if has_slid else {lower}
        return (yield from self._verify_place([spot + np.array([0, 0, each]) for each in rises]))

    def _set_down(self, place: Keyframe, has_slid: bool) -> Step:
        """An object that has slid down between the fingers lands early."""
        config = self._config
        if has_slid:
            place = place._replace(creep=place.creep + config.execute.most_slide)
        early = config.execute.release_stalled + place.creep - config.plan.creep
        reason = yield from self._go([place], self._grip_failure, early)
        return reason or (yield from self._let_go())

    def _shift_in_hand(self) -> np.ndarray:
        """The hand may have stopped short, and closing fingers draw an object to their middle."""
        assert self._origin is not None
        plan, gap, grasp = self._plan, self._fingers.gap, self._plan.motion.grasp.pose
        along, short = grasp.rotation[:, 0], self._origin.position - grasp.position
        middle, *sides = grasp.inverse().apply([plan.item.foot, *plan.item.points])[:, 0]
        is_across = (
            plan.grasp.tilts[0] < 0.2 and abs(middle) < gap / 4 and np.ptp(sides) < 1.3 * gap
        )
        return short + along * (middle * is_across - short @ along)

    def _let_go(self) -> Step:
        self.phase, executor, fingers = Phase.RELEASING, self._executor, self._fingers
        self._stay()
        self._release, executor.may_only_sink = executor.grip, True
        fingers.open(self._plan.grasp.openings[0])
        while not (fingers.has_let_go or fingers.is_jammed):
            yield
        executor.may_only_sink = False
        return None if fingers.has_let_go else Reason.NOT_RELEASED

    def _verify_place(self, feet: Sequence[np.ndarray]) -> Step:
        """The object may stand with its foot at any of these."""
        self.phase, plan, scene = Phase.VERIFYING, self._plan, self._scene
        assert plan.placement is not None
        shape, config = plan.placement.shape, self._config.verify
        points, middle = feet[0] + shape.points, feet[0] + np.array([0, 0, shape.height / 2])
        reason, good = Reason.PLACING_UNSEEN, 0
        for may_step_aside in (True, False):
            scene.memory.forget()
            for _ in range(config.frames_to_search):
                yield
                view = scene.local_view_at(middle)
                doubts = [check_release(view, plan.placement, each, config) for each in feet]
                doubt = doubts[0] if all(doubts) else None
                reason, good = doubt or reason, (good + 1) * (doubt is None)
                if good == config.frames_to_confirm:
                    self.is_done = True
                    return None
            if not may_step_aside or view.share_behind_arm(points) < self._config.place.behind_arm:
                break
            yield from self._planning.step_aside(points[::6], towards=plan.item.foot)
        return reason

    def _grip_failure(self) -> Reason | None:
        """An object that falls on its way may land anywhere, so the operator must hear of it."""
        lost = Reason.DROPPED if self.phase is Phase.CARRYING else MISSED
        return {Grip.EMPTY: lost, Grip.SLIPPED: Reason.SLIPPED}.get(self._fingers.grip)
