"""`cggt-robot pick`: select an object, start, and report the outcome that the arm gives."""

import argparse

from cggt_robot import names
from cggt_robot.client.graph_client import GraphClient
from cggt_robot.client.selector import Selector
from cggt_robot.status.codes import WHILE_HOLDING, Code, Mode, RefusedError, StopError


def run(options: argparse.Namespace) -> None:
    with GraphClient(options.namespace) as client:
        if (arm := client.arm).holding:
            raise RefusedError(f"the hand holds an object. {WHILE_HOLDING}", Code.HOLDING)
        if arm.mode != Mode.READY:
            raise RefusedError(
                f"the arm is {arm.message}. Run `cggt-robot home` first", Code.NOT_HOME
            )
        selector = Selector(client)
        if doubt := selector.select((options.x, options.y, options.z), options.place):
            selector.withdraw()  # Or a later click would start with half of this request.
            raise RefusedError(*doubt)
        end = client.run(names.START)
        if end.cause.code != (Code.PLACED if options.place else Code.LIFTED):
            raise StopError(*end.cause.prefixed(str(end.mode)))
        print(end.cause)
