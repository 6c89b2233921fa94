"""The cell file: where a lab's table and camera stand, as measured from the robot's base."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from policy_core.camera import D435I_COLOUR, Camera, Intrinsics
from policy_core.errors import InputError
from policy_core.files import write_atomically
from policy_core.geometry import Pose, Quaternion
from policy_core.records import Record, refuse_newer, validate
from policy_core.safety import Limits
from policy_core.spec import Mounting, PolicySpec
from policy_core.yaml_files import read_yaml, to_yaml

VERSION = 1
_LARGEST_LENGTH = 3.0
_BASE_SLACK = 0.01


def _in_metres(length: float) -> float:
    if abs(length) > _LARGEST_LENGTH:
        raise ValueError(f"{length:g} looks like millimetres. Lengths are in metres")
    return length


Metres = Annotated[float, AfterValidator(_in_metres)]
Position = tuple[Metres, Metres, Metres]
PerJoint = Annotated[
    tuple[Annotated[float, Field(ge=0, le=5)], ...], Field(min_length=7, max_length=7)
]


class CellCamera(Record):
    """The pose is that of the colour camera's optical frame."""

    position: Position
    quaternion_xyzw: Quaternion
    intrinsics: Intrinsics = D435I_COLOUR

    @staticmethod
    def at(pose: Pose, intrinsics: Intrinsics = D435I_COLOUR) -> CellCamera:
        position, quaternion = tuple(pose.position.round(5)), tuple(pose.xyzw.round(6))
        return CellCamera(position=position, quaternion_xyzw=quaternion, intrinsics=intrinsics)

    @property
    def pose(self) -> Pose:
        return Pose.from_xyzw(self.position, self.quaternion_xyzw)


class Workspace(Record):
    low: Position
    high: Position

    @model_validator(mode="after")
    def _has_volume(self) -> Workspace:
        if not np.less(self.low, self.high).all():
            raise ValueError("each of low's x, y and z must be less than high's")
        return self


class Dynamics(Record):
    """The defaults are franky-sim's. A real arm's differ, and change only how closely it tracks."""

    rotor_inertia: PerJoint = (0.195,) * 4 + (0.074,) * 3
    friction: PerJoint = (1.137,) * 4 + (0.763, 0.44, 0.248)
    reflex_force: float = Field(30.0, gt=0, le=100)
    grasp_force: float = Field(15.0, gt=0, le=70)
    """Newtons. A finger that drags an object presses it on the table with up to 1.5 times this."""


class Cell(Record):
    format_version: int = Field(ge=1)
    robot: Annotated[Literal["panda", "fr3"], BeforeValidator(lambda name: str(name).lower())]
    camera: CellCamera
    table_height: Metres
    """z of the table's top: 0 when the base is bolted to it, negative when the base is raised."""
    workspace: Workspace
    limits: Limits = Limits()
    dynamics: Dynamics = Dynamics()

    @model_validator(mode="after")
    def _is_consistent(self) -> Cell:
        if self.workspace.high[2] <= self.table_height + self.limits.table_clearance:
            raise ValueError("the workspace lies below the table's clearance")
        if self.limits.max_force >= self.dynamics.reflex_force:
            raise ValueError("limits.max_force must be less than dynamics.reflex_force")
        return self

    @staticmethod
    def read(path: Path) -> Cell:
        values = read_yaml(path)
        refuse_newer(values, VERSION, path)
        return validate(Cell, values, path)

    def write(self, path: Path) -> None:
        text = to_yaml(self.model_dump(mode="json"))
        write_atomically(path, "# Metres, in the robot's base frame.\n" + text)

    @staticmethod
    def trained_for(spec: PolicySpec, table_height: float | None = None) -> Cell:
        """The cell that a checkpoint expects, by default with the base as low as it has seen."""
        mounting = mounting_of(spec)
        if table_height is None:
            table_height = 0.0 - spec.tolerance.base_above_table[0]
        world = _world_in_base(mounting, table_height)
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
        return _world_in_base(mounting, self.table_height)

    def camera_in_world(self, mounting: Mounting, fovy: float) -> Camera:
        return Camera.from_optical(self.world_in_base(mounting).inverse() @ self.camera.pose, fovy)

    def check_fits(self, spec: PolicySpec) -> None:
        """Refuse a checkpoint that was trained for another cell."""
        mounting, tolerance = mounting_of(spec), spec.tolerance
        trained = self.world_in_base(mounting) @ spec.camera.optical_pose
        metres, degrees = self.camera.pose.distance_to(trained)
        mend = "or train for this cell with `cggt train --cell FILE`"
        if metres > tolerance.camera_metres + 1e-4 or degrees > tolerance.camera_degrees + 0.01:
            raise InputError(
                f"the cell's camera is {metres * 1000:.0f} mm and {degrees:.1f} degrees from the "
                f"checkpoint's, which was trained for {tolerance.camera_metres * 1000:.0f} mm and "
                f"{tolerance.camera_degrees:.1f} degrees. "
                f"Move it with `cggt-robot calibrate`, {mend}"
            )
        lowest, highest = tolerance.base_above_table
        if not lowest - _BASE_SLACK <= -self.table_height <= highest + _BASE_SLACK:
            raise InputError(
                f"the base is {0 - self.table_height * 1000:.0f} mm above the table, "
                "and the checkpoint "
                f"was trained for {lowest * 1000:.0f} to {highest * 1000:.0f} mm. Move it, {mend}"
            )


def mounting_of(spec: PolicySpec) -> Mounting:
    if spec.mounting is None:
        raise InputError(f"{spec.task} has no workspace for one arm at a table, so no cell runs it")
    return spec.mounting


def _world_in_base(mounting: Mounting, table_height: float) -> Pose:
    return Pose(-np.array([*mounting.base_xy, mounting.table_z - table_height]))
