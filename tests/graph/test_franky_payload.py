"""The supervisor and the real franky client, with a scripted grasp of franky-sim's cube."""

import contextlib
import dataclasses

import numpy as np
import pytest

from cggt_robot.arm.franka import Franka
from cggt_robot.arm.liveness import Timing
from cggt_robot.arm.supervisor import Supervisor
from cggt_robot.status.codes import Code, Mode
from cggt_robot.status.records import WatchdogStatus
from cggt_sim.graph import FRANKY_SIM_ADDRESS
from cggt_sim.plants import find_plant
from cggt_sim.worlds.franky_world import FrankyWorld
from policy_core.io.cell import Dynamics


@pytest.mark.parametrize(
    ("kilograms", "grip", "bias", "aside"),
    [(1.5, 30, -5, 0), (0.07, 70, 5, 0.012), (3, 70, -5, 0)],
    ids=["heavy", "off centre", "too heavy"],
)
def test_a_cube_is_lifted_and_put_back_or_found_too_heavy(spec, cell, kilograms, grip, bias, aside):
    cell = cell.model_copy(update={"dynamics": Dynamics(grasp_force=grip)})
    plant = dataclasses.replace(find_plant("panda"), force_bias=(0, 0, bias))
    home = cell.world_in_base(spec.mounting) @ spec.mounting.home
    with (
        contextlib.closing(FrankyWorld(spec, cell, 0.0, plant, object_mass=kilograms)) as world,
        contextlib.closing(Franka(FRANKY_SIM_ADDRESS, cell, realtime=False)) as driver,
    ):
        arm = Supervisor(driver, cell, home, Timing(stale_seconds=5))

        def run(seconds, goal=None, fingers=0):
            for _ in range(round(seconds / 0.02)):
                world.advance(0.02, None)
                arm.on_watchdog(WatchdogStatus(room_below=True))
                move = np.zeros(3) if goal is None else 30 * (goal - arm.state.grip.position)
                arm.on_action(np.r_[move.clip(-1, 1), 0, 0, 0, fingers], 0)

        def finish(begin):
            begin()
            while arm.mode.is_moving:
                run(0.02)
            assert arm.mode == Mode.READY, arm.cause

        finish(arm.home)
        run(0.5)
        arm.start()
        arm.policy_was_reset()
        cube = world.data.joint("cube").qpos[:3]
        grasp = cube + np.array([0, aside, 0.003])
        run(1.5, grasp + np.array([0, 0, 0.07]), -1)
        run(2, grasp, -1)
        run(1.2, grasp, 1)
        run(2, grasp + np.array([0, 0, 0.1]), 1)
        if kilograms > 2:
            assert (arm.mode, arm.cause.code) == (Mode.STOPPED, Code.TOO_HEAVY), arm.cause
        else:
            assert (arm.mode, cube[2] > 0.1) == (Mode.RUNNING, True), arm.cause
            assert arm.force.payload == pytest.approx(kilograms * 9.81, abs=1)
        arm.stop()
        finish(arm.put_back)
        assert np.linalg.norm(cube - grasp) < 0.01
        assert world.score().peak_fall_speed < 0.3
        assert world.score().peak_contact_force < 25
