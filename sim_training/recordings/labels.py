"""The labels that a real arm gives by its kinematics. Positions are in the base frame."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from policy_core.geometry.hand import Hand
from policy_core.geometry.pose import Pose
from policy_core.goal import Goal
from policy_core.runtime.observation import RobotState
from policy_core.spec import CONTROL_HZ
from sim_training.learning.episodes import UNKNOWN_PIXEL
from sim_training.recordings.holds import taught_hold
from sim_training.simulator.task import Task
from sim_training.tasks import common

_HAND_SLACK = 0.004  # Metres round the hand, for the depth's noise.
_ROUND_OBJECT, _TOUCHING, _LIFTED = 0.03, 0.05, 0.03
_ON_TABLE, _OFF_TABLE = 0.004, 0.012  # Between these heights a point may be either.


class _Carry(NamedTuple):
    """The steps of one grasp that lifted its object."""

    untouched: int
    """From here on, the object lay where it was gripped."""
    gripped: int
    released: int


def concept_labels(
    task: Task,
    names: Sequence[str],
    grips: Sequence[Pose],
    is_holding: np.ndarray,
    predicted: np.ndarray,
    success: bool | None = None,
) -> np.ndarray:
    """(steps, concepts, 3), with NaN where nothing is known. `predicted` are the policy's own.

    The grasped object moves with the hand while it is carried, and during the approach it lay
    where it was gripped. In a success, the goal's support stood under the point at which it was
    let go.
    """
    labels, site = np.full((len(grips), len(names), 3), np.nan), common.grip().name
    for index, name in enumerate(names):
        if (point := task.spatial_concepts.get(name)) and point.name == site:
            labels[:, index] = [grip.apply(point.offset) for grip in grips]
    carries = _carries(np.array([grip.position for grip in grips]), is_holding)
    for untouched, gripped, released in carries:
        held = slice(gripped, released)
        for name, offset in _in_hand(task, names, grips[held], predicted[held]).items():
            path = labels[:, names.index(name)]
            path[held] = [grip.apply(offset) for grip in grips[held]]
            path[untouched:gripped] = path[gripped]
    if success and carries and (goal := task.goal) and goal.support and goal.concepts <= set(names):
        let_go = labels[carries[-1].released - 1, names.index(goal.carried)]
        labels[:, names.index(goal.support), :2] = let_go[:2]
    return labels


def _in_hand(
    task: Task, names: Sequence[str], grips: Sequence[Pose], predicted: np.ndarray
) -> dict[str, np.ndarray]:
    """Where a carried object's concepts are, in the grip site's frame.

    It is the first concept that is not the arm's, and is between the fingers. An object with a
    handle is held as the scripted teacher holds it, on the side where the policy usually saw it.
    Without such a teacher, only the handle's place is known.
    """
    goal = task.goal
    if not (goal and goal.grasped and goal.concepts <= set(names)):
        return dict.fromkeys(object_concepts(task, names)[:1], np.zeros(3))
    if task.teacher is None:
        return {goal.grasped: np.zeros(3)}
    offsets = predicted[:, names.index(goal.carried)] - predicted[:, names.index(goal.hand)]
    side = np.sign(np.median((offsets * [grip.rotation[:, 1] for grip in grips]).sum(1)))
    return {name: at * (1, side, 1) for name, at in taught_hold(task.name).items()}


def with_handle_scaled(
    concepts: np.ndarray, names: Sequence[str], goal: Goal, scale: float
) -> np.ndarray:
    """The labels for an object that lies this many times as far from its handle."""
    concepts = concepts.copy()
    grasped, carried = (concepts[:, names.index(str(n))] for n in (goal.grasped, goal.carried))
    further = (scale - 1) * (carried - grasped) * (1, 1, 0)
    carried += further
    if goal.support and len(known := further[np.isfinite(further[:, 0])]):
        concepts[:, names.index(goal.support)] += known[-1]
    return concepts


def _carries(hand: np.ndarray, is_holding: np.ndarray) -> list[_Carry]:
    """Fingers that close on nothing report a hold too, for a moment and without rising."""
    carries, earlier = [], 0
    for (held,) in ndimage.find_objects(ndimage.label(is_holding)[0]):
        if (has_risen := hand[held, 2] > hand[held.start, 2] + _LIFTED).any():
            gripped = held.start + hand[held][: has_risen.argmax(), 2].argmin()
            # An earlier visit of the hand may have pushed it.
            is_near = np.linalg.norm(hand[earlier:gripped] - hand[gripped], axis=1) < _TOUCHING
            left = np.flatnonzero(is_near[:-1] & ~is_near[1:])
            carries.append(_Carry(earlier + (left[-1] + 1 if len(left) else 0), gripped, held.stop))
        earlier = held.stop
    return carries


def object_concepts(task: Task, names: Sequence[str]) -> list[str]:
    points = task.spatial_concepts
    return [
        name for name in names if name in points and not points[name].name.startswith("gripper")
    ]


def mask_labels(
    points: np.ndarray, robot: RobotState, hand: Hand, table: float, objects: np.ndarray
) -> np.ndarray:
    """1 on the hand and close round the objects, 0 on the table and below. `points` is (H, W, 3),
    with NaN for no reading. An object of unknown height is taken to stand on the table."""
    local = robot.grip_pose.inverse().apply(points)[..., None, :]
    low, high = hand.boxes(robot.finger_gap).transpose(1, 0, 2)
    is_kept = ((local > low - _HAND_SLACK) & (local < high + _HAND_SLACK)).all(-1).any(-1)
    for x, y, z in objects:
        middle = (x, y, table + _ROUND_OBJECT if np.isnan(z) else z)
        is_kept |= np.linalg.norm(points - middle, axis=-1) < _ROUND_OBJECT
    heights = points[..., 2] - table
    labels = [is_kept & (heights > _OFF_TABLE), ~is_kept & (heights < _ON_TABLE)]
    return np.select(labels, [1, 0], UNKNOWN_PIXEL).astype(np.uint8)


def latched(actions: np.ndarray) -> np.ndarray:
    """A person's gripper action is 0 unless a button is down. A policy's says open or shut."""
    actions, grip = actions.copy(), -1.0
    for action in actions:
        action[-1] = grip = action[-1] or np.sign(grip)
    return actions


def is_worth_imitating(
    actions: np.ndarray, by_person: np.ndarray, success: bool | None
) -> np.ndarray:
    """A person's steps, unless the trial failed. A policy's, if it succeeded without help.

    A person also pauses, which teaches only while the fingers move.
    """
    if not by_person.any():
        return np.full(len(actions), bool(success))
    changes = np.diff(actions[:, -1] > 0, prepend=False)
    fingers_move = np.convolve(changes, np.ones(CONTROL_HZ))[: len(actions)] > 0
    return by_person & (success is not False) & (actions[:, :-1].any(1) | fingers_move)
