"""Which nodes run, with which parameters. The launch files and `cggt-demo` both start from here."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cggt_robot.camera.streams import DEPTH_SIZE, FRAMES_PER_SECOND, colour_size
from cggt_robot.joysticks import JOYSTICKS
from policy_core.errors import InputError, choose
from policy_core.io.cell import Cell
from policy_core.io.checkpoint import Checkpoint
from policy_core.runtime.parts import check_fits
from policy_core.spec import PolicySpec

CAMERAS = ("pyrealsense2", "realsense-ros", "bag", "external")
OPEN_NETWORK = "CGGT_OPEN_NETWORK"


@dataclass(frozen=True)
class NodeSpec:
    package: str
    executable: str
    name: str
    parameters: dict[str, Any] = field(default_factory=dict)
    namespace: str = ""

    @property
    def module(self) -> str:
        return f"{self.package}.nodes.{self.executable}"


def network_environment(is_open: bool | None = None) -> dict[str, str]:
    """Environment variables that keep ROS on this machine, unless the user has opened it."""
    if is_open is None:
        is_open = os.environ.get(OPEN_NETWORK) == "1"
    if is_open:
        return {OPEN_NETWORK: "1"}
    return {
        OPEN_NETWORK: "0",
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "ROS_STATIC_PEERS": "",
        "FASTRTPS_DEFAULT_PROFILES_FILE": str(Path(__file__).parents[1] / "fastdds.xml"),
    }


def load_cell(checkpoint: str, cell_file: str) -> tuple[PolicySpec, Cell]:
    """A checkpoint's spec and a cell that it fits. With no file, the cell it was trained for."""
    spec = Checkpoint.read(checkpoint).spec
    cell = Cell.read(Path(cell_file).expanduser()) if cell_file else Cell.trained_for(spec)
    check_fits(cell, spec)
    return spec, cell


def perception_nodes(shared: dict[str, Any]) -> list[NodeSpec]:
    """Everything between the camera's topics and the arm."""
    clock = {name: value for name, value in shared.items() if name == "use_sim_time"}
    return [
        NodeSpec("cggt_robot", name, f"cggt_{name}", parameters)
        for name, parameters in (("depth", clock), ("policy", shared), ("watchdog", shared))
    ]


def recorder_node(faults: str) -> NodeSpec:
    return NodeSpec("cggt_robot", "recorder", "cggt_recorder", {"faults": faults})


def jobs_node(arm: NodeSpec) -> NodeSpec:
    """It needs cggt_interfaces, which only a colcon workspace has."""
    names = ("checkpoint", "cell", "use_sim_time")
    parameters = {name: value for name, value in arm.parameters.items() if name in names}
    return NodeSpec("cggt_robot", "jobs", "cggt_jobs", parameters)


def teleop_nodes(joystick: str) -> list[NodeSpec]:
    """The device's ROS driver, and the node that reads it."""
    name = choose("joystick", joystick, JOYSTICKS)
    package, executable = JOYSTICKS[name][:2]
    return [
        NodeSpec(package, executable, executable),
        NodeSpec("cggt_robot", "teleop", "cggt_teleop", {"joystick": name}),
    ]


def view_node(package: str, port: int, control: bool) -> NodeSpec:
    """cggt_sim's has the simulator's controls too."""
    return NodeSpec(package, "view", "cggt_view", {"port": port, "control": control})


def real_graph(
    *,
    checkpoint: str,
    cell: str,
    robot_ip: str,
    camera: str = "pyrealsense2",
    serial: str = "",
    bag: str = "",
    bag_camera: str = "",
    dry_run: bool = False,
    calibrating: bool = False,
    realtime: bool = True,
) -> list[NodeSpec]:
    camera = choose("camera", camera, CAMERAS)
    if not robot_ip:
        raise InputError("robot_ip is required: the address of the Franka's control unit")
    if camera == "bag" and not (bag and dry_run):
        raise InputError(
            "camera:=bag needs bag:=FOLDER and dry_run:=true: a recording cannot guide a real arm"
        )
    if not (cell or calibrating):
        raise InputError("cell is required. To measure one, launch with calibrating:=true")
    shared = {"checkpoint": checkpoint, "cell": "" if calibrating else cell}
    load_cell(checkpoint, shared["cell"])
    arm: dict[str, Any] = {
        "robot_ip": robot_ip,
        "dry_run": dry_run or calibrating,
        "realtime": realtime,
    }
    arm["calibrating"] = calibrating
    serial = serial.strip("_'\"")  # As people guard one from being read as a number.
    return [
        *(
            []
            if camera == "external"
            else [_camera_node(camera, serial, bag, bag_camera, sharp=calibrating)]
        ),
        *([] if calibrating else perception_nodes(shared)),
        NodeSpec("cggt_robot", "arm", "cggt_arm", shared | arm),
    ]


def _camera_node(camera: str, serial: str, bag: str, bag_camera: str, *, sharp: bool) -> NodeSpec:
    if camera == "bag":
        return NodeSpec("cggt_robot", "bag", "cggt_bag", {"bag": bag, "camera": bag_camera})
    if camera == "pyrealsense2":
        return NodeSpec("cggt_robot", "camera", "cggt_camera", {"serial": serial, "sharp": sharp})
    parameters = {
        "serial_no": serial,
        "align_depth.enable": True,
        "enable_sync": True,
        "enable_infra1": False,
        "enable_infra2": False,
        "enable_gyro": False,  # The node's own default is on, which needs udev rules.
        "enable_accel": False,
        "publish_tf": False,
        "rgb_camera.color_profile": _profile(*colour_size(sharp)),
        "rgb_camera.auto_exposure_priority": False,  # Or dim light lowers the frame rate.
        "depth_module.depth_profile": _profile(*DEPTH_SIZE),
    }
    return NodeSpec("realsense2_camera", "realsense2_camera_node", "camera", parameters, "camera")


def _profile(width: int, height: int) -> str:
    return f"{width}x{height}x{FRAMES_PER_SECOND}"
