"""`cggt-robot trials`: scenarios by trials, each recorded, and marked by the operator."""

from __future__ import annotations

import argparse
from collections.abc import Callable

from diagnostic_msgs.msg import DiagnosticArray

from cggt_robot import names
from cggt_robot.client.graph_client import GraphClient
from cggt_robot.commands.terminal import ask
from cggt_robot.recording.recorder import Recorder
from cggt_robot.recording.trial_log import TrialLog
from cggt_robot.status.codes import Mode, RefusedError
from cggt_robot.status.records import ArmStatus, PolicyHealth
from policy_core.io.trials import Trial


def run(options: argparse.Namespace) -> None:
    log = TrialLog(options.out)
    try:
        with GraphClient(options.namespace) as client:
            run_trials(client, log, options.scenarios, options.trials, ask)
    finally:
        print(log.summary())


def run_trials(
    client: GraphClient, log: TrialLog, scenarios: list[str], trials: int, ask: Callable[[str], str]
) -> None:
    """The arm moves only after the operator has pressed Enter."""
    recorder, faults = Recorder(client.node), _Faults(client)
    for scenario in scenarios:
        while (done := log.count(scenario, _policy(client)["weights"])) < trials:
            _make_ready(client, ask)
            ask(f"{scenario}, trial {done + 1} of {trials}. Set the scene, stand clear, Enter: ")
            bag, policy = log.next_bag(), _policy(client)
            faults.causes.clear()
            try:
                with client.motion(names.START), recorder.recording(bag):
                    answer = ask(
                        "Running. Type y for a success or n for a failure; either stops the arm: "
                    )
                    fault = "".join(faults.causes[:1])
                    ended_by = fault or client.arm.cause.sentence or "the operator"
                    client.call(names.STOP)
            except RefusedError as error:
                print(f"Refused: {error}")
                continue
            while answer not in ("y", "yes", "n", "no"):
                answer = ask("Stopped. Was it a success, y or n? ")
            outcome = {"success": answer[0] == "y", "ended_by": ended_by, "fault": fault}
            log.add(
                Trial.model_validate({"scenario": scenario, "bag": bag.name} | outcome | policy)
            )


def _make_ready(client: GraphClient, ask: Callable[[str], str]) -> None:
    """Until the arm is home with empty fingers. What goes wrong on the way is asked about."""
    while True:
        try:
            if client.arm.mode == Mode.FAULT:
                ask(f"Fault: {client.arm.cause}. Mend it, then Enter to recover: ")
                client.recover()
            if client.arm.holding:
                ask("Stand clear. Enter puts the object back, and sends the arm home: ")
                end = client.put_back()
            else:
                ask("Stand clear. Enter sends the arm home: ")
                end = client.home()
        except RefusedError as error:
            print(f"Refused: {error}")
            continue
        if end.mode == Mode.READY:
            return


def _policy(client: GraphClient) -> dict[str, str]:
    """Which checkpoint the graph runs."""
    return client.report(PolicyHealth, 30).model_dump(include={"checkpoint", "weights"})


class _Faults:
    """Prints each fault as it happens, while the operator is still being asked."""

    def __init__(self, client: GraphClient) -> None:
        self.causes: list[str] = []
        self._is_in_fault = client.arm.mode == Mode.FAULT
        client.watch(DiagnosticArray, names.DIAGNOSTICS, self._hear, 50)

    def _hear(self, message: DiagnosticArray) -> None:
        if arm := ArmStatus.find(message):
            if arm.mode == Mode.FAULT and not self._is_in_fault:
                self.causes.append(arm.cause.sentence)
                print(f"\nFault: {arm.cause}. The arm is holding.", flush=True)
            self._is_in_fault = arm.mode == Mode.FAULT
