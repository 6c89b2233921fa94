"""Looks at the scene until there is a plan. It steps aside when the arm is in the camera's way."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from policy_core.geometry.region import Region
from policy_core.pick.config import PickConfig
from policy_core.pick.execute.executor import Act, Executor
from policy_core.pick.grasp.poses import Grasps
from policy_core.pick.grasp.search import FindGrasps
from policy_core.pick.plan.packing import Packing
from policy_core.pick.plan.placement import Placement
from policy_core.pick.plan.planner import Outcome, Plan, Planner
from policy_core.pick.plan.sidestep import sidestep
from policy_core.pick.plan.snapshot import Snapshot
from policy_core.pick.request import Anything, Request, Words
from policy_core.pick.scene.model import Scene
from policy_core.pick.scene.object_shape import ObjectShape
from policy_core.pick.segment.objects import SceneObject, Segment
from policy_core.pick.select import Selection
from policy_core.pick.words.matching import Scorer, match, usual_scorer
from policy_core.reasons import Reason

Submit = Callable[[Callable[[], Outcome]], Future[Outcome]]
_LATTICE = np.mgrid[-3:4, -3:4, :1].reshape(3, -1).T / 3
_NOTHING = np.zeros((0, 3))
_REGION_VIEW = (144, 0.0045)  # Pixels, and metres for each.
_FAR_AWAY = np.array([10.0, 0, 0])
_NEEDS_NO_MORE = (
    *(Reason.PLACE_OUTSIDE_WORKSPACE, Reason.PLACE_OUT_OF_REACH),
    *(Reason.AMBIGUOUS, Reason.NO_LANGUAGE_MODEL),
)
_SETTLED = (Reason.OUT_OF_REACH, Reason.OUTSIDE_WORKSPACE, Reason.COVERED, Reason.TOO_TALL)
"""Refusals that no more of the object could change."""
# Stands in for a target that the arm hides, so that a bad place is refused before any sidestep.
_SMALL_OBJECT = np.array([(0.01, 0, 0.02), (0, 0.01, 0.02)])


def at_once(job: Callable[[], Outcome]) -> Future[Outcome]:
    future: Future[Outcome] = Future()
    future.set_result(job())
    return future


def in_background() -> Submit:
    """On a thread of its own, which then hands the plan's freed memory back to the system.

    glibc would keep it, in pieces that the next plan cannot all use.
    """
    pool = ThreadPoolExecutor(1, "planner")
    trim = getattr(ctypes.CDLL(None), "malloc_trim", lambda _: 0)  # Only glibc has it.

    def submit(job: Callable[[], Outcome]) -> Future[Outcome]:
        future = pool.submit(job)
        pool.submit(trim, 0)
        return future

    return submit


@dataclass(frozen=True)
class Stages:
    """The parts that a checkpoint's networks fill, and where plans are worked out."""

    segment: Segment
    find_grasps: FindGrasps
    act: Act
    submit: Submit = at_once
    score_words: Scorer = usual_scorer


class Planning:
    """For one request."""

    def __init__(
        self, scene: Scene, executor: Executor, request: Request, stages: Stages, config: PickConfig
    ) -> None:
        self._scene, self._executor, self._stages, self._config = scene, executor, stages, config
        target, self._place = request.target, request.place_point
        self._region = request.place if isinstance(request.place, Region) else None
        self._words = target.words if isinstance(target, Words) else None
        among = target if isinstance(target, Anything) else Anything()
        self.selection = Selection(request.target_point, config.select, among=among)
        self._start = replace(scene.body, grip=config.home or scene.body.grip)
        self.failed: list[Grasps] = []
        self.outcome: Outcome | None = None
        self.is_busy = False
        """A plan is being worked out beside the frames."""

    def until_planned(
        self, frames: int, held: Plan | None = None
    ) -> Generator[Reason | None, None, Plan]:
        """After this many more frames. A refusal stands until the scene has changed.

        `held` is the plan by which the hand has already lifted the object.
        """
        yield from [None] * frames
        may_step_aside = True
        while True:
            snapshot = self.snapshot()
            job = self._naming(snapshot) if self._words else self._solving(snapshot, held)
            outcome = yield from self._worked_out(job)
            if self._words and outcome.item is not None:
                point, self._words = outcome.seen.point_on(outcome.item), None
                self.selection = replace(self.selection, point=point)
                continue
            hidden = self._hidden_by_arm(outcome, snapshot, held) if may_step_aside else _NOTHING
            refusal = self._of_place_alone(snapshot) if len(hidden) else outcome.refusal
            if len(hidden) and refusal is None:
                may_step_aside = False
                yield from self.step_aside(hidden, held.item if held else None)
                continue
            if outcome.item is not None and outcome.refusal is not Reason.TOO_LITTLE_DEPTH:
                self.selection = self.selection.following(outcome.item, outcome.seen)
            if outcome.plan is not None and refusal is None:
                return outcome.plan
            self.outcome = replace(outcome, plan=None)
            yield from self._until_changed(snapshot, refusal)

    def snapshot(self) -> Snapshot:
        point = self._scene.focus if self.selection.point is None else self.selection.point
        return Snapshot.of(self._scene, point, self._start, self._config)

    def step_aside(
        self, hidden: np.ndarray, held: SceneObject | None = None, towards: np.ndarray | None = None
    ) -> Iterator[None]:
        """Until the camera has seen these points. `towards` is where the hand may go next."""
        scene, snapshot, config = self._scene, self.snapshot(), self._config
        size = (0.0, 0.0) if held is None else (held.size[1] + held.size[2], held.size[1])
        eye = snapshot.view.camera.eye
        if not (keyframes := sidestep(snapshot.paths(held), hidden, eye, size, towards)):
            return
        follower, is_unseen = self._executor.follow(keyframes), np.ones(len(hidden), bool)
        while not (
            follower.has_arrived
            or follower.is_stalled
            or is_unseen.mean() < config.plan.still_hidden
        ):
            yield None
            is_unseen &= scene.body.hides(hidden, eye)
        yield from [None] * config.scene.frames_after_change
        self._executor.stop()

    def _placement(self, snapshot: Snapshot) -> Callable[[ObjectShape], Placement] | None:
        if self._place is None:
            return None
        config, seen = self._config.place, self._place + snapshot.offset
        # A clicked place has the height that the camera sees, and a typed one the arm's.
        low, high = sorted((self._place[2], seen[2]))
        snap = config.snap if self._scene.calibration.has_found_hand else config.snap_uncalibrated
        heights = (low - snap, high + snap)
        if self._region is None:
            view = self._scene.local_view_at(seen)
            return functools.partial(Placement, view, seen, heights, config=config)
        view = self._scene.view_at(seen, *_REGION_VIEW)
        return functools.partial(Packing, view, seen, heights, config=config, region=self._region)

    def _solving(self, snapshot: Snapshot, held: Plan | None) -> Callable[[], Outcome]:
        stages, config, placement = self._stages, self._config, self._placement(snapshot)
        selection = self.selection
        request = selection, self._executor.fingers.openings, tuple(self.failed)
        refusal = self._out_of_bounds(snapshot)

        def placement_of(item: SceneObject) -> Placement:
            assert placement is not None
            shape = ObjectShape.of(item.points, item.foot, config.scene)
            # What a standing object covers is known to bear it. A held one covers nothing.
            return placement(replace(shape, foot=item.foot + _FAR_AWAY) if held else shape)

        def solve() -> Outcome:
            seen = held.seen if held else selection.kept_apart(stages.segment(snapshot.view))
            planner = Planner(snapshot, seen, *request, placement_of if placement else None)
            outcome = planner.carry(held) if held else planner.solve(stages.find_grasps)
            return replace(outcome, plan=None, refusal=refusal) if refusal else outcome

        return solve

    def _naming(self, snapshot: Snapshot) -> Callable[[], Outcome]:
        stages, words, frame = self._stages, str(self._words), self._scene.frame

        def name() -> Outcome:
            seen = stages.segment(snapshot.view)
            found, refusal = match(words, seen, frame, stages.score_words, self._config.select)
            judged: dict[SceneObject, Reason | None] = dict.fromkeys(found, refusal)
            return Outcome(seen, None, refusal, None if refusal else found[0], judged)

        return name

    def _worked_out(self, job: Callable[[], Outcome]) -> Generator[None, None, Outcome]:
        future = self._stages.submit(job)
        while not future.done():
            self.is_busy = True
            yield None
        self.is_busy, self.outcome = False, future.result()
        return self.outcome

    def _out_of_bounds(self, snapshot: Snapshot) -> Reason | None:
        """Of the two points themselves, whether or not the camera sees them."""
        reach, config, point = snapshot.reach, self._config, self.selection.point
        if self._place is not None:
            if reach.outside(place := self._place + snapshot.offset) > config.plan.workspace_slack:
                return Reason.PLACE_OUTSIDE_WORKSPACE
            if not reach.is_in_range(place):
                return Reason.PLACE_OUT_OF_REACH
        distance = None if point is None else reach.distance(point)
        return Reason.OUT_OF_REACH if distance and distance > config.plan.most_reach else None

    def _hidden_by_arm(self, outcome: Outcome, snapshot: Snapshot, held: Plan | None) -> np.ndarray:
        """The points that a better plan needs to see, and that the arm has always hidden."""
        config, points = self._config.plan, _NOTHING
        if outcome.refusal is Reason.PLACE_UNSEEN and self._place is not None:
            half = np.ptp(self._region.bounds, axis=0) / 2 if self._region else config.round_target
            points = self._place + snapshot.offset + np.append(np.ones(2) * half, 0) * _LATTICE
        elif held is None and outcome.refusal not in _NEEDS_NO_MORE:
            points = self._worth_seeing(outcome, snapshot)
        return points[snapshot.wide.is_behind_arm(points)]

    def _worth_seeing(self, outcome: Outcome, snapshot: Snapshot) -> np.ndarray:
        config, point, plan = self._config.plan, self.selection.point, outcome.plan
        is_whole = plan is not None and not outcome.seen.is_partly_hidden(plan.item)
        if point is None:
            table = np.append(self._scene.focus[:2], snapshot.wide.table)
            is_good = plan is not None and is_whole and plan.chance > config.good_enough
            return _NOTHING if is_good else table + config.round_focus * _LATTICE
        if is_whole or outcome.refusal in _SETTLED:
            return _NOTHING
        if outcome.item is None:  # If the point itself shows, nothing is there.
            is_hidden = snapshot.wide.is_behind_arm(point[None])[0]
            return point + config.round_target * _LATTICE if is_hidden else _NOTHING
        corners = config.round_target / 2 * _LATTICE[np.abs(_LATTICE).sum(1) == 2]
        return (outcome.item.some_points(16)[:, None] + corners).reshape(-1, 3)

    def _of_place_alone(self, snapshot: Snapshot) -> Reason | None:
        point, placement, config = self.selection.point, self._placement(snapshot), self._config
        if point is None or placement is None:
            return None
        check = placement(ObjectShape(point, _SMALL_OBJECT, config.scene))
        is_unsure = (
            check.is_behind_arm or np.hypot(*(check.place - point)[:2]) < config.plan.near_target
        )
        return None if is_unsure or next(check.spots(), None) is not None else check.refusal

    def _until_changed(self, before: Snapshot, refusal: Reason | None) -> Iterator[Reason | None]:
        config, wide = self._config.scene, before.wide
        while True:
            yield from [refusal] * config.fused_frames
            depth = self._scene.memory.view(wide.camera, wide.table).depth
            is_changed = (
                np.abs(depth - wide.depth) > config.changed + config.jump_at_one_metre * depth**2
            ) & (depth > 0)
            if (is_changed & wide.is_solid).sum() + (
                is_changed & wide.is_arm
            ).sum() > config.changed_pixels:
                yield from [refusal] * config.frames_after_change
                return
