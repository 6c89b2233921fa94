"""What both launch files share."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_share_directory
from launch.actions import DeclareLaunchArgument, OpaqueFunction, SetEnvironmentVariable
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from cggt_robot.description import robot_description
from cggt_robot.graph import NodeSpec, load_cell, network_environment
from launch import LaunchContext, LaunchDescription
from policy_core.errors import InputError, choose

Arguments = dict[str, tuple[Any, str]]
"""Name -> default and description. The default's type is the argument's."""

_SHARED: Arguments = {
    "checkpoint": ("Lift", "A checkpoint file, a run folder, or a task with a shipped checkpoint"),
    "namespace": ("", "Moves every topic and service"),
    "parameters": ("", "A ROS parameter file, like config/parameters.yaml"),
    "rviz": (True, "Start RViz"),
    "tf": (True, "Start robot_state_publisher, which RViz needs"),
    "open_network": (False, "Let any machine that reaches this one see the graph and move the arm"),
}


def describe(build: Callable[..., list[NodeSpec]], own: Arguments) -> LaunchDescription:
    arguments = own | _SHARED

    def actions(context: LaunchContext) -> list[Any]:
        given = context.launch_configurations
        values = {
            name: _parse(name, given[name], default) for name, (default, _) in arguments.items()
        }
        nodes = build(checkpoint=values["checkpoint"], **{name: values[name] for name in own})
        environment = network_environment(values["open_network"])
        return [
            *(SetEnvironmentVariable(*pair) for pair in environment.items()),
            *_nodes(nodes, values),
        ]

    declared = [
        DeclareLaunchArgument(name, default_value=_text(default), description=description)
        for name, (default, description) in arguments.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=actions)])


def _nodes(nodes: list[NodeSpec], values: dict[str, Any]) -> list[Node]:
    share, arm = Path(get_package_share_directory("cggt_bringup")), nodes[-1].parameters
    timed = {"use_sim_time": arm.get("use_sim_time", False)}
    if values["tf"]:
        urdf = robot_description(
            load_cell(arm["checkpoint"], arm["cell"])[1], share / "urdf/cell.urdf.xacro"
        )
        name = "robot_state_publisher"
        nodes = [*nodes, NodeSpec(name, name, name, timed | {"robot_description": urdf})]
    if values["rviz"]:
        nodes = [*nodes, NodeSpec("rviz2", "rviz2", "rviz2", timed)]
    files = [Path(values["parameters"]).expanduser()] if values["parameters"] else []
    if files and not files[0].is_file():
        raise InputError(f"the parameter file {files[0]} does not exist")
    return [
        Node(
            package=node.package,
            executable=node.executable,
            name=node.name,
            namespace="/".join(filter(None, (values["namespace"], node.namespace))),
            # Typed, or launch would read a serial number as an integer and a path as YAML.
            parameters=[
                {k: ParameterValue(v, value_type=type(v)) for k, v in node.parameters.items()},
                *files,
            ],
            arguments=["-d", str(share / "config/cggt.rviz")] if node.package == "rviz2" else [],
            output="screen",
        )
        for node in nodes
    ]


def _text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _parse(name: str, text: str, default: Any) -> Any:
    if isinstance(default, bool):
        return choose(f"value of {name}", text, ("true", "false")) == "true"
    try:
        return type(default)(text)
    except ValueError:
        raise InputError(f"{name} must be a number like {default}, not '{text}'") from None
