"""The first `make demo`, and Lift from reward to 90%, in the first release and now, by turns.

Both run in this environment, from the sources alone, on a quiet machine.
"""

import csv
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.reporting import main

_RELEASE = "cf13170"
_DEMOS = {_RELEASE: [], "HEAD": ["--checkpoint", "Pick", "--episodes", "5"]}
"""What `make demo` gives `cggt-demo`."""
_ROUNDS = 10
"""Success is the mean over this many rounds of training, with exploration on."""


class Checkout:
    """A commit's sources, with nothing compiled."""

    def __init__(self, commit: str, folder: Path) -> None:
        archive = subprocess.run(["git", "archive", commit], capture_output=True, check=True)
        subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
        paths = os.pathsep.join(map(str, [folder, *(folder / "ros2_ws/src").iterdir()]))
        self._commit, self._folder = commit, folder
        self._environment = os.environ | {"PYTHONPATH": paths, "NUMBA_CACHE_DIR": f"{folder}/cache"}

    def _start(self, module: str, *arguments: str) -> subprocess.Popen[bytes]:
        code = f"import sys, {module} as cli; sys.exit(cli.main())"
        command = [sys.executable, "-c", code, *arguments]
        return subprocess.Popen(command, cwd=self._folder, env=self._environment, stdout=sys.stderr)

    def demo_seconds(self) -> float:
        began = time.monotonic()
        if self._start("cggt_sim.cli", *_DEMOS[self._commit]).wait():
            sys.exit(f"error: the demo of {self._commit} failed")
        return round(time.monotonic() - began, 1)

    def seconds_to_lift(self, seed: int) -> float | None:
        flags = ["--teacher", "none", "--look", "train", "--seed", str(seed), "--out", "run"]
        began, curves = time.monotonic(), self._folder / "run/curves.csv"
        with self._start("sim_training.cli", "train", "Lift", *flags) as process:
            while process.poll() is None:
                time.sleep(1)
                rows = (
                    list(csv.DictReader(curves.read_text().splitlines())) if curves.exists() else []
                )
                if np.sum([float(row["success"] or 0) for row in rows[-_ROUNDS:]]) >= 0.9 * _ROUNDS:
                    process.terminate()
                    return round(time.monotonic() - began, 1)
        return None


def measure(seed: int) -> dict[str, Any]:
    report = {}
    for commit in _DEMOS:
        with tempfile.TemporaryDirectory() as folder:
            checkout = Checkout(commit, Path(folder))
            demo = checkout.demo_seconds()
            report[commit] = {"demo_seconds": demo, "lift_seconds": checkout.seconds_to_lift(seed)}
    return report


if __name__ == "__main__":
    main(measure, seed=10)
