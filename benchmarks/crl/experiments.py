"""Each run: its name, and the arguments of `crl train`. Settings were chosen on seeds from 100."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import NamedTuple

VARIANTS = ("dyna", "groups", "nl", "dyna-groups", "groups-nl", "dyna-nl", "dyna-groups-nl")
STAGES = ("s1", "s2", "s3")
SEEDS = (0, 1, 2)
PROSE, PROSE_10X10 = "rtfm-dyna-groups-prose", "rtfm-10x10-dyna-groups-prose"
EQUAL_MINUTES = 1
"""For each cell of Table 1 that compares the two models."""
LOSSES = {"no-mi": "--club 0 --vib 0", "club-only": "--vib 0", "vib-only": "--club 0"}
_POLISH = "--steps 3000000 --rate 0.0012 --entropy 0.04 --trace 0.8 --club 0.001 --vib 0.0001"


class Run(NamedTuple):
    row: str
    game: str
    flags: str = ""
    seed: int = 0
    source: str | None = None
    """The name of the run to transfer from."""

    @property
    def name(self) -> str:
        return f"{self.game}.{self.row}.{self.seed}"


def _headlines() -> Iterator[Run]:
    for game in ("rtfm", *(f"messenger-{stage}" for stage in STAGES)):
        yield from (Run("crl", game, seed=seed) for seed in SEEDS)
    for variant in reversed(VARIANTS):
        yield Run("crl-transfer", f"rtfm-{variant}", source="rtfm.crl.0")


def _in_any_wording() -> Iterator[Run]:
    for seed in SEEDS:
        moving = Run("crl-long", "rtfm-dyna-groups", "--steps 4000000", seed, f"rtfm.crl.{seed}")
        reading = Run("crl-transfer", PROSE, "", seed, moving.name)
        yield from (moving, reading, Run("crl-polished", PROSE, _POLISH, seed, reading.name))
        yield Run("crl-transfer", PROSE_10X10, "", seed, reading.name)


def _plain_and_ablated() -> Iterator[Run]:
    for seed in SEEDS:
        for game in ("rtfm", *(f"messenger-{stage}" for stage in STAGES)):
            yield Run("plain", game, "--recipe paper", seed)
        for name, flags in LOSSES.items():
            for game in ("rtfm", "messenger-s1"):
                yield Run(f"plain-{name}", game, f"--recipe paper {flags}", seed)
        yield Run("plain-random", "rtfm", "--recipe paper --start random", seed)
        for game in ("rtfm", "messenger-s1"):
            yield Run("crl-no-mi", game, LOSSES["no-mi"], seed)
    yield from (Run(f"crl-{name}", "rtfm", LOSSES[name]) for name in ("club-only", "vib-only"))
    yield from (Run(f"crl-m{count}", "rtfm", f"--concepts {count}") for count in (1, 3, 4))
    yield Run("crl-no-mi", "messenger-s2", LOSSES["no-mi"])
    yield Run("plain-curriculum", "messenger-s2", "--recipe paper --curriculum messenger-s1")


def _plain_on_bert() -> Iterator[Run]:
    flags = "--recipe paper --tokens bert"
    for seed in SEEDS:
        first = Run("plain-bert", "messenger-s1", flags, seed)
        onward = f"{flags} --steps 800000 --entropy 0.03 --decay 0.5"
        yield from (first, Run("plain-bert", "messenger-s2", onward, seed, first.name))
        yield Run("plain-bert-no-mi", "messenger-s1", f"{flags} {LOSSES['no-mi']}", seed)


def _emma() -> Iterator[Run]:
    yield from (Run("emma", "messenger-s1", "--model emma", seed) for seed in SEEDS)
    for earlier, stage in itertools.pairwise(STAGES):
        flags = "--model emma --steps 2000000 --entropy 0.03"
        yield Run("emma", f"messenger-{stage}", flags, source=f"messenger-{earlier}.emma.0")


def _at_equal_budgets() -> Iterator[Run]:
    yield Run("txt2pi", "rtfm", "--model txt2pi")
    for model in ("crl", "txt2pi"):
        flags = f"--model {model} --minutes {EQUAL_MINUTES} --curriculum none"
        yield Run(f"{model}-equal", "rtfm", flags)
        for variant in VARIANTS:
            yield Run(f"{model}-equal", f"rtfm-{variant}", flags)
            yield Run(f"{model}-equal-transfer", f"rtfm-{variant}", flags, source=f"rtfm.{model}.0")


_GROUPS = (
    _headlines,
    _in_any_wording,
    _plain_and_ablated,
    _plain_on_bert,
    _emma,
    _at_equal_budgets,
)
RUNS = {run.name: run for group in _GROUPS for run in group()}
