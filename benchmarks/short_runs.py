"""One side of `same_weights`: writes FOLDER/NAME.npz for each short run that it lacks.

It runs as a script against an earlier commit's sources too, so it uses few of their names.
"""

import multiprocessing
import os
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import torch
from safetensors.numpy import load_file

import policy_core
from policy_core.records import merged
from sim_training import RunPlan, find_method, find_task, resolve, train
from sim_training.methods import all_methods

Arrays = dict[str, np.ndarray]

_STEPS = 24
# Four rounds, so that the last is collected, and the last two learned, with trained weights.
_TINY = {
    "steps": 64,
    "architecture": {"image_size": 36, "hidden": 16},
    "learning": {"batch": 4, "augmented": 2, "state_batch": 8, "masker_warmup_steps": 16}
    | {"multi_view_after": 32},
    "collection": {"episode_steps": 8, "episodes_per_round": 2, "random_steps": 16}
    | {"steps_per_update": 8, "noise_steps": 32},
    "teaching": {"steps": 192, "hidden": 16, "batch": 16},
}
_TINY_PICK = {
    "steps": 30,
    "stills_per_moment": 2,
    "learning": {"batch": 8, "state_batch": 8},
    "collection": {"episode_steps": 10, "random_steps": 10, "steps_per_update": 5},
}


def weights(name: str, changes: dict[str, Any], recipe: str = "fast") -> Arrays:
    task = find_task(name)
    changes = merged(changes, find_method(changes.get("method", task.method)).needs)
    with tempfile.TemporaryDirectory() as out:
        plan = RunPlan(task, recipe, resolve(task, recipe, changes, name))
        return load_file(train(plan, Path(out)))


def outputs(task: str) -> Arrays:
    """Of a shipped checkpoint that drives its task in the deploy look."""
    env = gymnasium.make(f"sim_training:cggt/{task}-v0", look="deploy")
    policy = policy_core.load_policy(task)
    seen, info = env.reset(seed=1)
    policy.reset(info.get("target"), info.get("place"))
    rows = []
    for _ in range(_STEPS):
        out = policy.step(seen["rgb"], seen["depth"], **info.get("told", {}))
        concepts, flags = np.array([*out.concepts.values()], "f4"), [bool(out.doubt), out.is_done]
        rows.append({"action": out.action, "mask": out.mask, "concepts": concepts, "flags": flags})
        seen, _, _, _, info = env.step(out.action)
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def cases() -> dict[str, Callable[[], Arrays]]:
    shipped = sorted(Path(policy_core.__file__).parent.glob("checkpoints/*.safetensors"))
    found = {
        f"outputs-{file.stem}": partial(outputs, file.stem)
        for file in shipped
        if "-" not in file.stem
    }
    runs = {}
    for name in all_methods():
        task, tiny = ("Pick", _TINY_PICK) if find_method(name).task else ("Lift", _TINY)
        runs[name] = partial(weights, task, tiny | {"method": name})
    runs["paper-recipe"] = partial(weights, "Lift", _TINY, "paper")
    runs["free-view"] = partial(weights, "Stack", _TINY | {"view": "free"})
    runs["learned-teacher"] = partial(weights, "Lift", _TINY | {"teacher": "learned"})
    return found | {f"weights-{name}": run for name, run in runs.items()}


if __name__ == "__main__":
    os.environ["OMP_NUM_THREADS"] = "1"
    torch.set_num_threads(1)
    # A spawned collector would take longer to import the simulator than its run takes.
    fork = multiprocessing.get_context("fork")
    multiprocessing.get_context = lambda method=None: fork  # type: ignore[assignment]
    for name, case in cases().items():
        if not (file := Path(sys.argv[1], f"{name}.npz")).exists():
            print(name, file=sys.stderr)
            np.savez(file, **case())  # type: ignore[arg-type]
