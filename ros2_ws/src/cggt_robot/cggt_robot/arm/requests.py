"""Motions that last only as long as the program that asked for them."""

from __future__ import annotations

import time
from collections import OrderedDict
from collections.abc import Callable, Mapping

from cggt_robot.arm.liveness import Lease
from cggt_robot.arm.supervisor import Supervisor
from cggt_robot.status.codes import Cause, Code, Mode, RefusedError, cause_of
from cggt_robot.status.records import Progress, Reply
from policy_core.errors import CggtError, unknown

_REMEMBERED = 64
_REQUESTER_GONE = Cause("the program that asked for the motion has gone", Code.REQUESTER_GONE)


class Requests:
    """A requester repeats its request until it is answered, and then only its name, as a
    heartbeat. So a request is never heard without its requester, and is carried out only once."""

    def __init__(
        self,
        arm: Supervisor,
        commands: Mapping[str, Callable[[], None]],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._arm, self._commands, self._clock = arm, commands, clock
        self._replies: OrderedDict[str, Reply] = OrderedDict()
        self._lease: Lease | None = None

    def hear(self, requester: str, command: str) -> Reply:
        if requester not in self._replies:
            self.tick()
            self._replies[requester] = self._carry_out(requester, command)
            if len(self._replies) > _REMEMBERED:
                self._replies.popitem(last=False)
        self._replies.move_to_end(requester)
        if self._lease is not None and self._lease.requester == requester:
            self._lease.renew()
        self.tick()
        return self._replies[requester]

    def tick(self) -> None:
        """Call it after anything that may have changed the arm's mode, and at 50 Hz."""
        arm, lease = self._arm, self._lease
        if lease is None:
            return
        if lease.has_lapsed() and arm.mode != Mode.TELEOPERATED:
            arm.stop(_REQUESTER_GONE)
        if not arm.mode.is_moving or arm.mode == Mode.TELEOPERATED:
            end = Reply(progress=Progress.ENDED, mode=arm.mode, cause=arm.cause)
            self._replies[lease.requester], self._lease = end, None

    def _carry_out(self, requester: str, command: str) -> Reply:
        try:
            if not command:
                raise RefusedError(
                    "the arm node was restarted during the motion", Code.UNKNOWN_REQUEST
                )
            if command not in self._commands:
                sentence = unknown("command", command, self._commands)
                raise RefusedError(sentence, Code.UNKNOWN_REQUEST)
            self._commands[command]()
        except CggtError as error:
            return Reply(progress=Progress.REFUSED, cause=cause_of(error))
        self._lease = Lease(requester, self._clock)
        return Reply(progress=Progress.MOVING)
