"""What both launch files share."""

from __future__ import annotations

import signal
import sys
import tempfile
from pathlib import Path
from typing import Any

from launch.actions import (
    DeclareLaunchArgument,
    EmitEvent,
    OpaqueFunction,
    RegisterEventHandler,
    SetEnvironmentVariable,
)
from launch.event_handlers import OnShutdown
from launch.events import Shutdown, matches_action
from launch.events.process import SignalProcess
from launch.logging import get_logger, launch_config
from launch_ros.actions import Node

from cggt_bringup.plan import SHARED, Arguments, ask_for_plan, is_typed, prefix
from launch import LaunchContext, LaunchDescription


def describe(package: str, launch_file: str, own: Arguments) -> LaunchDescription:
    """The graph that a package's `launch_plan` command gives for the arguments."""
    arguments = own | SHARED

    def actions(context: LaunchContext) -> list[Any]:
        given, typed = context.launch_configurations, is_typed(Path(launch_file), sys.argv)
        out = tempfile.mkdtemp(prefix="parameters-", dir=launch_config.log_dir)
        plan = ask_for_plan(package, arguments, given, out, typed=typed)
        for warning in plan["warnings"]:
            get_logger("cggt").warning(warning)
        nodes = [
            Node(
                **node,
                exec_name=node["executable"],
                prefix=prefix(node["executable"], given),
                output="screen",
            )
            for node in plan["nodes"]
        ]
        return [
            *(SetEnvironmentVariable(*pair) for pair in plan["environment"].items()),
            RegisterEventHandler(OnShutdown(on_shutdown=lambda *now: _interrupt(nodes, *now))),
            *nodes,
        ]

    declared = [
        DeclareLaunchArgument(name, default_value=_text(default), description=description)
        for name, (default, description) in arguments.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=actions)])


def _interrupt(nodes: list[Node], event: Shutdown, context: LaunchContext) -> list[EmitEvent]:
    """In a terminal launch takes any SIGINT for Ctrl-C, which the nodes would have had too.

    After a `kill -INT` they have not, and the arm would go on for five seconds.
    """
    if context.noninteractive or not event.due_to_sigint:
        return []
    return [
        EmitEvent(
            event=SignalProcess(signal_number=signal.SIGINT, process_matcher=matches_action(node))
        )
        for node in nodes
        if "pid" in (node.process_details or {})
    ]


def _text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
