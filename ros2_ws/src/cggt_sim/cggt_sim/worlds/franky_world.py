"""Watches franky-sim, which runs in a process of its own at whatever pace it can."""

from __future__ import annotations

import multiprocessing
from xml.etree import ElementTree

import mujoco
import numpy as np

from cggt_sim.plants import Plant
from cggt_sim.worlds import Score, franky_server
from cggt_sim.worlds.cube import Cube
from cggt_sim.worlds.replica import Replica
from policy_core.errors import CggtError
from policy_core.geometry.camera import Intrinsics
from policy_core.geometry.pose import Pose
from policy_core.io.cell import Cell, mounting_of
from policy_core.safety import Target
from policy_core.spec import PolicySpec
from sim_training.pick.objects.tabletop import Tabletop
from sim_training.simulator.renderers import FastRenderer, Picture


class FrankyWorld:
    def __init__(
        self,
        spec: PolicySpec,
        cell: Cell,
        spawn: float,
        plant: Plant,
        table: Tabletop | Replica | None = None,
        object_mass: float = 0.0,
    ) -> None:
        """Without a `table` of objects, there is Lift's cube."""
        mounting = mounting_of(spec)
        world = cell.world_in_base(mounting)
        centre = world.apply((0, 0, mounting.table_z))
        if isinstance(table, Tabletop):
            table.origin = world.position
        self._scenery = table or Cube(centre, spawn)
        built = (centre, cell.fingers.extra_length, self._scenery)
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        arguments = (far_end, *built, plant, object_mass)
        self._process = context.Process(target=franky_server.serve, args=arguments, daemon=True)
        self._process.start()
        far_end.close()
        scene = franky_server.build_simulator(*built).scene
        xml = ElementTree.tostring(scene, encoding="unicode")
        self.model = mujoco.MjModel.from_xml_string(xml)
        self.data = mujoco.MjData(self.model)
        self._renderer = FastRenderer(self.model, self.data)
        self._receive()

    def advance(self, seconds: float, target: Target | None, payload: float = 0.0) -> float:
        before = self._time
        self._pipe.send(("snapshot_at", before + seconds))
        self._receive()
        return self._time - before

    def arm_state(self) -> None:
        return None

    def render(self, camera: Pose, intrinsics: Intrinsics) -> Picture:
        mujoco.mj_kinematics(self.model, self.data)
        mujoco.mj_camlight(self.model, self.data)
        return self._renderer.render_from(camera, intrinsics)

    def place(self, seed: int) -> None:
        """Here as well, so that the next picture and the objects' own record show it."""
        self._pipe.send(("place", seed))
        self._scenery.place(self.model, self.data, np.random.default_rng(seed))
        self._score = Score()

    def inject(self, fault: str) -> None:
        self._pipe.send(("inject", fault))

    def score(self) -> Score:
        return self._score

    def close(self) -> None:
        self._process.kill()
        self._process.join()

    def _receive(self) -> None:
        try:
            answer = self._pipe.recv()
        except (EOFError, ConnectionError):
            raise CggtError("franky-sim's process has died") from None
        if isinstance(answer, str):
            raise CggtError(answer)
        self._time, self.data.qpos[:], self._score = answer
