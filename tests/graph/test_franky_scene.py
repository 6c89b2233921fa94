import mujoco
import numpy as np

from cggt_sim import scenery
from cggt_sim.worlds.franky_server import build_simulator
from policy_core.cell import mounting_of
from policy_core.checkpoint import Checkpoint


def test_no_thing_is_laid_inside_the_hand_where_it_starts():
    spec = Checkpoint.read("Pick").spec
    cell, mounting = scenery.cell_with_any_camera(spec, 0, None), mounting_of(spec)
    table = scenery.tabletop_in(scenery.task_in(spec, cell, ["robosuite"], "lift", 0))
    world = cell.world_in_base(mounting)
    table.origin = world.position
    with build_simulator(world.apply((0, 0, mounting.table_z)), 0.0, table) as simulator:
        simulator.start()
        model, data = simulator.model, simulator.data
        is_arm = model.body_rootid == model.body("robot0_hand").rootid
        for seed in range(30):
            table.place(model, data, np.random.default_rng(seed))
            mujoco.mj_forward(model, data)
            assert not (is_arm[model.geom_bodyid[data.contact.geom]].sum(1) == 1).any()
