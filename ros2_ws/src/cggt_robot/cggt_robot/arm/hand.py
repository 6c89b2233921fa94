"""The Franka Hand, on a thread of its own: a command takes a second, and a reading 0.1 s."""

from __future__ import annotations

import threading

import franky

from cggt_robot.arm.driver import ArmError

_OPEN_WIDTH = 0.08
_SPEED = 0.1
_POLL_SECONDS = 0.02


class Hand:
    def __init__(self, address: str, force: float) -> None:
        self._gripper, self._force = franky.Gripper(address), force
        self._gap: float = self._gripper.width
        self._failure: str | None = None
        self._wanted: bool | None = None
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    @property
    def gap(self) -> float:
        if self._failure:
            raise ArmError(f"the gripper failed: {self._failure}")
        return self._gap

    def want(self, closed: bool) -> None:
        self._wanted = closed

    def close(self) -> None:
        """Ends the thread. The fingers keep their grip."""
        self._closing.set()
        self._thread.join(2)

    def _work(self) -> None:
        sent: bool | None = None
        moving: franky.BoolFuture | None = None
        try:
            while not self._closing.wait(_POLL_SECONDS):
                wanted = self._wanted
                if wanted and sent is None:
                    sent = True  # Asked to keep a grip that we did not take: leave the fingers be.
                if wanted != sent:
                    if moving is not None and not moving.wait(0):
                        self._gripper.stop()
                    sent, moving = wanted, self._move(bool(wanted))
                self._gap = self._gripper.width
        except franky.Exception as error:
            self._failure = str(error)

    def _move(self, closed: bool) -> franky.BoolFuture:
        if not closed:
            return self._gripper.move_async(_OPEN_WIDTH, _SPEED)
        # An obstructed `move` can block for minutes, and a `grasp` with narrow epsilons lets go.
        return self._gripper.grasp_async(0.0, _SPEED, self._force, _OPEN_WIDTH, _OPEN_WIDTH)
