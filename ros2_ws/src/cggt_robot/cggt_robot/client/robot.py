"""`Robot`: whole jobs in one call, on a running graph."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import Self

from numpy.typing import ArrayLike

from cggt_robot import names
from cggt_robot.client.graph_backend import GraphBackend
from cggt_robot.client.graph_client import GraphClient
from cggt_robot.jobs.clearing import Clearing
from cggt_robot.jobs.looking import Destination, list_objects, region_of, workspace_of
from cggt_robot.jobs.picking import Picker
from cggt_robot.jobs.results import ClearResult, PickResult
from cggt_robot.status.codes import STOP_REQUESTED, Cause, Code, CodedError, RefusedError, StopError
from cggt_robot.status.records import ArmStatus
from cggt_robot.status.selections import SeenObject
from policy_core.errors import InputError
from policy_core.geometry.region import Region
from policy_core.pick.request import HELD, Request, Target


class Robot:
    """A client of a running graph. Lengths are metres, in the base frame.

    Each job blocks until it ends, and `on_stage` hears its stages. The arm stops, and keeps its
    grip, if this program dies or anyone calls `stop`. `patience` is the seconds for which a node's
    answer is awaited.
    """

    def __init__(
        self,
        namespace: str = "",
        *,
        domain: int | None = None,
        on_stage: Callable[[str], None] = lambda _: None,
        patience: float = 10,
    ) -> None:
        self._client, self._patience = GraphClient(namespace, domain), patience
        self._backend = GraphBackend(self._client, patience)
        self._picker = Picker(self._backend, on_stage)
        self._is_busy, self._is_cancelled = threading.Lock(), threading.Event()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._client.__exit__()

    @property
    def status(self) -> ArmStatus:
        return self._client.arm

    def objects(self, region: Region | None = None) -> list[SeenObject]:
        """What the camera sees in the workspace, or in a region. The arm does not move."""
        with self._job():
            return list_objects(self._backend, region)

    def pick(
        self,
        target: Target | SeenObject,
        place: ArrayLike | None = None,
        *,
        into: Destination | None = None,
    ) -> PickResult:
        """Lift an object, which is one of `objects`, a point on it, words for it, or "anything".

        It is then set down at the point `place`, or anywhere `into` a tray, a bin or a free area.
        """
        if place is not None and into is not None:
            raise InputError("give either a place or `into`")
        wanted = target.point if isinstance(target, SeenObject) else target
        if into is None:
            request = Request.of(wanted, place)
        elif wanted is not HELD:
            Request.of(wanted)  # A mistake is raised before the arm moves.
        with self._job():
            try:
                if into is not None:
                    self._picker.make_ready(is_held=wanted is HELD)
                    request = Request.of(wanted, region_of(self._backend, into))
            except CodedError as error:
                return self._picker.ended_by(error)
            return self._picker.pick(request)

    def place(self, at: ArrayLike | None = None, *, into: Destination | None = None) -> PickResult:
        """Set down what the fingers hold."""
        return self.pick(HELD, at, into=into)

    def put_back(self) -> PickResult:
        """Set down what the fingers hold where it was picked up, and go home."""
        with self._job():
            return self._picker.put_back()

    def resume(self) -> PickResult:
        """Go on with the last pick, if it was stopped."""
        with self._job():
            return self._picker.resume()

    def clear(self, into: Destination, region: Region | None = None) -> ClearResult:
        """Move every object of the workspace, or of a region, and go home."""
        with self._job():
            try:
                if not self.status.holding:
                    self._picker.make_ready()
                destination = region_of(self._backend, into)
                Request.of(place=destination)
                region = region or workspace_of(self._backend)
            except CodedError as error:
                return ClearResult((), (), self._picker.ended_by(error).cause)
            return Clearing(self._picker, region, destination).run()

    def cancel(self) -> None:
        """From any thread: end this client's job. The arm stops, and keeps its grip."""
        self._is_cancelled.set()

    def home(self) -> None:
        with self._job():
            self._client.home()

    def use(self, checkpoint: str) -> None:
        """Change the graph's policy, while the arm is at rest with empty fingers."""
        with self._job():
            self._client.use(checkpoint)

    def run_episode(self) -> Cause:
        """With a policy that takes no target: go home, and run it. Returns why the arm stopped."""
        with self._job():
            self._client.home()
            return self._client.run(names.START).cause

    @contextlib.contextmanager
    def _job(self) -> Iterator[None]:
        if not self._is_busy.acquire(blocking=False):
            raise RefusedError("this client's last job has not ended", Code.BUSY)
        client = self._client
        try:
            self._is_cancelled.clear()
            stops = client.fresh_report(ArmStatus, self._patience).stops

            def check() -> None:
                """A stop between two motions must end the job too. It is raised once."""
                arm = client.status.latest(ArmStatus)
                if self._is_cancelled.is_set() or (arm and arm.stops > stops):
                    client.check = lambda: None
                    raise StopError(*STOP_REQUESTED)

            client.check = check
            yield
        finally:
            client.check = lambda: None
            self._backend.withdraw()
            self._is_busy.release()
