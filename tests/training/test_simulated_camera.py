import numpy as np
from scipy import ndimage

from cggt_sim.camera import SimulatedCamera
from policy_core.io.cell import Cell
from policy_core.io.checkpoint import Checkpoint
from sim_training.envs.free_rig import BASE_ON_TABLE
from sim_training.pick.env import pick_env
from sim_training.pick.task import to_judge


def test_the_simulated_camera_lacks_as_much_depth_as_real_ones_by_its_seed():
    cell, env = Cell.trained_for(Checkpoint.read("Pick").spec), pick_env(to_judge([], 0))
    env.begin(0)

    class World:
        def render(self, pose, lens):
            return env.renderer.render_from(BASE_ON_TABLE @ pose, lens)

    holes = [SimulatedCamera(cell, seed).capture(World())[1] == 0 for seed in (*range(20), 0)]
    shares = np.mean(holes, (1, 2))
    assert 0.07 < shares.min() < 0.2 and 0.4 < shares.max() < 0.6
    assert np.array_equal(holes[0], holes[-1])
    assert ndimage.binary_opening(holes[0], np.ones((3, 3))).sum() > 0.8 * holes[0].sum()
