"""Speed of the simulator, the policy and the graph. Run it on a quiet machine."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sensor_msgs.msg import Joy

from benchmarks.reporting import main, milliseconds
from cggt_robot import names
from cggt_sim.episodes import operate
from cggt_sim.graph import sim_graph
from policy_core import load_policy
from policy_core.geometry.camera import D435I_COLOUR
from policy_core.sensing.images import nanoseconds
from sim_training.envs.env import TaskEnv
from sim_training.pick.env import pick_env
from sim_training.pick.task import to_judge
from sim_training.simulator.renderers import FastRenderer
from sim_training.tasks import TASKS

_WARM_UP_STEPS, _EPISODE_STEPS = 3, 80


def _timed(function: Callable[..., object], *arguments: object) -> float:
    began = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - began


def simulators(task: str, episodes: int) -> dict[str, Any]:
    """Both play the teacher's episodes, turn about, through the same camera."""
    import robosuite

    fast, size = TaskEnv(task), {"camera_heights": 84, "camera_widths": 84}
    robots, teacher = ["Panda"] * fast.task.arms, fast.task.teacher
    assert teacher is not None
    stock = robosuite.make(
        task, robots=robots, reward_shaping=True, camera_depths=True, hard_reset=False, **size
    )
    view = stock.sim.model._model.camera("agentview")
    view.pos = fast.camera.position
    view.quat = fast.camera.quaternion_wxyz
    view.fovy = fast.camera.fovy
    seconds: dict[str, list[float]] = {"fast": [], "stock": []}
    for seed, steps in enumerate([_WARM_UP_STEPS, *[_EPISODE_STEPS] * episodes]):
        fast.reset(seed=seed)
        stock.reset()
        stock.sim.data.qpos[:] = fast.scene.data.qpos
        actions, own = [], []
        for _ in range(steps):
            actions.append(teacher(fast.scene))
            own.append(_timed(fast.step, actions[-1]))
        theirs = [_timed(stock.step, action) for action in actions]
        if seed > 0:  # The first episode compiles.
            seconds["fast"] += own
            seconds["stock"] += theirs
    stock.close()
    rates = {name: len(times) / sum(times) for name, times in seconds.items()}
    report = {f"{name}_steps_per_second": round(rate, 1) for name, rate in rates.items()}
    return report | {"ratio": round(rates["fast"] / rates["stock"], 1)}


def policy_step() -> dict[str, Any]:
    torch.set_num_threads(1)
    policy, env = load_policy("Lift"), TaskEnv("Lift")
    seen, _ = env.reset(seed=0)
    assert isinstance(env.renderer, FastRenderer)
    rgb, depth, _ = env.renderer.render_from(env.camera.optical_pose, D435I_COLOUR)
    inputs = {"84x84": (seen["rgb"], seen["depth"]), "424x240": (rgb, depth, D435I_COLOUR)}
    return {
        name: milliseconds([_timed(policy.step, *frame) for _ in range(1050)][50:])
        for name, frame in inputs.items()
    }


def pick_step(scenes: int = 30) -> dict[str, Any]:
    """On one thread, among household objects: the step that plans, and the frames that follow."""
    torch.set_num_threads(1)
    env, pick = pick_env(to_judge([], 0, "household")), load_policy("Pick")
    seconds: dict[str, list[float]] = {"plan_for_point": [], "plan_for_anything": [], "frame": []}
    for seed in range(scenes):
        env.begin(seed)
        for name, target in (("point", env.scenario.target), ("anything", "anything")):
            pick.reset(target)
            steps = [_timed(pick.answer, env.frame()) for _ in range(10)]
            seconds[f"plan_for_{name}"].append(max(steps))
        for _ in range(20):
            frame, began = env.frame(), time.perf_counter()
            action = pick.answer(frame).action
            seconds["frame"].append(time.perf_counter() - began)
            env.advance(action)
            env.advance(pick.hold())
    return {name: milliseconds(each) for name, each in seconds.items()}


def graph_latency(episodes: int) -> dict[str, Any]:
    """From a frame's stamp to its action's arrival in another process, in real time."""
    arrivals: list[tuple[int, int]] = []
    with tempfile.TemporaryDirectory() as logs, operate(sim_graph(), Path(logs)) as operator:
        operator.client.watch(
            Joy, names.ACTION, lambda m: arrivals.append((nanoseconds(m), time.time_ns()))
        )
        results = [operator.run_episode() for _ in range(episodes)]
    stamps, arrived = np.array(arrivals).T
    return milliseconds(((arrived - stamps) / 1e9).tolist()) | {
        "actions_per_second": round(float(1e9 / np.diff(stamps).mean()), 1),
        "successes": sum(result.success for result in results),
    }


def measure(episodes: int) -> dict[str, Any]:
    return {
        "frame_to_action": graph_latency(2 * episodes),
        "simulators": {
            task: simulators(task, 3 * episodes if task == "Lift" else 1) for task in TASKS
        },
        "policy_step": policy_step(),
        "pick_step": pick_step(),
    }


if __name__ == "__main__":
    main(measure, episodes=4)
