import contextlib

import numpy as np

from cggt_robot.arm.franka import Franka
from cggt_sim.graph import FRANKY_SIM_ADDRESS
from cggt_sim.worlds.franky_world import FrankyWorld
from cggt_sim.worlds.robosuite_world import RobosuiteWorld
from policy_core.cell import Cell
from policy_core.geometry import Pose
from policy_core.safety import Target


def test_franky_answers_a_steady_action_as_robosuite_does(spec):
    """Speeds are taken on the robot's own clock, so the machine's load does not enter."""
    cell = Cell.trained_for(spec, -0.112)
    robosuite = RobosuiteWorld(spec, cell, 0.0)

    def velocity(read, advance, offset):
        rotation, states = read().grip.rotation, []
        for _ in range(14):
            states.append(read())
            advance(Target(Pose(states[-1].grip.position + offset, rotation), False))
        first, last = states[4], read()
        assert Pose(rotation=rotation).distance_to(last.grip)[1] < 3
        return (last.grip.position - first.grip.position) / (last.time - first.time)

    with (
        contextlib.closing(FrankyWorld(spec, cell, 0.0)) as world,
        contextlib.closing(Franka(FRANKY_SIM_ADDRESS, cell, realtime=False)) as arm,
    ):

        def advance(target):
            arm.command(target)
            world.advance(0.05, None)

        world.advance(0, None)
        for offset in ((0.02, 0, 0), (0, 0.02, 0), (0, 0, -0.016)):
            wanted = velocity(robosuite.arm_state, lambda t: robosuite.advance(0.05, t), offset)
            error = velocity(arm.read, advance, offset) - wanted
            assert np.linalg.norm(error) < 0.3 * np.linalg.norm(wanted), (wanted, error)
