"""One run of a sweep, and the result that it leaves in its folder."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from policy_core.io.files import write_atomically
from policy_core.io.validation import read_stored_json, validate
from policy_core.records import Record
from sim_training.randomisation import BENCHMARK, SCENES
from sim_training.settings import flatten

if TYPE_CHECKING:
    from sim_training.runs.plan import RunPlan

RESULT_VERSION = 1
JOB, LOG, RESULT, RUN = "job.json", "log.txt", "result.json", "run"


def _safe(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][\w.-]{0,59}", name):
        raise ValueError(
            "a name must be a letter, followed by up to 59 letters, digits, dots, _ or -"
        )
    return name


Name = Annotated[str, AfterValidator(_safe)]
"""Safe in a path, a table and a spreadsheet."""
_lower = BeforeValidator(lambda word: str(word).lower())


class Evaluation(Record):
    """Objects spawn as they did in training."""

    looks: tuple[Annotated[Name, _lower], ...] = Field(BENCHMARK, min_length=1)
    episodes: int = Field(SCENES, ge=1, le=10_000)
    seed: int = Field(0, ge=0, le=2**31)
    simulator: Annotated[Literal["fast", "stock"], _lower] = "fast"


class Job(Record):
    task: Name
    variant: Name
    method: Name
    seed: int
    recipe: Name
    settings: dict[str, Any]
    """All of them, so that no node's defaults matter."""
    evaluation: Evaluation

    @property
    def name(self) -> str:
        return f"{self.task}.{self.variant}.{self.method}.{self.seed}"

    def plan(self) -> RunPlan:
        # These load torch, which a report does not need.
        from sim_training.runs.plan import RunPlan
        from sim_training.runs.resolution import stored_settings
        from sim_training.tasks import find_task

        return RunPlan(find_task(self.task), self.recipe, stored_settings(self.settings, self.name))

    def is_done(self, folder: Path) -> bool:
        """Settings that have joined or left the method since the result do not count against it."""
        if not (folder / RESULT).exists():
            return False
        then, now = (flatten(job.model_dump()) for job in (Result.read(folder / RESULT).job, self))
        return all(now.get(key, value) == value for key, value in then.items())


class Played(Record):
    """A figure for each episode in one look."""

    returns: tuple[float, ...] = Field(min_length=1)
    successes: tuple[bool, ...]
    concept_errors_mm: tuple[float, ...]
    """Empty for a policy without concepts."""
    mask_iou: float | None


class Result(Record):
    format_version: int = RESULT_VERSION
    job: Job
    core_seconds: float
    """Of training."""
    hardware: str
    departures_from_paper: dict[str, Any]
    looks: dict[Name, Played]
    curve: tuple[tuple[int, float, float], ...] = Field(min_length=1)
    """Steps, success and mean reward of each round of training."""

    @model_validator(mode="after")
    def _is_whole(self) -> Result:
        asked = self.job.evaluation
        counts = {len(each) for p in self.looks.values() for each in (p.returns, p.successes)}
        if self.looks.keys() != set(asked.looks) or counts != {asked.episodes}:
            raise ValueError("it does not hold the episodes that its job asked for")
        return self

    def write(self, path: Path) -> None:
        write_atomically(path, self.model_dump_json() + "\n")

    @staticmethod
    def read(path: Path) -> Result:
        return validate(Result, read_stored_json(path, RESULT_VERSION), path)
