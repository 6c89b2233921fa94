"""How often Pick doubts within half a second of each cause, in the fast simulator's `deploy`."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import mujoco
import numpy as np
import torch
from numpy.random import Generator
from scipy import ndimage

from benchmarks.reporting import main
from policy_core import load_policy
from policy_core.geometry.pose import Pose, yawed
from policy_core.geometry.world import TABLE_Z
from policy_core.reasons import Reason
from policy_core.runtime.observation import Observation
from policy_core.runtime.policy import Policy
from sim_training.envs.free_rig import BASE_ON_TABLE, LENS
from sim_training.pick.env import PickEnv, pick_env
from sim_training.pick.objects import shapes
from sim_training.pick.objects.files import read_objects
from sim_training.pick.objects.rigid import RigidObject
from sim_training.pick.objects.tabletop import Tabletop
from sim_training.pick.task import PICK

LATE = "late, within 3 s"
_STEPS = 10
_WIDE = ((0.09, 0.09, 0.05), (0.1, 0.14, 0.08), (0.09, 0.04), (0.12, 0.1))
_WALLS, _WALL = 4, (0.04, 0.14, 0.085)

Sensor = Callable[[], Observation]
"""A cause arranges the env and returns what the policy is shown, or None to skip the seed."""


def _put(env: PickEnv, index: int, pose: Pose | None) -> None:
    env.scenario.table.put(env.scene.model, env.scene.data, index, pose)
    mujoco.mj_forward(env.scene.model, env.scene.data)


def _clear_table(env: PickEnv) -> Pose:
    """Park everything, and return where the target was."""
    pose = env.scenario.table.pose(env.scene.data, env.scenario.table.target)
    for index in range(len(env.scenario.table.objects)):
        _put(env, index, None)
    return pose


def _click(env: PickEnv, policy: Policy, index: int, rng: Generator) -> Sensor | None:
    point = env.scenario.point_at(index, rng)
    policy.reset(point)
    return None if point is None else env.frame


def nothing(env: PickEnv, policy: Policy, rng: Generator) -> Sensor | None:
    """A point of the bare table, 5 cm or more from any object."""
    point, data = np.append(rng.uniform(*env.scenario.table.area), TABLE_Z), env.scene.data
    poses = env.scenario.table.poses(data).items()
    surfaces = np.concatenate(
        [pose.apply(env.scenario.table.objects[i].surface) for i, pose in poses]
    )
    seen = env.rig.pose.inverse().apply(point)
    column, row = np.rint(LENS.project(seen)).astype(int)
    if not (0 <= column < LENS.width and 0 <= row < LENS.height):
        return None
    is_hidden = env.rig.ground_truth().depth[row, column] < seen[2] - 0.01
    policy.reset(point)
    return None if is_hidden or np.hypot(*(surfaces - point)[:, :2].T).min() < 0.05 else env.frame


def too_little_depth(env: PickEnv, policy: Policy, rng: Generator) -> Sensor | None:
    """As a D435 sees a clear bottle: 30 to 80% holes, and elsewhere what lies behind it."""
    glass, share = env.observe()["mask"] > 0, rng.uniform(0.3, 0.8)
    if glass.sum() < 50:
        return None
    policy.reset(env.scenario.target)
    _put(env, env.scenario.table.target, None)

    def frame() -> Observation:
        seen, blotches = env.frame(), ndimage.gaussian_filter(rng.normal(size=glass.shape), 2)
        holes = glass & (blotches < np.quantile(blotches, share))
        return replace(seen, depth=np.where(holes, 0, seen.depth))

    return frame


def too_wide(env: PickEnv, policy: Policy, rng: Generator) -> Sensor | None:
    """Boxes and cylinders 9 to 12 cm across."""
    index = len(env.scenario.table.objects) - _WALLS - 1 - int(rng.integers(len(_WIDE)))
    _put(env, index, _clear_table(env))
    return _click(env, policy, index, rng)


def no_room(env: PickEnv, policy: Policy, rng: Generator) -> Sensor | None:
    """Four walls stand round a target that is no taller, 5 mm off and closed at the corners."""
    table, pose = env.scenario.table, _clear_table(env)
    thickness, length, height = _WALL
    if table.target_object.height > height:
        return None
    _put(env, table.target, pose)
    turns = [yawed(side * np.pi / 2) for side in range(_WALLS)]
    reaches = [(table.target_object.outline @ turn[:2, 0]).max() + 0.005 for turn in turns]
    for side, turn in enumerate(turns):
        at = (reaches[side] + thickness / 2, length / 2 - reaches[side - 1] + 0.001, 0)
        _put(env, len(table.objects) - 1 - side, pose @ Pose(turn @ at, turn))
    return _click(env, policy, table.target, rng)


def covered(env: PickEnv, policy: Policy, rng: Generator) -> Sensor | None:
    """The target stands on a block."""
    table, pose = env.scenario.table, _clear_table(env)
    under = len(table.objects) - 1
    if not table.target_object.stands_firm:
        return None
    _put(env, under, pose)
    _put(
        env,
        table.target,
        pose @ Pose(np.array([0, 0, table.objects[under].height]), yawed(rng.uniform(0, 7))),
    )
    return _click(env, policy, under, rng)


def out_of_reach(env: PickEnv, policy: Policy, rng: Generator) -> Sensor | None:
    """0.83 to 0.9 m from the base."""
    away = yawed(rng.uniform(-0.3, 0.3))[:, 0] * rng.uniform(0.83, 0.9)
    _put(
        env,
        env.scenario.table.target,
        Pose(BASE_ON_TABLE.position + away, _clear_table(env).rotation),
    )
    return _click(env, policy, env.scenario.table.target, rng)


def none(env: PickEnv, policy: Policy, rng: Generator) -> Sensor | None:
    """The target alone, so that any doubt is false."""
    _put(env, env.scenario.table.target, _clear_table(env))
    return _click(env, policy, env.scenario.table.target, rng)


def _set_off(env: PickEnv, policy: Policy) -> bool:
    policy.reset(env.scenario.target)
    return _first_doubt(env, policy, env.frame) is None


def lost(env: PickEnv, policy: Policy, rng: Generator) -> Sensor | None:
    """The target is taken away when the arm has set off, if the camera still sees it."""
    if not _set_off(env, policy) or env.observe()["mask"].sum() < 50:
        return None
    _put(env, env.scenario.table.target, None)
    return env.frame


def disagreement(env: PickEnv, policy: Policy, rng: Generator) -> Sensor | None:
    """The camera is knocked by 8 cm when the arm has set off."""
    if not _set_off(env, policy):
        return None
    shift = rng.normal(size=3)
    env.rig.pose = env.rig.pose @ Pose(0.08 * shift / np.linalg.norm(shift))
    return env.frame


def _first_doubt(env: PickEnv, policy: Policy, sensor: Sensor) -> Reason | None:
    for _ in range(_STEPS // 2):
        out = policy.answer(sensor())
        if out.doubt:
            return out.reason
        env.advance(out.action)
        env.advance(policy.hold())
    return None


def make_env() -> PickEnv:
    """robosuite's groceries, and after them the wide objects and the walls."""
    wide = [shapes.box(sizes) if len(sizes) == 3 else shapes.cylinder(*sizes) for sizes in _WIDE]
    blocks = [*wide, *[shapes.box(_WALL)] * _WALLS]
    props = [RigidObject.of_solids("block", [block]) for block in blocks]
    return pick_env(replace(PICK, things=(Tabletop(read_objects(["robosuite"]), spare=props),)))


CAUSES = {
    nothing: Reason.NO_OBJECT,
    too_little_depth: Reason.TOO_LITTLE_DEPTH,
    too_wide: Reason.TOO_WIDE,
    no_room: Reason.NO_ROOM,
    covered: Reason.COVERED,
    out_of_reach: Reason.OUT_OF_REACH,
    lost: Reason.LOST,
    disagreement: Reason.MISCALIBRATED,
}
"""Each one's right name."""


def name_of(reason: Reason | None) -> str:
    return str(reason or "none")


def doubts_at(
    cause: Callable[..., Sensor | None], env: PickEnv, policy: Policy, tries: int, seed: int
) -> list[str]:
    found: list[str] = []
    while len(found) < tries:
        env.begin(seed)
        if sensor := cause(env, policy, np.random.default_rng(seed)):
            doubt = _first_doubt(env, policy, sensor)
            is_late = not doubt and any(_first_doubt(env, policy, sensor) for _ in range(5))
            found.append(LATE if is_late else name_of(doubt))
        seed += 1
    return found


def measure(tries: int, seed: int) -> dict[str, Any]:
    torch.set_num_threads(1)
    env, policy = make_env(), load_policy("Pick")
    causes = {each.__name__: each for each in (*CAUSES, none)}
    return {k: dict(Counter(doubts_at(v, env, policy, tries, seed))) for k, v in causes.items()}


if __name__ == "__main__":
    main(measure, tries=40, seed=0)
