"""`cggt-robot record`: a bag of what happens from now on, or of the last 30 s."""

import argparse
import contextlib
import signal
import sys
import time
from pathlib import Path

from cggt_robot import names
from cggt_robot.client.graph_client import GraphClient
from cggt_robot.recording.recorder import Recorder, check_room
from cggt_robot.status.records import ArmStatus
from policy_core.errors import InputError


def run(options: argparse.Namespace) -> None:
    if options.last and options.out:
        raise InputError("--last saves into the graph's folder of fault bags. Leave out --out")
    out = options.out or Path(time.strftime("recording-%Y%m%d-%H%M%S"))
    if out.exists():
        raise InputError(f"{out} exists. Choose another --out")
    with GraphClient(options.namespace) as client:
        client.report(ArmStatus)
        if options.last:
            print(client.call(names.SAVE_RECENT, 60))
            return
        recorder, until = Recorder(client.node), time.monotonic() + options.seconds
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with recorder.recording(out), contextlib.suppress(KeyboardInterrupt):
            print(f"recording for {options.seconds:g} s, or until Ctrl-C", file=sys.stderr)
            while time.monotonic() < until:
                check_room(out.parent)
                time.sleep(0.1)
    print(out)
