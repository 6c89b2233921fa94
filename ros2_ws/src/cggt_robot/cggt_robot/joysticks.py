"""From a gamepad's or a SpaceMouse's `Joy` to a person's action, along the base frame's axes.

Neither tilts the hand. The indices are those of ROS's joystick_drivers.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from policy_core.errors import InputError

_FULL_MOVE, _FULL_TURN = 0.5, 0.3  # The actions at full deflection: 0.15 m/s and 0.9 rad/s.
_FINGER_PUSH = 0.2  # Of the SpaceMouse's travel.


class Joystick(NamedTuple):
    package: str
    executable: str
    """Of its ROS driver."""
    topic: str
    buttons: int
    """The fewest that its driver reports."""
    layout: Callable[[Sequence[float], Sequence[int]], tuple[np.ndarray, bool]]

    def read(self, axes: Sequence[float], buttons: Sequence[int]) -> tuple[np.ndarray, bool]:
        """The action, and whether the dead-man button is held."""
        if len(axes) != 6 or len(buttons) < self.buttons:
            raise InputError(
                f"it has {len(axes)} axes and {len(buttons)} buttons, so it is not from "
                f"`ros2 run {self.package} {self.executable}`"
            )
        return self.layout(axes, buttons)


def _action(move: Sequence[float], yaw: float, fingers: float) -> np.ndarray:
    deflection = np.clip([*move, 0, 0, yaw], -1, 1)
    return np.append(deflection * np.repeat([_FULL_MOVE, _FULL_TURN], 3), fingers)


def _gamepad(axes: Sequence[float], buttons: Sequence[int]) -> tuple[np.ndarray, bool]:
    """A stick reads positive to the left and upwards."""
    left_x, left_y, right_x, right_y = axes[:4]
    a, b, left_shoulder = buttons[0], buttons[1], buttons[9]
    return _action((left_y, left_x, right_y), right_x, a - b), bool(left_shoulder)


def _spacemouse(axes: Sequence[float], buttons: Sequence[int]) -> tuple[np.ndarray, bool]:
    """While the right button is held too, the cap moves only the fingers: down closes them."""
    left, right, up = buttons[0], buttons[1], axes[2]
    if right:
        return _action((0, 0, 0), 0, -np.sign(up) * (abs(up) > _FINGER_PUSH)), bool(left)
    return _action(axes[:3], axes[5], 0), bool(left)


JOYSTICKS = {
    "gamepad": Joystick("joy", "game_controller_node", "joy", 15, _gamepad),
    "spacemouse": Joystick("spacenav", "spacenav_node", "spacenav/joy", 2, _spacemouse),
}
