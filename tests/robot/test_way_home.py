"""The arm's own motions pass over what the camera sees, or do not begin."""

import numpy as np
import pytest
from toy_arm import Toy

from cggt_robot import messages
from cggt_robot.status.codes import Code, Mode
from cggt_robot.status.records import WatchdogStatus
from cggt_robot.watchdog.obstacles import tall_columns
from policy_core.geometry.kinematics import grip_in_base
from policy_core.io.cell import Workspace

AWAY = (0, 0.26, -0.1)
JOINTS = np.array([0, -0.2, 0, -2.55, 0, 2.35, np.pi / 4])


def homing(spec, cell, *tops):
    """Obstacles are given from home. Returns the toy, and the hand's way from home too."""
    box = Workspace(low=(0.3, -0.3, 0), high=(0.75, 0.3, 0.4))
    toy = Toy(spec, cell.model_copy(update={"workspace": box}), away=AWAY)
    toy.obstacles = tuple(tuple(toy.home.position + top) for top in tops)
    toy.step()
    toy.go_home()
    way = [target.pose.position for kind, target, _ in toy.sent if kind == "follow"]
    return toy, np.reshape(way, (-1, 3)) - toy.home.position


def test_the_hand_rises_over_a_tall_object_on_its_way(spec, cell):
    toy, way = homing(spec, cell, (0.03, 0.15, 0.06))
    assert toy.arm.mode == Mode.READY
    assert way[(way[:, 1] > 0.05) & (way[:, 1] < 0.25), 2].min() > 0.075


def test_a_low_or_a_far_object_changes_nothing(spec, cell):
    toy, way = homing(spec, cell, (0, 0.15, -0.06), (0.2, 0.15, 0.15))
    assert toy.arm.mode == Mode.READY and way[:, 2].max() < 0.001


@pytest.mark.parametrize("top", [(0, 0.15, 0.3), (0.02, 0, 0.03)], ids=["too tall", "at home"])
def test_a_way_that_is_blocked_is_not_begun(spec, cell, top):
    toy, way = homing(spec, cell, top)
    assert (toy.arm.mode, toy.arm.cause.code, len(way)) == (Mode.STOPPED, Code.WAY_BLOCKED, 0)


def test_the_watchdog_reports_a_tall_box_and_not_the_hand(cell):
    camera, lens, grip = cell.camera.pose, cell.camera.intrinsics, grip_in_base(JOINTS).position
    rays, depth = lens.rays() @ camera.rotation.T + 1e-9, np.inf
    table, box = ((-2, -2, -1), (2, 2, 0)), ((0.55, 0.1, 0), (0.61, 0.16, 0.15))
    housing = grip + np.array([(-0.02, -0.1, 0.03), (0.02, 0.1, 0.1)])
    for corners in (table, box, housing):
        ends = (np.array(corners)[:, None, None] - camera.position) / rays
        near, far = ends.min(0).max(-1), ends.max(0).min(-1)
        depth = np.minimum(depth, np.where(near < far, near, np.inf))
    tops = tall_columns(depth, lens, JOINTS, 0.08, cell)
    assert np.abs(np.array(tops)[:, :2] - (0.58, 0.13)).max() < 0.051
    assert np.array(tops)[:, 2].max() == pytest.approx(0.15, abs=0.005)
    status = WatchdogStatus(obstacles=tops)
    assert WatchdogStatus.read(messages.status(status, 1)) == status
