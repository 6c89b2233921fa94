"""Demonstrations that robosuite's own recorder writes, while a task's script drives with noise."""

import argparse
import contextlib
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from sim_training import Scene, find_task

_STEPS_HELD = 10  # As robosuite's collecting script ends an episode.


def _mirror(env: Any, scene: Scene) -> None:
    """A script reads our scene, and the recorder rebuilds its own for each episode."""
    recorded = env.sim.data._data
    for name in env.sim.model.joint_names:
        own, theirs = scene.data.joint(name), recorded.joint(name)
        own.qpos, own.qvel = theirs.qpos, theirs.qvel
    for body in map(scene.model.body, range(1, scene.model.nbody)):
        if body.name in env.sim.model.body_names and not body.parentid[0]:
            theirs = env.sim.model._model.body(body.name)
            body.pos, body.quat = theirs.pos, theirs.quat
    for arm, robot in zip(scene.arms, env.robots, strict=True):
        arm.gripper.current_action = robot.gripper["right"].current_action
    mujoco.mj_forward(scene.model, scene.data)


def record(
    task_name: str, folder: Path, episodes: int, seed: int, noise: float, most_steps: int = 400
) -> Path:
    import robosuite
    from robosuite.controllers import load_composite_controller_config
    from robosuite.scripts.collect_human_demonstrations import gather_demonstrations_as_hdf5
    from robosuite.wrappers import DataCollectionWrapper

    task, rng = find_task(task_name), np.random.default_rng(seed)
    assert task.teacher is not None
    scene, controller = Scene(task), load_composite_controller_config(robot="Panda")
    free = list(scene.free_actions(tuple(a for a in task.frozen if a not in task.freed)))
    config = {"env_name": task.name, "robots": ["Panda"] * task.arms}
    config["controller_configs"] = controller
    np.random.seed(seed)
    unseen = {"has_offscreen_renderer": False, "use_camera_obs": False, "ignore_done": True}
    with tempfile.TemporaryDirectory() as raw, contextlib.redirect_stdout(sys.stderr):
        env = DataCollectionWrapper(robosuite.make(**config, **unseen), raw)
        while episodes:
            env.reset()
            held, action = 0, np.zeros(scene.action_size)
            for _ in range(most_steps):
                _mirror(env, scene)
                action[free] = task.teacher(scene)[free] + rng.normal(0, noise, len(free))
                env.step(action.clip(-1, 1))
                held = held + 1 if env._check_success() else 0
                if held == _STEPS_HELD:
                    episodes -= 1
                    break
        env.close()
        folder.mkdir(parents=True, exist_ok=True)
        gather_demonstrations_as_hdf5(raw, str(folder), json.dumps(config))
    return folder / "demo.hdf5"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--episodes", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--noise", type=float, default=0.15)
    print(record(*vars(parser.parse_args()).values()))
