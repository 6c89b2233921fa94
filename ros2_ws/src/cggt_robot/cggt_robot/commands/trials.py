"""`cggt-robot trials`: scenarios by trials, each recorded, and marked by the operator."""

from __future__ import annotations

import argparse
import contextlib
import shutil
from collections.abc import Callable
from typing import Literal

from diagnostic_msgs.msg import DiagnosticArray

from cggt_robot import names
from cggt_robot.client.graph_client import GraphClient
from cggt_robot.commands.terminal import ask
from cggt_robot.recording.recorder import Recorder
from cggt_robot.recording.trial_log import TrialLog
from cggt_robot.status.codes import Mode, RefusedError
from cggt_robot.status.records import ArmStatus, PolicyHealth
from policy_core.io.trials import Trial, Turn
from policy_core.sensing.images import nanoseconds

_DRIVERS: dict[Mode, Literal["policy", "person", "nobody"]] = {
    Mode.RUNNING: "policy",
    Mode.TELEOPERATED: "person",
}


def run(options: argparse.Namespace) -> None:
    log = TrialLog(options.out)
    try:
        with GraphClient(options.namespace) as client:
            run_trials(client, log, options.scenarios, options.trials, ask, options.demonstrate)
    finally:
        print(log.summary())


def run_trials(
    client: GraphClient,
    log: TrialLog,
    scenarios: list[str],
    trials: int,
    ask: Callable[[str], str],
    demonstrate: bool = False,
) -> None:
    """The arm moves only after the operator has pressed Enter."""
    recorder, events = Recorder(client.node), _ArmEvents(client)
    doing = "Recording. Hold the dead-man button and drive" if demonstrate else "Running"
    for scenario in scenarios:
        while (done := log.count(scenario, _policy(client)["weights"], demonstrate)) < trials:
            _make_ready(client, ask)
            ask(f"{scenario}, trial {done + 1} of {trials}. Set the scene, stand clear, Enter: ")
            bag, policy = log.next_bag(), _policy(client)
            events.clear()
            motion = contextlib.nullcontext() if demonstrate else client.motion(names.START)
            try:
                with recorder.recording(bag), motion:
                    answer = ask(
                        f"{doing}. Type y for a success or n for a failure; either stops the arm: "
                    )
                    fault = "".join(events.faults[:1])
                    ended_by = fault or client.arm.cause.sentence or "the operator"
                    client.call(names.STOP)
            except RefusedError as error:
                print(f"Refused: {error}")
                if not events.turns:  # The bag holds no trial.
                    shutil.rmtree(bag)
                continue
            if demonstrate and not events.turns:
                print("Nobody drove the arm, so that was no demonstration.")
                continue
            while answer not in ("y", "yes", "n", "no"):
                answer = ask("Stopped. Was it a success, y or n? ")
            outcome = {"success": answer[0] == "y", "ended_by": ended_by, "fault": fault}
            known = {"scenario": scenario, "bag": bag.name, "turns": events.turns}
            log.add(Trial.model_validate(known | outcome | policy))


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


class _ArmEvents:
    """Notes who drives, and prints each fault while the operator is still being asked."""

    def __init__(self, client: GraphClient) -> None:
        self.faults: list[str] = []
        self.turns: list[Turn] = []
        self._mode = client.arm.mode
        client.watch(DiagnosticArray, names.DIAGNOSTICS, self._hear, 50)

    def clear(self) -> None:
        self.faults, self.turns = [], []

    def _hear(self, message: DiagnosticArray) -> None:
        if (arm := ArmStatus.find(message)) and arm.mode != self._mode:
            if arm.mode == Mode.FAULT:
                self.faults.append(arm.cause.sentence)
                print(f"\nFault: {arm.cause}. The arm is holding.", flush=True)
            if arm.mode.follows_actions or self._mode.follows_actions:
                driver = _DRIVERS.get(arm.mode, "nobody")
                self.turns.append(Turn(stamp_ns=nanoseconds(message), driver=driver))
            self._mode = arm.mode
