"""`cggt-robot start`, `stop`, `home` and `recover`."""

import argparse

from cggt_robot import names
from cggt_robot.client import GraphClient

_SERVICES = {"start": names.START, "stop": names.STOP, "recover": names.RECOVER}


def run(options: argparse.Namespace) -> None:
    with GraphClient(options.namespace) as client:
        if options.command == "home":
            client.home()
            print(client.arm["mode"])
        else:
            print(client.call(_SERVICES[options.command]))
