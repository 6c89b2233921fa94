"""A recording as episodes of a task's policy, with the labels that can be had."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

from policy_core.io.cell import Cell, mounting_of
from policy_core.recordings.steps import Recording, Step
from policy_core.runtime.filter_inputs import finger_gap
from policy_core.runtime.policy import Policy
from policy_core.runtime.task_policy import TaskPolicy
from sim_training.learning.episodes import Episode
from sim_training.recordings import labels
from sim_training.tasks import find_task

_FEWEST_DECISIONS = 5
# Replay keeps them for a critic, which learns only in the simulator.
_UNUSED = {"reward": "f4", "ended": bool, "state": "f4", "policy_action": "f4"}


def recorded_episodes(recording: Recording, policy: Policy) -> list[Episode]:
    """A policy that holds each action for n steps gets n episodes of each, one for each phase."""
    assert isinstance(policy, TaskPolicy) and recording.cell is not None
    sizes, episodes = policy.spec.architecture, []
    success = recording.trial.success if recording.trial else None
    steps = recording.steps(policy.needs_filled_depth)
    for _, own in itertools.groupby(steps, lambda step: step.episode):
        seen, predicted = zip(*(_seen(step, policy, recording.cell) for step in own), strict=True)
        columns = _columns(seen, np.array(predicted), policy, recording.cell, success)
        for phase in range(sizes.action_repeat):
            episode = {name: each[phase :: sizes.action_repeat] for name, each in columns.items()}
            if len(episode["action"]) >= _FEWEST_DECISIONS:
                episodes.append(_with_history(episode, sizes.action_history))
    return episodes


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
