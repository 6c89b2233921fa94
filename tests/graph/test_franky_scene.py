import mujoco
import numpy as np
import pytest

from cggt_sim import scenery
from cggt_sim.plants import find_plant
from cggt_sim.worlds.franky_server import build_simulator
from cggt_sim.worlds.franky_task_world import FrankyTaskWorld
from policy_core.io.cell import Cell, mounting_of
from policy_core.io.checkpoint import Checkpoint


def test_no_object_is_laid_inside_the_hand_where_it_starts():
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


@pytest.mark.parametrize(
    ("task", "body", "goal", "rise"),
    [
        ("Stack", "cubeA_main", "cubeB_main", 0.047),
        ("NutAssemblySquare", "SquareNut_main", "peg1", 0.0),
        ("PickPlaceCan", "Can_main", "VisualCan_main", 0.015),
    ],
)
def test_robosuite_judges_a_task_in_franky_sims_scene(task, body, goal, rise):
    spec = Checkpoint.read(task).spec
    cell = Cell.trained_for(spec)
    own = scenery.task_in(spec, cell, [], "lift", 0)
    world = FrankyTaskWorld(spec, cell, 0.1, find_plant("panda", 0), own)

    def succeeds():
        for _ in range(10):
            world.advance(0.1, None)
        return world.score().success

    try:
        world.place(1)
        assert not succeeds()
        world.render(cell.camera.pose, cell.camera.intrinsics)
        there = world.data.body(goal).xpos + np.array([0, 0, rise])
        world._pipe.send(("lay", {body: np.array([*there, 1, 0, 0, 0])}))
        assert succeeds()
    finally:
        world.close()
