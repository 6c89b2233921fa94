"""The arm that the live view and RViz draw, against both simulators' own."""

from xml.etree import ElementTree

import mujoco
import numpy as np
import pytest

from cggt_robot.live_view.arm_model import HAND_LINKS, ArmModel
from cggt_robot.viz import description
from cggt_robot.viz.cloud import cloud_of, without_arm
from cggt_robot.viz.meshes import LINKS
from cggt_sim.worlds.cube import Cube
from cggt_sim.worlds.franky_server import build_simulator
from cggt_sim.worlds.robosuite_world import RobosuiteWorld
from policy_core.geometry.kinematics import JOINT_LIMITS, grip_in_base
from policy_core.geometry.pose import Pose
from policy_core.safety import Target


def tip_of(points, grip):
    """The middle of the last 4 mm."""
    along = grip.inverse().apply(points)[:, 2]
    end = grip.inverse().apply(points[along > along.max() - 0.004])
    return grip.apply(np.append((end.min(0) + end.max(0))[:2] / 2, along.max()))


def drawn_tips(arm, joints, grip):
    frames, vertices = arm.links_at(joints), arm.vertices
    fingers = (LINKS.index(name) for name in HAND_LINKS[1:])
    posed = (
        vertices["xyz"][vertices["link"] == i] @ frames[i, :3, :3].T + frames[i, :3, 3]
        for i in fingers
    )
    return np.array([tip_of(points, grip) for points in posed])


def simulated_tips(model, data, to_base, grip):
    tips = []
    for body in model.jnt_bodyid[model.jnt_type == mujoco.mjtJoint.mjJNT_SLIDE]:
        is_mesh = (model.geom_bodyid == body) & (model.geom_type == mujoco.mjtGeom.mjGEOM_MESH)
        points = []
        for geom in np.flatnonzero(is_mesh):
            mesh = model.mesh(model.geom_dataid[geom])
            vertices = model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]]
            pose = to_base @ Pose(data.geom_xpos[geom], data.geom_xmat[geom].reshape(3, 3))
            points.append(pose.apply(vertices))
        tips.append(tip_of(np.concatenate(points), grip))
    return np.array(tips)


def gaps(drawn, true):
    return np.linalg.norm(drawn[:, None] - true, axis=2).min(0)


@pytest.mark.parametrize("table_height", [0.0, -0.112])
def test_the_drawn_fingertips_are_robosuites_and_the_cloud_leaves_the_arm_out(
    spec, cell, table_height
):
    cell = cell.model_copy(update={"robot": "panda", "table_height": table_height})
    world, arm = RobosuiteWorld(spec, cell, 0.1), ArmModel(cell)
    to_base, rng = cell.world_in_base(spec.mounting), np.random.default_rng(0)
    assert len(arm.faces) > 20_000 and len(np.unique(arm.vertices["rgb"], axis=0)) > 4
    for is_closed in (False, True):
        goal = world.arm_state().grip @ Pose.from_rotvec(rng.uniform(-0.03, 0.03, 3), (0, 0.2, 0.3))
        for _ in range(10):
            world.advance(0.05, Target(goal, is_closed))
        mujoco.mj_kinematics(world.model, world.data)
        state = world.arm_state()
        joints = np.append(state.joints, [state.finger_gap / 2] * 2)
        true = simulated_tips(world.model, world.data, to_base, state.grip)
        assert (gaps(drawn_tips(arm, joints, state.grip), true) < 0.003).all()
        assert arm.hand_at(state.grip, state.finger_gap) == pytest.approx(
            arm.links_at(joints)[-3:], abs=0.002
        )
    lens, camera = cell.camera.intrinsics, cell.camera.pose
    cloud = cloud_of(*world.render(camera, lens)[:2], lens, camera)
    kept, high = without_arm(cloud, joints, cell), max(table_height + 0.06, 0.02)
    assert (cloud["xyz"][:, 2] > high).sum() > 300 and (kept["xyz"][:, 2] > high).sum() == 0
    assert len(kept) > len(cloud) / 2


@pytest.mark.parametrize("extra_length", [0.0, 0.03])
def test_the_drawn_fingertips_are_franky_sims(cell, extra_length):
    fingers = cell.fingers.model_copy(update={"extra_length": extra_length})
    arm, centre = ArmModel(cell.model_copy(update={"fingers": fingers})), np.array([0.56, 0, 0])
    scene = build_simulator(centre, extra_length, Cube(centre, 0.1)).scene
    model = mujoco.MjModel.from_xml_string(ElementTree.tostring(scene, encoding="unicode"))
    data = mujoco.MjData(model)
    for angles in np.random.default_rng(0).uniform(*JOINT_LIMITS, (3, 7)):
        data.qpos[:9] = joints = np.append(angles, [0.03, 0.03])
        mujoco.mj_kinematics(model, data)
        grip = grip_in_base(angles, fingers.hand)
        true = simulated_tips(model, data, Pose(), grip)
        assert len(true) == 2 and (gaps(drawn_tips(arm, joints, grip), true) < 0.003).all()


def test_without_meshes_the_arm_is_drawn_as_plain_shapes(cell, monkeypatch):
    monkeypatch.setattr(description, "find_meshes", lambda _: {})
    assert set(ArmModel(cell).vertices["link"]) == set(range(len(LINKS)))
