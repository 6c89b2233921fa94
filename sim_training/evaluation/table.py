"""A report of `cggt evaluate` as a table."""

from typing import Any

from rich.console import Console
from rich.table import Table

from policy_core.intervals import describe_rate


def print_table(report: dict[str, Any]) -> None:
    table = Table(
        "preset", "success (95% interval)", "return", "mask IoU", "concept error, mm", box=None
    )
    for look, result in report["looks"].items():
        errors = ", ".join(
            f"{name} {mm}" for name, mm in (result["concept_error_mm"] or {}).items()
        )
        rate = describe_rate(result["successes"], result["episodes"])
        # A doubt at the first frame leaves a return of 0, which is not the lack of one.
        figures = (
            "-" if result[key] is None else str(result[key]) for key in ("return", "mask_iou")
        )
        table.add_row(look, rate, *figures, errors or "-")
    console = Console(markup=False, highlight=False)
    console.print(f"{report['policy']} on {report['task']}, {report['simulator']} simulator", table)
    for look, result in report["looks"].items():
        if seeds := ", ".join(map(str, result["doubted_seeds"])):
            console.print(f"In {look}, a doubt ended these seeds as failures: {seeds}")
    if report["lacks"]:
        console.print(f"This policy has no {' and no '.join(report['lacks'])}.")
    departures = (report["training"] or {}).get("departures_from_paper", {})
    if departures:
        listed = ", ".join(f"{key.rpartition('.')[2]}={value}" for key, value in departures.items())
        console.print(f"Departs from the paper's recipe in: {listed}", style="dim")
