"""`cggt-robot view`: the view's node, beside a graph that was started without it."""

import argparse

from cggt_robot.nodes.base import run_node
from cggt_robot.nodes.view import ViewNode


def run(options: argparse.Namespace) -> int:
    arguments = ["--ros-args", "--remap", f"__ns:=/{options.namespace.lstrip('/')}"]
    return run_node(lambda: ViewNode(options.port, options.control), arguments)
