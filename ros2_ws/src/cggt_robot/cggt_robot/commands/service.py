"""The commands that each call one of the arm's services."""

import argparse

from cggt_robot import names
from cggt_robot.client import GraphClient

_SERVICES = {
    "start": names.START,
    "stop": names.STOP,
    "recover": names.RECOVER,
    "disarm": names.DISARM,
}


def run(options: argparse.Namespace) -> None:
    with GraphClient(options.namespace) as client:
        if options.command == "home":
            client.home()
            print(client.arm["mode"])
        elif options.command in ("grip", "release"):
            client.move_fingers(closed=options.command == "grip")
            print("closed" if options.command == "grip" else "open")
        else:
            print(client.call(_SERVICES[options.command]))
