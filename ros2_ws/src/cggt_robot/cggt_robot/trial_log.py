"""The outcomes of real trials, saved after each one."""

from __future__ import annotations

from pathlib import Path

from policy_core.files import write_atomically
from policy_core.intervals import describe_rate
from policy_core.records import Record, read_stored_json, validate

VERSION = 1


class Trial(Record):
    scenario: str
    success: bool
    bag: str
    ended_by: str


class _Saved(Record):
    format_version: int
    trials: list[Trial]


class TrialLog:
    def __init__(self, folder: Path) -> None:
        self._folder, self._file = folder, folder / "trials.json"
        self.trials = self._read() if self._file.exists() else []

    def count(self, scenario: str) -> int:
        return sum(trial.scenario == scenario for trial in self.trials)

    def next_bag(self) -> Path:
        """Numbered, since a scenario's name may be any text. An unmarked trial's bag is kept."""
        self._folder.mkdir(parents=True, exist_ok=True)
        bags = (self._folder / f"trial-{number:03d}" for number in range(1, 10**6))
        return next(bag for bag in bags if not bag.exists())

    def add(self, trial: Trial) -> None:
        self.trials.append(trial)
        saved = _Saved(format_version=VERSION, trials=self.trials)
        write_atomically(self._file, saved.model_dump_json(indent=2) + "\n")

    def summary(self) -> str:
        scenarios = dict.fromkeys(trial.scenario for trial in self.trials)
        groups = [(name, [t for t in self.trials if t.scenario == name]) for name in scenarios]
        return "\n".join(
            f"{name}: {describe_rate(sum(trial.success for trial in trials), len(trials))}"
            for name, trials in [*groups, ("all", self.trials)]
            if trials
        )

    def _read(self) -> list[Trial]:
        return validate(_Saved, read_stored_json(self._file, VERSION), self._file).trials
