"""`cggt-robot status`: the arm's mode and its cause, and each node's health."""

import argparse
import contextlib
import json

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import WrenchStamped

from cggt_robot import messages, names
from cggt_robot.client.graph_client import GraphClient
from cggt_robot.status.monitor import SILENCE, Status
from policy_core.errors import CggtError


def run(options: argparse.Namespace) -> None:
    status = Status()
    with GraphClient(options.namespace) as client:
        client.watch(DiagnosticArray, names.DIAGNOSTICS, status.hear, 50)
        client.watch(DiagnosticArray, names.POLICY_STATUS, status.hear_verdict)
        client.watch(WrenchStamped, names.WRENCH)
        client.wait_for("the arm node (is the graph running?)", lambda: status.arm, 5)

        def all_have_spoken() -> bool:
            return all(node.level != "silent" for node in status.nodes.values())

        with contextlib.suppress(CggtError):  # Silence is an answer too.
            client.wait_for("the other nodes", all_have_spoken, SILENCE)
        wrench = client.latest.get(names.WRENCH)
        force = wrench and round(float(np.linalg.norm(messages.xyz(wrench.wrench.force))), 1)
        print(_as_json(status, force) if options.json else _as_text(status, force))


def _as_json(status: Status, force: float | None) -> str:
    report = {
        "mode": status.mode,
        "cause": status.arm.get("cause", ""),
        "explanation": status.explain(),
        "doubt": status.doubt or None,
        "force_newtons": force,
        "nodes": {name: node._asdict() for name, node in status.nodes.items()},
    }
    return json.dumps(report, indent=2)


def _as_text(status: Status, force: float | None) -> str:
    lines = [f"{status.mode}. {status.explain()}"]
    lines += [] if force is None else [f"force: {force:g} N"]
    lines += [f"{node.level:8}{name:15}{node.message}" for name, node in status.nodes.items()]
    return "\n".join(lines)
