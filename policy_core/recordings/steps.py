"""A bag of cggt's own as control steps: what was seen, who drove the arm, and how."""

from __future__ import annotations

import bisect
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from policy_core.errors import InputError
from policy_core.io.bags import read_bag
from policy_core.io.cell import Cell
from policy_core.io.trials import trial_of
from policy_core.recordings.arm import RecordedArm
from policy_core.recordings.camera import CameraFrame, RecordedCamera
from policy_core.runtime.observation import RobotState
from policy_core.safety import UnsafeError, checked_action
from policy_core.sensing import topics
from policy_core.sensing.images import nanoseconds

MAX_SECONDS = 3600
_DRIVEN, _AT_REST = ("running", "teleoperated"), ("stopped", "fault")


class Step(NamedTuple):
    frame: CameraFrame
    robot: RobotState
    driver: Literal["policy", "person"]
    action: np.ndarray
    """As it was sent, before the safety filter."""
    is_holding: bool
    """By the arm's own report."""
    episode: int
    """It rises at each start. A person who takes over goes on with the same episode."""


class _ArmReport(NamedTuple):
    received_ns: int
    mode: str
    device: str
    is_holding: bool
    episode: int


def reported(diagnostics: Any, name: str) -> dict[str, str]:
    """The values of one status of a DiagnosticArray, if it has that one."""
    statuses = (status for status in diagnostics.status if status.name == name)
    return {pair.key: pair.value for status in statuses for pair in status.values}


def recorded_cell(bag: Path) -> Cell | None:
    records = read_bag(bag, [topics.CELL])
    return next((Cell.from_json(record.message().data, bag) for record in records), None)


class Recording:
    """All but the images is read at once."""

    def __init__(self, bag: Path, camera: str = "") -> None:
        self.bag, self.camera, self.cell = bag, RecordedCamera(bag, camera), recorded_cell(bag)
        self.trial = trial_of(bag)
        self.policy: dict[str, str] = {}
        """What the policy node said of its checkpoint."""
        self._reports: list[_ArmReport] = []
        self._actions: dict[int, tuple[int, np.ndarray]] = {}
        self._teleop: dict[str, list[tuple[int, np.ndarray]]] = {}
        self._read()
        if not any(each.mode in _DRIVEN for each in self._reports):
            raise InputError(
                f"in {bag}, neither a policy nor a person drives the arm. "
                "Record with `cggt-robot trials` or `cggt-robot record`"
            )

    def steps(self, filtered: bool = False) -> Iterator[Step]:
        """Those in which someone drove the arm."""
        arm, frames = RecordedArm(self.bag), self.camera.frames(filtered)
        for frame, following in itertools.pairwise(itertools.chain(frames, [None])):
            assert frame is not None
            driven = self._by_policy(frame) or (following and self._by_person(following))
            if driven and (robot := arm.at(frame.stamp_ns)):
                report, action = driven
                driver: Any = "policy" if report.mode == "running" else "person"
                yield Step(frame, robot, driver, action, report.is_holding, report.episode)

    def _by_policy(self, frame: CameraFrame) -> tuple[_ArmReport, np.ndarray] | None:
        """An action has the stamp of the frame that it answers."""
        received_ns, action = self._actions.get(frame.stamp_ns, (0, np.zeros(0)))
        report = self._report_at(received_ns)
        return (report, action) if report and report.mode == "running" else None

    def _by_person(self, following: CameraFrame) -> tuple[_ArmReport, np.ndarray] | None:
        """The last one before the next frame. A device's own stamps need not be the camera's."""
        report = self._report_at(following.received_ns)
        if report is None or report.mode != "teleoperated":
            return None
        sent = self._teleop.get(report.device, [])
        count = bisect.bisect_left(sent, following.received_ns, key=lambda each: each[0])
        return (report, sent[count - 1][1]) if count else None

    def _report_at(self, time_ns: int) -> _ArmReport | None:
        count = bisect.bisect_right(self._reports, time_ns, key=lambda each: each.received_ns)
        return self._reports[count - 1] if count else None

    def _read(self) -> None:
        wanted = (topics.DIAGNOSTICS, topics.ACTION, topics.TELEOP)
        for record in read_bag(self.bag, wanted, max_seconds=MAX_SECONDS):
            topic, time_ns, message = record.topic, record.time_ns, record.message()
            if topic == topics.DIAGNOSTICS:
                self.policy = self.policy or reported(message, "cggt_policy")
                if "mode" in (arm := reported(message, "cggt_arm")):
                    self._add_report(time_ns, arm)
            elif not _is_fit(action := np.array(message.axes)):
                continue
            elif topic == topics.ACTION:
                self._actions[nanoseconds(message)] = (time_ns, action)
            elif any(message.buttons[:1]):
                self._teleop.setdefault(message.header.frame_id, []).append((time_ns, action))

    def _add_report(self, time_ns: int, arm: dict[str, str]) -> None:
        mode, earlier = arm["mode"], self._reports
        if mode == "running":
            begins = not earlier or earlier[-1].mode != mode
        else:
            moved = next((each.mode for each in reversed(earlier) if each.mode not in _AT_REST), "")
            begins = mode == "teleoperated" and moved not in _DRIVEN
        episode = (earlier[-1].episode if earlier else 0) + begins
        device, is_holding = arm.get("device", ""), arm.get("holding") == "True"
        earlier.append(_ArmReport(time_ns, mode, device, is_holding, episode))


def _is_fit(action: np.ndarray) -> bool:
    """The arm obeys no other."""
    try:
        checked_action(action)
    except UnsafeError:
        return False
    return True
