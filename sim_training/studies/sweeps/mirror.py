"""Copies a job's folder while it trains, in an order that leaves the copy always able to resume."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from policy_core.io.files import write_atomically
from sim_training.runs.run_folder import RECORD, REPLAY, RESUME, TEACHER
from sim_training.studies.sweeps.job import RESULT, RUN

_TEACHERS = f"{RUN}/{TEACHER}/"
_RESUMES = (_TEACHERS + RESUME, f"{RUN}/{RESUME}")


class Change(NamedTuple):
    name: str
    content: bytes | None
    """None for a file that has gone."""

    def apply(self, folder: Path) -> None:
        if self.content is None:
            (folder / self.name).unlink(missing_ok=True)
        else:
            (folder / self.name).parent.mkdir(parents=True, exist_ok=True)
            write_atomically(folder / self.name, self.content)


def _rank(name: str) -> tuple[bool, int]:
    """What a resume file needs comes before it, a teacher first, and the result last."""
    within = name.removeprefix(_TEACHERS).removeprefix(f"{RUN}/")
    order = {RECORD: 0, REPLAY: 1, RESUME: 2, RESULT: 4}
    return not name.startswith(_TEACHERS), order.get(within.partition("/")[0], 3)


def stamps(folder: Path) -> dict[str, tuple[int, int, int]]:
    """Each whole file, with what changes when it is rewritten."""
    files = {str(f.relative_to(folder)): f.stat() for f in folder.rglob("[!.]*") if f.is_file()}
    return {
        name: (files[name].st_ino, files[name].st_mtime_ns, files[name].st_size)
        for name in sorted(files, key=_rank)
    }


class Mirror:
    def __init__(self, folder: Path) -> None:
        self._folder, self._sent = folder, stamps(folder)

    def changes(self) -> Iterator[Change]:
        """Stops short if training saves meanwhile, which may drop rounds. The next call goes on."""
        try:
            before, now = stamps(self._folder), stamps(self._folder)
            for name, stamp in now.items():
                if self._sent.get(name) == stamp:
                    continue
                content = (self._folder / name).read_bytes()
                # A listing takes time, so it is whole only between two sights of one resume file.
                if name in _RESUMES and not before.get(name) == stamp == stamps(self._folder)[name]:
                    return
                yield Change(name, content)
                self._sent[name] = stamp
            after = stamps(self._folder)
            if any(before.get(name) != after.get(name) for name in _RESUMES):
                return
        except FileNotFoundError:
            return
        for name in self._sent.keys() - now.keys():
            del self._sent[name]
            yield Change(name, None)
