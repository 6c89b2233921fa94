"""Pick in the fast simulator while the hand, the arm or the scene lets it down."""

import gc
import weakref
from collections import deque
from dataclasses import replace

import mujoco
import numpy as np
import pytest
from block_cell import ABOVE, FAR, FRONT, ORIGIN, PLACE, SEED, Cell

from benchmarks.pick_runs import run_on_raised_table
from policy_core import load_policy
from policy_core.geometry.pose import Pose, yawed
from policy_core.io import cell as cell_file
from policy_core.pick.segment.objects import object_in
from policy_core.pick.terms import Phase
from policy_core.pick.verify import check_place
from policy_core.reasons import Reason


@pytest.fixture(scope="module")
def cell():
    return Cell()


def test_a_hand_that_takes_two_seconds_to_open_is_asked_until_it_does(cell):
    cell.start(PLACE)
    asked, rises = deque(maxlen=40), []

    def slow(action):
        if cell.phase in (Phase.CARRYING, Phase.RELEASING):
            asked.append(action[6] < 0)
            if any(asked) and sum(asked) < 40:
                assert action[6] < 0
                rises.append(action[2])
                action[6] = 1
        return action

    result = cell.run(act=slow)
    assert result.outcome == "done" and result.newtons < 25
    assert len(rises) == 39 and max(rises) <= 0 and max(cell.opened_at) < 0.01


def test_an_arm_that_stalls_above_the_place_keeps_its_grip(cell):
    cell.start(PLACE)
    stalled = []

    def sense():
        if not stalled and cell.is_over_place and cell.height < 0.022:
            stalled.append(cell.env.frame())
        return stalled[0] if stalled else cell.env.frame()

    def act(action):
        return action * ([0] * 6 + [1]) if stalled else action

    assert cell.run(sense, act).reason == Reason.BLOCKED
    assert cell.keeps_its_grip()


def test_an_object_that_comes_to_the_place_is_not_pressed(cell):
    cell.start(PLACE)

    def sense():
        if 0.05 < cell.height < 0.1:
            cell.put(cell.spare, PLACE)
        return cell.env.frame()

    result = cell.run(sense)
    assert result.reason == Reason.PLACE_OCCUPIED and result.newtons < 25
    assert cell.keeps_its_grip()


def test_an_object_that_falls_on_its_way_is_reported_and_not_picked_again(cell):
    cell.start(PLACE)

    def sense():
        if cell.phase == Phase.CARRYING and cell.env.scene.grip_pose().position[1] > -0.05:
            cell.put(0, ORIGIN)
        return cell.env.frame()

    assert cell.run(sense).reason == Reason.DROPPED and cell.policy.pipeline.attempts == 1


def test_an_object_whose_foot_is_misjudged_is_not_driven_into_the_table(monkeypatch):
    """As when its lower part is hidden, and it seems to stand on what hides it."""

    def with_raised_foot(view, mask, foot, kind):
        return object_in(view, mask, foot + np.array([0, 0, 0.035]), kind)

    monkeypatch.setattr("policy_core.pick.segment.learned.object_in", with_raised_foot)
    cell = Cell((0.04, 0.05, 0.12))
    cell.start(PLACE)
    result = cell.run()
    assert result.is_done and result.newtons < 25 and max(cell.opened_at) < 0.005


def test_an_object_that_has_slid_down_in_the_fingers_is_still_placed():
    cell, slid = Cell((0.04, 0.05, 0.12)), []
    cell.start(PLACE)

    def sense():
        scene = cell.env.scene
        if not slid and cell.phase == Phase.CARRYING and scene.grip_pose().position[1] > -0.05:
            scene.data.qpos[
                scene.model.joint(scene.model.body("object0").jntadr[0]).qposadr + 2
            ] -= 0.02
            slid.append(True)
        return cell.with_gap(
            scene.finger_gap() - 0.005 * (bool(slid) and cell.phase == Phase.CARRYING)
        )

    result = cell.run(sense)
    assert slid and result.outcome == "done" and result.newtons < 25


def test_a_block_is_taken_by_two_faces_and_not_by_two_corners(cell):
    errors = []
    for degrees in range(5, 90, 12):
        cell.start()
        scene, pose = cell.env.scene, Pose(ORIGIN, yawed(np.radians(degrees)))
        cell.env.scenario.table.put(scene.model, scene.data, 0, pose)
        mujoco.mj_forward(scene.model, scene.data)
        *_, out = (cell.policy.answer(cell.env.frame()) for _ in range(10))
        errors.append(np.arccos(np.abs(out.grasp.rotation[:, 0] @ pose.rotation[:, :2]).max()))
    assert np.degrees(max(errors)) < 15


@pytest.mark.parametrize("away", [0.03, 0.2])
def test_an_object_that_leaves_the_place_is_not_called_placed(cell, away):
    cell.start(PLACE)

    def sense():
        if cell.phase == Phase.VERIFYING and cell.env.scene.grip_pose().position[2] > 0.87:
            cell.put(0, PLACE + np.array([away, 0, 0]))
        return cell.env.frame()

    assert cell.run(sense).outcome == "doubted after moving: not_placed"


def test_fingers_that_jam_as_if_on_the_object_are_not_taken_for_a_lift(cell):
    cell.start()

    def sense():
        return (
            cell.with_gap(0.04)
            if cell.policy.pipeline and cell.policy.pipeline.executor.fingers.command > 0
            else cell.env.frame()
        )

    result = cell.run(sense, lambda action: np.append(action[:6], -1))
    assert result.outcome == "doubted after moving: not_lifted"


@pytest.mark.parametrize("gap", [0.003, 0.08])
def test_a_gap_that_only_seems_empty_opens_nothing_in_the_air(cell, gap):
    cell.start()
    result = cell.run(lambda: cell.with_gap(gap) if cell.height > 0.03 else cell.env.frame())
    assert result.outcome == "doubted after moving: slipped"
    assert cell.keeps_its_grip()


def test_a_place_under_the_arm_is_seen_by_stepping_aside(cell):
    place, sidesteps = np.array([-0.1, 0.03, 0.8]), []
    cell.start(place, ABOVE)
    cell.put(0, origin := np.array([0.08, -0.15, 0.8]))
    cell.policy.reset(origin + np.array([0, 0, 0.04]), place)

    def sense():
        sidesteps.append(cell.phase == Phase.LOOKING and cell.policy.pipeline.executor.follower)
        return cell.env.frame()

    assert cell.run(sense).outcome == "done"
    assert any(sidesteps[:10])


@pytest.mark.parametrize(
    ("millimetres", "camera", "outcome"),
    [
        (40, FRONT, "done"),
        (20, FRONT, "done"),
        (-10, FRONT, "done"),
        (-30, FAR, "refused: too_low"),
        (-30, FRONT, "doubted after moving: too_low"),
    ],
)
def test_a_table_at_another_height_ends_in_a_lift_or_a_refusal(cell, millimetres, camera, outcome):
    cell.env.rig.cameras, cell.env.rig.calibration_error = [camera], (0.0, 0.0)
    result = run_on_raised_table(cell.env, cell.policy, SEED, millimetres / 1000)
    assert result.outcome == outcome and result.newtons < 25


@pytest.mark.parametrize("error", [-0.015, 0.015])
def test_the_hand_tells_a_camera_that_is_off_from_a_table_that_is(cell, error):
    cell.start(camera=FAR)
    cell.env.rig.told_pose = Pose(np.array([0, 0, error])) @ FAR
    for _ in range(10):
        cell.policy.answer(cell.env.frame())
    calibration = cell.policy.pipeline.scene.calibration
    assert calibration.table == pytest.approx(0, abs=0.003)
    assert abs(calibration.level) > 0.008


@pytest.mark.parametrize(("along", "outcome"), [(0.0, "done"), (0.025, "not_placed")])
def test_a_long_object_is_judged_whole_though_its_mask_held_a_part(along, outcome, monkeypatch):
    def check_part(view, shape, *rest):
        part = shape.points[np.abs(shape.points[:, 0]) < 0.025]
        return check_place(view, replace(shape, points=part), *rest)

    monkeypatch.setattr("policy_core.pick.verify.check_place", check_part)
    cell = Cell((0.13, 0.03, 0.03))
    cell.start(PLACE)

    def sense():
        if cell.phase == Phase.VERIFYING and cell.env.scene.grip_pose().position[2] > 0.86:
            cell.put(0, PLACE + np.array([along, 0, 0]))
        return cell.env.frame()

    assert cell.run(sense).outcome.endswith(outcome)


def test_an_object_that_is_moved_under_the_plan_is_followed(cell):
    cell.start()

    def sense():
        if cell.env.steps == 14:
            cell.put(0, ORIGIN + np.array([0.05, 0.04, 0]))
        return cell.env.frame()

    assert cell.run(sense).outcome == "done" and cell.policy.pipeline.attempts == 1


def test_the_load_passes_over_a_tall_object_on_its_way():
    cell = Cell(spare=(0.05, 0.03, 0.26))
    cell.start(place := np.array([0, 0.2, 0.8]))
    cell.put(cell.spare, post := np.array([0, 0.04, 0.8]))
    assert cell.run().outcome == "done"
    table, data = cell.env.scenario.table, cell.env.scene.data
    assert table.pose(data, cell.spare).position == pytest.approx(post, abs=0.001)
    assert table.pose(data, 0).position == pytest.approx(place, abs=0.01)


def test_the_plan_is_made_beside_the_steps_and_is_the_same(cell):
    grasps, beside = [], load_policy("Pick")
    beside.use_cell(cell_file.Cell.trained_for(beside.spec))
    beside.plan_in_background()
    for policy in (cell.policy, beside):
        cell.start()
        policy.reset(ORIGIN + np.array([0, 0, 0.04]))
        frame, steps = cell.env.frame(), 1
        while (out := policy.answer(frame)).is_planning:
            assert not out.action[:6].any()
            steps += 1
        grasps.append((out.grasp.position, steps))
    assert grasps[0][0] == pytest.approx(grasps[1][0], abs=0.001)
    assert grasps[0][1] == 9 < grasps[1][1]


def test_a_request_is_freed_by_the_next_without_the_garbage_collector(cell):
    cell.start(PLACE)
    for _ in range(12):
        cell.policy.answer(cell.env.frame())
    memory = weakref.ref(cell.policy.pipeline.scene.memory)
    gc.disable()
    try:
        cell.policy.reset("anything")
        cell.policy.answer(cell.env.frame())
        assert memory() is None
    finally:
        gc.enable()


@pytest.mark.parametrize(
    ("place", "is_in_view"),
    [((0, 0.12, 0.8), True), ((-0.1, 0.12, 0.8), False), ((0, 0.9, 0.8), False)],
    ids=["open", "behind a wall", "outside the picture"],
)
def test_the_evaluator_knows_whether_the_camera_could_see_the_place(place, is_in_view):
    cell = Cell(spare=(0.02, 0.15, 0.15))
    cell.start()
    cell.put(cell.spare, np.array([-0.05, 0.12, 0.8]))
    cell.env.scenario.place = np.array(place)
    assert cell.env.scenario.is_in_view() == is_in_view
