"""What Pick says of good and bad places by its tenth step, in the fast simulator.

The calibration is 10 mm off, and the depth lacks 9 to 49%. A good place counts only if the camera
has a clear line to it, or only the arm is in the way.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import count, islice
from typing import Any

import numpy as np
import torch
from numpy.random import Generator

from benchmarks.pick_doubts import name_of
from benchmarks.reporting import main
from policy_core import load_policy
from policy_core.geometry.pose import yawed
from policy_core.pick.terms import Phase
from policy_core.runtime.observation import Observation
from policy_core.runtime.policy import Policy
from sim_training.pick.env import PickEnv, pick_env
from sim_training.pick.objects import Goal
from sim_training.pick.task import to_judge
from sim_training.randomisation.depth_sensor import REAL_HOLE_SHARES, DepthSensor

ACCEPTED, STEPS_ASIDE = "accepted", "steps aside"
_CALIBRATION = (0.01, 0.5)
_FRAMES = 5

Chooser = Callable[[PickEnv, Generator], np.ndarray | None]
"""Gives a place in the env's scene, or None to skip the seed."""


def _footprint(env: PickEnv, place: np.ndarray) -> np.ndarray:
    """Points of the target's shadow, with its foot at this place."""
    table = env.scenario.table
    shadow = table.target_object.surface[::20] * (1, 1, 0)
    return place + shadow @ table.pose(env.scene.data, table.target).rotation.T


def _share_hidden(env: PickEnv, place: np.ndarray) -> float:
    """Of that footprint, by objects or by the picture's edge."""
    points = env.rig.pose.inverse().apply(_footprint(env, place) + np.array([0, 0, 0.005]))
    pixels, size = (
        np.rint(env.rig.lens.project(points)).astype(int),
        (env.rig.lens.width, env.rig.lens.height),
    )
    at = tuple(pixels.clip(0, np.subtract(size, 1)).T[::-1])
    picture, model = env.rig.ground_truth(), env.scene.model
    is_arm = np.isin(model.geom_bodyid[picture.geoms[at]], env.scene.arms[0].bodies)
    is_outside = ((pixels < 0) | (pixels >= size)).any(1)
    return float(np.mean(is_outside | ~is_arm & (picture.depth[at] < points[:, 2] - 0.01)))


def _neighbour(env: PickEnv, rng: Generator) -> int:
    return int(
        rng.choice(
            [n for n in env.scenario.table.poses(env.scene.data) if n != env.scenario.table.target]
        )
    )


def drawn(env: PickEnv, rng: Generator) -> np.ndarray | None:
    assert env.scenario.place is not None
    return env.scenario.place if _share_hidden(env, env.scenario.place) < 0.05 else None


def own_spot(env: PickEnv, rng: Generator) -> np.ndarray:
    return env.scenario.table.pose(env.scene.data, env.scenario.table.target).position


def in_the_air(env: PickEnv, rng: Generator) -> np.ndarray:
    return np.add(env.scenario.place, (0, 0, rng.uniform(0.03, 0.25)))  # type: ignore[arg-type]


def under_the_table(env: PickEnv, rng: Generator) -> np.ndarray:
    return np.add(env.scenario.place, (0, 0, -rng.uniform(0.03, 0.09)))  # type: ignore[arg-type]


def on_itself(env: PickEnv, rng: Generator) -> np.ndarray | None:
    height = env.scenario.table.target_object.height
    return own_spot(env, rng) + np.array([0, 0, height]) if height > 0.03 else None


def inside_an_object(env: PickEnv, rng: Generator) -> np.ndarray | None:
    other = _neighbour(env, rng)
    pose, height = (
        env.scenario.table.pose(env.scene.data, other),
        env.scenario.table.objects[other].height,
    )
    return pose.apply((0, 0, rng.uniform(0, height - 0.025))) if height > 0.025 else None


def against_an_object(env: PickEnv, rng: Generator) -> np.ndarray:
    """On the table, 1 cm further into a neighbour than where the two would touch."""
    table, other, away = env.scenario.table, _neighbour(env, rng), yawed(rng.uniform(0, 7))[:, 0]
    pose, own = table.pose(env.scene.data, other), _footprint(env, np.zeros(3))
    theirs = pose.apply(table.objects[other].surface * (1, 1, 0))
    return theirs[np.argmax(theirs @ away)] - own[np.argmin(own @ away)] - 0.01 * away


def on_an_edge(env: PickEnv, rng: Generator) -> np.ndarray | None:
    """Of a neighbour's top, or on the rim of a cup or a tray."""
    other, away = _neighbour(env, rng), yawed(rng.uniform(0, 7))[:, 0]
    pose, shape = env.scenario.table.pose(env.scene.data, other), env.scenario.table.objects[other]
    top = pose.apply(shape.surface[shape.surface[:, 2] > shape.height - 0.003])
    return top[np.argmax(top @ away)] if len(top) and shape.height > 0.02 else None


def hidden(env: PickEnv, rng: Generator) -> np.ndarray | None:
    assert env.scenario.place is not None
    return (
        env.scenario.place
        if _share_hidden(env, env.scenario.place + np.array([0, 0, 0.015])) > 0.6
        else None
    )


GOOD: dict[str, tuple[Goal, Chooser]] = {
    "on_the_table": ("place", drawn),
    "in_a_tray": ("tray", drawn),
    "on_an_object": ("stack", drawn),
    "own_spot": ("lift", own_spot),
}
_BAD = (in_the_air, under_the_table, on_itself, inside_an_object, against_an_object, on_an_edge)
BAD: dict[str, tuple[Goal, Chooser]] = {each.__name__: ("place", each) for each in (*_BAD, hidden)}


def scenes(env: PickEnv, kind: str, seed: int) -> Iterator[tuple[np.ndarray, list[Observation]]]:
    """A place of this kind in each, and the frames of the half second after the request."""
    env.scenario.table.goal, choose = (GOOD | BAD)[kind]
    env.rig.calibration_error = _CALIBRATION
    for number in count(seed):
        env.begin(number)
        rng = np.random.default_rng(number)
        if (place := choose(env, rng)) is not None:
            sensor = DepthSensor.lacking(rng.uniform(*REAL_HOLE_SHARES))
            rgb, depth, _ = env.rig.ground_truth()
            depths = (sensor.measure(depth, env.rig.lens.fx, rng) for _ in range(_FRAMES))
            yield place, [Observation(rgb, each, **env.told()) for each in depths]


def answer(policy: Policy, target: np.ndarray, place: np.ndarray, frames: list[Observation]) -> str:
    policy.reset(target, place)
    *earlier, last = (policy.answer(frame) for frame in frames for _ in range(2))
    if any(out.action[:6].any() for out in earlier[:-1]):
        return "moved early"
    if last.doubt:
        return name_of(last.reason)
    pipeline = policy.pipeline  # type: ignore[attr-defined]
    return (
        "waits"
        if not last.action[:6].any()
        else ACCEPTED
        if pipeline.phase is Phase.REACHING
        else STEPS_ASIDE
    )


def answers(env: PickEnv, policy: Policy, kind: str, tries: int, seed: int) -> Counter[str]:
    drawn_scenes = islice(scenes(env, kind, seed), tries)
    return Counter(answer(policy, env.scenario.target, *scene) for scene in drawn_scenes)


def measure(tries: int, seed: int) -> dict[str, Any]:
    torch.set_num_threads(1)
    env, policy = pick_env(to_judge([], seed)), load_policy("Pick")
    return {
        kind: dict(answers(env, policy, kind, tries, seed).most_common()) for kind in GOOD | BAD
    }


if __name__ == "__main__":
    main(measure, tries=30, seed=4000)
