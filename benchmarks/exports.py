"""A step on ONNX Runtime against torch's, turn about on one thread. Run it on a quiet machine."""

import tempfile
import time
from pathlib import Path
from typing import Any

import gymnasium
import torch

from benchmarks.reporting import main
from policy_core import load_policy
from policy_core.models.export import export

_WARM_STEPS = 10


def compare(task: str, steps: int, folder: Path) -> dict[str, float]:
    file, source = folder / f"{task}.onnx", load_policy(task)
    export(source.networks, source.training, file)
    policies = {"torch_ms": source, "onnx_ms": load_policy(file)}
    env, seconds = gymnasium.make(f"sim_training:cggt/{task}-v0"), dict.fromkeys(policies, 0.0)
    seen, info = env.reset(seed=0)
    for policy in policies.values():
        policy.reset(info.get("target"))
    for step in range(-_WARM_STEPS, steps):
        for name, policy in policies.items():
            began = time.perf_counter()
            out = policy.step(seen["rgb"], seen["depth"], **info.get("told", {}))
            seconds[name] += (time.perf_counter() - began) * (step >= 0)
        seen, _, _, _, info = env.step(out.action)
    report = {name: round(1000 * total / steps, 2) for name, total in seconds.items()}
    return report | {"megabytes": round(file.stat().st_size / 1e6, 1)}


def measure(steps: int) -> dict[str, Any]:
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as folder:
        return {task: compare(task, steps, Path(folder)) for task in ("Lift", "Stack", "Pick")}


if __name__ == "__main__":
    main(measure, steps=60)
