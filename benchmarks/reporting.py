"""Prints a benchmark's figures beside the machine that gave them."""

import argparse
import json
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import yaml

from policy_core.errors import run_command
from sim_training.hardware import describe_hardware


def milliseconds(seconds: list[float]) -> dict[str, float]:
    median, p99, worst = np.percentile(np.array(seconds) * 1000, (50, 99, 100)).round(2).tolist()
    return {"median_ms": median, "p99_ms": p99, "worst_ms": worst, "samples": len(seconds)}


def main(measure: Callable[..., dict[str, Any]], **defaults: int | str) -> None:
    """Each default becomes a flag, and an argument of `measure`."""
    parser = argparse.ArgumentParser(description=sys.modules[measure.__module__].__doc__)
    parser.add_argument("--json", action="store_true")
    for name, default in defaults.items():
        parser.add_argument(f"--{name}", type=type(default), default=default)
    options = vars(parser.parse_args())
    as_json = options.pop("json")

    def run() -> None:
        report = {"hardware": describe_hardware(), **options, **measure(**options)}
        print(json.dumps(report, indent=2) if as_json else yaml.safe_dump(report, sort_keys=False))

    sys.exit(run_command(run))
