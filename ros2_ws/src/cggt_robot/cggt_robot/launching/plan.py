"""Tells a launch file what to start. `ros2` runs the system's Python, which lacks our packages.

The request comes as JSON on standard input, and the plan leaves as JSON on standard output.
`cggt_bringup.plan` is the other end.
"""

from __future__ import annotations

import importlib.util
import json
import posixpath
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cggt_robot.launching.graph import (
    NodeSpec,
    jobs_node,
    load_cell,
    network_environment,
    real_graph,
    recorder_node,
    teleop_nodes,
    view_node,
)
from cggt_robot.launching.parameter_file import parameter_text, typed_like, with_parameter_file
from cggt_robot.names import VIEW_PORT
from cggt_robot.viz.description import robot_description
from policy_core.errors import InputError, run_command, unknown

Graph = Callable[..., tuple[list[NodeSpec], dict[str, str]]]
"""Arguments -> the nodes, and for each argument that they have no use for, why."""

_OFF = ("", "none", "false")
_SHARED = ("namespace", "parameters", "rviz", "tf", "open_network")
_OPERATORS: dict[str, Any] = {
    "view": False,
    "view_control": False,
    "view_port": VIEW_PORT,
    "faults": "none",
    "teleop": "none",
}


def make_plan(
    graph: Graph,
    *,
    defaults: dict[str, Any],
    given: dict[str, str],
    outer_namespace: str,
    share: str,
    out: str,
) -> dict[str, Any]:
    """`share` is cggt_bringup's folder, and `out` takes the nodes' parameter files."""
    defaults = _OPERATORS | defaults
    values = defaults | {name: _argument(name, text, defaults) for name, text in given.items()}
    changed = [name for name in values if values[name] != defaults[name]]
    namespace = _namespace(outer_namespace, values["namespace"])
    own = {name: values[name] for name in values if name not in (*_SHARED, *_OPERATORS)}
    nodes, unused = graph(**own)
    if not values["view"]:
        unused |= dict.fromkeys(("view_control", "view_port"), "it needs view:=true")
    warnings = [
        f"{name}:={given[name]} is not used: {unused[name]}" for name in changed if name in unused
    ]
    nodes += _viewers(nodes[-1], values)
    if values["parameters"]:
        file = Path(values["parameters"]).expanduser()
        nodes, about_file = with_parameter_file(nodes, file, namespace, changed)
        warnings += about_file
    for node in nodes:
        Path(out, f"{node.name}.yaml").write_text(parameter_text(node.parameters), "utf-8")
    return {
        "environment": network_environment(values["open_network"]),
        "warnings": warnings,
        "nodes": [
            {
                "package": node.package,
                "executable": node.executable,
                "name": node.name,
                "namespace": posixpath.normpath(posixpath.join(namespace, node.namespace)),
                "parameters": [str(Path(out, f"{node.name}.yaml"))],
                "arguments": ["-d", f"{share}/config/cggt.rviz"] if node.name == "rviz2" else [],
                "ros_arguments": _tf_remappings(namespace),
            }
            for node in nodes
        ],
    }


def answer(graph: Graph, role: str) -> int:
    return run_command(
        lambda: json.dump(make_plan(graph, **json.load(sys.stdin)), sys.stdout), role
    )


def _argument(name: str, text: str, defaults: dict[str, Any]) -> Any:
    if name not in defaults:
        raise InputError(unknown("argument", name, defaults))
    return typed_like(defaults[name], name, text.strip())


def _namespace(outer: str, own: str) -> str:
    namespace = posixpath.join("/", outer, own).rstrip("/")
    if not re.fullmatch(r"(/[A-Za-z_]\w*)*", namespace, re.ASCII):
        raise InputError(
            f"a namespace must be words of letters, digits and _, joined by /, not '{own}'"
        )
    return namespace or "/"


def _tf_remappings(namespace: str) -> list[str]:
    """tf2 names its topics absolutely, so a namespace alone would leave two graphs one tree."""
    rules = (f"/{topic}:={posixpath.join(namespace, topic)}" for topic in ("tf", "tf_static"))
    return [word for rule in rules for word in ("--remap", rule)]


def _viewers(arm: NodeSpec, values: dict[str, Any]) -> list[NodeSpec]:
    timed, nodes = {"use_sim_time": arm.parameters.get("use_sim_time", False)}, []
    if values["faults"].lower() not in _OFF and not values.get("calibrating"):
        nodes.append(recorder_node(values["faults"]))
    if importlib.util.find_spec("cggt_interfaces") and not values.get("calibrating"):
        nodes.append(jobs_node(arm))
    if values["teleop"].lower() not in _OFF:
        nodes += teleop_nodes(values["teleop"])
    if values["view"]:
        nodes.append(view_node(arm.package, values["view_port"], values["view_control"]))
    if values["tf"]:
        urdf = robot_description(load_cell(arm.parameters["checkpoint"], arm.parameters["cell"])[1])
        name = "robot_state_publisher"
        nodes.append(NodeSpec(name, name, name, timed | {"robot_description": urdf}))
    if values["rviz"]:
        nodes.append(NodeSpec("rviz2", "rviz2", "rviz2", timed))
    return nodes


def real_cell(**arguments: Any) -> tuple[list[NodeSpec], dict[str, str]]:
    camera, unused = arguments["camera"].lower(), {}
    if camera != "bag":
        unused["bag"] = unused["bag_camera"] = "it needs camera:=bag"
    if camera in ("bag", "external"):
        unused["serial"] = f"camera:={camera} opens no camera"
    if arguments["calibrating"]:
        unused["cell"] = "calibrating:=true reads no cell file"
        unused["faults"] = "calibrating:=true records nothing"
    return real_graph(**arguments), unused


def main() -> int:
    return answer(real_cell, "robot")


if __name__ == "__main__":
    sys.exit(main())
