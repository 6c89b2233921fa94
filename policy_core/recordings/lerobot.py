"""Writes episodes as a LeRobot data set of version 3.0, with its images inside Parquet files."""

from __future__ import annotations

import io
import itertools
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from PIL import Image
from pyarrow import parquet

from policy_core.errors import InputError
from policy_core.recordings.steps import Step
from policy_core.runtime.preprocessing import to_millimetres
from policy_core.spec import CONTROL_HZ

COLOUR, DEPTH = "observation.images.colour", "observation.images.depth"
_DATA = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
_FILES_A_CHUNK, _ROWS_A_GROUP = 1000, 100
_STATE = ["x", "y", "z", "qx", "qy", "qz", "qw", "finger_gap", *(f"joint{n}" for n in range(1, 8))]
_VECTORS = {"observation.state": _STATE, "action": ["x", "y", "z", "rx", "ry", "rz", "gripper"]}
_SCALARS = {"is_intervention": "bool", "timestamp": "float32"} | dict.fromkeys(
    ("frame_index", "episode_index", "index", "task_index"), "int64"
)
_PICTURE = pa.struct([("bytes", pa.binary()), ("path", pa.string())])
_SCHEMA = pa.schema(
    [(name, _PICTURE) for name in (COLOUR, DEPTH)]
    + [(name, pa.list_(pa.float32(), len(parts))) for name, parts in _VECTORS.items()]
    + [(name, pa.type_for_alias(kind)) for name, kind in _SCALARS.items()]
)
# LeRobot reads the tasks with pandas, and looks their words up in the index.
_WORDS_AS_INDEX = {
    "index_columns": ["task"],
    "columns": [
        {"name": name, "field_name": name, "pandas_type": kind, "numpy_type": own, "metadata": None}
        for name, kind, own in (("task_index", "int64", "int64"), ("task", "unicode", "object"))
    ],
}


class _Statistics:
    """Of each channel of an image, or each part of a vector."""

    def __init__(self) -> None:
        self._rows: dict[str, list[np.ndarray]] = {}

    def add(self, name: str, value: Any) -> None:
        value = np.atleast_1d(np.asarray(value, float))
        samples = value[::4, ::4].reshape(-1, value.shape[2], 1, 1) if value.ndim == 3 else [value]
        moments = [f(samples, 0) for f in (np.min, np.max, np.mean)] + [np.square(samples).mean(0)]
        self._rows.setdefault(name, []).append(np.array(moments))

    def absorb(self, other: _Statistics) -> None:
        for name, rows in other._rows.items():
            self._rows.setdefault(name, []).extend(rows)

    def summary(self) -> dict[str, dict[str, list[Any]]]:
        summary = {}
        for name, rows in self._rows.items():
            low, high, mean, square = np.stack(rows, 1)
            mean, variance = mean.mean(0), (square.mean(0) - mean.mean(0) ** 2).clip(0)
            figures = {"min": low.min(0), "max": high.max(0), "mean": mean, "std": variance**0.5}
            summary[name] = {k: v.tolist() for k, v in figures.items()} | {"count": [len(rows)]}
        return summary


class LeRobotWriter:
    """Each episode is a file of its own, so memory does not grow with the images."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._statistics = folder, _Statistics()
        self._tasks: dict[str, int] = {}
        self._size: tuple[int, ...] = ()
        self.episodes: list[dict[str, Any]] = []
        self.frames = 0

    def add_episode(self, steps: Iterable[Step], words: str) -> None:
        number, first, statistics = len(self.episodes), self.frames, _Statistics()
        chunk, file = divmod(number, _FILES_A_CHUNK)
        path = self._folder / _DATA.format(chunk_index=chunk, file_index=file)
        path.parent.mkdir(parents=True, exist_ok=True)
        task = self._tasks.setdefault(words, len(self._tasks))
        rows = (self._row(step, index, task, statistics) for index, step in enumerate(steps))
        with parquet.ParquetWriter(path, _SCHEMA) as writer:
            while group := list(itertools.islice(rows, _ROWS_A_GROUP)):
                writer.write_table(pa.Table.from_pylist(group, _SCHEMA))
        self._statistics.absorb(statistics)
        figures = statistics.summary().items()
        self.episodes.append(
            {"episode_index": number, "tasks": [words], "length": self.frames - first}
            | {"data/chunk_index": chunk, "data/file_index": file}
            | {"dataset_from_index": first, "dataset_to_index": self.frames}
            | {"meta/episodes/chunk_index": 0, "meta/episodes/file_index": 0}
            | {f"stats/{name}/{k}": v for name, each in figures for k, v in each.items()}
        )

    def close(self, robot: str | None) -> None:
        meta = self._folder / "meta"
        (meta / "episodes/chunk-000").mkdir(parents=True)
        episodes = pa.Table.from_pylist(self.episodes)
        parquet.write_table(episodes, meta / "episodes/chunk-000/file-000.parquet")
        columns = {"task_index": list(self._tasks.values()), "task": list(self._tasks)}
        tasks = pa.table(columns, metadata={"pandas": json.dumps(_WORDS_AS_INDEX)})
        parquet.write_table(tasks, meta / "tasks.parquet")
        (meta / "stats.json").write_text(json.dumps(self._statistics.summary(), indent=2))
        (meta / "info.json").write_text(json.dumps(self._info(robot), indent=2))

    def _row(self, step: Step, index: int, task: int, statistics: _Statistics) -> dict[str, Any]:
        rgb, depth, robot = step.frame.rgb, to_millimetres(step.frame.depth), step.robot
        self._size = self._size or depth.shape
        if depth.shape != self._size:
            raise InputError("its images have another size than those of the first bag")
        assert robot.joints is not None
        grip = robot.grip_pose
        row = {
            "observation.state": [*grip.position, *grip.xyzw, robot.finger_gap, *robot.joints],
            "action": step.action.tolist(),
            "is_intervention": step.driver == "person",
            "timestamp": index / CONTROL_HZ,
            "frame_index": index,
            "episode_index": len(self.episodes),
            "index": self.frames,
            "task_index": task,
        }
        for name, value in (row | {COLOUR: rgb / 255, DEPTH: depth[..., None]}).items():
            statistics.add(name, value)
        self.frames += 1
        return row | {COLOUR: _png(rgb), DEPTH: _png(depth)}

    def _info(self, robot: str | None) -> dict[str, Any]:
        picture = {"dtype": "image", "names": ["height", "width", "channels"]}
        depth = {"info": {"is_depth_map": True, "depth_unit": "mm"}}
        features: dict[str, Any] = {
            COLOUR: picture | {"shape": [*self._size, 3]},
            DEPTH: picture | {"shape": [*self._size, 1]} | depth,
        }
        for name, parts in _VECTORS.items():
            features[name] = {"dtype": "float32", "shape": [len(parts)], "names": parts}
        features |= {k: {"dtype": v, "shape": [1], "names": None} for k, v in _SCALARS.items()}
        return {
            "codebase_version": "v3.0",
            "robot_type": robot,
            "total_episodes": len(self.episodes),
            "total_frames": self.frames,
            "total_tasks": len(self._tasks),
            "chunks_size": _FILES_A_CHUNK,
            "fps": CONTROL_HZ,
            "splits": {"train": f"0:{len(self.episodes)}"},
            "data_path": _DATA,
            "video_path": None,
            "features": features,
        }


def _png(pixels: np.ndarray) -> dict[str, Any]:
    content = io.BytesIO()
    Image.fromarray(np.ascontiguousarray(pixels)).save(content, "PNG", compress_level=1)
    return {"bytes": content.getvalue(), "path": None}
