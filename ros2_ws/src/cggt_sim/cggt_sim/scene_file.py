"""A user's own table for the simulated cell: objects with their poses, a tray, and the camera."""

from __future__ import annotations

import itertools
import math
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from policy_core.errors import InputError, choose
from policy_core.geometry.pose import Pose, level_axes, yawed
from policy_core.io.cell import Cell
from policy_core.io.cell_camera import CellCamera, aimed
from policy_core.io.validation import refuse_newer, validate
from policy_core.io.yaml_files import names_placed_in, read_yaml
from policy_core.records import Record
from sim_training.pick.objects import household
from sim_training.pick.objects.files import MAX_OBJECTS, read_object
from sim_training.pick.objects.rigid import RigidObject

VERSION = 1
_TRAY_FLOOR = 0.002
_OVERLAP = 0.001  # Metres, that the simulator pushes apart gently.
_TABLE_HALF = 0.4
_AXES = level_axes(48)

Metres = Annotated[float, Field(ge=-2, le=2)]
Size = Annotated[float, Field(ge=0.01, le=0.6)]


class _Object(Record):
    shape: str
    """A family of generated objects, such as mug, or anything that `--things` takes."""
    at: tuple[Metres, ...] = Field(min_length=2, max_length=3)
    """x and y of its middle, and the height of its foot above the table."""
    yaw: float = Field(0, ge=-360, le=360)
    """Degrees."""
    mass: float | None = Field(None, ge=0.002, le=10)
    seed: int = Field(0, ge=0, le=2**31)
    """Of a generated shape."""


class _Tray(Record):
    at: tuple[Metres, Metres]
    size: tuple[Size, Size, Size]
    """Along x, y and z."""


class _Camera(Record):
    at: tuple[Metres, Metres, Metres]
    look_at: tuple[Metres, Metres, Metres]


class _Scene(Record):
    format_version: int = Field(VERSION, ge=1)
    objects: tuple[_Object, ...] = Field(min_length=1, max_length=MAX_OBJECTS)
    tray: _Tray | None = None
    camera: _Camera | None = None


class SceneFile:
    """Poses are in the base frame, in metres."""

    def __init__(self, path: Path) -> None:
        self._path, values = path, read_yaml(path)
        refuse_newer(values, VERSION, path)
        self._scene = validate(_Scene, values, path)

    def cell_with_camera(self, cell: Cell) -> Cell | None:
        """None if the file has no camera."""
        if (camera := self._scene.camera) is None:
            return None
        try:
            pose = aimed(camera.at, camera.look_at)
        except ValueError as error:
            raise InputError(f"{self._path}: camera: {error}") from None
        return cell.model_copy(update={"camera": CellCamera.at(pose, cell.camera.intrinsics)})

    def laid(self, table: np.ndarray) -> list[tuple[RigidObject, Pose]]:
        """Each object and then any tray, on the table whose top has its middle here."""
        tray, laid = self._scene.tray, []
        for each in self._scene.objects:
            item, (x, y, *height) = self._shape(each), each.at
            is_in_tray = tray and (np.abs(np.subtract((x, y), tray.at)) * 2 < tray.size[:2]).all()
            z = table[2] + max(*height, 0, _TRAY_FLOOR * bool(is_in_tray))
            turn = yawed(math.radians(each.yaw))
            middle = np.append((item.vertices.min(0) + item.vertices.max(0))[:2] / 2, 0)
            laid.append((item, Pose(np.array([x, y, z]) - turn @ middle, turn)))
        self._check_apart(laid)
        if tray is not None:
            item = household.bin_of(np.divide(tray.size[:2], 2), tray.size[2])
            laid.append((replace(item, name="tray"), Pose(np.array([*tray.at, table[2]]))))
        for item, pose in laid:
            if np.abs(pose.position - table)[:2].max() > _TABLE_HALF:
                raise InputError(
                    f"{self._path}: the {item.name} is off the table, which reaches "
                    f"{_TABLE_HALF} m from x = {table[0]:.2f} and y = {table[1]:.2f}"
                )
        return laid

    def _shape(self, entry: _Object) -> RigidObject:
        if not {".", ":"} & set(entry.shape):
            with names_placed_in(self._path):
                family = choose("shape", entry.shape, household.FAMILIES)
            item = household.generate(np.random.default_rng(entry.seed), 1, family)
        else:
            is_file = entry.shape.partition(":")[0].lower() not in ("box", "cylinder")
            file = self._path.parent / Path(entry.shape).expanduser()
            try:
                item = read_object(str(file) if is_file else entry.shape)
            except InputError as error:
                raise InputError(f"{self._path}: {error}") from None
        if entry.mass is None:
            return item
        densities = np.array([item.density(part) for part in range(len(item.solids))])
        return replace(item, densities=tuple((densities * entry.mass / item.mass).tolist()))

    def _check_apart(self, laid: list[tuple[RigidObject, Pose]]) -> None:
        """By their convex parts, so that one may lie in another."""
        spans = [[_spans(pose.apply(each)) for each in item.solids] for item, pose in laid]
        for (first, own), (second, others) in itertools.combinations(enumerate(spans, 1), 2):
            pairs = itertools.product(own, others)
            if any(np.minimum(a[1] - b[0], b[1] - a[0]).min() > _OVERLAP for a, b in pairs):
                raise InputError(f"{self._path}: objects {first} and {second} overlap")


def _spans(corners: np.ndarray) -> np.ndarray:
    along = np.column_stack([corners[:, :2] @ _AXES, corners[:, 2]])
    return np.array([along.min(0), along.max(0)])
