"""The shipped Lift among four of robosuite's packages, solid and free, in stock robosuite.

Each stands 9 to 20 cm from the cube, at any heading, whether or not that leaves the hand room.
"""

from dataclasses import replace
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
import torch

from benchmarks.reporting import main
from policy_core import load_policy
from sim_training import TASKS, TaskEnv, Things
from sim_training.evaluation.evaluator import play
from sim_training.evaluation.runner import summarise
from sim_training.pick.objects.tabletop import DISTURBED

_FROM_THE_CUBE = (0.09, 0.2)
_APART = 0.11


class Packages(Things):
    def __init__(self) -> None:
        from robosuite.models import objects

        names = ("Milk", "Bread", "Cereal", "Can")
        self._packages = [getattr(objects, f"{name}Object")(name) for name in names]
        self._starts: list[np.ndarray] = []

    def add_to(self, root: Element) -> None:
        for package in self._packages:
            root.findall("asset")[0].extend(package.asset)
            root.findall("worldbody")[0].append(package.get_obj())

    def place(self, model: Any, data: Any, rng: np.random.Generator) -> None:
        cube, table = data.joint("cube_joint0").qpos[:2], data.site("table_top").xpos[2]
        while True:
            angles, count = rng.uniform(0, 2 * np.pi, 4), len(self._packages)
            spots = (
                cube + (rng.uniform(*_FROM_THE_CUBE, count) * (np.cos(angles), np.sin(angles))).T
            )
            if (np.linalg.norm(spots[:, None] - spots, axis=2) + np.eye(count)).min() > _APART:
                break
        self._starts = list(spots)
        for package, spot, half in zip(
            self._packages, spots, rng.uniform(0, np.pi, 4), strict=True
        ):
            height = table - package.bottom_offset[2]
            data.joint(package.joints[0]).qpos = (*spot, height, np.cos(half), 0, 0, np.sin(half))

    def furthest_move(self, data: Any) -> float:
        spots = np.array([data.joint(package.joints[0]).qpos[:2] for package in self._packages])
        return float(np.linalg.norm(spots - self._starts, axis=1).max())


def measure(episodes: int, seed: int) -> dict[str, Any]:
    torch.set_num_threads(1)
    policy, packages = load_policy("Lift"), Packages()
    env = TaskEnv(replace(TASKS["Lift"], things=(packages,)), simulator="stock", spawn=0.1)
    results, untouched = [], 0
    for each in range(seed, seed + episodes):
        results.append(play(env, policy, "train", each, until_success=True))
        untouched += results[-1].success and packages.furthest_move(env.scene.data) <= DISTURBED
    return summarise(results, until_success=True) | {"successes_that_moved_nothing": untouched}


if __name__ == "__main__":
    main(measure, episodes=40, seed=0)
