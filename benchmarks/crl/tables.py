"""Fills the tables of docs/results/crl.md from the raw results."""

from __future__ import annotations

import csv
import json
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.crl import RESULTS
from benchmarks.crl.experiments import PROSE, PROSE_10X10, STAGES, VARIANTS
from benchmarks.pages import fill
from sim_training.studies.report.pages import table

_RTFM = ("rtfm", *(f"rtfm-{variant}" for variant in VARIANTS))
_PAPER_RTFM = {
    "txt2pi": "84 26 25 45 23 25 23 23",
    "CRL": "93 36 33 38 17 20 17 16",
    "txt2pi, transfer": "- 85 82 78 64 52 53 40",
    "CRL, transfer": "- 89 96 97 85 87 85 86",
}
_PAPER_MESSENGER = {"EMMA": "98 85 96 45 - 19 10", "CRL": "98 88 98 76 - 43 32"}
_COLUMNS = [(f"messenger-{stage}", split) for stage in STAGES for split in ("train", "test")]
_COLUMNS.insert(4, ("messenger-s2", "test-se"))


def _results(game: str, row: str) -> list[Any]:
    return [json.loads(file.read_text()) for file in RESULTS.glob(f"{game}.{row}.*.json")]


def _paper_rows(figures: dict[str, str]) -> list[list[str]]:
    return [[f"*Paper: {label}*", *cells.split()] for label, cells in figures.items()]


def _cell(game: str, row: str, figure: Callable[[Any], float], digits: int = 1) -> str:
    """The mean over seeds, and their range."""
    values = [figure(result) for result in _results(game, row)]
    if not values:
        return "-"
    spread = f" ({min(values):.{digits}f} to {max(values):.{digits}f})" * (len(values) > 1)
    return f"{np.mean(values):.{digits}f}{spread}"


def _wins(game: str, row: str, split: str = "held-out") -> str:
    return _cell(game, row, lambda result: 100 * result["splits"][split]["win_rate"])


def _cost(game: str, row: str) -> str:
    last = [result["training"][-1] for result in _results(game, row)]
    if not last:
        return "-"
    steps, seconds = np.mean([(run["steps"], run["cpu_seconds"]) for run in last], 0)
    return f"{steps / 1e6:.2f}M, {seconds / 60:.1f} min"


def _steps_to_90(game: str, row: str) -> str:
    firsts = []
    for file in sorted(RESULTS.glob(f"{game}.{row}.*.csv")):
        lines = csv.DictReader(file.read_text().splitlines())
        reached = (f"{int(x['steps']) / 1e3:.0f}k" for x in lines if float(x["win_rate"]) >= 0.9)
        firsts.append(next(reached, "never"))
    return ", ".join(firsts)


def _rtfm() -> str:
    ours = {
        "**CRL, fast**": "crl",
        "**CRL, fast, transfer**": "crl-transfer",
        "Plain CRL": "plain",
        "Plain CRL, random start": "plain-random",
        "txt2pi, with our changes": "txt2pi",
        "CRL, fast, 1 min": "crl-equal",
        "txt2pi, 1 min": "txt2pi-equal",
        "CRL, fast, transfer, 1 min": "crl-equal-transfer",
        "txt2pi, transfer, 1 min": "txt2pi-equal-transfer",
    }
    rows = [[label, *(_wins(game, row) for game in _RTFM)] for label, row in ours.items()]
    rows.insert(
        2,
        [
            "Its steps and time",
            _cost("rtfm", "crl"),
            *(_cost(g, "crl-transfer") for g in _RTFM[1:]),
        ],
    )
    paper = _paper_rows(_PAPER_RTFM)
    return table(["", "base", *VARIANTS], [*rows, *paper])


def _prose() -> str:
    stages = {
        "6x6": (PROSE, "crl-transfer"),
        "**6x6, polished**": (PROSE, "crl-polished"),
        "10x10": (PROSE_10X10, "crl-transfer"),
    }
    rows = [
        [board, *(_wins(*run, split) for split in ("held-out", "test")), _cost(*run)]
        for board, run in stages.items()
    ]
    return table(["Board", "Familiar wordings", "Held-out wordings", "Its last stage"], rows)


def _messenger() -> str:
    ours = {
        "**CRL, fast**": "crl",
        "Plain CRL": "plain",
        "Plain CRL, BERT's tokens": "plain-bert",
        "Plain CRL, curriculum": "plain-curriculum",
        "EMMA, curriculum": "emma",
    }
    rows = [
        [label, *(_wins(game, row, split) for game, split in _COLUMNS)]
        for label, row in ours.items()
    ]
    paper = _paper_rows(_PAPER_MESSENGER)
    header = ["", *(f"{game[-2:].upper()} {split}" for game, split in _COLUMNS)]
    costs = [
        [label, *(_cost(f"messenger-{s}", row) for s in STAGES)] for label, row in ours.items()
    ]
    return (
        f"{table(header, [*rows, *paper])}\n\n{table(['Steps and time', 'S1', 'S2', 'S3'], costs)}"
    )


def _ablations() -> str:
    losses = {
        "": "both losses",
        "-no-mi": "neither",
        "-club-only": "CLUB alone",
        "-vib-only": "VIB alone",
    }
    changes = losses | {f"-m{count}": f"both, m = {count}" for count in (1, 3, 4)}
    studies = (
        ("rtfm", "plain"),
        ("rtfm", "crl"),
        ("messenger-s1", "plain-bert"),
        ("messenger-s1", "plain"),
        ("messenger-s1", "crl"),
        ("messenger-s2", "crl"),
    )
    models = {"plain": "plain", "plain-bert": "plain on BERT", "crl": "fast"}
    rows = []
    for game, base in studies:
        for suffix, label in changes.items():
            row, name = base + suffix, f"{game}, {models[base]}"
            wins = _wins(game, row, "held-out" if game == "rtfm" else "test")
            if wins != "-":
                details = ["-", "-"]  # S2's curves begin in S1, and it is not probed.
                if game != "messenger-s2":
                    probe = _cell(game, row, lambda result: 100 * result["probe"]["entity"], 0)
                    details = [_steps_to_90(game, row), probe]
                rows.append([name, label, wins, *details])
    return table(
        ["Game", "Variant", "Win rate", "Steps to 90% in training", "Entity, by the probe"], rows
    )


if __name__ == "__main__":
    tables = {"rtfm": _rtfm, "prose": _prose, "messenger": _messenger, "ablations": _ablations}
    fill("results/crl.md", {name: make() for name, make in tables.items()})
