"""A sweep's results, gathered into the rows of its tables, with bootstrap intervals."""

from __future__ import annotations

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from policy_core.errors import InputError
from sim_training.methods import METHODS
from sim_training.studies.sweeps.job import RESULT, Evaluation, Result

DRAWS = 2000


class Estimate(NamedTuple):
    mean: np.ndarray
    draws: np.ndarray

    @property
    def interval(self) -> np.ndarray:
        """95%, low then high."""
        return np.percentile(self.draws, (2.5, 97.5), axis=0)

    def minus(self, other: Estimate) -> Estimate:
        return Estimate(self.mean - other.mean, self.draws - other.draws)

    def describe(self, form: str = ".0f") -> str:
        low, high = self.interval
        return f"{self.mean:{form}} ({low:{form}} to {high:{form}})"


def bootstrap(tasks: Iterable[Sequence[ArrayLike]], seed: int) -> Estimate:
    """The mean over tasks, each shaped (runs, episodes, ...). A draw resamples a task's runs,
    then each run's episodes."""
    rng, means, draws = np.random.default_rng(seed), [], []
    for task in tasks:
        values = np.array(task, float)
        runs, count = values.shape[:2]
        total = np.zeros((DRAWS, *values.shape[2:]))
        for chosen in rng.integers(runs, size=(runs, DRAWS, 1)):
            total += values[chosen, rng.integers(count, size=(DRAWS, count))].mean(1)
        means.append(values.mean((0, 1)))
        draws.append(total / runs)
    return Estimate(np.mean(means, 0), np.mean(draws, 0))


@dataclass(frozen=True)
class Row:
    """One method in one variant."""

    variant: str
    method: str
    results: list[Result]

    @property
    def kind(self) -> str:
        return METHODS[self.method].kind if self.method in METHODS else "method"

    @property
    def parent(self) -> str | None:
        return METHODS[self.method].parent if self.method in METHODS else None

    @property
    def tasks(self) -> list[str]:
        return sorted({result.job.task for result in self.results})

    @property
    def evaluation(self) -> Evaluation:
        return self.results[0].job.evaluation

    def of_task(self, task: str) -> Row:
        return Row(self.variant, self.method, [r for r in self.results if r.job.task == task])

    def returns(self, looks: Sequence[str]) -> Estimate:
        """The mean over these looks, which share their episodes' seeds."""
        return self.estimate(lambda r: np.mean([r.looks[look].returns for look in looks], 0))

    def success(self, look: str) -> Estimate:
        return self.estimate(lambda result: result.looks[look].successes)

    def estimate(self, episodes: Callable[[Result], ArrayLike]) -> Estimate:
        tasks = [[episodes(result) for result in self.of_task(t).results] for t in self.tasks]
        return bootstrap(tasks, zlib.crc32(f"{self.variant} {self.method}".encode()))


def read_rows(folder: Path) -> dict[str, list[Row]]:
    """Each variant's rows, with the methods in the order in which they are declared."""
    gathered: dict[tuple[str, str], list[Result]] = defaultdict(list)
    files: dict[str, Path] = {}
    for file in sorted(folder.glob(f"*/{RESULT}")):
        result = Result.read(file)
        if files.setdefault(result.job.name, file) != file:
            raise InputError(f"{file} and {files[result.job.name]} hold the same run")
        gathered[result.job.variant, result.job.method].append(result)
    if not gathered:
        raise InputError(f"{folder} holds no finished run of a sweep")
    variants: dict[str, list[Row]] = defaultdict(list)
    order = {name: place for place, name in enumerate(METHODS)}
    for key in sorted(gathered, key=lambda key: (key[0], order.get(key[1], len(order)))):
        variants[key[0]].append(Row(*key, gathered[key]))
    for variant, rows in variants.items():
        jobs = [result.job for row in rows for result in row.results]
        budgets = {(job.task, job.settings.get("steps")) for job in jobs}
        if len({job.evaluation for job in jobs}) > 1 or len(budgets) > len(dict(budgets)):
            raise InputError(
                f"the runs of '{variant}' differ in their steps or their evaluation. "
                "Finish the sweep, and move away the runs that it no longer lists"
            )
    return variants
