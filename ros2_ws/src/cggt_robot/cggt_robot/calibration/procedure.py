"""The dialogue in which a user measures a cell, and moves its camera to suit a checkpoint."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cggt_robot.calibration.board import Board
from cggt_robot.calibration.hand_eye import LEAST_VIEWS, HandEye, View, solve
from cggt_robot.calibration.table import check_height, fit_table
from policy_core.errors import CggtError, InputError
from policy_core.geometry.camera import D435I_COLOUR, Intrinsics
from policy_core.geometry.pose import Pose
from policy_core.io.cell import Cell, CellCamera, Workspace
from policy_core.runtime.parts import policy_class
from policy_core.spec import PolicySpec

_MOVES = (("right", "left"), ("down", "up"), ("forward", "back"))
_TURNS = (
    ("tilt up", "tilt down"),
    ("pan right", "pan left"),
    ("roll clockwise", "roll anticlockwise"),
)


class Sample(NamedTuple):
    """What the camera and a still arm report at one moment."""

    rgb: np.ndarray
    depth: np.ndarray
    lens: Intrinsics
    distortion: np.ndarray
    grip: Pose


def measured_cell(spec: PolicySpec, camera: Pose, lens: Intrinsics, table_height: float) -> Cell:
    """The checkpoint's workspace on the measured table, with intrinsics as they are at 424x240."""
    lens = lens.resized(D435I_COLOUR.width, D435I_COLOUR.height)
    return Cell.trained_for(spec, round(table_height, 4)).model_copy(
        update={"camera": CellCamera.at(camera, lens)}
    )


def directions(camera: Pose, wanted: Pose) -> str:
    """How to move the camera, as seen from behind it."""
    change = camera.inverse() @ wanted
    moves = [
        f"{abs(m) * 1000:.0f} mm {words[int(m < 0)]}"
        for m, words in zip(change.position, _MOVES, strict=True)
    ]
    degrees = np.degrees(Pose().turn_to(change))
    turns = [
        f"{words[int(d < 0)]} {abs(d):.1f} degrees"
        for d, words in zip(degrees, _TURNS, strict=True)
    ]
    return f"Seen from behind, move the camera {', '.join(moves)}; {', '.join(turns)}."


def _typed_height(answer: str) -> float:
    with contextlib.suppress(ValueError):
        if abs(float(answer)) <= 1:
            return float(answer)
    raise InputError(f"'{answer}' is not a height in metres, between -1 and 1")


@dataclass(frozen=True)
class Procedure:
    spec: PolicySpec
    board: Board
    sample: Callable[[], Sample]
    ask: Callable[[str], str]
    say: Callable[[str], None]
    table_height: float
    """As the user states it. Depth is too rough for the fingertips, and only checks it."""
    workspace: Workspace

    def run(self) -> Cell:
        while True:
            hand_eye = self._collect()
            cell = self._measure_table(hand_eye)
            if not self._guide(hand_eye, cell):
                return cell
            self.say("The camera is in place. Tighten it, and measure it once more.")

    def _view(self) -> tuple[View, Intrinsics]:
        seen = self.sample()
        return View(seen.grip, self.board.find(seen.rgb, seen.lens, seen.distortion)), seen.lens

    def _collect(self) -> HandEye:
        self.say(
            f"Guide the arm through {LEAST_VIEWS + 5} or more poses, "
            "tilting the board by 20 degrees every way."
        )
        views: list[View] = []
        lens = D435I_COLOUR
        while True:
            answer = self.ask(f"{len(views)} views. Enter takes one; or 'done', or 'drop N': ")
            try:
                if answer == "done":
                    hand_eye = solve(views, lens)
                    break
                if answer.startswith("drop"):
                    numbers = [str(number + 1) for number in range(len(views))]
                    if answer[4:].strip() not in numbers:
                        raise InputError(f"drop takes the number of a view, up to {len(views)}")
                    views.pop(int(answer[4:]) - 1)
                elif answer:
                    raise InputError(f"'{answer}' is not one of the choices")
                else:
                    view, lens = self._view()
                    views.append(view)
            except CggtError as error:
                self.say(f"Refused: {error}.")
        for index, pixels in hand_eye.dropped.items():
            self.say(f"Left out view {index + 1}, which is {pixels:.1f} pixels from the rest.")
        errors = hand_eye.pixel_errors
        self.say(
            f"Residuals over {len(errors)} views: {errors.mean():.2f} pixels, "
            f"at worst {errors.max():.2f}."
        )
        return hand_eye

    def _measure_table(self, hand_eye: HandEye) -> Cell:
        while True:
            answer = self.ask(
                "Move the arm aside, so that the camera sees the table. "
                "Enter checks its height; or type the height in metres, to use it unchecked: "
            )
            try:
                seen = self.sample()
                height = _typed_height(answer) if answer else self._table_in(seen, hand_eye.camera)
                return measured_cell(self.spec, hand_eye.camera, seen.lens, height)
            except CggtError as error:
                self.say(f"Refused: {error}.")

    def _table_in(self, seen: Sample, camera: Pose) -> float:
        table = fit_table(seen.depth, seen.lens, camera, self.workspace)
        self.say(
            f"The table is at {table.height * 1000:+.1f} mm, "
            f"tilted by {table.tilt_degrees:.2f} degrees, "
            f"with a residual of {table.roughness * 1000:.1f} mm."
        )
        try:
            check_height(table, self.table_height)
        except InputError as error:
            raise InputError(f"{error}. Are --table-height and --square right?") from None
        self.say(f"That agrees with --table-height, {self.table_height:g} m, which is used.")
        return self.table_height

    def _guide(self, hand_eye: HandEye, cell: Cell) -> bool:
        """Returns whether the camera was moved."""
        if "camera_pose" in policy_class(self.spec).needs:  # Then it may stand anywhere.
            return False
        wanted, camera = Cell.trained_for(self.spec, cell.table_height).camera.pose, hand_eye.camera
        allowed = np.array([self.spec.tolerance.camera_metres, self.spec.tolerance.camera_degrees])
        moved = False
        # One view is rough, so a camera that is being moved aims well inside the tolerance.
        while (camera.distance_to(wanted) > allowed * (0.7 if moved else 1)).any():
            self.say(directions(camera, wanted))
            if (
                self.ask(
                    "With the board in view, Enter measures again; 'keep' leaves the camera be: "
                )
                == "keep"
            ):
                break
            try:
                camera, moved = hand_eye.camera_from(self._view()[0]), True
            except CggtError as error:
                self.say(f"Refused: {error}.")
        return moved
