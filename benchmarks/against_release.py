"""The first `make demo`, and Lift from reward to 90%, in the first release and now, by turns.

Both run in this environment, from the sources alone, on a quiet machine.
"""

import csv
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import torch

from benchmarks.checkout import Checkout
from benchmarks.reporting import main
from policy_core import load_policy
from policy_core.runtime.policy import Policy
from sim_training import TaskEnv
from sim_training.evaluation.evaluator import play

_RELEASE = "cf13170"
_DEMOS = {_RELEASE: [], "HEAD": ["--checkpoint", "Pick", "--episodes", "5"]}
"""What `make demo` gives `cggt-demo`."""
_TEACHERS = {_RELEASE: "none", "HEAD": "learned"}
"""Each one's quickest way from the reward alone."""
_TAUGHT_STEPS = 8000  # Until then a teacher drives some episodes.
_ROUNDS, _EPISODES, _HORIZON = 10, 20, 200


class Release(Checkout):
    """Timed from sources of which nothing is compiled."""

    def _start(self, module: str, *arguments: str) -> subprocess.Popen[bytes]:
        return self.python("-c", f"import sys, {module} as cli; sys.exit(cli.main())", *arguments)

    def demo_seconds(self) -> float:
        began = time.monotonic()
        if self._start("cggt_sim.cli", *_DEMOS[self.commit]).wait():
            sys.exit(f"error: the demo of {self.commit} failed")
        return round(time.monotonic() - began, 1)

    def checkpoints(self, seed: int) -> list[tuple[float, Path]]:
        """Each that a run from reward saves, and when, until it lifts even while exploring."""
        flags = ["--teacher", _TEACHERS[self.commit], "--look", "train"]
        flags += ["--seed", str(seed), "--out", f"{seed}"]
        run, began = self.folder / f"{seed}", time.monotonic()
        kept: dict[int, tuple[float, Path]] = {}
        with self._start("sim_training.cli", "train", "Lift", "--save-seconds=10", *flags) as job:
            is_over = False
            while not is_over:
                time.sleep(0.5)
                is_over = job.poll() is not None or _lifts_while_exploring(run)
                file = run / "policy.safetensors"
                if file.exists() and (stamp := file.stat().st_mtime_ns) not in kept:
                    copy = shutil.copy(file, self.folder / f"{stamp}.safetensors")
                    kept[stamp] = (round(time.monotonic() - began, 1), Path(copy))
            job.terminate()
        return list(kept.values())


def _lifts_while_exploring(run: Path) -> bool:
    curves = run / "curves.csv"
    rows = list(csv.DictReader(curves.read_text().splitlines())) if curves.exists() else []
    own = [row for row in rows if int(row["steps"]) > _TAUGHT_STEPS]
    return sum(float(row["success"]) for row in own[-_ROUNDS:]) >= 0.9 * _ROUNDS


def _lifts_nine_in_ten(env: TaskEnv, policy: Policy) -> bool:
    failures = 0
    for seed in range(_EPISODES):
        failures += not play(env, policy, "train", seed, until_success=True).success
        if failures > _EPISODES // 10:
            return False
    return True


def first_to_lift(checkpoints: list[tuple[float, Path]]) -> dict[str, float] | None:
    """In stock robosuite, which is slow, so the fast simulator sifts them."""
    envs = [TaskEnv("Lift", simulator=each, horizon=_HORIZON) for each in ("fast", "stock")]
    for seconds, file in checkpoints:
        policy = load_policy(file)
        if all(_lifts_nine_in_ten(env, policy) for env in envs):
            return {"seconds": seconds, "steps": policy.training["steps"]}
    return None


def measure(seed: int, runs: int) -> dict[str, Any]:
    torch.set_num_threads(1)
    report = {}
    for commit in _DEMOS:
        with tempfile.TemporaryDirectory() as folder:
            checkout = Release(commit, Path(folder))
            demo = checkout.demo_seconds()
            lifts = {s: first_to_lift(checkout.checkpoints(s)) for s in range(seed, seed + runs)}
            report[commit] = {"demo_seconds": demo, "lifts_18_of_20": lifts}
    return report


if __name__ == "__main__":
    main(measure, seed=11, runs=1)
