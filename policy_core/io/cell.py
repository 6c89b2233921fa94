"""The cell file: where a lab's table and camera stand, as measured from the robot's base."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from policy_core.errors import InputError
from policy_core.geometry.camera import Camera
from policy_core.geometry.hand import Hand
from policy_core.geometry.pose import Pose
from policy_core.io.cell_camera import CellCamera
from policy_core.io.files import write_atomically
from policy_core.io.lengths import Metres, Position
from policy_core.io.validation import refuse_newer, validate
from policy_core.io.yaml_files import read_yaml, to_yaml
from policy_core.records import Record
from policy_core.safety import Limits
from policy_core.spec import Mounting, PolicySpec

VERSION = 3
LEAST_GRASP_FORCE = 30.0
"""Newtons. The Franka Hand applies at least this much, whatever it is asked for."""
PerJoint = Annotated[
    tuple[Annotated[float, Field(ge=0, le=5)], ...], Field(min_length=7, max_length=7)
]


class Workspace(Record):
    low: Position
    high: Position

    @model_validator(mode="after")
    def _has_volume(self) -> Workspace:
        if not np.less(self.low, self.high).all():
            raise ValueError("each of low's x, y and z must be less than high's")
        return self


class Dynamics(Record):
    rotor_inertia: PerJoint = (0.0,) * 7
    """Control does not use it. A value that someone has set is kept, and the arm node warns."""
    friction: PerJoint = (0.0,) * 7
    """Newton metres to compensate. A Franka compensates its own, and with more it swings."""
    reflex_force: float = Field(30.0, gt=0, le=100)
    grasp_force: float = Field(LEAST_GRASP_FORCE, gt=0, le=70)
    """Newtons. A finger that drags an object presses it on the table with up to 1.5 times this."""


class Fingers(Record):
    extra_length: Metres = Field(0.0, ge=-0.03, le=0.2)
    """How much further they reach than Franka's. Desk's end-effector frame must move as far."""
    opening: Metres = Field(0.08, ge=0.02, le=0.08)
    """How far the Hand can open with them."""

    @property
    def hand(self) -> Hand:
        return Hand(self.opening, self.extra_length)


class Cell(Record):
    format_version: int = Field(ge=1)
    robot: Annotated[Literal["panda", "fr3"], BeforeValidator(lambda name: str(name).lower())]
    camera: CellCamera
    table_height: Metres
    """z of the table's top: 0 when the base is bolted to it, negative when the base is raised."""
    workspace: Workspace
    limits: Limits = Limits()
    dynamics: Dynamics = Dynamics()
    fingers: Fingers = Fingers()

    @model_validator(mode="after")
    def _is_consistent(self) -> Cell:
        if self.workspace.high[2] <= self.table_height + self.limits.table_clearance:
            raise ValueError(
                "workspace.high must be above table_height plus limits.table_clearance"
            )
        if self.limits.max_force >= self.dynamics.reflex_force:
            raise ValueError("limits.max_force must be less than dynamics.reflex_force")
        if self.format_version >= 3 and self.dynamics.grasp_force < LEAST_GRASP_FORCE:
            raise ValueError(
                f"dynamics.grasp_force must be at least {LEAST_GRASP_FORCE:g} N: "
                "the Franka Hand cannot grip more gently"
            )
        return self

    @staticmethod
    def read(path: Path) -> Cell:
        return _migrated(read_yaml(path), path)

    @staticmethod
    def from_json(text: str, source: object) -> Cell:
        """As the arm node publishes it."""
        try:
            values = dict(json.loads(text))
        except (ValueError, TypeError):
            raise InputError(f"{source} does not hold a cell") from None
        return _migrated(values, source)

    def write(self, path: Path) -> None:
        unused = set() if any(self.dynamics.rotor_inertia) else {"rotor_inertia"}
        text = to_yaml(self.model_dump(mode="json", exclude={"dynamics": unused}))
        write_atomically(path, "# Metres, in the robot's base frame.\n" + text)

    @staticmethod
    def trained_for(spec: PolicySpec, table_height: float | None = None) -> Cell:
        """The cell that a checkpoint expects, by default with the base as low as it has seen."""
        mounting = mounting_of(spec)
        if table_height is None:
            table_height = 0.0 - spec.tolerance.base_above_table[0]
        world = mounting.world_in_base(table_height)
        low, high = world.apply(mounting.workspace).round(4).tolist()
        return Cell(
            format_version=VERSION,
            robot="fr3",
            camera=CellCamera.at(world @ spec.camera.optical_pose),
            table_height=table_height,
            workspace=Workspace(low=low, high=high),
            limits=Limits(max_turn=mounting.max_turn),
        )

    def world_in_base(self, mounting: Mounting) -> Pose:
        """Carries robosuite's world frame into the base frame, table on table."""
        return mounting.world_in_base(self.table_height)

    def camera_in_world(self, mounting: Mounting, fovy: float) -> Camera:
        return Camera.from_optical(self.world_in_base(mounting).inverse() @ self.camera.pose, fovy)


def _migrated(values: dict[str, Any], source: object) -> Cell:
    refuse_newer(values, VERSION, source)
    cell = validate(Cell, values, source)
    for migrate in (_from_version_1, _from_version_2)[cell.format_version - 1 :]:
        cell = migrate(cell)
    return cell


def _from_version_1(cell: Cell) -> Cell:
    """It spelt out franky-sim's dynamics as defaults, which no one chose. Other values are kept."""
    defaults = {
        "rotor_inertia": (0.195,) * 4 + (0.074,) * 3,
        "friction": (1.137,) * 4 + (0.763, 0.44, 0.248),
    }
    chosen = {key: value for key, value in cell.dynamics if value != defaults.get(key)}
    return cell.model_copy(update={"format_version": 2, "dynamics": Dynamics(**chosen)})


def _from_version_2(cell: Cell) -> Cell:
    """It allowed a gentler grasp than the Hand has, and got the Hand's gentlest."""
    newtons = max(cell.dynamics.grasp_force, LEAST_GRASP_FORCE)
    dynamics = cell.dynamics.model_copy(update={"grasp_force": newtons})
    return cell.model_copy(update={"format_version": 3, "dynamics": dynamics})


def mounting_of(spec: PolicySpec) -> Mounting:
    if spec.mounting is None:
        raise InputError(
            f"{spec.task} has no workspace for one arm at a table, so it cannot run on a robot"
        )
    return spec.mounting
