"""Trains and judges the runs that have no result yet, one after another, on one core."""

from __future__ import annotations

import argparse
import contextlib
import fnmatch
import io
import json
import shutil
import sys
from pathlib import Path
from typing import Any

from benchmarks.crl import RESULTS
from benchmarks.crl.experiments import RUNS, Run
from crl_training import cli
from policy_core.io.files import write_atomically

_FOLDER = Path("runs", "crl")
_SPLITS = {"rtfm": ("held-out",), "messenger": ("train", "val", "test")}


def _crl(*arguments: object) -> str:
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        if cli.main([str(argument) for argument in arguments]):
            sys.exit(1)
    return printed.getvalue()


def train(run: Run, data: Path | None) -> Path:
    out, flags = _FOLDER / run.name, run.flags.split()
    if run.source:
        source = _FOLDER / run.source
        is_done = source.exists() and (RESULTS / f"{run.source}.json").exists()
        flags += ["--from", str(source if is_done else train(RUNS[run.source], data))]
    if run.game.startswith("messenger"):
        if data is None:
            sys.exit("error: Messenger's figures need the original's texts. Name them with --data")
        flags += ["--data", str(data)]
    _crl("train", run.game, *flags, "--seed", run.seed, "--out", out)
    return out


def judge(run: Run, out: Path) -> dict[str, Any]:
    splits = [*_SPLITS[run.game.partition("-")[0]], *["test-se"] * (run.game == "messenger-s2")]
    splits += ["test"] * run.game.endswith("-prose")
    # A baseline that dithers would take far longer to judge than to train.
    is_brief = "--minutes" in run.flags
    size = ["--episodes", 1000 if is_brief else 5000]
    size += ["--limit", 40] if is_brief and run.game.startswith("rtfm") else []
    reports = {
        split: json.loads(_crl("evaluate", out, "--split", split, *size, "--json"))
        for split in splits
    }
    histories = [report.pop("training") for report in reports.values()]
    result = {"splits": reports, "training": histories[0]}
    if run.game in ("rtfm", "messenger-s1") and histories[0][-1]["settings"]["model"] == "crl":
        result["probe"] = json.loads(_crl("inspect", out, "--out", out / "concepts.html", "--json"))
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="of names, such as 'rtfm.crl.*'")
    parser.add_argument("--data", type=Path, help="the original Messenger's games and texts")
    options = parser.parse_args()
    RESULTS.mkdir(exist_ok=True)
    for pattern in options.patterns:
        for name in fnmatch.filter(RUNS, pattern):
            if not (RESULTS / f"{name}.json").exists():
                print(name, file=sys.stderr)
                out = train(RUNS[name], options.data)
                result = judge(RUNS[name], out)
                shutil.copy(out / "curves.csv", RESULTS / f"{name}.csv")
                write_atomically(RESULTS / f"{name}.json", json.dumps(result) + "\n")


if __name__ == "__main__":
    main()
