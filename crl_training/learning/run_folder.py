"""A run on disk: what it is, its curves, its state for resuming, and its checkpoint."""

from __future__ import annotations

import contextlib
import csv
import fcntl
import io
import json
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tensorboard.compat.proto import event_pb2, summary_pb2
from tensorboard.summary.writer.record_writer import RecordWriter

from crl_training.errors import CrlError
from crl_training.storage import VERSION, write_atomically

Row = dict[str, float]

RESUME = "resume.safetensors"
_RECORD = "run.json"
_MAY_CHANGE = ("steps", "minutes", "data")


def read_record(folder: Path) -> dict[str, Any] | None:
    path = folder / _RECORD
    if not path.is_file():
        return None
    try:
        record = json.loads(path.read_bytes())
        is_ours, is_newer = record["format"] == "crl-run", record["format_version"] > VERSION
    except (ValueError, KeyError, TypeError):
        is_ours = False
    if not is_ours:
        raise CrlError(f"{path} is damaged, or is not from `crl train`")
    if is_newer:
        raise CrlError(f"{folder} is from a newer cggt. Upgrade cggt")
    return dict(record["run"])


@contextlib.contextmanager
def claim(folder: Path, description: dict[str, Any]) -> Iterator[None]:
    """Lock a folder that is empty, or that holds this very run."""
    if folder.is_file():
        raise CrlError(f"{folder} is a file. --out names a folder")
    folder.mkdir(parents=True, exist_ok=True)
    lock = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise CrlError(f"another `crl train` is running in {folder}") from None
        stored = read_record(folder)
        if stored is None and any(folder.glob("[!.]*")):
            raise CrlError(f"{folder} is not empty and not a run. Choose another --out")
        for key, then in (stored or {}).items():
            if key not in _MAY_CHANGE and then != description.get(key):
                raise CrlError(
                    f"{folder} holds another run: its {key} is {then}, "
                    f"not {description.get(key)}. Choose another --out"
                )
        for left_by_a_kill in folder.glob(".*.partial"):
            left_by_a_kill.unlink()
        record = {"format": "crl-run", "format_version": VERSION, "run": description}
        write_atomically(folder / _RECORD, json.dumps(record, indent=2).encode())
        yield
    finally:
        os.close(lock)


def write_curves(folder: Path, rows: list[Row]) -> None:
    """As CSV and for TensorBoard. Both are written whole, so a resumed run logs no step twice."""
    table, events = io.StringIO(), io.BytesIO()
    columns = rows[0] | rows[-1]  # A run resumed after an upgrade can log more than it began with.
    writer = csv.DictWriter(table, columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    started = time.time() - rows[-1]["cpu_seconds"]
    for row in rows:
        summary = summary_pb2.Summary(value=[{"tag": k, "simple_value": v} for k, v in row.items()])
        event = event_pb2.Event(
            wall_time=started + row["cpu_seconds"], step=int(row["steps"]), summary=summary
        )
        RecordWriter(events).write(event.SerializeToString())
    write_atomically(folder / "curves.csv", table.getvalue().encode())
    write_atomically(folder / "events.out.tfevents.0.crl", events.getvalue())
