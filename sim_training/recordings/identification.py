"""System identification: a twin of the simulated task, with the recorded cell's sizes and speed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from policy_core.goal import Goal
from policy_core.records import Vector
from policy_core.spec import PolicySpec
from sim_training.learning.episodes import Episode
from sim_training.recordings.arm_speed import ScaledTeacher
from sim_training.recordings.episodes import RecordedEpisode
from sim_training.recordings.labels import with_handle_scaled
from sim_training.recordings.object_sizes import Size, simulated_sizes
from sim_training.simulator.task import ARM_GAINS, Task
from sim_training.simulator.things import ScaledBodies

_FEWEST_SIZES, _FEWEST_SPEEDS = 3, 40
_SAME_SIZE = 0.12  # The measurement's own error, as a share.
_MOST_RATIO = 4.0  # Past this, a measurement is more likely of something else.
_GOAL_MARGIN = 0.015  # Metres.


@dataclass(frozen=True)
class Identified:
    """How a cell differs from the simulator. What training already draws is no difference."""

    scales: dict[str, Vector]
    """By the object's concept."""
    arm_speed: Vector | None
    goal: Goal | None

    def tasks(self, task: Task) -> tuple[Task, Task | None]:
        """The task and its twin. An actor cannot tell the two arms apart, so one teacher, which
        suits the recorded arm, labels both."""
        task = replace(task, goal=self.goal)
        if self.arm_speed and task.teacher:
            task = replace(task, teacher=ScaledTeacher(task.teacher, self.arm_speed))
        if not (self.arm_speed or self.scales):
            return task, None
        bodies = {task.spatial_concepts[name].name: each for name, each in self.scales.items()}
        return task, replace(
            task,
            things=(*task.things, ScaledBodies(bodies)),
            box_sizes={name: each for name, each in task.box_sizes.items() if name not in bodies},
            arm_speed=self.arm_speed or task.arm_speed,
        )

    def relabelled(self, episode: Episode, names: Sequence[str]) -> Episode:
        """A recording's labels put an object as far from its handle as the simulator's is."""
        goal = self.goal
        if not (goal and goal.grasped in names and goal.carried in self.scales):
            return episode
        scale = self.scales[goal.carried][0]
        return episode | {"concepts": with_handle_scaled(episode["concepts"], names, goal, scale)}

    def __str__(self) -> str:
        lines = [
            f"The {name.replace('_', ' ')} is {width:.2f} times as wide as the simulator's"
            + (f", and {height:.2f} times as high." if height != 1 else ".")
            for name, (width, _, height) in self.scales.items()
        ]
        if self.arm_speed:
            speeds = "{:.2f}, {:.2f} and {:.2f}".format(*self.arm_speed)
            lines.append(f"Along x, y and z, the arm is {speeds} times as fast as the simulator's.")
        return (
            "\n".join(lines) or "The recordings show no other sizes or speed than simulated ones."
        )


def identify(task: Task, spec: PolicySpec, episodes: Sequence[RecordedEpisode]) -> Identified:
    scales, goal = _scales(task, spec, episodes), _goal(task.goal, episodes)
    return Identified(scales, _arm_speed(episodes), goal)


def _arm_speed(episodes: Sequence[RecordedEpisode]) -> Vector | None:
    """Upper quartiles, since a contact or a wait for the fingers only ever lowers a ratio."""
    speeds = []
    for ratios in np.concatenate([each.speed_ratios for each in episodes]).T:
        known = ratios[np.isfinite(ratios)]
        speed = round(float(np.quantile(known, 0.75)), 2) if len(known) >= _FEWEST_SPEEDS else 1.0
        speeds.append(speed if _is_credible(speed) else 1.0)
    is_usual = all(ARM_GAINS[0] <= speed <= ARM_GAINS[1] for speed in speeds)
    return None if is_usual else (speeds[0], speeds[1], speeds[2])


def _is_credible(ratio: float) -> bool:
    return 1 / _MOST_RATIO <= ratio <= _MOST_RATIO


def _scales(task: Task, spec: PolicySpec, episodes: Sequence[RecordedEpisode]) -> dict[str, Vector]:
    recorded = _medians([each.sizes for each in episodes])
    if not recorded:
        return {}
    simulated = _medians(simulated_sizes(task, spec, episodes[0].cell))
    scales: dict[str, Vector] = {}
    for name in sorted(recorded.keys() & simulated.keys()):
        width, height = (recorded[name] / simulated[name]).round(2).tolist()
        is_fixture = task.spatial_concepts[name].name in dict(task.moved)
        height = 1.0 if is_fixture else height  # Its shape reaches down into the table.
        is_other = max(abs(width - 1), abs(height - 1)) > _SAME_SIZE
        if is_other and _is_credible(width) and _is_credible(height):
            scales[name] = (width, width, height)
    return scales


def _medians(scenes: Sequence[dict[str, Size]]) -> dict[str, np.ndarray]:
    names = {name for each in scenes for name in each}
    sizes = {name: [each[name] for each in scenes if name in each] for name in names}
    return {k: np.median(each, axis=0) for k, each in sizes.items() if len(each) >= _FEWEST_SIZES}


def _goal(goal: Goal | None, episodes: Sequence[RecordedEpisode]) -> Goal | None:
    """Its box also holds the height at which successful trials left the object."""
    heights = [each.final_height for each in episodes if each.final_height is not None]
    if goal is None or goal.is_held or len(heights) < _FEWEST_SIZES:
        return goal
    height = round(float(np.median(heights)), 3)
    low, high = min(goal.low[2], height - _GOAL_MARGIN), max(goal.high[2], height + _GOAL_MARGIN)
    return goal.model_copy(update={"low": (*goal.low[:2], low), "high": (*goal.high[:2], high)})
