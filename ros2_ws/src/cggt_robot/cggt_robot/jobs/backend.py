"""What a job needs of a cell. `client.graph_backend` gives it through ROS."""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol

from cggt_robot.status.codes import Cause
from cggt_robot.status.records import ArmStatus
from cggt_robot.status.selections import Answer
from policy_core.io.cell import Cell
from policy_core.pick.request import Request


class Backend(Protocol):
    """Each call blocks, and raises a `CodedError` if the cell refuses, stops or fails."""

    @property
    def cell(self) -> Cell: ...

    @property
    def arm(self) -> ArmStatus: ...

    def select(self, request: Request) -> Answer:
        """Once the policy has a plan or a refusal. Nothing moves."""

    def run(self, on_stage: Callable[[str], None]) -> tuple[Cause, Answer]:
        """Carry out what is selected. Returns why the arm stopped, and the policy's last answer."""

    def home(self) -> None: ...

    def put_back(self) -> None: ...
