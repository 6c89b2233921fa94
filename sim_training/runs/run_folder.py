"""A run on disk. The resume file is written last and names what it needs, so it is always whole."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from policy_core.errors import CheckpointError, InputError
from policy_core.io.checkpoint import FILE_IN_RUN, read_tensors, write_tensors
from policy_core.io.files import locked_folder, write_atomically
from policy_core.io.validation import read_stored_json
from sim_training.learning.episodes import Episode
from sim_training.settings import flatten

VERSION = 1
RECORD_VERSION = 2
RECORD, RESUME, REPLAY, TEACHER = "run.json", "resume.safetensors", "replay", "teacher"


def read_record(folder: Path) -> dict[str, Any] | None:
    file = folder / RECORD
    return read_stored_json(file, RECORD_VERSION) if file.exists() else None


class RunFolder:
    def __init__(self, path: Path, description: dict[str, Any]) -> None:
        """Claim a folder that is empty, or that holds this very run."""
        self.path = path
        self.policy = path / FILE_IN_RUN
        self._resume, self._record = path / RESUME, path / RECORD
        self._description, self._version = description, RECORD_VERSION
        with contextlib.ExitStack() as stack:
            stack.enter_context(locked_folder(path, "cggt train"))
            self._check_is_ours()
            self._lock = stack.pop_all()

    def close(self) -> None:
        self._lock.close()

    def begin(self) -> None:
        record = {"format_version": self._version, **self._description}
        write_atomically(self._record, json.dumps(record, indent=2) + "\n")
        (self.path / REPLAY).mkdir(exist_ok=True)

    def save_round(self, number: int, episodes: list[Episode]) -> None:
        arrays = {
            f"{i}/{name}": a for i, episode in enumerate(episodes) for name, a in episode.items()
        }
        write_tensors(
            self._round_file(number), "cggt-replay", VERSION, arrays, {"episodes": len(episodes)}
        )

    def load_rounds(self, numbers: range) -> Iterator[Episode]:
        for number in numbers:
            if not self._round_file(number).exists():
                raise CheckpointError(f"cannot resume: {self._round_file(number)} is missing")
            arrays, notes = read_tensors(self._round_file(number), "cggt-replay", VERSION)
            for index in range(notes["episodes"]):
                yield under(f"{index}/", arrays)

    def save_state(
        self, arrays: dict[str, np.ndarray], notes: dict[str, Any], first_round: int
    ) -> None:
        """Rounds before `first_round` have left replay, and now leave the disk."""
        write_tensors(self._resume, "cggt-resume", VERSION, arrays, notes)
        for file in (self.path / REPLAY).glob("round-*.safetensors"):
            if file.name < self._round_file(first_round).name:
                file.unlink()

    def load_state(self) -> tuple[dict[str, np.ndarray], dict[str, Any]] | None:
        if self._resume.exists():
            return read_tensors(self._resume, "cggt-resume", VERSION)
        if self.policy.exists():
            raise InputError(
                f"{self.path} has a policy but no {self._resume.name}. Choose another --out"
            )
        return None

    def _round_file(self, number: int) -> Path:
        return self.path / REPLAY / f"round-{number:09d}.safetensors"

    def _check_is_ours(self) -> None:
        stored = read_record(self.path)
        if stored is None:
            if any(each.name[0] != "." and each.name != TEACHER for each in self.path.iterdir()):
                raise InputError(f"{self.path} is not empty and not a run. Choose another --out")
            return
        self._version = stored["format_version"]
        then, now = flatten(stored), flatten(self._description)
        for key in then.keys() | now.keys():
            derived = key.startswith("departures") or key in ("format_version", "settings.steps")
            # What only one side names has joined or left cggt since the run began.
            is_loose = key.startswith(("settings.", "cell_workspace", "cell_limits"))
            added = is_loose and not (key in then and key in now)
            if not (derived or added) and then.get(key) != now.get(key):
                raise InputError(
                    f"{self.path} holds another run: its {key.removeprefix('settings.')} is "
                    f"{then.get(key)}, not {now.get(key)}. Choose another --out"
                )


def under(prefix: str, arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name.removeprefix(prefix): a for name, a in arrays.items() if name.startswith(prefix)}
