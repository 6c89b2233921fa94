import mujoco
import numpy as np
import pytest

from cggt_sim import scenery
from cggt_sim.plants import find_plant
from cggt_sim.worlds.cube import Cube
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


def slide_of_a_wedge(degrees):
    """Metres that a light wedge moves in a grip of 30 N, over 3 s. Friction holds it up to 45."""
    options = build_simulator(np.zeros(3), 0.0, Cube(np.zeros(3), 0)).scene.find("option").attrib
    half = [(0.02 + x * np.tan(np.radians(degrees)), x) for x in (-0.01, 0.03)]
    corners = [(x, side * y, z) for y, x in half for side in (-1, 1) for z in (-0.02, 0.02)]
    pads = "".join(
        f'<body pos="0 {side * 0.03} 0"><joint type="slide" axis="0 {side} 0" damping="50" '
        f'stiffness="30" springref="-1"/><geom size="0.005"/><inertial pos="0 0 0" mass="0.1" '
        'diaginertia="1e-4 1e-4 1e-4"/></body>'
        for side in (-1, 1)
    )
    model = mujoco.MjModel.from_xml_string(
        f"""<mujoco><option timestep="0.001" gravity="0 0 0" integrator="implicitfast"
        {" ".join(f'{k}="{options[k]}"' for k in options.keys() - {"timestep", "integrator"})}/>
        <asset><mesh name="wedge" vertex="{" ".join(map(str, np.ravel(corners)))}"/></asset>
        <worldbody><body><freejoint/><geom type="mesh" mesh="wedge" mass="0.02" condim="4"
        solref="0.01 1" solimp="0.995 0.999 0.001"/></body>{pads}</worldbody></mujoco>"""
    )
    data = mujoco.MjData(model)
    mujoco.mj_step(model, data, 300)
    start = data.qpos[0]
    mujoco.mj_step(model, data, 3000)
    return abs(data.qpos[0] - start)


def test_a_tapered_object_slides_in_the_grip_only_beyond_the_angle_of_friction():
    assert max(map(slide_of_a_wedge, (15, 30))) < 1e-4 and slide_of_a_wedge(55) > 0.01
