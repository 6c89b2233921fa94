"""`cggt-robot pick`: select an object, start, and report the outcome that the arm gives."""

import argparse

from cggt_robot import names
from cggt_robot.client.graph_client import GraphClient
from cggt_robot.client.selector import Selector
from cggt_robot.status.codes import LIFTED, PLACED, WHILE_HOLDING, Mode, RefusedError
from policy_core.errors import CggtError


def run(options: argparse.Namespace) -> None:
    with GraphClient(options.namespace) as client:
        client.wait_for("the arm node (is the graph running?)", lambda: client.arm, 10)
        if client.arm["holding"] == "True":
            raise RefusedError(f"the hand holds an object. {WHILE_HOLDING}")
        if client.arm["mode"] != Mode.READY:
            raise RefusedError(f"the arm is {client.arm['message']}. Run `cggt-robot home` first")
        selector = Selector(client)
        if doubt := selector.select((options.x, options.y, options.z), options.place):
            selector.withdraw()  # Or a later click would start with half of this request.
            raise RefusedError(doubt)
        end = client.run(names.START)
        if end.cause != (PLACED if options.place else LIFTED):
            raise CggtError(f"{end.mode}: {end.cause}")
        print(end.cause)
