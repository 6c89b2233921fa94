"""Fills the README's figures, and the tables that they repeat, from the raw results."""

import csv
import json
from pathlib import Path
from typing import Any

from benchmarks.pages import fill
from policy_core.intervals import describe_rate
from sim_training.studies.report.pages import table
from sim_training.tasks import TASKS

_RESULTS = Path(__file__).parent / "results"


def _read(name: str) -> dict[str, Any]:
    return json.loads((_RESULTS / f"{name}.json").read_text())


def _cleared() -> dict[str, dict[str, str]]:
    """Copied from what `clear-table` prints, since it is kept outside this repository."""
    rows = csv.DictReader((_RESULTS / "pick/clear-table.csv").read_text().splitlines())
    return {row["scene"]: row for row in rows}


def _holds() -> dict[str, int]:
    faults = _read("faults").items()
    return {name: max(each["hold_ms"]) for name, each in faults if isinstance(each, dict)}


def _headline() -> str:
    jobs, placed = _read("jobs/clear"), _read("pick/place")["looks"]["deploy"]
    share = {k: f"{int(v['cleared']) / int(v['objects']):.0%}" for k, v in _cleared().items()}
    stock = [_read(f"tasks/{name}-stock")["looks"]["train"] for name in TASKS if name != "Pick"]
    figures = {
        "[Unseen objects cleared](docs/results/pick.md#clearing-a-table), with no training": (
            f"{share['household']} from a table, {share['pile']} from a pile, "
            f"and {share['bin']} from a bin"
        ),
        "[Objects moved into a tray](docs/results/jobs.md) unattended, through ROS 2 and the real "
        "arm driver": jobs["in_tray"].split()[0].replace("/", " of "),
        "[Time for each of those objects](docs/results/jobs.md), at the default speed limit": (
            f"a median of {jobs['cycle_seconds_quartiles'][1]:.0f} s"
        ),
        "[Objects set down within 2 cm](docs/results/pick.md#placing) of a given point": (
            f"{placed['successes']} of {placed['episodes']}"
        ),
        "[Successful episodes of the paper's eleven tasks](docs/results/tasks.md)": (
            " of ".join(str(sum(each[key] for each in stock)) for key in ("successes", "episodes"))
        ),
        "[Lift, Stack and the two nuts](docs/results/tasks.md#from-any-camera), from ten real "
        "cameras' poses and through ROS 2": ", ".join(
            _read(f"tasks/{name}-free-franky")["successes"].split()[0].replace("/", " of ")
            for name in ("Lift", "Stack", "NutAssemblyRound", "NutAssemblySquare")
        ),
        "[Time from a fault until the arm holds](docs/results/robot.md), such as a dead camera": (
            f"at most {max(_holds().values())} ms"
        ),
    }
    return table(["What", "Result"], [list(row) for row in figures.items()])


def _clearing() -> str:
    rows = [
        [
            f"`{scene}`",
            describe_rate(int(row["cleared"]), int(row["objects"])),
            f"{float(row['grasp_success']):.0%}",
            f"{row['hard_contacts']} of {row['requests']}",
        ]
        for scene, row in _cleared().items()
    ]
    return table(["Scene", "Objects cleared", "Grasp success", "Hard contacts"], rows)


def pages() -> dict[str, dict[str, str]]:
    holds = [[name.replace("_", " "), f"{ms} ms"] for name, ms in _holds().items()]
    return {
        "../README.md": {"headline": _headline()},
        "results/pick.md": {"clearing": _clearing()},
        "results/robot.md": {"faults": table(["Fault", "Until the hold"], holds)},
    }


if __name__ == "__main__":
    for page, tables in pages().items():
        fill(page, tables)
