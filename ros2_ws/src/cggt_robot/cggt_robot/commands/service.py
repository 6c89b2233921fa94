"""The commands that each ask the arm for one thing."""

import argparse

from cggt_robot import names
from cggt_robot.client.graph_client import GraphClient
from cggt_robot.status.codes import WHILE_HOLDING, Code

_SERVICES = {"start": names.START, "stop": names.STOP, "disarm": names.DISARM}
_MOTIONS = {
    "home": GraphClient.home,
    "put-back": GraphClient.put_back,
    "recover": GraphClient.recover,
}


def run(options: argparse.Namespace) -> None:
    with GraphClient(options.namespace) as client:
        if options.command in _MOTIONS:
            end = _MOTIONS[options.command](client)
            is_holding = end.cause.code == Code.HOME_WITH_OBJECT
            print(f"{end.cause}. {WHILE_HOLDING}" if is_holding else end.mode)
        elif options.command in ("grip", "release"):
            client.move_fingers(closed=options.command == "grip")
            print("closed" if options.command == "grip" else "open")
        else:
            print(client.call(_SERVICES[options.command]))
