"""Lists the objects while nothing is selected, so that a view can show them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from policy_core.pick.policy import PickPolicy
from policy_core.pick.request import Anything
from policy_core.runtime.output import FoundObject, PolicyOutput

OPEN_AND_STILL = np.array([0, 0, 0, 0, 0, 0, -1], "f4")
_REST_STEPS = 60


class Survey:
    """It plans for any object, takes only the list, and rests until the next time."""

    def __init__(self, policy: PickPolicy) -> None:
        self._policy, self._steps = policy, 0
        self.is_wanted = False
        self._objects: tuple[FoundObject, ...] = ()
        self._fixtures: tuple[FoundObject, ...] = ()

    def restart(self) -> None:
        """After the policy was given another request."""
        self._steps = 0

    def outdate(self, fixtures: tuple[FoundObject, ...] = ()) -> None:
        """Objects may have moved. Trays stay where they were last seen."""
        self._objects, self._fixtures, self._steps = (), fixtures or self._fixtures, 0

    def step(self, answer: Callable[[], PolicyOutput]) -> None:
        """`answer` steps the policy on this frame."""
        if not self.is_wanted:
            self.outdate()
            return
        if self._steps == 0:
            self._policy.reset(Anything())
        if self._steps >= 0:
            out = answer()
            self._policy.overrule(OPEN_AND_STILL)
            if not out.is_planning:
                self._objects = tuple(replace(each, is_selected=False) for each in out.objects)
                self._fixtures, self._steps = out.fixtures, -_REST_STEPS
        self._steps += 1

    def shown_in(self, out: PolicyOutput) -> PolicyOutput:
        return replace(out, objects=self._objects, fixtures=self._fixtures)
