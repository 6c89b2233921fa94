"""How a graph stands, from what its nodes report: as records, and in plain words."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from enum import StrEnum, auto
from typing import Any, NamedTuple, TypeVar

from cggt_robot import names
from cggt_robot.status.codes import NO_CAUSE, Cause, Code, Mode
from cggt_robot.status.records import (
    ArmStatus,
    PolicyHealth,
    PolicyStatus,
    Status,
    WatchdogHealth,
    values_of,
)

Kind = TypeVar("Kind", bound=Status)

_PERCEPTION = ("cggt_depth", "cggt_policy", "cggt_watchdog")
SILENCE = 3.0
"""Seconds. Each node reports at least once a second."""
NO_GRAPH = "the arm node is silent: the graph is not running, or it has died"
_MEANINGS = {
    Mode.DISARMED: "The arm is not under control, and can be guided. Home begins.",
    Mode.HOMING: "The arm is moving home.",
    Mode.READY: "The arm is home, and can start.",
    Mode.RUNNING: "The policy is driving the arm.",
    Mode.TELEOPERATED: "The arm holds when the dead-man button is released.",
    Mode.PUTTING_BACK: "The arm is setting the object down where it was picked up.",
    Mode.BACKING_OUT: "The hand is backing out of a contact.",
    Mode.STOPPED: "The arm is holding still. Home comes next.",
    Mode.FAULT: "The arm is holding still. Mend the cause, then recover.",
}
_HOLDING = "The hand holds an object. Put it back, or take it and release the fingers."
_OUTCOMES = {Code.LIFTED: "the object is lifted", Code.PLACED: "the object is placed"}


class Level(StrEnum):
    """In the order of DiagnosticStatus's."""

    OK = auto()
    WARNING = auto()
    ERROR = auto()
    SILENT = auto()


class NodeHealth(NamedTuple):
    level: Level
    message: str
    values: dict[str, str]


class StatusMonitor:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self.heard: dict[str, tuple[float, NodeHealth]] = {}
        """Each node's last report, and when it came."""
        self._policy = (-math.inf, PolicyStatus())

    def hear(self, diagnostics: Any) -> None:
        for status in diagnostics.status:
            level = list(Level)[min(ord(status.level), len(Level) - 1)]
            health = NodeHealth(level, status.message, values_of(status))
            self.heard[status.name] = (self._clock(), health)

    def hear_policy(self, message: Any) -> None:
        self._policy = (self._clock(), PolicyStatus.read(message))

    def clear(self) -> None:
        self.heard.clear()

    def latest(self, kind: type[Kind], seconds: float = math.inf) -> Kind | None:
        """A node's last report, unless it is malformed or older than this."""
        heard, health = self.heard.get(kind.name, (0.0, None))
        is_fresh = self._clock() - heard < seconds
        return kind.from_values(health.values) if health and is_fresh else None

    @property
    def arm(self) -> ArmStatus | None:
        return self.latest(ArmStatus, SILENCE)

    @property
    def mode(self) -> Mode | None:
        return arm.mode if (arm := self.arm) else None

    @property
    def doubt(self) -> Cause:
        return self._policy[1].doubt if self._clock() - self._policy[0] < SILENCE else NO_CAUSE

    @property
    def nodes(self) -> dict[str, NodeHealth]:
        """Those that have reported, and those that should have."""
        arm, silent = self.arm, Level.SILENT
        expected = (ArmStatus.name, *(() if arm and arm.calibrating else _PERCEPTION))
        nodes = {name: NodeHealth(silent, "not heard from", {}) for name in expected}
        for name, (heard, health) in list(self.heard.items()):
            age = self._clock() - heard
            nodes[name] = NodeHealth(silent, f"for {age:.0f} s", {}) if age > SILENCE else health
        return dict(sorted(nodes.items()))

    def explain(self) -> str:
        """The mode's cause, and what comes next."""
        if (arm := self.arm) is None:
            return _sentence(NO_GRAPH)
        parts = [_sentence(_OUTCOMES.get(each.code, each.sentence)) for each in arm.causes]
        if arm.waiting.code in (Code.NONE, arm.cause.code):
            if arm.mode == Mode.READY and (hindrance := self.why_not(names.START)):
                parts.append(f"It cannot start yet: {hindrance}.")
            else:
                is_holding = arm.mode == Mode.STOPPED and arm.holding
                parts.append(_HOLDING if is_holding else _MEANINGS[arm.mode])
        return " ".join(parts + ["This is a dry run, which moves nothing."] * arm.dry_run)

    def why_not(self, service: str) -> str | None:
        """What the arm would answer to one of its services, as far as is known."""
        if (arm := self.arm) is None:
            return "the graph is not running"
        if service == names.DISARM:
            return "it is disarmed already" if arm.mode == Mode.DISARMED else None
        if service == names.RECOVER:
            if arm.lasting_cause:
                return arm.lasting_cause.sentence
            return None if arm.mode == Mode.FAULT or arm.waiting else "there is no fault"
        if service == names.TELEOP and arm.mode != Mode.FAULT:
            return "press Home first" if arm.mode == Mode.DISARMED else None
        if arm.mode.is_moving:
            return f"the arm is {arm.mode}"
        if service == names.RELEASE:
            return None
        if arm.mode == Mode.FAULT:
            return "recover from the fault first"
        if arm.waiting and not arm.dry_run:
            return arm.waiting.sentence
        if service == names.HOME:
            return None
        if service == names.PUT_BACK:
            return None if arm.holding else "the hand holds nothing"
        if arm.holding:
            return "the hand holds an object"
        if arm.mode != Mode.READY:
            return "go home first"
        return self.perception_problem or self.doubt.sentence or None

    @property
    def perception_problem(self) -> str | None:
        """With the camera, or with a node between it and the arm."""
        nodes = self.nodes
        for name in _PERCEPTION:
            if name not in nodes or nodes[name].level == Level.SILENT:
                return f"{name} is silent"
        if (policy := self.latest(PolicyHealth)) and policy.rate is None:
            return f"the policy is {nodes[policy.name].message}"
        return (self.latest(WatchdogHealth) or WatchdogHealth()).alarm.sentence or None


def _sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."
