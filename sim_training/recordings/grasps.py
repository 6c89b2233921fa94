"""The grasps that a recording holds, as the scorer would have seen each, with what came of it."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from policy_core.geometry.pose import Pose
from policy_core.io.cell import Cell
from policy_core.pick.grasp.features import features
from policy_core.pick.grasp.poses import Grasps
from policy_core.pick.policy import PickPolicy
from policy_core.recordings.steps import Recording, Step
from policy_core.runtime.policy import Policy
from sim_training.recordings.labels import latched

TriedGrasp = dict[str, np.ndarray]
_CLEAR = 0.12  # Metres from a grasp, beyond which the hand has disturbed nothing.
_LIFTED = 0.04
_SHUT = 0.002  # Metres between fingers that hold nothing.
_VIEW_FRAMES = 10
_PINCH_SLACK = 0.01


class _State(NamedTuple):
    grip: Pose
    gap: float
    is_closing: bool
    is_holding: bool


class Closing(NamedTuple):
    last_clear: int
    """The last step before it at which the hand was still far off."""
    grasp: Grasps
    has_held: bool


def closings(steps: Sequence[_State]) -> Iterator[Closing]:
    """Of one episode. One that was stopped before its outcome showed is left out."""
    start, earlier = 0, 0
    for is_closing, run in itertools.groupby(steps, lambda step: step.is_closing):
        during, first = list(run), start
        start += len(during)
        if not is_closing or during[0].is_holding:
            continue
        grip, gap = during[0][:2]
        risen = [each for each in during if each.grip.position[2] > grip.position[2] + _LIFTED]
        is_empty = during[-1].gap < _SHUT
        if risen or is_empty:
            distances = [np.linalg.norm(each.grip.position - grip.position) for each in steps]
            clear = [n for n in range(earlier, first) if distances[n] > _CLEAR] or [earlier]
            grasp = Grasps(grip.position[None], grip.rotation[None], np.array([gap]))
            yield Closing(clear[-1], grasp, not is_empty and risen[0].is_holding)
        earlier = start


def recorded_grasps(recording: Recording, policy: Policy) -> list[TriedGrasp]:
    """It reads the bag twice, so that it never keeps more than a few frames."""
    assert isinstance(policy, PickPolicy) and recording.cell is not None
    found, first = [], 0
    for _, own in itertools.groupby(recording.steps(), lambda step: step.episode):
        light = [(step.robot, step.action, step.is_holding) for step in own]
        grips = latched(np.array([action for _, action, _ in light]))[:, -1]
        states = [
            _State(robot.grip_pose, robot.finger_gap, grip > 0, is_holding)
            for (robot, _, is_holding), grip in zip(light, grips, strict=True)
        ]
        found += [
            (first + max(each.last_clear + 1 - _VIEW_FRAMES, 0), each) for each in closings(states)
        ]
        first += len(states)
    samples, steps, read = [], recording.steps(), 0
    for start, closing in found:
        skipped = max(start - read, 0)
        frames = list(itertools.islice(steps, skipped, skipped + _VIEW_FRAMES))
        read += skipped + len(frames)
        samples += _seen(closing, frames, policy, recording.cell)
    return samples


def _seen(closing: Closing, steps: list[Step], policy: PickPolicy, cell: Cell) -> list[TriedGrasp]:
    """Nothing, if no object was seen between the fingers. Whether it was clean is not known."""
    policy.reset(closing.grasp.positions[0])
    for step in itertools.islice(itertools.cycle(steps), _VIEW_FRAMES):
        frame = step.frame
        policy.step(frame.rgb, frame.depth, frame.lens, cell.camera.pose, step.robot)
    if policy.pipeline is None or (outcome := policy.pipeline.planning.outcome) is None:
        return []
    hand, objects = cell.fingers.hand, outcome.seen.objects
    counts = [closing.grasp.pinched(each.points, hand, _PINCH_SLACK).sum() for each in objects]
    if not any(counts):
        return []
    seen = features(outcome.seen.view, objects[int(np.argmax(counts))].mask, closing.grasp)
    results = np.array([1, np.nan] if closing.has_held else [0, 0], "f4")
    return [{name: each[0] for name, each in seen.items()} | {"results": results}]
