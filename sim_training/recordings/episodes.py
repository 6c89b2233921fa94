"""A recording as episodes of a task's policy, with the labels that can be had."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from policy_core.io.cell import Cell, mounting_of
from policy_core.recordings.steps import Recording, Step
from policy_core.runtime.filter_inputs import finger_gap
from policy_core.runtime.policy import Policy
from policy_core.runtime.task_policy import TaskPolicy
from policy_core.spec import PolicySpec
from sim_training.learning.episodes import Episode
from sim_training.recordings import labels
from sim_training.recordings.arm_speed import speed_ratios
from sim_training.recordings.object_sizes import STILL_FRAMES, Size, recorded_sizes
from sim_training.tasks import find_task

_FEWEST_DECISIONS = 5
# Replay keeps them for a critic, which learns only in the simulator.
_UNUSED = {"reward": "f4", "ended": bool, "state": "f4", "policy_action": "f4"}


class RecordedEpisode(NamedTuple):
    phases: list[Episode]
    """A policy that holds each action for n steps gets n episodes of it."""
    cell: Cell
    sizes: dict[str, Size]
    """By the object's concept."""
    speed_ratios: np.ndarray
    final_height: float | None
    """In robosuite's world, at which the goal's object was let go in a success."""


def recorded_episodes(recording: Recording, policy: Policy) -> list[RecordedEpisode]:
    assert isinstance(policy, TaskPolicy) and recording.cell is not None
    spec, cell, episodes = policy.spec, recording.cell, []
    success = recording.trial.success if recording.trial else None
    steps = recording.steps(policy.needs_filled_depth)
    for number, (_, own) in enumerate(itertools.groupby(steps, lambda step: step.episode)):
        seen, predicted = zip(*(_seen(step, policy, cell) for step in own), strict=True)
        columns = _columns(seen, np.array(predicted), policy, cell, success)
        if phases := _phases(columns, spec):
            paths = dict(zip(spec.concepts, columns["concepts"].swapaxes(0, 1), strict=True))
            sizes = {} if number else _first_sizes(recording, paths, spec, cell)
            height = _final_height(paths, spec) if success else None
            episodes.append(RecordedEpisode(phases, cell, sizes, speed_ratios(seen, cell), height))
    return episodes


def _phases(columns: Episode, spec: PolicySpec) -> list[Episode]:
    repeat, history = spec.architecture.action_repeat, spec.architecture.action_history
    phases = [{k: each[phase::repeat] for k, each in columns.items()} for phase in range(repeat)]
    return [_with_history(e, history) for e in phases if len(e["action"]) >= _FEWEST_DECISIONS]


def _first_sizes(
    recording: Recording, paths: dict[str, np.ndarray], spec: PolicySpec, cell: Cell
) -> dict[str, Size]:
    task, world = find_task(spec.task), cell.world_in_base(mounting_of(spec))
    objects = labels.object_concepts(task, spec.concepts)
    bodies = [name for name in objects if task.spatial_concepts[name].kind == "body"]
    places = {name: paths[name][0] + world.position for name in bodies}
    return recorded_sizes(list(itertools.islice(recording.steps(), STILL_FRAMES)), places, cell)


def _final_height(paths: dict[str, np.ndarray], spec: PolicySpec) -> float | None:
    """Kinematics does not give that of an object that is held by a handle."""
    goal = find_task(spec.task).goal
    if goal is None or goal.grasped or goal.carried not in paths:
        return None
    heights = paths[goal.carried][:, 2]
    return float(known[-1]) if len(known := heights[np.isfinite(heights)]) else None


def _seen(step: Step, policy: TaskPolicy, cell: Cell) -> tuple[Step, np.ndarray]:
    """With the networks' small picture in place of the camera's, and the concepts in it alone."""
    frame, camera = step.frame, cell.camera.pose if "camera_pose" in policy.needs else None
    policy.reset()
    answer = policy.step(frame.rgb, frame.depth, frame.lens, camera, step.robot)
    small = frame._replace(rgb=answer.frame.rgb, depth=answer.frame.depth_mm)
    return step._replace(frame=small), np.reshape([*answer.concepts.values()], (-1, 3))


def _columns(
    steps: Sequence[Step], predicted: np.ndarray, policy: Policy, cell: Cell, success: bool | None
) -> Episode:
    spec, task, hand = policy.spec, find_task(policy.spec.task), cell.fingers.hand
    world, free = cell.world_in_base(mounting_of(spec)), list(spec.free_actions)
    grips, is_holding = [s.robot.grip_pose for s in steps], np.array([s.is_holding for s in steps])
    concepts = labels.concept_labels(task, spec.concepts, grips, is_holding, predicted, success)
    objects = [spec.concepts.index(name) for name in labels.object_concepts(task, spec.concepts)]
    camera = world @ spec.camera.optical_pose if "camera_pose" in policy.needs else cell.camera.pose
    rays, masks = spec.camera.intrinsics(spec.image_size).rays(), []
    for step, known in zip(steps, concepts, strict=True):
        metres = np.where(step.frame.depth > 0, step.frame.depth / 1000, np.nan)
        points = camera.apply(rays * metres[..., None])
        masks.append(
            labels.mask_labels(points, step.robot, hand, cell.table_height, known[objects])
        )
    actions = labels.latched(np.array([step.action for step in steps], "f4"))
    by_person = np.array([step.driver == "person" for step in steps])
    is_taught = labels.is_worth_imitating(actions, by_person, success)
    return {
        "rgb": np.array([step.frame.rgb for step in steps]),
        "depth_mm": np.array([step.frame.depth for step in steps]).astype(np.int16),
        "true_mask": np.array(masks),
        "concepts": (concepts - world.position).astype("f4"),  # Their axes are parallel.
        "finger_gap": np.array([finger_gap(step.robot) for step in steps], "f4"),
        "action": actions[:, free],
        "teacher_action": np.where(is_taught[:, None], actions[:, free], np.float32("nan")),
    } | {name: np.zeros(len(steps), kind) for name, kind in _UNUSED.items()}


def _with_history(episode: Episode, history: int) -> Episode:
    actions = episode["action"]
    padded = np.concatenate([np.zeros((history, actions.shape[1]), "f4"), actions])
    rows = np.arange(len(actions))[:, None] + np.arange(history)[::-1]
    return episode | {"past_actions": padded[rows]}
