"""A run's curves, as CSV and for TensorBoard."""

from __future__ import annotations

import csv
import io
import itertools
import time
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from policy_core.io.files import write_atomically

Row = dict[str, float]

_CSV = "curves.csv"
_LOSSES = ("actor", "critic", "spatial", "mask", "contrastive")
COLUMNS = (
    "steps",
    "updates",
    "seconds",
    "success",
    "reward",
    *(f"{name}_loss" for name in _LOSSES),
)


def read_curves(folder: Path) -> list[Row]:
    with (folder / _CSV).open(newline="") as file:
        return [{k: float(v) for k, v in row.items() if v} for row in csv.DictReader(file)]


class Curves:
    """Starts from the checkpoint's rows, so that a resumed run logs no step twice.

    TensorBoard's own writer is a thread, which would hide a full disk.
    """

    def __init__(self, folder: Path, rows: list[Row]) -> None:
        self.rows = rows
        self._csv, self._events = folder / _CSV, folder / "events.out.tfevents.0.cggt"
        self._rewrite()

    def _rewrite(self) -> None:
        """A method's own losses get columns after the usual ones."""
        self._columns = list(dict.fromkeys(itertools.chain(COLUMNS, *self.rows)))
        write_atomically(self._csv, ",".join(self._columns) + "\n" + self._as_csv(self.rows))
        write_atomically(self._events, _as_events(self.rows))

    def add(self, row: Row) -> None:
        self.rows.append(row)
        if row.keys() - self._columns:
            self._rewrite()
            return
        for path, content in (
            (self._csv, self._as_csv([row]).encode()),
            (self._events, _as_events([row])),
        ):
            with path.open("ab") as file:
                file.write(content)

    def _as_csv(self, rows: list[Row]) -> str:
        text = io.StringIO()
        csv.DictWriter(text, self._columns, lineterminator="\n").writerows(rows)
        return text.getvalue()


def _as_events(rows: list[Row]) -> bytes:
    buffer = io.BytesIO()
    for row in rows:
        values = [
            Summary.Value(tag=tag, simple_value=v) for tag, v in row.items() if tag != "steps"
        ]
        event = Event(wall_time=time.time(), step=int(row["steps"]), summary=Summary(value=values))
        RecordWriter(buffer).write(event.SerializeToString())
    return buffer.getvalue()
