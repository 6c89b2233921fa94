"""Ways to make a task's episode fail at a known step, by moving objects or weakening the grip."""

from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from typing import Any

import mujoco
import numpy as np

from sim_training.envs.env import TaskEnv

Steps = Generator[bool]
Fault = Callable[[TaskEnv[Any, Any], np.random.Generator], Steps]
"""It yields at each control step, whether the episode has gone wrong by now."""
_IN_THE_AIR = 0.03  # Metres.


def _body(env: TaskEnv[Any, Any]) -> Any:
    """The object that the task moves."""
    assert env.task.goal is not None
    return env.scene.model.body(env.task.spatial_concepts[env.task.goal.carried].name)


def _position(env: TaskEnv[Any, Any]) -> np.ndarray:
    scene = env.scene
    return scene.data.qpos[scene.model.jnt_qposadr[_body(env).jntadr[0]] :][:3]


def _after(env: TaskEnv[Any, Any], rng: np.random.Generator, move: Callable[[], None]) -> Steps:
    yield from [False] * int(rng.integers(5, 40))
    move()
    mujoco.mj_forward(env.scene.model, env.scene.data)
    while True:
        yield True


def taken_away(env: TaskEnv[Any, Any], rng: np.random.Generator) -> Steps:
    return _after(env, rng, lambda: np.copyto(_position(env), (3, 3, 0.1)))


def pushed_out_of_reach(env: TaskEnv[Any, Any], rng: np.random.Generator) -> Steps:
    assert env.task.workspace is not None
    y = env.task.workspace[rng.integers(2)][1]
    return _after(env, rng, lambda: _position(env).put(1, y + np.copysign(0.06, y)))


@contextmanager
def _slippery_fingers(env: TaskEnv[Any, Any]) -> Iterator[None]:
    model = env.scene.model
    fingers = [n for n in range(model.ngeom) if "finger" in model.geom(n).name]
    friction, priority = model.geom_friction.copy(), model.geom_priority.copy()
    model.geom_friction[fingers], model.geom_priority[fingers] = 1e-4, 1
    try:
        yield
    finally:
        model.geom_friction, model.geom_priority = friction, priority


def too_slippery_to_lift(env: TaskEnv[Any, Any], rng: np.random.Generator) -> Steps:
    """It goes wrong when the fingers first close on the object."""
    scene = env.scene
    is_own = np.isin(scene.model.geom_bodyid, scene.subtree(_body(env).name))
    geoms = [scene.model.geom(n).name for n in np.flatnonzero(is_own)]
    with _slippery_fingers(env):
        while not scene.env._check_grasp(scene.env.robots[0].gripper, geoms):
            yield False
        while True:
            yield True


def slips_in_the_air(env: TaskEnv[Any, Any], rng: np.random.Generator) -> Steps:
    start = _position(env)[2]
    while _position(env)[2] < start + _IN_THE_AIR:
        yield False
    with _slippery_fingers(env):
        while True:
            yield True


def none(env: TaskEnv[Any, Any], rng: np.random.Generator) -> Steps:
    while True:
        yield False


FAULTS: dict[str, Fault] = {
    each.__name__: each
    for each in (none, taken_away, pushed_out_of_reach, too_slippery_to_lift, slips_in_the_air)
}
