"""The outcomes of real trials, saved after each one."""

from __future__ import annotations

from pathlib import Path

from policy_core.intervals import describe_rate
from policy_core.io.trials import Trial, read_trials, write_trials


class TrialLog:
    def __init__(self, folder: Path) -> None:
        self._folder, self.trials = folder, read_trials(folder)

    def count(self, scenario: str, weights: str | None = None, demonstrated: bool = False) -> int:
        """Another checkpoint's do not count. Those that name none do, so that old logs resume."""
        own = (trial for trial in self.trials if weights is None or trial.weights in (weights, ""))
        return sum(t.scenario == scenario and _is_demonstration(t) == demonstrated for t in own)

    def next_bag(self) -> Path:
        """Numbered, since a scenario's name may be any text. An unmarked trial's bag is kept."""
        self._folder.mkdir(parents=True, exist_ok=True)
        bags = (self._folder / f"trial-{number:03d}" for number in range(1, 10**6))
        return next(bag for bag in bags if not bag.exists())

    def add(self, trial: Trial) -> None:
        self.trials.append(trial)
        write_trials(self._folder, self.trials)

    def summary(self) -> str:
        """A block for each checkpoint."""
        by_weights = dict.fromkeys(trial.weights for trial in self.trials)
        groups = [[t for t in self.trials if t.weights == weights] for weights in by_weights]
        return "\n\n".join(_block(trials, is_alone=len(groups) == 1) for trials in groups)


def _is_demonstration(trial: Trial) -> bool:
    return trial.drivers == {"person"}


def _is_unaided_success(trial: Trial) -> bool:
    """A trial in which a person took over is a failure of the policy, however it ended."""
    return trial.success and trial.drivers == {"policy"}


def _block(trials: list[Trial], *, is_alone: bool) -> str:
    own = [trial for trial in trials if not _is_demonstration(trial)]
    scenarios = dict.fromkeys(trial.scenario for trial in own)
    groups = [(name, [t for t in own if t.scenario == name]) for name in scenarios]
    lines = [
        f"{name}: {describe_rate(sum(map(_is_unaided_success, each)), len(each))}"
        for name, each in [*groups, ("all", own)]
        if each
    ]
    for name, drivers in {"corrected": {"policy", "person"}, "demonstrated": {"person"}}.items():
        if helped := [trial.success for trial in trials if trial.drivers == drivers]:
            lines.append(f"{name} by a person: {len(helped)}, of which {sum(helped)} succeeded")
    lines += [f"{trial.bag} had a fault: {trial.fault}" for trial in trials if trial.fault]
    if trials[0].weights:
        lines.append(f"checkpoint: {trials[0].checkpoint} ({trials[0].weights})")
    elif not is_alone:
        lines.append("checkpoint: not recorded")
    return "\n".join(lines)
