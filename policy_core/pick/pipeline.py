"""One pick, and perhaps a place: the order in which the stages take each frame."""

from __future__ import annotations

import functools
from collections.abc import Callable

import numpy as np

from policy_core.geometry.kinematics import grip_in_base
from policy_core.geometry.pose import Pose, yawed
from policy_core.geometry.virtual_camera import VirtualCamera
from policy_core.pick.config import PickConfig
from policy_core.pick.doubts import doubt_for
from policy_core.pick.execute.executor import Executor
from policy_core.pick.execute.state_machine import Phase
from policy_core.pick.grasp import TopDownGrasps
from policy_core.pick.plan.placement import Placement
from policy_core.pick.plan.planner import Planner
from policy_core.pick.plan.sidestep import Sidestep
from policy_core.pick.scene.depth_fusion import DepthFusion
from policy_core.pick.scene.model import Scene
from policy_core.pick.segment import Segmentation
from policy_core.pick.select import TargetTracker
from policy_core.pick.terms import PickFrame, geometry
from policy_core.pick.verify import Verifier
from policy_core.reasons import Reason
from policy_core.runtime.observation import CalibratedFrame, RobotState
from policy_core.runtime.output import PolicyOutput
from policy_core.runtime.preprocessing import to_millimetres

Infer = Callable[[PickFrame], dict[str, np.ndarray]]


class PickPipeline:
    """`target` is as the camera sees it, and `place` and `start` as the arm measures them."""

    def __init__(
        self, target: np.ndarray, place: np.ndarray | None, start: RobotState, config: PickConfig
    ) -> None:
        self._point, self._config, base = target, config, _base_of(start, config)
        self.scene = Scene(target, config)
        calibration = self.scene.calibration
        self.target = TargetTracker(target, config.select)
        self.grasps = TopDownGrasps(calibration, config, start, base)
        self.placement = None if place is None else Placement(place, calibration, config)
        self.planner = Planner(self.scene, self.grasps, self.placement, base, config)
        self.executor = Executor(start, target, self.placement, calibration, config)
        self.verifier = Verifier(self.scene, config)
        self.sidestep: Sidestep | None = None
        """While the arm is in the camera's way."""
        self._is_uncovering_target = self._has_uncovered_target = self._has_uncovered_place = False
        self.attempts, self._is_done = 1, False
        self._failure: Reason | None = None
        """What went wrong after the grasp. It stands for the rest of the request."""

    @property
    def phase(self) -> Phase:
        return self.executor.machine.phase

    def step(self, frame: CalibratedFrame, infer: Infer) -> PolicyOutput:
        """The networks run once for both of their jobs, so the actor is told the concepts of the
        frames before this one."""
        self._follow_arm(frame.robot)
        was_settled, detour = self.target.is_settled, self.sidestep.goal if self.sidestep else None
        actor_input = np.array(self.executor.actor_input(self.grasps.heading, detour), "f4")
        self._inspect(frame)
        was_stepping_aside = self.sidestep is not None
        camera = VirtualCamera(frame.camera_pose.position, self._aim)
        picture = self._picture(frame, camera, actor_input)
        answer = infer(picture)
        if self._is_watching:
            self._select_and_plan(frame, Segmentation.of(answer, camera, picture.depth_mm / 1000))
        reason = self._doubt()
        # The actor chose before this frame was seen, so a sidestep that begins or ends waits.
        is_stale = was_stepping_aside != (self.sidestep is not None)
        still = self.executor.still
        return PolicyOutput(
            still if reason or is_stale else self._allowed(answer["action"], was_settled),
            answer["mask"],
            self._concepts(),
            picture,
            is_done=self._is_done,
            paint=functools.partial(camera.paint, lens=frame.intrinsics, camera=frame.camera_pose),
        ).doubted(doubt_for(reason, self._config) if reason else None)

    def acted(self, action: np.ndarray) -> None:
        self.executor.machine.acted(action)
        if self.sidestep is not None:
            self.sidestep.acted(action)

    @property
    def _is_watching(self) -> bool:
        """Until the fingers are round the object. From then on, the goal stays as it is."""
        is_under_way = self.target.is_settled and self.planner.has_passed
        return self.phase == Phase.REACHING and not (self.executor.is_round_object and is_under_way)

    @property
    def _has_given_up(self) -> bool:
        return self.phase == Phase.MISSED and self.attempts == self._config.execute.attempts

    @property
    def _aim(self) -> np.ndarray:
        """Where the camera sees the object now."""
        calibration = self.scene.calibration
        if self.phase.is_holding:
            return self.executor.grip.position + calibration.offset
        if self.phase == Phase.RELEASED:
            return self.executor.goal + calibration.offset
        return self.target.aim(calibration.level)

    def _follow_arm(self, robot: RobotState) -> None:
        executor, before = self.executor, self.phase
        executor.update(robot, self.target.base)
        if self.phase != before:
            self._is_done = False
            if self.phase.is_retreating:
                self.verifier, self._has_uncovered_place = Verifier(self.scene, self._config), False
        if executor.is_clear_to_retry and not self._has_given_up:
            self._retry()
        if self._is_watching:
            executor.goal = self.grasps.position(self.target)
        if executor.follow_landing():
            self._failure = self._failure or Reason.BLOCKED

    def _retry(self) -> None:
        """The object may have fallen over, or out of the hand, so it is sought under the fingers
        and its shape is measured again."""
        low = self.executor.goal + self.scene.calibration.offset
        low[2] = self.scene.calibration.level + self.target.base + 0.02
        self.target = TargetTracker(low, self._config.select)
        self.scene.origin = DepthFusion(low, self._config.scene)
        self.executor.retry()
        self.attempts, self._has_uncovered_target = self.attempts + 1, True

    def _inspect(self, frame: CalibratedFrame) -> None:
        """The checks that need no networks."""
        executor, placement, config = self.executor, self.placement, self._config
        is_clear = executor.above_goal > config.execute.clear_of_object
        self.scene.check_hand(frame)
        if self._is_watching:
            if self.scene.calibration.wants_fit and is_clear:
                self.scene.fit_hand(frame, executor.travel)
            self.planner.fuse(frame, self.target)
        elif self._failure:
            return
        elif placement is None:
            if self.phase == Phase.HOLDING:
                self._failure = self.verifier.check_lift(frame, executor.lifted, executor.hang)
                is_up = executor.lifted >= config.verify.least_lift and self.verifier.is_confirmed
                self._is_done = is_up and executor.machine.holds_firmly
        elif self.phase == Phase.HOLDING and not executor.is_at_place(config.execute.landing_slack):
            assert self.scene.shape is not None
            self.scene.fuse(placement.fusion, frame, executor.hang)
            self._failure = placement.intrusion(self.scene.shape)
        elif self.phase == Phase.RELEASED and is_clear and not self._is_done:
            self._verify_place(frame, placement)
        self._failure = executor.machine.failure or self._failure

    def _verify_place(self, frame: CalibratedFrame, placement: Placement) -> None:
        is_doubted = self.verifier.check_place(frame, placement) is not None
        self._is_done = self.verifier.is_confirmed
        if self._is_done:
            self.sidestep = None
        elif is_doubted:
            self._uncover_place(frame, placement, placement.is_behind_arm)
            if self.sidestep is not None:
                self.verifier.forget_failures()
            else:
                self._failure = self.verifier.failure

    def _picture(
        self, frame: CalibratedFrame, camera: VirtualCamera, actor_input: np.ndarray
    ) -> PickFrame:
        rgb, depth = frame.through(camera)
        depth_mm = to_millimetres(depth)
        if self._is_watching:
            self.scene.see_table(frame, camera, depth)
        level = self.scene.calibration.level_in(camera, depth)
        grip = self._config.hand.stock_grip(frame.robot.grip_pose)
        placed = geometry(camera, level, grip, frame.robot.finger_gap)
        return PickFrame(rgb, depth_mm, placed, actor_input)

    def _select_and_plan(self, frame: CalibratedFrame, seen: Segmentation) -> None:
        calibration, config, placement = self.scene.calibration, self._config, self.placement
        is_clear, level = seen.is_clear(config.segment), calibration.level
        unseen = seen.unseen_below(level, frame.intrinsics, frame.camera_pose, config.segment)
        calibration.see_hand(seen.hand_offset, seen.hand_std, self.executor.travel)
        self.target.update(seen, is_clear, unseen)
        if self.attempts == 1:
            self.target.search(seen.camera, seen.depth, level)
        self._uncover_target(frame, seen.camera.point, is_clear)
        target = None if self._is_uncovering_target else self.target
        self.planner.judge(target, seen, self._has_uncovered_place)
        if target and placement:
            self._uncover_place(frame, placement, self.planner.needs_sidestep)
        if target and target.sightings:
            room = placement.room if placement else None
            self.grasps.choose_heading(target, self.executor.goal, room)

    def _uncover_target(self, frame: CalibratedFrame, point: np.ndarray, is_clear: bool) -> None:
        """Step aside once while the arm hides the target, and stop as soon as it does not."""
        if self.sidestep is None:
            if not (is_clear or self._has_uncovered_target or self.target.clear_sightings):
                self.sidestep = Sidestep(frame, point, self._config.plan)
                self._is_uncovering_target = self._has_uncovered_target = True
        elif self._is_uncovering_target and (self.sidestep.is_over() or is_clear):
            self._has_uncovered_target = self.sidestep.has_moved
            if self.sidestep.has_moved:
                self.target = TargetTracker(self._point, self._config.select)
            self.sidestep, self._is_uncovering_target = None, False

    def _uncover_place(self, frame: CalibratedFrame, placement: Placement, is_hidden: bool) -> None:
        if self.sidestep is not None:
            if self.sidestep.is_over() or not is_hidden:
                self._has_uncovered_place, self.sidestep = self.sidestep.has_moved, None
                self.planner.wait_for_depth()
        elif is_hidden and not self._has_uncovered_place:
            self.sidestep = Sidestep(frame, placement.place, self._config.plan)

    def _doubt(self) -> Reason | None:
        target, planner = self.target, self.planner
        is_reaching, is_visible = self.phase == Phase.REACHING, not self._is_uncovering_target
        is_open = is_reaching and not self.executor.machine.is_shut
        if is_open and (reason := planner.outside_workspace(self.grasps.seen_position(target))):
            return reason
        if self.scene.is_hand_missing or (is_reaching and self.scene.is_miscalibrated):
            return Reason.MISCALIBRATED
        if not is_reaching:
            return Reason.GAVE_UP if self._has_given_up else self._failure
        is_known = is_visible and target.is_settled
        return (
            (target.doubt(was_seen_before=self.attempts > 1) if is_visible else None)
            or planner.out_of_reach(target.top)
            or (self.grasps.doubt(target, planner.has_passed) if is_known else None)
            or planner.refusal
        )

    def _allowed(self, action: np.ndarray, was_settled: bool) -> np.ndarray:
        if self.sidestep is not None:
            return self.sidestep.bounded(action) if self.planner.has_waited else self.executor.still
        action = self.executor.bounded(action, self.target.base)
        may_move = self.phase != Phase.REACHING or (self.planner.has_passed and was_settled)
        return action if may_move else self.executor.still

    def _concepts(self) -> dict[str, np.ndarray]:
        is_reaching, half_opening = self.phase == Phase.REACHING, self._config.hand.opening / 2
        grasp = self.grasps.seen_position(self.target) if is_reaching else self._aim
        return {
            "gripper": self.executor.grip.position + self.scene.calibration.offset,
            "target": grasp,
            "heading": grasp + yawed(self.grasps.heading)[:, 0] * half_opening,
            "place": grasp if self.placement is None else self.placement.place,
        }


def _base_of(robot: RobotState, config: PickConfig) -> Pose | None:
    """Where the joints put the base. A caller of `Policy.step` may choose its own origin."""
    if robot.joints is None:
        return None
    base = robot.grip_pose @ grip_in_base(robot.joints, config.hand).inverse()
    return base if base.rotation[2, 2] > 0.98 else None
