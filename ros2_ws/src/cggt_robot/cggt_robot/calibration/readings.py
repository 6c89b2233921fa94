"""Which way round a saved transform is meant. Names mislead, so the geometry decides."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cggt_robot.calibration.frames import LINK_TO_OPTICAL, colour_in, from_the_base
from cggt_robot.calibration.saved import Transform
from policy_core.errors import InputError
from policy_core.geometry.pose import Pose
from policy_core.io.cell import Workspace

_MOST_DEGREES = 35.0  # Half the width of a D435i's picture. Ten real cells are within 26.
_LEAST_HEIGHT, _LEAST_METRES, _MOST_METRES = 0.05, 0.2, 3.0
_CLEARLY_BETTER_DEGREES = 15.0
_ARM_RADIUS = 0.2
# Metres from its parent frame: a bracket's length. A fixed camera so near is in the arm's way.
_ON_THE_HAND = (0.02, 0.3)
_HAND_CAMERA = (
    "this looks like a camera on the hand: it is only {metres:.2f} m from the frame that it is "
    "given in. cggt needs a fixed camera, given in the robot's base frame. The file's readings are"
)
_SAME = (0.003, 0.5)  # Metres and degrees: one pose, written twice with other rounding.
_MOST_LISTED = 12


@dataclass(frozen=True, eq=False)
class Reading:
    camera: Pose
    """The colour optical frame in the base frame."""
    words: str
    departures: int
    """From what the file suggests: one for the direction, and one for the axes."""


def readings_of(transforms: list[Transform], base_frame: str = "") -> list[Reading]:
    """Those nearest to what the file suggests come first."""
    every = [each for saved in from_the_base(transforms, base_frame) for each in _readings(saved)]
    distinct: list[Reading] = []
    for reading in sorted(every, key=lambda each: each.departures):
        if not any(
            np.abs(reading.camera.position - other.camera.position).max() < _SAME[0]
            and reading.camera.distance_to(other.camera)[1] < _SAME[1]
            for other in distinct
        ):
            distinct.append(reading)
    return distinct


def _readings(saved: Transform) -> Iterator[Reading]:
    """Without names, expect either direction, and the optical axes that OpenCV uses."""
    named = colour_in(saved.child)
    for is_inverse in (False, True):
        for axes, rotation in (("optical", np.eye(3)), ("link", LINK_TO_OPTICAL)):
            is_named = named is not None and np.array_equal(named.rotation, rotation)
            colour = named if named is not None and is_named else Pose(rotation=rotation)
            frame = f"the camera's {axes} frame"
            words = f"the base in {frame}" if is_inverse else f"{frame} in the base frame"
            against = [f"though it is named '{saved.child}'"] * (named is not None and not is_named)
            axes_fit = is_named if named is not None else bool(saved.child) or axes == "optical"
            yield Reading(
                (saved.pose.inverse() if is_inverse else saved.pose) @ colour,
                f"{saved.source} as {', '.join([words, *against, *saved.assumed])}",
                (not axes_fit) + bool(is_inverse and (saved.parent or saved.child)),
            )


def why_out_of_view(camera: Pose, workspace: Workspace) -> str | None:
    """Why a camera here does not look at the workspace, or None if it does."""
    metres = np.linalg.norm(_centre(workspace) - camera.position)
    degrees = _degrees_off(camera, workspace)
    if np.linalg.norm(camera.position) < _LEAST_METRES:
        return "is inside the robot's base"
    if camera.position[2] < workspace.low[2] + _LEAST_HEIGHT:
        return "is not above the table"
    if not _LEAST_METRES <= metres <= _MOST_METRES:
        return f"is {metres:.2f} m from the workspace"
    return (
        f"looks {degrees:.0f} degrees away from the workspace" if degrees > _MOST_DEGREES else None
    )


def _centre(workspace: Workspace) -> np.ndarray:
    return np.add(workspace.low, workspace.high) / 2


def _degrees_off(camera: Pose, workspace: Workspace) -> float:
    seen = camera.inverse().apply(_centre(workspace))
    return float(np.degrees(np.arctan2(np.hypot(*seen[:2]), seen[2])))


def _is_behind_the_arm(camera: Pose, workspace: Workspace) -> bool:
    """Seen from above. An inverted pose lands there, since the base was near the optical axis."""
    start, line = camera.position[:2], (_centre(workspace) - camera.position)[:2]
    nearest = start + line * np.clip(-start @ line / (line @ line + 1e-12), 0, 1)
    return bool(np.linalg.norm(nearest) < _ARM_RADIUS)


def _seems_on_the_hand(camera: Pose) -> bool:
    return bool(_ON_THE_HAND[0] < np.linalg.norm(camera.position) < _ON_THE_HAND[1])


def choose_reading(
    readings: list[Reading], workspace: Workspace, number: int | None = None
) -> Reading:
    """The one that looks at the workspace. `number` is the user's choice, counted from 1."""
    if number is not None and number > len(readings):
        raise InputError(f"--reading {number}: the file has {len(readings)} readings")
    fixed = [each for each in readings if not _seems_on_the_hand(each.camera)]
    allowed = fixed if number is None else [readings[number - 1]]
    looking = [each for each in allowed if why_out_of_view(each.camera, workspace) is None]
    clear = [each for each in looking if not _is_behind_the_arm(each.camera, workspace)]
    # A view from behind the arm is believed only as the file gives it, and if it is the only one.
    as_given = [each for each in looking if not each.departures or number]
    if candidates := clear or as_given:
        best, *rivals = candidates
        needed = _degrees_off(best.camera, workspace) - _CLEARLY_BETTER_DEGREES
        if (best in as_given or not as_given) and not any(
            each.departures == best.departures or _degrees_off(each.camera, workspace) < needed
            for each in rivals
        ):
            return best
    lines = [
        f"\n  {index}. {each.words}: {_describe(each.camera, workspace)}"
        for index, each in enumerate(readings, 1)
        if index <= _MOST_LISTED or each in looking
    ]
    if looking:
        problem = "the file's frames are in doubt. Choose a reading with --reading N"
    elif not fixed:
        problem = _HAND_CAMERA.format(metres=np.linalg.norm(readings[0].camera.position))
    elif number is None:
        problem = "in no reading of the file does the camera look at the workspace"
    else:
        problem = f"in reading {number} the camera does not look at the workspace"
    raise InputError(f"{problem}:{''.join(lines)}")


def account_of(chosen: Reading, readings: list[Reading], workspace: Workspace) -> Iterator[str]:
    """What was read, and what else it could have been."""
    yield f"Read {chosen.words}."
    if chosen.departures:
        yield "The file suggests another reading. Check this one against the cell."
    yield f"The camera is at {_place(chosen.camera)}, and looks at the workspace."
    for number, other in enumerate(readings, 1):
        camera = other.camera
        if other is not chosen and not (
            why_out_of_view(camera, workspace) or _is_behind_the_arm(camera, workspace)
        ):
            yield f"So would one at {_place(camera)}: --reading {number} takes {other.words}."


def _place(camera: Pose) -> str:
    return f"({', '.join(f'{length:.3f}' for length in camera.position.round(3) + 0.0)})"


def _describe(camera: Pose, workspace: Workspace) -> str:
    past = " from behind the arm" * _is_behind_the_arm(camera, workspace)
    view = why_out_of_view(camera, workspace) or f"looks at the workspace{past}"
    return f"the camera, at {_place(camera)}, {view}"
