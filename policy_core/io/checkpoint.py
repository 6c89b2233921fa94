"""The checkpoint file: safetensors, with a format version, the spec and how it was trained."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from policy_core.errors import CheckpointError, InputError, unknown
from policy_core.io.files import write_atomically
from policy_core.io.onnx_file import OnnxFile, is_onnx
from policy_core.io.validation import validate
from policy_core.io.weights import check_weights
from policy_core.spec import Architecture, PolicySpec

FORMAT = "cggt-policy"
VERSION = 3
FILE_IN_RUN = "policy.safetensors"
SHIPPED = Path(__file__).parents[1] / "checkpoints"
FREE = "-free"
"""Ends the name of a task's shipped checkpoint for any camera."""
MAX_BYTES = 2**31


def write_tensors(
    path: Path,
    kind: str,
    version: int,
    arrays: dict[str, np.ndarray],
    notes: dict[str, Any],
    *,
    durable: bool = True,
) -> None:
    """Write arrays under a format name and version. Each note is stored as JSON."""
    metadata = {"format": kind, "format_version": str(version)}
    metadata |= {key: json.dumps(note) for key, note in notes.items()}
    packed = {name: np.require(array, requirements="C") for name, array in arrays.items()}
    write_atomically(path, safetensors.numpy.save(packed, metadata), durable=durable)


def read_tensors(
    path: Path, kind: str, version: int, *, notes_only: bool = False
) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """Read what `write_tensors` wrote, or say what else the file is."""
    if path.stat().st_size > MAX_BYTES:
        raise CheckpointError(f"{path} is larger than the limit of {MAX_BYTES >> 30} GB")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = dict(file.metadata() or {})
            if metadata.pop("format", None) != kind:
                raise CheckpointError(f"{path} is a safetensors file, but not a {kind} checkpoint")
            found = int(metadata.pop("format_version"))
            if found > version:
                raise CheckpointError(
                    f"{path} has format version {found}, newer than the version {version} "
                    "that this cggt reads. Upgrade cggt"
                )
            arrays = {name: file.get_tensor(name) for name in ([] if notes_only else file.keys())}
            return arrays, {key: json.loads(note) for key, note in metadata.items()}
    except safetensors.SafetensorError:
        raise CheckpointError(f"{path} {_what_is_wrong(path)}") from None
    except (KeyError, ValueError, TypeError) as error:
        raise CheckpointError(f"{path} has damaged metadata: {error}") from None


def _what_is_wrong(path: Path) -> str:
    with path.open("rb") as file:
        start = file.read(9)
    if len(start) < 9 or start.endswith(b"{"):
        return f"is truncated or damaged ({path.stat().st_size} bytes). Copy it again"
    if start.startswith((b"PK", b"\x80")):
        return "is a pickle or a zip archive, not a cggt checkpoint. cggt never unpickles"
    return "is not a safetensors file, so not a cggt checkpoint"


def locate(checkpoint: str | Path) -> Path:
    """The file meant by a path, a run folder or a task's name."""
    path = Path(checkpoint).expanduser()
    if path.is_file():
        return path
    if (path / FILE_IN_RUN).is_file():
        return path / FILE_IN_RUN
    shipped = {file.stem: file for file in sorted(SHIPPED.glob("*.safetensors"))}
    for task, file in shipped.items():
        if task.lower() == str(checkpoint).lower():
            return file
    if path.is_dir():
        raise CheckpointError(f"{path} is a folder without a {FILE_IN_RUN}")
    if path.suffix or len(path.parts) > 1:
        raise CheckpointError(f"checkpoint {path} does not exist")
    complaint = unknown("task", str(checkpoint), shipped)
    raise CheckpointError(f"no such file, run folder or shipped checkpoint: {complaint}")


def free_checkpoint(task: str) -> str | None:
    """The name of the one that is shipped for this task and any camera."""
    return task + FREE if (SHIPPED / f"{task}{FREE}.safetensors").is_file() else None


def fingerprint(checkpoint: str | Path) -> str:
    """Tells checkpoints apart, which a name cannot: a run's folder is trained further."""
    with locate(checkpoint).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:12]


@dataclass(frozen=True)
class Checkpoint:
    spec: PolicySpec
    weights: dict[str, np.ndarray]
    training: dict[str, Any]

    @staticmethod
    def read(checkpoint: str | Path) -> Checkpoint:
        """An exported one keeps its weights to itself."""
        if is_onnx(path := locate(checkpoint)):
            file = OnnxFile(path)
            return Checkpoint(file.spec, {}, file.training)
        notes = read_tensors(path, FORMAT, VERSION, notes_only=True)[1]
        try:
            stored = Architecture.migrated(notes.get("spec"))
            spec = validate(PolicySpec, stored, f"{path} has a damaged spec")
        except InputError as error:
            raise CheckpointError(str(error)) from None
        if (size := path.stat().st_size) > 4 * spec.architecture.most_weights:
            raise CheckpointError(
                f"{path} has {size >> 20} MB, far more than the weights of its networks need"
            )
        weights = read_tensors(path, FORMAT, VERSION)[0]
        check_weights(path, weights)
        return Checkpoint(spec, weights, notes.get("training", {}))

    def write(self, path: Path) -> None:
        notes = {"spec": self.spec.model_dump(mode="json"), "training": self.training}
        write_tensors(path, FORMAT, VERSION, self.weights, notes)
