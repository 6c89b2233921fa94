"""Tells a launch file what to start. `ros2` runs the system's Python, which lacks our packages.

The request comes as JSON on standard input, and the plan leaves as JSON on standard output.
`cggt_bringup.plan` is the other end.
"""

from __future__ import annotations

import json
import posixpath
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cggt_robot.description import robot_description
from cggt_robot.graph import NodeSpec, load_cell, network_environment, real_graph
from cggt_robot.parameter_file import parameter_text, typed_like, with_parameter_file
from policy_core.errors import InputError, run_command, unknown

Graph = Callable[..., tuple[list[NodeSpec], dict[str, str]]]
"""Arguments -> the nodes, and for each argument that they have no use for, why."""

_SHARED = ("namespace", "parameters", "rviz", "tf", "open_network")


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
    values = defaults | {name: _argument(name, text, defaults) for name, text in given.items()}
    changed = [name for name in values if values[name] != defaults[name]]
    namespace = _namespace(outer_namespace, values["namespace"])
    nodes, unused = graph(**{name: values[name] for name in values if name not in _SHARED})
    warnings = [
        f"{name}:={given[name]} is not used: {unused[name]}" for name in changed if name in unused
    ]
    nodes += _viewers(nodes[-1].parameters, Path(share), tf=values["tf"], rviz=values["rviz"])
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
        raise InputError(f"a namespace is words of letters, digits and _, joined by /, not '{own}'")
    return namespace or "/"


def _viewers(arm: dict[str, Any], share: Path, *, tf: bool, rviz: bool) -> list[NodeSpec]:
    timed, nodes = {"use_sim_time": arm.get("use_sim_time", False)}, []
    if tf:
        cell = load_cell(arm["checkpoint"], arm["cell"])[1]
        urdf = robot_description(cell, share / "urdf/cell.urdf.xacro")
        name = "robot_state_publisher"
        nodes.append(NodeSpec(name, name, name, timed | {"robot_description": urdf}))
    if rviz:
        nodes.append(NodeSpec("rviz2", "rviz2", "rviz2", timed))
    return nodes


def real_cell(**arguments: Any) -> tuple[list[NodeSpec], dict[str, str]]:
    camera, unused = arguments["camera"].lower(), {}
    if camera != "bag":
        unused["bag"] = "it needs camera:=bag"
    if camera in ("bag", "external"):
        unused["serial"] = f"camera:={camera} opens no camera"
    if arguments["calibrating"]:
        unused["cell"] = "calibrating:=true reads no cell file"
    return real_graph(**arguments), unused


def main() -> int:
    return answer(real_cell, "robot")


if __name__ == "__main__":
    sys.exit(main())
