"""Pick in the fast simulator, where an object is hard to get round or to see rise."""

import mujoco
import numpy as np
import pytest
from block_cell import FAR, FRONT, ORIGIN, Cell

from policy_core.io.cell_camera import aimed
from policy_core.pick.terms import Phase
from policy_core.reasons import Doubt, Reason


def test_a_tall_object_whose_foot_is_hidden_is_seen_to_rise():
    cell = Cell((0.045, 0.05, 0.19), spare=(0.03, 0.12, 0.09))
    cell.start(camera=aimed((0.75, -0.12, 1.1), (0, -0.12, 0.9)))
    cell.put(cell.spare, ORIGIN + np.array([0.05, 0, 0]))
    assert cell.run().outcome == "done" and cell.policy.pipeline.attempts == 1


@pytest.mark.parametrize("off", [-0.006, 0.006])
def test_a_finger_that_lands_on_a_wide_object_feels_its_way_round(off):
    cell = Cell((0.071, 0.1, 0.07))
    cell.start()
    cell.put(0, ORIGIN + np.array([off, 0, 0]))
    scene, ways = cell.env.scene, set()

    def sense():
        if cell.phase == Phase.GRASPING:
            ways.add(cell.policy.pipeline.executor.follower.keyframes[0].name)
        if cell.phase not in (None, Phase.LOOKING, Phase.REACHING):
            return cell.env.frame()
        real = scene.data.qpos.copy()
        cell.put(0, ORIGIN)  # Only in the pictures.
        frame, scene.data.qpos = cell.env.frame(), real
        mujoco.mj_forward(scene.model, scene.data)
        return frame

    assert cell.run(sense).outcome == "done"
    assert cell.policy.pipeline.attempts == 1 and "probe" in ways


@pytest.mark.parametrize("with_target", [False, True], ids=["in its place", "with it"])
def test_another_object_that_comes_up_is_put_back(with_target):
    """The second block is only in the pictures, where it follows the hand as if it were caught."""
    cell = Cell((0.024, 0.09, 0.05), spare=(0.03, 0.09, 0.03))  # Both must be grasped across.
    cell.start()
    beside, highest = ORIGIN + np.array([0.031 if with_target else 0.1, 0, 0]), [0.0]
    scene, hold = cell.env.scene, cell.env.scene.data.joint("object0").qpos.copy()

    def sense():
        pipeline = cell.policy.pipeline
        is_caught = pipeline and (pipeline.attempts == 1 or not with_target)
        rise = pipeline.attempt.moved[2] if is_caught and cell.phase == Phase.LIFTING else 0
        highest.append(rise)
        real = scene.data.qpos.copy()
        cell.put(cell.spare, beside + np.array([0, 0, rise]))
        if not with_target and cell.phase == Phase.LIFTING:
            scene.data.joint("object0").qpos = hold
            mujoco.mj_forward(scene.model, scene.data)
        frame, scene.data.qpos = cell.env.frame(), real
        mujoco.mj_forward(scene.model, scene.data)
        return frame

    result = cell.run(sense)
    assert cell.policy.pipeline.attempts == 2
    if with_target:  # It came up alone at the second try.
        assert result.outcome == "done"
    else:
        assert result.reason in (Reason.WRONG_OBJECT, Reason.NOT_LIFTED) and cell.height < 0.002
    assert 0.02 < max(highest) < 0.05 and max(cell.opened_at) < 0.006


def test_a_camera_with_which_an_object_was_lifted_is_not_doubted_again(monkeypatch):
    cell = Cell()
    cell.start()
    assert cell.run().outcome == "done"
    alarm = Doubt(Reason.WRONG_INTRINSICS, "a false alarm")
    monkeypatch.setattr("policy_core.runtime.checks.episode.mistake_in_camera", lambda *_: alarm)
    for camera, reason in ((FRONT, None), (FAR, alarm.reason)):
        cell.start(camera=camera)
        assert cell.policy.answer(cell.env.frame()).reason is reason
