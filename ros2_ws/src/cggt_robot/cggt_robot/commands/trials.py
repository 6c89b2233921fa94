"""`cggt-robot trials`: scenarios by trials, each recorded, and marked by the operator."""

from __future__ import annotations

import argparse
from collections.abc import Callable

from cggt_robot import names
from cggt_robot.arm.supervisor import Mode, RefusedError
from cggt_robot.client import GraphClient
from cggt_robot.commands.terminal import ask
from cggt_robot.recorder import Recorder
from cggt_robot.trial_log import Trial, TrialLog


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
    recorder = Recorder(client)
    client.wait_for("the arm node (is the graph running?)", lambda: client.arm, 10)
    for scenario in scenarios:
        while (done := log.count(scenario)) < trials:
            if client.arm["mode"] == Mode.FAULT:
                ask(f"Fault: {client.arm['cause']}. Mend it, then Enter to recover: ")
                client.request(names.RECOVER)
            ask("Stand clear. Enter sends the arm home, where it opens its fingers: ")
            client.home()
            ask(f"{scenario}, trial {done + 1} of {trials}. Set the scene, stand clear, Enter: ")
            bag = log.next_bag()
            try:
                client.request(names.START)
                with recorder.recording(bag):
                    answer = ask(
                        "Running. Type y for a success or n for a failure; either stops the arm: "
                    )
                    ended_by = client.arm["cause"] or "the operator"
                    client.call(names.STOP)
            except RefusedError as error:
                print(f"Refused: {error}")
                continue
            except BaseException:
                client.call(names.STOP)
                raise
            while answer not in ("y", "yes", "n", "no"):
                answer = ask("Stopped. Was it a success, y or n? ")
            log.add(
                Trial(scenario=scenario, success=answer[0] == "y", bag=bag.name, ended_by=ended_by)
            )
