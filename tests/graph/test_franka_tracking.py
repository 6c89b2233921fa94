import contextlib
from pathlib import Path

import numpy as np
import pytest

from cggt_robot.arm.franka import Franka
from cggt_robot.arm.impedance import FOLLOWING
from cggt_sim.graph import FRANKY_SIM_ADDRESS
from cggt_sim.plants import find_plant
from cggt_sim.worlds.franky_world import FrankyWorld
from cggt_sim.worlds.robosuite_world import RobosuiteWorld
from policy_core.geometry.pose import Pose
from policy_core.io.cell import Cell
from policy_core.safety import SPEED_PER_OFFSET, Target


def test_making_up_for_the_clip_adds_no_force_to_a_hand_that_is_blocked(spec):
    error, cell = np.array([0.03, -0.03, 0.01]), Cell.trained_for(spec)
    free = FOLLOWING.velocity_past_clip(error, error * SPEED_PER_OFFSET, cell)
    assert free == pytest.approx(np.array([0.01, -0.01, 0]) * SPEED_PER_OFFSET)
    for measured in (np.zeros(3), -error):
        assert not FOLLOWING.velocity_past_clip(error, measured, cell).any()


@pytest.mark.parametrize(("plant", "shortfall"), [("0.2nm", 0.2), ("franky-sim", 0.4)])
def test_franky_follows_as_robosuite_does_and_then_holds(spec, plant, shortfall):
    """The plants are the range's two ends.

    Speeds are taken on the robot's own clock, so the machine's load does not enter.
    """
    released = Cell.read(Path(__file__).parents[1] / "fixtures/cell-1.yaml")
    cell = Cell.trained_for(spec, -0.112).model_copy(update={"dynamics": released.dynamics})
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
        contextlib.closing(FrankyWorld(spec, cell, 0.0, find_plant(plant))) as world,
        contextlib.closing(Franka(FRANKY_SIM_ADDRESS, cell, realtime=False)) as arm,
    ):

        def advance(target):
            arm.command(target)
            world.advance(0.05, None)

        world.advance(0, None)
        for offset in ((0.02, 0, 0), (0, 0.02, 0), (0, 0, -0.016)):
            wanted = velocity(robosuite.arm_state, lambda t: robosuite.advance(0.05, t), offset)
            error = velocity(arm.read, advance, offset) - wanted
            assert np.linalg.norm(error) < shortfall * np.linalg.norm(wanted), (wanted, error)
        # A spring that is clipped at 25 N could not pass 0.123 m/s alone.
        fastest = (0, -cell.limits.max_speed / SPEED_PER_OFFSET, 0)
        assert 0.125 < -velocity(arm.read, advance, fastest)[1] < 1.02 * cell.limits.max_speed

        target, held = arm.read().grip, []
        arm.hold(Target(target, False))
        world.advance(0.7, None)
        for _ in range(15):
            held.append(arm.read())
            world.advance(0.1, None)
        assert max(target.distance_to(state.grip)[0] for state in held) < 0.002
        assert np.degrees(np.ptp([state.joints for state in held], axis=0)).max() < 1
