"""The paper's claims and the leads of a user's own methods, held against a variant's rows."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sim_training.studies.report.rows import Estimate, Row
from sim_training.studies.sweeps.job import Result

PAPER_LOOKS = ("train", "easy", "medium", "hard")
PAPER_RETURNS = {
    "cggt": (310, 263, 220, 203),
    "svea": (301, 108, 40, 18),
    "sgqn": (309, 154, 42, 13),
    "madi": (312, 149, 49, 17),
    "maniwhere": (314, 182, 136, 109),
    "no-masking": (273, 134, 10, 11),
    "no-contrastive": (293, 166, 57, 42),
    "no-visual-alignment": (228, 174, 126, 112),
    "no-spatial-alignment": (289, 207, 157, 140),
    "direct-alignment": (159, 85, 49, 21),
    "few-visual": (269, 177, 164, 147),
    "many-visual": (310, 162, 131, 120),
    "few-spatial": (284, 200, 41, 31),
    "many-spatial": (313, 188, 169, 145),
}
"""Tables II to IV: means over the eleven tasks."""

_UNSEEN = PAPER_LOOKS[1:]
_LEADS = [
    *(("cggt", other, _UNSEEN) for other in PAPER_RETURNS if other != "cggt"),
    *(("cggt", other, ("train",)) for other in ("direct-alignment", "few-visual", "few-spatial")),
    *(
        (other, "no-masking", ("medium", "hard"))
        for other in ("no-contrastive", "no-visual-alignment", "no-spatial-alignment")
    ),
]
"""What the paper's text says earns more than what, and in which looks."""


class Claim(NamedTuple):
    text: str
    paper: str
    ours: str
    verdict: str


class Lead(NamedTuple):
    method: str
    baseline: str
    looks: str
    lead: str
    verdict: str


def _verdict(estimate: Estimate, sign: int) -> str:
    low, high = sorted(sign * estimate.interval)
    return "agrees" if low > 0 else "**disagrees**" if high < 0 else "not shown"


def _paper(method: str, looks: Sequence[str]) -> float:
    return float(np.mean([PAPER_RETURNS[method][PAPER_LOOKS.index(look)] for look in looks]))


def _pairs_won(first: Row, second: Row, looks: Sequence[str]) -> str:
    """Each run of one against each of the other on the same task. A lucky seed sways it little."""
    won = [
        _mean_return(ours, looks) > _mean_return(theirs, looks)
        for ours, theirs in itertools.product(first.results, second.results)
        if ours.job.task == theirs.job.task
    ]
    return f"ahead in {sum(won)} of {len(won)}"


def _mean_return(result: Result, looks: Sequence[str]) -> float:
    return float(np.mean([result.looks[look].returns for look in looks]))


def claims(rows: list[Row]) -> Iterator[Claim]:
    """Those that these rows can speak to."""
    named, judged = {row.method: row for row in rows}, set(rows[0].evaluation.looks)
    for better, worse, looks in _LEADS:
        first, second = named.get(better), named.get(worse)
        if first and second and first.tasks == second.tasks and judged.issuperset(looks):
            lead = first.returns(looks).minus(second.returns(looks))
            yield Claim(
                f"{better} earns more than {worse} in {', '.join(looks)}",
                f"{_paper(better, looks) - _paper(worse, looks):+.0f}",
                f"{lead.describe('+.0f')}, {_pairs_won(first, second, looks)}",
                _verdict(lead, 1),
            )
    # A run has one correlation, so an interval takes several seeds.
    if (row := named.get("cggt")) and len(row.results) > len(row.tasks):
        found = row.estimate(lambda result: [_correlation(result)])
        if np.isfinite(found.mean):
            text = "cggt's return falls as its concept error grows (correlation)"
            yield Claim(text, "-0.61", found.describe(".2f"), _verdict(found, -1))


def leads_of_own_methods(rows: list[Row]) -> Iterator[Lead]:
    """Each method that the paper lacks against each of the paper's whole methods, in the training
    look and in the others together."""
    judged = rows[0].evaluation.looks
    groups = [
        [each for each in judged if (each == "train") == is_seen] for is_seen in (True, False)
    ]
    own = [row for row in rows if row.method not in PAPER_RETURNS]
    baselines = [row for row in rows if row.method in PAPER_RETURNS and row.kind == "method"]
    for first, second, looks in itertools.product(own, baselines, filter(None, groups)):
        if first.tasks == second.tasks:
            lead = first.returns(looks).minus(second.returns(looks))
            low, high = lead.interval
            yield Lead(
                first.method,
                second.method,
                ", ".join(looks),
                f"{lead.describe('+.0f')}, {_pairs_won(first, second, looks)}",
                "earns more" if low > 0 else "**earns less**" if high < 0 else "not shown",
            )


def _correlation(result: Result) -> float:
    """Over the episodes of all the run's looks. NaN where there is none."""
    errors = np.concatenate([look.concept_errors_mm for look in result.looks.values()])
    returns = np.concatenate([look.returns for look in result.looks.values()])
    varies = len(errors) == len(returns) > 2 and np.ptp(errors) and np.ptp(returns)
    return float(np.corrcoef(errors, returns)[0, 1]) if varies else np.nan
