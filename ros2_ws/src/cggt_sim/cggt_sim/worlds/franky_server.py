"""franky-sim's FR3 at a table with a cube, speaking libfranka's protocol on loopback.

franky-sim reports no external force and has no reflexes, so both are added here.
"""

from __future__ import annotations

import signal
import time
from multiprocessing.connection import Connection
from typing import Any
from xml.etree import ElementTree

import mujoco
import numpy as np
from franky_sim import SimulationServer
from franky_sim.franka_robot_protocol import (
    AutomaticErrorRecoveryCommand,
    BaseCommand,
    MoveStatus,
    RobotCommand,
)
from franky_sim.franka_robot_state import RobotMode
from franky_sim.mujoco_simulator import MujocoSimulator

from cggt_robot.arm.franka import HOME_POSTURE
from cggt_sim.graph import FRANKY_SIM_ADDRESS
from cggt_sim.worlds import Score, fault_force
from cggt_sim.worlds.contacts import table_force

CUBE_HALF_SIZE = 0.021
_LIFTED = 0.04  # robosuite's test: the cube's centre this far above the table.
_CARTESIAN_REFLEX = 7  # Its place among libfranka's error flags.
_STEP = 0.001
_FORCE_FILTER = 0.1  # Share of each new reading: about 10 ms, like the robot's own estimate.


def build_simulator(table_centre: np.ndarray) -> MujocoSimulator:
    """`table_centre` is the middle of the table's top, in the base frame."""
    simulator = MujocoSimulator()
    simulator.add_robot(HOME_POSTURE.tolist(), initial_hand_width=0.08)
    world, (x, y, z) = simulator.worldbody, table_centre
    world.findall("geom")[0].set("pos", f"0 0 {z - 0.8}")
    table = {"type": "box", "size": "0.4 0.4 0.025", "pos": f"{x} {y} {z - 0.025}"}
    ElementTree.SubElement(world, "geom", table, name="table", group="1", rgba="0.85 0.8 0.7 1")
    cube = ElementTree.SubElement(world, "body", name="cube", pos=f"{x} {y} {z + CUBE_HALF_SIZE}")
    ElementTree.SubElement(cube, "freejoint", name="cube")
    shape = {"type": "box", "size": f"{CUBE_HALF_SIZE} " * 3, "condim": "4", "solref": "0.01 1"}
    ElementTree.SubElement(cube, "geom", shape, group="1", rgba="0.2 0.45 0.8 1")
    simulator.scene.findall("option")[0].attrib.update(cone="elliptic", impratio="10")
    simulator.scene.findall("visual/headlight")[0].set("ambient", "0.2 0.2 0.2")
    return simulator


class Server:
    _score: Score

    def __init__(self, table_centre: np.ndarray, reflex_force: float) -> None:
        self._table_centre, self._reflex_force = table_centre, reflex_force
        self._simulator = build_simulator(table_centre)
        self._simulator.init()
        self._server = SimulationServer(self._simulator, [FRANKY_SIM_ADDRESS])
        self._server.init()
        self._model, self._data = self._simulator.model, self._simulator.data
        self._link = self._server.robot_servers[0]
        self._hand, self._cube = self._model.body("robot0_hand").id, self._data.joint("cube")
        self._arm_bodies = self._model.body_rootid == self._model.body_rootid[self._hand]
        self._table = self._model.geom("table").id
        self._force, self._has_reflex, self._is_linked = np.zeros(3), False, True
        self._link._get_state_bytes = self._state_bytes
        acknowledge = AutomaticErrorRecoveryCommand.handle

        def recover(command: Any, server: Any) -> None:
            self._has_reflex = False
            acknowledge(command, server)

        AutomaticErrorRecoveryCommand.handle = recover
        self.place(np.zeros(3))

    def step(self) -> None:
        if not self._is_linked:
            time.sleep(_STEP)
            self._data.time += _STEP
            return
        self._server.run_once()
        mujoco.mj_rnePostConstraint(self._model, self._data)
        force = self._data.cfrc_ext[self._arm_bodies, 3:].sum(0)
        self._force += _FORCE_FILTER * (force - self._force)
        newtons = float(np.linalg.norm(self._force))
        if newtons > self._reflex_force:
            self._reflex()
        is_lifted = self._cube.qpos[2] > self._table_centre[2] + _LIFTED
        on_table = table_force(self._model, self._data, self._table)
        self._score = self._score.after(_STEP, is_lifted, newtons, on_table)

    @property
    def time(self) -> float:
        return float(self._data.time)

    def snapshot(self) -> tuple[float, np.ndarray, Score]:
        return self.time, self._data.qpos.copy(), self._score

    def place(self, x_y_yaw: np.ndarray) -> None:
        x, y, yaw = x_y_yaw
        self._cube.qpos[:3] = self._table_centre + np.array([x, y, CUBE_HALF_SIZE])
        self._cube.qpos[3:], self._cube.qvel = (np.cos(yaw / 2), 0, 0, np.sin(yaw / 2)), 0
        self._score = Score()

    def inject(self, fault: str) -> None:
        self._data.xfrc_applied[self._hand, :3] = fault_force(fault)
        self._is_linked = fault != "link_loss"
        if fault == "reflex":
            self._reflex()

    def _reflex(self) -> None:
        motion = self._link.current_motion_id
        if motion and not self._has_reflex:
            self._has_reflex = True
            self._link.stop_motion(send_preemption_signal=False)
            self._link.reset_current_motion_id()
            BaseCommand.send_response(
                self._link._tcp_socket, RobotCommand.kMove, motion, MoveStatus.kReflexAborted
            )

    def _state_bytes(self) -> bytes:
        changes: dict[str, Any] = {"O_F_ext_hat_K": (*-self._force, 0.0, 0.0, 0.0)}
        if self._has_reflex:
            flags = tuple(index == _CARTESIAN_REFLEX for index in range(41))
            changes |= {"robot_mode": RobotMode.kReflex, "errors": flags, "reflex_reason": flags}
        return self._link.robot_state.replace(**changes).pack_state()


def serve(pipe: Connection, table_centre: np.ndarray, reflex_force: float) -> None:
    """Step for ever, and answer the cell between steps. Drawing here would time the client out."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        server = Server(table_centre, reflex_force)
    except (OSError, RuntimeError, ValueError) as error:
        pipe.send(f"franky-sim cannot listen on {FRANKY_SIM_ADDRESS}: {error}")
        return
    wanted_at: float | None = 0.0
    try:
        while True:
            server.step()
            if wanted_at is None and pipe.poll():
                request, value = pipe.recv()
                if request == "snapshot_at":
                    wanted_at = value
                else:
                    getattr(server, request)(value)
            if wanted_at is not None and server.time >= wanted_at:
                pipe.send(server.snapshot())
                wanted_at = None
    except (EOFError, BrokenPipeError):
        return
