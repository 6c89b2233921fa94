"""`cggt-robot pick`: select a thing, start, and wait for the outcome."""

import argparse

from cggt_robot import names
from cggt_robot.arm.supervisor import DONE, Mode, RefusedError
from cggt_robot.client import GraphClient
from cggt_robot.pointer import Pointer
from policy_core.errors import CggtError

_LONGEST_EPISODE = 3600


def run(options: argparse.Namespace) -> None:
    with GraphClient(options.namespace) as client:
        client.wait_for("the arm node (is the graph running?)", lambda: client.arm, 10)
        if client.arm["mode"] != Mode.READY:
            raise RefusedError(f"the arm is {client.arm['message']}. Run `cggt-robot home` first")
        if doubt := Pointer(client).select((options.x, options.y, options.z), options.place):
            raise RefusedError(doubt)
        with client.stopping_on_interrupt():
            client.request(names.START)
            client.wait_for("the end", lambda: client.arm["mode"] != Mode.RUNNING, _LONGEST_EPISODE)
        if client.arm["cause"] != DONE:
            raise CggtError(f"the arm is {client.arm['message']}")
        print("placed" if options.place else "lifted")
