"""Passes a gamepad or a SpaceMouse on to `cggt/teleop`. It falls silent when the device does."""

from __future__ import annotations

import math
import sys
import time

from sensor_msgs.msg import Joy

from cggt_robot import messages, names
from cggt_robot.joysticks import JOYSTICKS
from cggt_robot.nodes.base import CggtNode, run_node
from policy_core.errors import choose

_LEAST_SECONDS = 0.025  # A stick that is moving reports a thousand times a second.


class TeleopNode(CggtNode):
    def __init__(self) -> None:
        super().__init__("cggt_teleop")
        self._name = choose("joystick", self.parameter("joystick", "gamepad"), JOYSTICKS)
        self._joystick = JOYSTICKS[self._name]
        self._sent_at, self._was_held = -math.inf, False
        self._publisher = self.create_publisher(Joy, names.TELEOP, 5)
        self.listen(Joy, self._joystick.topic, self._on_joy)

    def _on_joy(self, message: Joy) -> None:
        action, is_held = self._joystick.read(message.axes, message.buttons)
        if is_held != self._was_held or time.monotonic() - self._sent_at >= _LEAST_SECONDS:
            self._sent_at, self._was_held = time.monotonic(), is_held
            self._publisher.publish(messages.teleop(self._name, action, is_held, self.now_ns()))


def main() -> int:
    return run_node(TeleopNode)


if __name__ == "__main__":
    sys.exit(main())
