"""franky-sim's FR3 at a table with objects on it, speaking libfranka's protocol on loopback."""

from __future__ import annotations

import signal
import time
from multiprocessing.connection import Connection
from typing import Any
from xml.etree import ElementTree

import numpy as np
from franky_sim import SimulationServer
from franky_sim.base_simulator import RobotParameters
from franky_sim.mujoco_simulator import MujocoSimulator

from cggt_robot.arm.impedance import HOME_POSTURE
from cggt_sim.graph import FRANKY_SIM_ADDRESS
from cggt_sim.plants import Plant
from cggt_sim.worlds import Score, set_object_mass
from cggt_sim.worlds.cube import Cube
from cggt_sim.worlds.franky_modes import RobotModes
from cggt_sim.worlds.referee import Referee
from cggt_sim.worlds.replica import Replica
from policy_core.geometry.hand import FRANKA_HAND
from policy_core.geometry.world import TABLE_Z
from sim_training.pick.objects.tabletop import Tabletop

_STEP = 0.001
_STEPS_PER_TEST = 20
# In the home posture the fingers are 9 cm over the table, where a tall object may stand.
_OVER_THE_OBJECTS = np.array([0, -0.11, 0, -2.58, 0, 2.47, np.pi / 4])
# MuJoCo's friction is otherwise viscous, so that a tapered object creeps out of any grip.
_DRY_FRICTION = {"cone": "elliptic", "impratio": "10", "noslip_iterations": "3"}

Scenery = Cube | Tabletop | Replica


def build_simulator(
    table_centre: np.ndarray, extra_length: float, scenery: Scenery
) -> MujocoSimulator:
    """`table_centre` is the middle of the table's top, and `extra_length` the fingers'."""
    simulator, (*across, along) = MujocoSimulator(), RobotParameters().ee_tcp_xyz
    in_desk = RobotParameters(ee_tcp_xyz=(*across, along + extra_length))
    posture = HOME_POSTURE if isinstance(scenery, Cube) else _OVER_THE_OBJECTS
    simulator.add_robot(posture.tolist(), FRANKA_HAND.opening, in_desk)
    for finger in simulator.worldbody.findall(".//body[@name='robot0_hand']/body"):
        *across, along = map(float, finger.get("pos").split())
        finger.set("pos", " ".join(map(str, (*across, along + extra_length))))
    world, (x, y, z) = simulator.worldbody, table_centre
    world.findall("geom")[0].set("pos", f"0 0 {z - TABLE_Z}")
    table = {"type": "box", "size": "0.4 0.4 0.025", "pos": f"{x} {y} {z - 0.025}"}
    if not isinstance(scenery, Replica):  # It brings its own.
        ElementTree.SubElement(world, "geom", table, name="table", group="1", rgba="0.85 0.8 0.7 1")
    scenery.add_to(simulator.scene)
    simulator.scene.findall("option")[0].attrib.update(_DRY_FRICTION)
    simulator.scene.findall("visual/headlight")[0].set("ambient", "0.2 0.2 0.2")
    return simulator


class Server:
    def __init__(
        self,
        table_centre: np.ndarray,
        extra_length: float,
        scenery: Scenery,
        plant: Plant,
        object_mass: float,
    ) -> None:
        """An `object_mass` other than 0 is every object's, in kilograms."""
        self._scenery, self._is_linked = scenery, True
        simulator = build_simulator(table_centre, extra_length, scenery)
        for number, joint in enumerate(zip(plant.friction, plant.rotor_inertia, strict=True), 1):
            element = simulator.worldbody.find(f".//joint[@name='robot0_fr3_joint{number}']")
            element.attrib.update(frictionloss=str(joint[0]), armature=str(joint[1]))
        inertial = simulator.worldbody.find(".//body[@name='robot0_hand']/inertial")
        inertial.set("mass", str(float(inertial.get("mass")) + plant.payload))
        simulator.init()
        self._server = SimulationServer(simulator, [FRANKY_SIM_ADDRESS])
        self._server.init()
        model, self._data = simulator.model, simulator.data
        self._model = model
        self._force_offset = plant.payload * model.opt.gravity + plant.force_bias
        if object_mass:
            set_object_mass(model, object_mass)
        scenery.prepare(model)
        scenery.speed_up(model)
        hand, table = model.body("robot0_hand").id, model.geom("table").id
        self._referee = Referee(model, self._data, hand, table)
        self._modes = RobotModes(self._server.robot_servers[0])
        self.place(0)

    def step(self) -> None:
        if not self._is_linked:
            time.sleep(_STEP)
            self._data.time += _STEP
            return
        self._server.run_once()
        if round(self.time / _STEP) % _STEPS_PER_TEST == 0:
            self._is_done = self._scenery.is_done(self._data)
        self._referee.watch(_STEP, self._is_done)
        self._modes.feel(self._referee.force + self._force_offset)
        self._modes.squeeze()

    @property
    def time(self) -> float:
        return float(self._data.time)

    def snapshot(self) -> tuple[float, np.ndarray, Score]:
        return self.time, self._data.qpos.copy(), self._referee.score

    def place(self, seed: int) -> None:
        self._scenery.place(self._model, self._data, np.random.default_rng(seed))
        self._is_done = False
        self._referee.restart()

    def lay(self, poses: dict[str, np.ndarray]) -> None:
        """A replica's objects, by their names."""
        for name, pose in poses.items():
            self._data.joint(name).qpos, self._data.joint(name).qvel = pose, 0
        self.judge(False)
        self.place(0)

    def judge(self, is_done: bool) -> None:
        assert isinstance(self._scenery, Replica)
        self._scenery.is_solved = is_done

    def inject(self, fault: str) -> None:
        self._is_linked = fault != "link_loss"
        self._referee.inject(fault)
        self._modes.inject(fault)


def serve(pipe: Connection, *arguments: Any) -> None:
    """Step for ever, and answer the cell between steps. Drawing here would time the client out."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        server = Server(*arguments)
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
