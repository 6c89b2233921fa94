"""The page's commands. Each is checked again as it comes, since a page may be out of date."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Annotated, NamedTuple

from pydantic import Field, ValidationError

from cggt_robot.live_view.headline import in_plain_words
from policy_core.errors import CggtError, InputError
from policy_core.records import Record, Vector

WATCH_ONLY = "this view only watches and stops. Start it with --control to do more"

Share = Annotated[float, Field(ge=0, le=1)]
Axis = Annotated[float, Field(ge=-1, le=1)]


class Command(Record):
    name: str
    at: tuple[Share, Share] | None = None
    """A click on the upright picture."""
    ray: tuple[Vector, Vector] | None = None
    """The origin and the direction of a click on the scene."""
    text: str | None = None
    action: Annotated[tuple[Axis, ...], Field(min_length=7, max_length=7)] | None = None
    """The keyboard's, while its dead-man key is held."""


class Control(NamedTuple):
    act: Callable[[Command], None]
    why_not: Callable[[], str | None]


class Controls:
    """One command runs at a time, but `stop` waits for none."""

    def __init__(self, stop: Callable[[], None]) -> None:
        self._stop, self._lock = stop, threading.Lock()
        self.named: dict[str, Control] = {}

    def reasons(self) -> dict[str, str]:
        """Why each cannot work now, or nothing."""
        reasons = {name: control.why_not() for name, control in self.named.items()}
        return {name: in_plain_words(why) if why else "" for name, why in reasons.items()}

    def obey(self, body: bytes) -> None:
        """A refusal is raised, in the page's words."""
        try:
            self._obey(Command.model_validate_json(body))
        except ValidationError as error:
            raise InputError(f"Not a command: {error.errors()[0]['msg']}.") from None
        except CggtError as error:
            raise InputError(in_plain_words(error)) from None

    def _obey(self, command: Command) -> None:
        if command.name == "stop":
            self._stop()
            return
        if (control := self.named.get(command.name)) is None:
            raise InputError(f"there is no command '{command.name}'" if self.named else WATCH_ONLY)
        with self._lock:
            if reason := control.why_not():
                raise InputError(reason)
            control.act(command)
