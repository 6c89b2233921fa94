"""Whether anything else on the ROS graph could command this arm."""

from __future__ import annotations

import re
from collections.abc import Callable

from cggt_robot import names
from cggt_robot.status.codes import NO_CAUSE, Cause, Code

DISCOVERY_SECONDS = 1.5
"""Ample for a new node to learn of the others on this machine."""
_ONE_EACH = {
    names.EE_POSE: "arm nodes",
    names.ACTION: "policies",
    names.WATCHDOG: "watchdogs",
    names.RAW_DEPTH: "cameras",
}
_REMEDY = "End the other, or give it its own ROS_DOMAIN_ID or namespace"


def is_hardware(address: str) -> bool:
    """A robot at this machine's own address is a simulator."""
    return not re.fullmatch(r"localhost|127(\.\d+){3}", address)


def conflict(count_publishers: Callable[[str], int], *, on_hardware: bool) -> Cause:
    if on_hardware and count_publishers(names.SIMULATED):
        sentence = f"a simulated graph shares this real arm's ROS names. {_REMEDY}"
        return Cause(sentence, Code.NOT_EXCLUSIVE)
    for topic, kind in _ONE_EACH.items():
        if (count := count_publishers(topic)) > 1:
            return Cause(f"{count} {kind} publish {topic}. {_REMEDY}", Code.NOT_EXCLUSIVE)
    return NO_CAUSE
