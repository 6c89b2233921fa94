"""The page's one flow: choose an object, perhaps a place, and go. Each step is a job's."""

from __future__ import annotations

import threading
from collections.abc import Callable

import numpy as np

from cggt_robot import names
from cggt_robot.client.robot import Robot
from cggt_robot.jobs.looking import FREE_RADIUS, container_at
from cggt_robot.jobs.results import ClearResult, PickResult
from cggt_robot.live_view.headline import Headline, Tone, in_plain_words, of_result
from cggt_robot.status.codes import Cause, Code, Mode
from cggt_robot.status.monitor import StatusMonitor
from cggt_robot.status.selections import Preview
from policy_core.errors import CggtError, InputError
from policy_core.geometry.region import Region
from policy_core.pick.request import HELD, Place, Request, Target
from policy_core.reasons import Reason

Job = Callable[[], PickResult | ClearResult | Cause]


class Flow:
    """What is chosen is the policy node's state, not the page's, so every viewer sees the same.

    `preview` gives None unless Pick runs. Each `why_not` gives None if its step can work.
    """

    def __init__(
        self,
        robot: Robot,
        status: StatusMonitor,
        preview: Callable[[], Preview | None],
        select: Callable[[Request], None],
    ) -> None:
        self._robot, self._status, self._preview, self._select = robot, status, preview, select
        self._job: threading.Thread | None = None
        self._ended: tuple[Headline | None, float] = (None, 0.0)

    @property
    def is_busy(self) -> bool:
        return self._job is not None and self._job.is_alive()

    @property
    def ended(self) -> Headline | None:
        """How the last job ended, until the arm does anything else."""
        (said, since), arm = self._ended, self._status.arm
        return said if arm is not None and arm.since <= since else None

    def why_not_now(self) -> str | None:
        return "a job is running" if self.is_busy else self._status.why_not(names.HOME)

    def why_not_choose(self) -> str | None:
        no_pick = "only Pick takes an object or a place" if self._preview() is None else None
        return self.why_not_now() or no_pick

    def why_not_go(self) -> str | None:
        if reason := self.why_not_now() or self._status.perception_problem:
            return reason
        if (preview := self._preview()) is None:
            return "the hand holds an object" if self._is_holding else None
        if preview.request.target is None:
            return "choose a place first" if self._is_holding else "choose an object first"
        is_planning = preview.doubt.reason is Reason.SELECTING
        return "the plan is not ready yet" if is_planning else preview.doubt.sentence or None

    def why_not_clear(self) -> str | None:
        has_place = self._request.place is not None
        reason = self.why_not_choose() or self._status.perception_problem
        return reason or (None if has_place else "choose a place first, such as a tray")

    def why_not_put_back(self) -> str | None:
        return self.why_not_now() or self._status.why_not(names.PUT_BACK)

    def choose_object(self, target: Target) -> None:
        if self._is_holding:
            raise InputError("the hand holds an object. Choose its place, or press Put back")
        self._choose(target, self._request.place)

    def choose_place(self, point: np.ndarray) -> None:
        """A point in a tray, a bin or a bowl means anywhere in it."""
        container = container_at(self._preview() or Preview(), point)
        place = point if container is None or container.rim is None else container
        self._choose(HELD if self._is_holding else self._request.target, place)

    def forget(self) -> None:
        self._choose(None, None)

    def go(self) -> None:
        if (preview := self._preview()) is None:
            return self._start(self._robot.run_episode)
        item, request = preview.selected, preview.request
        target = request.target if item is None or isinstance(request.target, tuple) else item
        target, place = HELD if self._is_holding else target, request.place
        assert target is not None
        if isinstance(place, Region):
            return self._start(lambda: self._robot.pick(target, into=place))
        return self._start(lambda: self._robot.pick(target, place))

    def clear(self) -> None:
        place = self._request.place
        assert place is not None
        into = place if isinstance(place, Region) else Region.around(place, FREE_RADIUS)
        self._start(lambda: self._robot.clear(into))

    def put_back(self) -> None:
        self.forget()
        self._start(self._robot.put_back)

    def cancel(self) -> None:
        self._robot.cancel()

    def close(self) -> None:
        """A job that is running is stopped, and the arm keeps its grip."""
        self.cancel()
        if self._job is not None:
            self._job.join()
        self._robot.close()

    @property
    def _request(self) -> Request:
        return (self._preview() or Preview()).request

    @property
    def _is_holding(self) -> bool:
        return bool((arm := self._status.arm) and arm.holding)

    def _choose(self, target: Target | None, place: Place | None) -> None:
        self._select(Request.of(target, place))
        self._ended = (None, 0.0)

    def _start(self, job: Job) -> None:
        def run() -> None:
            try:
                said = of_result(job(), self._robot.status.holding)
            except CggtError as error:
                is_stop = getattr(error, "code", None) is Code.STOP_REQUESTED
                said = (
                    None if is_stop else Headline("Not done", in_plain_words(error), Tone.WARNING)
                )
            arm = self._robot.status
            self._ended = (None if arm.mode is Mode.FAULT else said, arm.since)

        self._job = threading.Thread(target=run, daemon=True)
        self._job.start()
