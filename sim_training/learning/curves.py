"""A run's curves, as CSV and for TensorBoard."""

from __future__ import annotations

import csv
import io
import time
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from policy_core.files import write_atomically

Row = dict[str, float]

_LOSSES = ("actor", "critic", "spatial", "mask", "contrastive")
COLUMNS = (
    "steps",
    "updates",
    "seconds",
    "success",
    "reward",
    *(f"{name}_loss" for name in _LOSSES),
)


class Curves:
    """Starts from the checkpoint's rows, so that a resumed run logs no step twice.

    TensorBoard's own writer is a thread, which would hide a full disk.
    """

    def __init__(self, folder: Path, rows: list[Row]) -> None:
        self.rows = rows
        self._csv, self._events = folder / "curves.csv", folder / "events.out.tfevents.0.cggt"
        write_atomically(self._csv, ",".join(COLUMNS) + "\n" + _as_csv(rows))
        write_atomically(self._events, _as_events(rows))

    def add(self, row: Row) -> None:
        self.rows.append(row)
        for path, content in (
            (self._csv, _as_csv([row]).encode()),
            (self._events, _as_events([row])),
        ):
            with path.open("ab") as file:
                file.write(content)


def _as_csv(rows: list[Row]) -> str:
    text = io.StringIO()
    csv.DictWriter(text, COLUMNS, lineterminator="\n").writerows(rows)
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
