"""How a graph stands, in plain words, from what its nodes report."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from cggt_robot.status.codes import LIFTED, PLACED, Mode

ARM = "cggt_arm"
_PERCEPTION = ("cggt_depth", "cggt_policy", "cggt_watchdog")
_LEVELS = ("ok", "warning", "error", "silent")
SILENCE = 3.0
"""Seconds. Each node reports at least once a second."""
NO_GRAPH = "the arm node is silent: the graph is not running, or it has died"
_MEANINGS = {
    Mode.DISARMED: "The arm is not under control, and can be guided. Home begins.",
    Mode.HOMING: "The arm is moving home.",
    Mode.READY: "The arm is home, and can start.",
    Mode.RUNNING: "The policy is driving the arm.",
    Mode.PUTTING_BACK: "The arm is setting the object down where it was picked up.",
    Mode.BACKING_OUT: "The hand is backing out of a contact.",
    Mode.STOPPED: "The arm is holding still. Home comes next.",
    Mode.FAULT: "The arm is holding still. Mend the cause, then recover.",
}
_HOLDING = "The hand holds an object. Put it back, or take it and release the fingers."
_OUTCOMES = {LIFTED: "the object is lifted", PLACED: "the object is placed"}


class NodeHealth(NamedTuple):
    level: str
    """ok, warning, error or silent."""
    message: str
    values: dict[str, str]


def values_of(status: Any) -> dict[str, str]:
    """Of a DiagnosticStatus."""
    return {pair.key: pair.value for pair in status.values}


def arm_values(diagnostics: Any) -> dict[str, str] | None:
    """The arm's, if this DiagnosticArray is its report."""
    found = (values_of(status) for status in diagnostics.status if status.name == ARM)
    return next((values for values in found if "mode" in values), None)


class Status:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._heard: dict[str, tuple[float, NodeHealth]] = {}
        self._arm: tuple[float, dict[str, str]] = (-math.inf, {})
        self._verdict = (-math.inf, "")

    def hear(self, diagnostics: Any) -> None:
        for status in diagnostics.status:
            level = _LEVELS[min(ord(status.level), len(_LEVELS) - 1)]
            health = NodeHealth(level, status.message, values_of(status))
            self._heard[status.name] = (self._clock(), health)
        if values := arm_values(diagnostics):
            self._arm = (self._clock(), values)

    def hear_verdict(self, verdict: Any) -> None:
        for status in verdict.status:
            self._verdict = (self._clock(), status.message)

    @property
    def arm(self) -> dict[str, str]:
        """Empty once it is silent."""
        return self._arm[1] if self._clock() - self._arm[0] < SILENCE else {}

    @property
    def mode(self) -> Mode | None:
        return Mode(self.arm["mode"]) if self.arm else None

    @property
    def doubt(self) -> str:
        return self._verdict[1] if self._clock() - self._verdict[0] < SILENCE else ""

    @property
    def nodes(self) -> dict[str, NodeHealth]:
        """Those that have reported, and those that should have."""
        expected = () if self.arm.get("calibrating") == "True" else _PERCEPTION
        nodes = {name: NodeHealth("silent", "not heard from", {}) for name in (ARM, *expected)}
        for name, (heard, health) in list(self._heard.items()):
            age = self._clock() - heard
            nodes[name] = NodeHealth("silent", f"for {age:.0f} s", {}) if age > SILENCE else health
        return dict(sorted(nodes.items()))

    @property
    def _is_holding(self) -> bool:
        return self.arm.get("holding") == "True"

    def explain(self) -> str:
        """The mode's cause, and what comes next."""
        arm, mode = self.arm, self.mode
        if mode is None:
            return _sentence(NO_GRAPH)
        cause = _OUTCOMES.get(arm["cause"], arm["cause"])
        waiting = "" if arm["waiting"] in cause else arm["waiting"]
        hindrance = self.why_not("start") if mode == Mode.READY and not waiting else None
        parts = [cause, waiting, f"it cannot start yet: {hindrance}" if hindrance else ""]
        is_holding = mode == Mode.STOPPED and self._is_holding
        meaning = [] if hindrance or waiting else [_HOLDING if is_holding else _MEANINGS[mode]]
        dry = ["This is a dry run, which moves nothing."] * (arm["dry_run"] == "True")
        return " ".join([*(_sentence(part) for part in parts if part), *meaning, *dry])

    def why_not(self, command: str) -> str | None:
        """What the arm would answer to one of its commands, as far as is known."""
        mode = self.mode
        if mode is None:
            return "the graph is not running"
        if command == "disarm":
            return "it is disarmed already" if mode == Mode.DISARMED else None
        if command == "recover":
            if lasting := self.arm.get("lasting_cause"):
                return lasting
            return None if mode == Mode.FAULT or self.arm["waiting"] else "there is no fault"
        if mode.is_moving:
            return f"the arm is {mode}"
        if mode == Mode.FAULT:
            return "recover from the fault first"
        if self.arm["waiting"] and self.arm["dry_run"] != "True":
            return self.arm["waiting"]
        if command == "home":
            return None
        if command == "put back":
            return None if self._is_holding else "the hand holds nothing"
        if self._is_holding:
            return "the hand holds an object"
        if mode != Mode.READY:
            return "go home first"
        nodes = self.nodes
        for name in _PERCEPTION:
            if name not in nodes or nodes[name].level == "silent":
                return f"{name} is silent"
        return nodes["cggt_watchdog"].values.get("alarm") or self.doubt or None


def _sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."
