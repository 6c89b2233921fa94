"""`cggt sweep`."""

from __future__ import annotations

import argparse
import sys
from collections import defaultdict
from pathlib import Path

from policy_core.arguments import within
from policy_core.errors import CggtError
from policy_core.io.files import locked_folder
from sim_training.studies.sweeps.job import LOG, Job


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "cggt sweep", description="Train and judge a grid of runs. The same command resumes it."
    )
    add = parser.add_argument
    add("file", type=Path, help="the sweep, as YAML")
    add("--out", type=Path, metavar="DIR", help="default: the file's name, in runs/")
    add("--ray", metavar="HOST:PORT", help="a Ray cluster's head. Default: this machine alone")
    add("--dry-run", action="store_true", help="estimate what the remaining runs cost, and stop")
    add("--save-seconds", type=within(float, 0, 86400), default=30, help="time between checkpoints")
    return parser


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def run(arguments: list[str]) -> None:
    options = _parser().parse_args(arguments)
    from sim_training.studies.sweeps.runner import Machines, ThisMachine, run_jobs
    from sim_training.studies.sweeps.sweep_file import (
        check_can_run,
        default_look_notes,
        read_sweep,
        unused_in,
    )

    out = options.out or Path("runs", options.file.stem)
    sweep, jobs = read_sweep(options.file, out)
    for line in (*unused_in(sweep, jobs), *default_look_notes(sweep, jobs)):
        _say(line)
    left = [job for job in jobs if not job.is_done(out / job.name)]
    check_can_run(left, here=not (options.ray or options.dry_run))
    _say(f"{len(jobs)} runs in {out}: {len(jobs) - len(left)} done, {len(left)} to do")
    if not left:
        return
    if options.dry_run:
        if options.ray:
            _say("warning: --ray has no effect with --dry-run, which times this machine")
        _print_cost(left)
        return
    machines: Machines
    if options.ray:
        from sim_training.studies.sweeps.cluster import Cluster

        machines = Cluster(options.ray, sweep.resources, options.save_seconds)
    else:
        machines = ThisMachine(sweep.resources, options.save_seconds)
    with locked_folder(out, "cggt sweep"):
        failed = run_jobs(left, out, machines, sweep.retries, _say)
    if failed:
        lines = (f"\n  {name}: {cause}" for name, cause in failed.items())
        raise CggtError(f"{len(failed)} runs failed. Each has a {LOG} in {out}.{''.join(lines)}")


def _print_cost(jobs: list[Job]) -> None:
    from sim_training.hardware import describe_hardware
    from sim_training.runs.trainer import best_device
    from sim_training.studies.sweeps.cost import estimate_hours

    rows: dict[str, list[Job]] = defaultdict(list)
    for job in jobs:
        rows[f"{job.variant}, {job.method}"].append(job)
    total, width = 0.0, max(map(len, rows))
    for name, alike in rows.items():
        hours, steps = estimate_hours(alike), sum(job.settings["steps"] for job in alike)
        print(f"{name:{width}}{len(alike):6} runs{steps:14,} steps{hours:12,.1f} hours", flush=True)
        total += hours
    print(f"About {total:,.1f} hours, one run at a time, on {describe_hardware(best_device())}.")
