"""Fills the tables of docs/results/fine-tuning.md from the raw results."""

import json
from pathlib import Path
from typing import Any

from benchmarks.pages import fill
from sim_training.studies.report.pages import table

_RESULTS = Path(__file__).with_name("results") / "fine-tuning"
_IN_CELL = {"shipped": "Shipped", "control": "Control", "fine_tuned": "Fine-tuned"}
_CHECKS = {
    "shipped_in_original": "Shipped, in the original cell",
    "fine_tuned_in_original": "Fine-tuned, in the original cell",
    "fine_tuned_through_graph": "Fine-tuned, through the graph",
}


def _successes(reports: dict[str, Any], stages: dict[str, str]) -> str:
    rows = [
        [name, *(each[key]["success"] if key in each else "not run" for key in stages)]
        for name, each in reports.items()
    ]
    return table(["Task and cell", *stages.values()], rows)


def tables() -> dict[str, str]:
    reports = {
        "{}, `{}`".format(*file.stem.split("-")): json.loads(file.read_text())
        for file in sorted(_RESULTS.glob("*.json"), reverse=True)
    }
    costs = [
        [
            name,
            *(each["fine_tuning"][key] for key in ("minutes", "core_minutes")),
            " ".join(line for line in each["fine_tuning"]["report"] if " times as " in line),
        ]
        for name, each in reports.items()
    ]
    return {
        "success": _successes(reports, _IN_CELL),
        "checks": _successes(reports, _CHECKS),
        "training": table(["Task and cell", "Minutes", "Core-minutes", "Measured"], costs),
    }


if __name__ == "__main__":
    fill("results/fine-tuning.md", tables())
