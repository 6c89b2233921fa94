"""Does the working tree train the same weights as a commit, and give the same outputs?

Each side trains every method for a few updates, and drives each shipped checkpoint for a few steps.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.checkout import Checkout

_SCRIPT = Path(__file__).with_name("short_runs.py").resolve()


def difference(before: Path, after: Path) -> str | None:
    """None if every array has the same bits."""
    if not (before.exists() and after.exists()):
        return "only one side has it"
    old, new = dict(np.load(before)), dict(np.load(after))
    if {k: v.shape for k, v in old.items()} != {k: v.shape for k, v in new.items()}:
        return "the names or the shapes differ"
    gaps = {
        name: np.abs(old[name].astype(float) - new[name]).max()
        for name in old
        if old[name].tobytes() != new[name].tobytes()
    }
    if not gaps:
        return None
    worst = max(gaps, key=gaps.__getitem__)
    return f"{len(gaps)} of {len(old)} arrays differ, {worst} most, by {gaps[worst]:.1e}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit")
    parser.add_argument("folder", type=Path, help="keeps the commit's results for the next time")
    options = parser.parse_args()
    found = subprocess.run(
        ["git", "rev-parse", "-q", "--verify", options.commit], stdout=subprocess.PIPE
    )
    if found.returncode:
        parser.error(f"{options.commit} is not a commit")
    commit = found.stdout.decode().strip()
    checkout = Checkout(commit, options.folder.resolve() / commit)
    (before := checkout.folder / "results").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as after:
        ours = [sys.executable, "-m", "benchmarks.short_runs", after]
        if checkout.python("-P", _SCRIPT, before).wait() or subprocess.call(ours):
            sys.exit("error: a run failed")
        names = sorted({file.name for side in (before, after) for file in Path(side).iterdir()})
        differences = [difference(before / name, Path(after, name)) for name in names]
    for name, each in zip(names, differences, strict=True):
        print(f"{Path(name).stem:32}{each or 'identical'}")
    return int(any(differences))


if __name__ == "__main__":
    sys.exit(main())
