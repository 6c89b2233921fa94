"""Writes a report: Markdown, CSV and the pictures."""

from __future__ import annotations

import csv
import io
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from policy_core.io.files import write_atomically
from sim_training.studies.report.claims import (
    PAPER_LOOKS,
    PAPER_RETURNS,
    claims,
    leads_of_own_methods,
)
from sim_training.studies.report.plots import learning_curves, returns_by_look
from sim_training.studies.report.rows import DRAWS, Row, read_rows

_TABLES = {
    "method": "Methods (the paper's Table II)",
    "pruning": "Concept pruning (Table III)",
    "ablation": "Ablations (Table IV)",
}
_HOW = f"""A cell is the mean return, its 95% interval, and the share of successes. Intervals come
from {DRAWS:,} bootstrap draws of each task's seeds and then of their episodes. With few seeds they
are too narrow, and with one they cover episodes alone. The paper's figures are its means over
eleven tasks in {" / ".join(PAPER_LOOKS)}. A claim agrees or disagrees when our interval excludes
zero. "Ahead in" counts the pairs of runs, one of each method, in which the first earns more.
Curves show training episodes, with their noise, and any teacher drives the early ones."""


def table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    lines = [f"| {' | '.join(map(str, row))} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def _listed(values: Iterable[object]) -> str:
    """As code, so that no stored text is read as Markdown."""
    texts = dict.fromkeys(" ".join(str(value).replace("`", "'").split()) for value in values)
    return ", ".join(f"`{text}`" for text in texts) or "none"


def _departures(rows: list[Row]) -> Iterator[str]:
    """Grouped by the methods that have them, so that a switch which one alone gets stands out."""
    methods_of: dict[str, dict[str, None]] = defaultdict(dict)
    for row in rows:
        for result in row.results:
            for key, value in result.departures_from_paper.items():
                if key != "steps":
                    methods_of[f"{key}={value}"][row.method] = None
    groups: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for switch, methods in sorted(methods_of.items()):
        groups[tuple(methods)].append(switch)
    for group in sorted(groups, key=len, reverse=True):
        who = "every row" if len(group) == len(rows) else ", ".join(group)
        yield f"  - {who}: {_listed(groups[group])}."


def _conditions(rows: list[Row], machines: list[str]) -> str:
    results, asked = [result for row in rows for result in row.results], rows[0].evaluation
    jobs = [result.job for result in results]
    budgets = (f"{job.task}: {job.settings.get('steps')}" for job in jobs)
    order = " Core-minutes are given for each, in this order." * (len(machines) > 1)
    return "\n".join(
        [
            f"- Tasks and steps: {_listed(budgets)}.",
            f"- Training seeds: {_listed(sorted(job.seed for job in jobs))}. "
            f"Teacher: {_listed(job.settings.get('teacher') for job in jobs)}.",
            f"- Judged in the {asked.simulator} simulator, on {asked.episodes} episodes a preset "
            f"from seed {asked.seed}.",
            f"- Hardware: {_listed(machines)}.{order}",
            "- Departures from the paper's recipe for the same method:",
            *(list(_departures(rows)) or ["  - none."]),
        ]
    )


def _core_minutes(row: Row, machine: str) -> str:
    seconds = [result.core_seconds for result in row.results if result.hardware == machine]
    return f"{np.mean(seconds) / 60:.0f}" if seconds else "-"


def _cells(row: Row, machines: list[str]) -> list[object]:
    # One mean over unlike machines would rank the methods by where they happened to run.
    minutes = " / ".join(_core_minutes(row, machine) for machine in machines)
    looks = (
        f"{row.returns([look]).describe()}, {row.success(look).mean:.0%}"
        for look in row.evaluation.looks
    )
    paper = " / ".join(map(str, PAPER_RETURNS.get(row.method, "-")))
    return [row.method, len(row.results), minutes, *looks, paper]


def _section(variant: str, rows: list[Row]) -> Iterator[str]:
    machines = sorted({result.hardware for row in rows for result in row.results})
    yield f"## {variant}"
    yield _conditions(rows, machines)
    header = ["Method", "Runs", "Core-minutes a run", *rows[0].evaluation.looks, "Paper"]
    for kind, title in _TABLES.items():
        if parents := {row.parent for row in rows if row.kind == kind}:
            yield f"### {title}"
            shown = (row for row in rows if row.kind == kind or row.method in parents)
            yield table(header, (_cells(row, machines) for row in shown))
    if found := list(claims(rows)):
        yield "### The paper's claims"
        yield table(["Claim", "Paper", "Ours", "Finding"], found)
    if leads := list(leads_of_own_methods(rows)):
        yield "### Your methods against the baselines"
        yield table(["Method", "Baseline", "Presets", "Lead in return", "Finding"], leads)
    yield f"![Return in each preset]({variant}-returns.png)"
    yield f"![Learning curves]({variant}-curves.png)"


def _csv(rows: Iterable[Row]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    figures = [f"{name}{end}" for name in ("return", "success") for end in ("", "_low", "_high")]
    writer.writerow(["variant", "method", "task", "look", "runs", *figures])
    for whole in rows:
        parts = {task: whole.of_task(task) for task in whole.tasks}
        for task, row in (parts | {"(all)": whole} if len(parts) > 1 else parts).items():
            for look in row.evaluation.looks:
                estimates = (row.returns([look]), row.success(look))
                numbers = [f"{x:.3f}" for each in estimates for x in (each.mean, *each.interval)]
                writer.writerow([row.variant, row.method, task, look, len(row.results), *numbers])
    return text.getvalue()


def write_report(folder: Path, out: Path) -> Path:
    variants, parts = read_rows(folder), ["# Report", _HOW]
    out.mkdir(parents=True, exist_ok=True)
    for variant, rows in variants.items():
        parts += _section(variant, rows)
        write_atomically(out / f"{variant}-returns.png", returns_by_look(rows))
        write_atomically(out / f"{variant}-curves.png", learning_curves(rows))
    write_atomically(out / "results.csv", _csv(row for rows in variants.values() for row in rows))
    write_atomically(out / "report.md", "\n\n".join(parts) + "\n")
    return out / "report.md"
