"""The Franka Hand, on a thread of its own: a command takes a second, and a reading 0.1 s."""

from __future__ import annotations

import queue
import threading
import time

import franky

from cggt_robot.arm.driver import ArmError, HandError, LinkError
from policy_core.io.cell import Cell

_SPEED = 0.1
_ANY_WIDTH = 0.08
_POLL_SECONDS = 0.02
_LONGEST_COMMAND_SECONDS = 15.0  # Homing takes several. An obstructed `move` blocks for minutes.
_LEAST_STROKE = 0.005  # A Hand that has not been homed reports none.


class Hand:
    def __init__(self, address: str, cell: Cell) -> None:
        self._gripper = franky.Gripper(address)
        self._force, self._opening = cell.dynamics.grasp_force, cell.fingers.opening
        self._widest, self._state = self._opening, self._gripper.state
        self._wanted: bool | None = None
        self._requests: queue.Queue[bool] = queue.Queue()
        self._failures: queue.SimpleQueue[ArmError] = queue.SimpleQueue()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def read(self) -> tuple[float, bool]:
        """The gap, and whether the fingers are on their way. Each failure is raised once."""
        is_moving = self._requests.unfinished_tasks > 0
        if not self._failures.empty():
            raise self._failures.get()
        return self._state.width, is_moving

    def want(self, closed: bool, opening: float | None = None) -> None:
        """Only a change is sent. A grip that we did not take is left as it is."""
        if closed and self._wanted is None:
            self._wanted = True
        elif closed != self._wanted or (not closed and (opening or self._widest) != self._opening):
            self.move(closed, opening)

    def move(self, closed: bool, opening: float | None = None) -> None:
        self._wanted, self._opening = closed, opening or self._widest
        self._requests.put(closed)

    def forget(self) -> None:
        """Send the next wish to open even if the last was the same: that may have failed."""
        self._wanted = None

    def close(self) -> None:
        """Ends the thread. The fingers keep their grip."""
        self._closing.set()
        self._thread.join(2)

    def _work(self) -> None:
        try:
            while self._poll():
                if not self._requests.empty():
                    self._obey(self._requests.get())
                    self._requests.task_done()
        except franky.Exception as error:
            self._failures.put(LinkError(f"the link to the Hand is down ({error})"))

    def _poll(self) -> bool:
        self._state = self._gripper.state
        return not self._closing.wait(_POLL_SECONDS)

    def _obey(self, closed: bool) -> None:
        if not self._requests.empty():
            return
        try:
            if closed:
                self._close_fingers()
            else:
                self._open_fingers()
        except (franky.CommandException, HandError) as error:
            verb = "close" if closed else "open"
            self._failures.put(HandError(f"the Hand did not {verb}: {error}"))

    def _close_fingers(self) -> None:
        if self._state.max_width < _LEAST_STROKE:
            raise HandError("it is not homed. Clear the fingers, and run `cggt-robot release`")
        if self._state.is_grasped:  # A second `grasp` would fail.
            return
        # A `grasp` with narrow epsilons lets go.
        self._await(self._gripper.grasp_async(0.0, _SPEED, self._force, _ANY_WIDTH, _ANY_WIDTH))

    def _open_fingers(self) -> None:
        """Homing sweeps the fingers, so it waits until they are to let go anyway."""
        is_homed = self._state.max_width >= _LEAST_STROKE
        if is_homed or self._await(self._gripper.homing_async()):
            width = min(self._opening, self._gripper.max_width)
            self._await(self._gripper.move_async(width, _SPEED), may_stop=True)

    def _await(self, command: franky.BoolFuture, may_stop: bool = False) -> bool:
        """False if our own end cut the wait short.

        A newer request waits for the stroke to end. `stop` does not reliably interrupt one, and
        after a `grasp` it lets go.
        """
        deadline = time.monotonic() + _LONGEST_COMMAND_SECONDS
        while not command.wait(0):
            if not self._poll():
                return False
            if time.monotonic() > deadline:
                if may_stop:
                    self._gripper.stop()
                raise HandError("it has not finished. Is something in the fingers' way?")
        if not command.get():
            raise HandError("it reports no success. Is something in the fingers' way?")
        self._state = self._gripper.state
        return True
