"""`cggt-robot status`: the arm's mode and its cause, and each node's health."""

import argparse
import contextlib
import json

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import WrenchStamped

from cggt_robot import messages, names
from cggt_robot.client.graph_client import GraphClient
from cggt_robot.status.codes import NO_CAUSE
from cggt_robot.status.monitor import SILENCE, Level, StatusMonitor
from cggt_robot.status.records import ArmStatus
from policy_core.errors import CggtError


def run(options: argparse.Namespace) -> None:
    with GraphClient(options.namespace) as client:
        status = client.status
        client.watch(DiagnosticArray, names.POLICY_STATUS, status.hear_policy)
        client.watch(WrenchStamped, names.WRENCH)
        client.report(ArmStatus, 5)

        def all_have_spoken() -> bool:
            return all(node.level != Level.SILENT for node in status.nodes.values())

        with contextlib.suppress(CggtError):  # Silence is an answer too.
            client.wait_for("the other nodes", all_have_spoken, SILENCE)
        wrench = client.latest.get(names.WRENCH)
        force = wrench and round(float(np.linalg.norm(messages.xyz(wrench.wrench.force))), 1)
        print(_as_json(status, force) if options.json else _as_text(status, force))


def _as_json(status: StatusMonitor, force: float | None) -> str:
    cause = arm.cause if (arm := status.arm) else NO_CAUSE
    report = {
        "mode": status.mode,
        "cause": cause.sentence,
        "cause_code": cause.code,
        "cause_reason": cause.reason,
        "explanation": status.explain(),
        "doubt": status.doubt.sentence or None,
        "doubt_reason": status.doubt.reason,
        "force_newtons": force,
        "nodes": {name: node._asdict() for name, node in status.nodes.items()},
    }
    return json.dumps(report, indent=2)


def _as_text(status: StatusMonitor, force: float | None) -> str:
    lines = [f"{status.mode}. {status.explain()}"]
    lines += [] if force is None else [f"force: {force:g} N"]
    lines += [f"{node.level:8}{name:15}{node.message}" for name, node in status.nodes.items()]
    return "\n".join(lines)
