"""Makes the connection to a Franka, and says what to do when it cannot."""

from __future__ import annotations

import contextlib
import queue
import threading
from collections.abc import Iterator
from typing import NamedTuple

import franky

from cggt_robot.arm.driver import ArmError, LinkError
from cggt_robot.arm.hand import Hand
from cggt_robot.arm.priority import priority_restored
from policy_core.io.cell import Cell

_REFLEX_LEVER = 2 / 3  # Metres. It turns the reflex's force into the joints' torque.
_RETRY_SECONDS = 0.5
_WRONG_WHEEL = (
    "franky's libfranka does not match the robot's system version. An FR3 on 5.9 or later takes "
    "franky-control from PyPI; a Panda takes franky's wheel for libfranka 0.9.2, and an older FR3 "
    "the wheel for its own version, both from franky's wheel index"
)
_NO_LINK = "Unlock the joints and activate FCI in Desk; on an FR3, choose Execution there"
_NOT_IN_THIS_MODE = (
    "Let go of the guiding buttons, and release the user stop. To clear a reflex, press the user "
    "stop and release it again, or recover in Desk"
)


class WrongWheelError(ArmError):
    """franky was built for another system version. Trying again will not help."""


class ModeError(ArmError):
    """The robot answers, but its mode does not allow what was asked."""


@contextlib.contextmanager
def explained() -> Iterator[None]:
    """Turn libfranka's exceptions into ones that say what to do."""
    try:
        yield
    except franky.IncompatibleVersionException as error:
        raise WrongWheelError(f"{_WRONG_WHEEL} ({error})") from None
    except franky.NetworkException as error:
        raise LinkError(f"the link to the arm is down ({error}). {_NO_LINK}") from None
    except franky.CommandException as error:
        raise ModeError(f"the robot refused ({error}). {_NOT_IN_THIS_MODE}") from None
    except franky.Exception as error:
        raise ArmError(f"the robot failed: {str(error).splitlines()[0]}") from None


def connect(address: str, cell: Cell) -> franky.Robot:
    with explained(), priority_restored():
        return franky.Robot(
            address,
            default_force_threshold=cell.dynamics.reflex_force,
            default_torque_threshold=cell.dynamics.reflex_force * _REFLEX_LEVER,
            realtime_config=franky.RealtimeConfig.Ignore,  # `require_realtime` is the check.
        )


class Link(NamedTuple):
    robot: franky.Robot
    hand: Hand


class Reconnector:
    """Connects until it has a link, on a thread of its own: one try can block for a minute."""

    def __init__(self, address: str, cell: Cell, why: str) -> None:
        self._failure: ArmError = LinkError(why)
        self._links: queue.SimpleQueue[Link] = queue.SimpleQueue()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._reconnect, args=(address, cell))
        self._thread.daemon = True
        self._thread.start()

    def take(self, seconds: float = 0.0) -> Link:
        self._thread.join(seconds)
        if self._links.empty():
            kind = WrongWheelError if isinstance(self._failure, WrongWheelError) else LinkError
            raise kind(str(self._failure))
        return self._links.get()

    def close(self) -> None:
        self._closing.set()
        self._thread.join(2)
        if not self._links.empty():
            self._links.get().hand.close()

    def _reconnect(self, address: str, cell: Cell) -> None:
        while not self._closing.is_set():
            try:
                link = Link(connect(address, cell), _connect_hand(address, cell))
            except ArmError as error:
                self._failure = type(error)(str(error))  # Its traceback would keep the robot.
                if isinstance(error, WrongWheelError):
                    return
            else:
                self._links.put(link)
                return
            self._closing.wait(_RETRY_SECONDS)


def _connect_hand(address: str, cell: Cell) -> Hand:
    try:
        return Hand(address, cell)
    except franky.Exception as error:
        raise LinkError(
            f"the arm answers, and its Hand does not ({error}). "
            "Plug it in, and choose the Franka Hand in Desk, under Settings, End-Effector"
        ) from None
