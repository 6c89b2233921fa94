"""Wrong calls of Pick in simulated scenes. The manual has the rates over many more."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest

from benchmarks import wrong_calls
from benchmarks.pages import DOCS
from benchmarks.wrong_calls import CALLERS, MISTAKES, RIGHT_CALLS, first_doubt, is_accused
from policy_core import Pose, RobotState, load_policy
from policy_core.io.cell_camera import aimed

EYES = [(0.6, 0.15, 1.35), (0.3, -0.75, 1.3)]
# Whether these can be told depends on the values, so each has a test of its own.
NOT_ALWAYS = ("`joints` from another time", "`target` in the camera's frame")


@pytest.fixture(scope="module")
def env():
    env = wrong_calls.make_env()
    env.rig.cameras = [aimed(eye, (-0.15, 0, 0.92), 25) for eye in EYES]
    return env


@pytest.fixture(scope="module")
def scenes(env):
    """The arm is at home in the first, and away from it in the second."""
    return [wrong_calls.scene_of(env, seed) for seed in (2000, 2001)]


@pytest.fixture(scope="module")
def policy():
    return load_policy("Pick")


@pytest.mark.parametrize("name", [name for name in MISTAKES if name not in NOT_ALWAYS])
def test_a_mistake_is_named_before_the_arm_moves(policy, scenes, name):
    change, pattern = MISTAKES[name]
    for scene in scenes:
        wrong = change(scene)
        if "grip_pose` with its rotation transposed" in name and scene is scenes[0]:
            continue  # A hand that points straight down is its own transpose.
        if "resolution" in name:  # A click through such intrinsics is refused before any frame.
            wrong = replace(wrong, target=scene.target)
        assert re.search(pattern, first_doubt(policy, wrong, []))


def test_a_target_in_the_cameras_frame_is_named_when_it_is_in_the_air(policy, scenes):
    scene = scenes[0]
    column, row = np.argwhere(np.abs(scene.depth.T - 1.1) < 0.01)[-1]
    point = np.linalg.solve(scene.lens, (column, row, 1)) * scene.depth[row, column]
    assert "camera's frame" in first_doubt(policy, replace(scene, target=point), [])


@pytest.mark.parametrize("caller", list(CALLERS)[1:])
@pytest.mark.parametrize("name", [*list(MISTAKES)[:4], "the depth sensor's intrinsics"])
def test_the_depth_tells_when_the_base_does_not(policy, scenes, name, caller):
    change, pattern = MISTAKES[name]
    for scene in scenes:
        assert re.search(pattern, first_doubt(policy, change(CALLERS[caller](scene)), []))


@pytest.mark.parametrize("joint", [6, 3], ids=["the depth tells", "the base leans"])
def test_joints_of_another_moment_are_named(policy, scenes, joint):
    scene = scenes[1]
    stale = scene.joints + 0.5 * np.eye(7)[joint]
    assert "same instant" in first_doubt(policy, replace(scene, joints=stale), [])


@pytest.mark.parametrize("caller", CALLERS)
@pytest.mark.parametrize("name", RIGHT_CALLS)
def test_a_right_call_is_not_accused(policy, scenes, name, caller):
    for scene in scenes:
        assert not is_accused(policy, RIGHT_CALLS[name](CALLERS[caller](scene)), [])


@pytest.mark.parametrize("degrees", [0, 90, -90, 180])
def test_a_world_that_is_turned_by_right_angles_is_no_mistake(policy, scenes, degrees):
    world = Pose.from_rotvec((0, 0, 0), (0, 0, np.radians(degrees)))
    assert first_doubt(policy, wrong_calls.in_world(scenes[0], world), []) is None


@pytest.mark.parametrize("seed", [2001, 2002, 2003])
def test_fingers_that_start_closed_are_no_mistake(env, policy, seed):
    assert not wrong_calls.is_accused_with_closed_fingers(env, policy, seed)


@pytest.mark.parametrize("opens", [True, False])
def test_a_gap_that_the_depth_cannot_confirm_must_widen_before_the_arm_moves(policy, scenes, opens):
    """A real Hand may take a second to start. Here the depth has no reading of it."""
    scene, rgb = scenes[0], np.zeros((*scenes[0].depth.shape, 3), np.uint8)
    rows, columns = np.indices(scene.depth.shape)
    rays = np.dstack([columns, rows, np.ones_like(rows)]) @ np.linalg.inv(scene.lens).T
    points = scene.camera.apply(rays * scene.depth[..., None])
    depth = np.where(np.linalg.norm(points - scene.grip.position, axis=2) < 0.08, 0, scene.depth)
    policy.reset(target=scene.target)

    def steps(gap, count):
        robot = RobotState(scene.grip, gap, scene.joints)
        return [policy.step(rgb, depth, scene.lens, scene.camera, robot) for _ in range(count)]

    for out in steps(0.04, 20):
        assert out.doubt is None and out.action.tolist() == [0] * 6 + [pytest.approx(-1, abs=0.5)]
    outs = steps(0.08 if opens else 0.04, 6)
    assert any(out.action[:6].any() for out in outs) == opens
    assert outs[-1].doubt is None if opens else "one finger's position" in outs[-1].doubt


def test_the_page_shows_the_committed_results():
    report = json.loads(wrong_calls.RESULTS.read_text())
    assert report["wrong_calls"].keys() == MISTAKES.keys()
    assert wrong_calls.table(report) in (DOCS / "results/wrong-calls.md").read_text()


def test_a_camera_that_sees_mostly_walls_is_vouched_for_by_the_robot(policy, env, monkeypatch):
    """It finds no table, and a tall object stands just under the hand."""
    monkeypatch.setattr(env.rig, "cameras", [aimed((-0.8, 0.6, 1.45), (-0.12, 0, 1.22))])
    scene = wrong_calls.scene_of(env, 2000)
    camera, depth = scene.camera, scene.depth.copy()
    depth[camera.apply(env.rig.lens.rays() * depth[..., None])[..., 2] < 0.9] = 0
    top = camera.inverse().apply(env.scene.grip_pose().position - (0, 0, 0.07))
    column, row = env.rig.lens.project(top).astype(int)
    depth[row - 10 : row + 10, column - 15 : column + 15] = top[2]
    assert not is_accused(policy, replace(scene, depth=depth), [])


def test_a_cells_workspace_follows_a_world_with_another_origin(policy, scenes):
    assert first_doubt(policy, list(CALLERS.values())[1](scenes[0]), []) is None
