"""The shipped Stack-free, on a table of boxes that are drawn by hand."""

from dataclasses import replace

import numpy as np
import pytest
from bag_builder import picture

from cggt_robot.watchdog.checks import Watchdog
from policy_core import CggtError, Reason, RobotState, load_policy
from policy_core.geometry.camera import D435I_COLOUR
from policy_core.geometry.hand import FRANKA_HAND
from policy_core.geometry.pose import Pose
from policy_core.io.cell import Cell, Workspace
from policy_core.io.cell_camera import CellCamera, aimed
from policy_core.io.checkpoint import Checkpoint
from policy_core.pick.terms import POINTING_DOWN
from policy_core.runtime.parts import check_fits
from policy_core.safety import METRES_PER_ACTION

SMALL, LARGE = np.array([0.6, -0.06, 0.02]), np.array([0.53, 0.07, 0.025])
UP = np.array([0, 0, 1])
CUBES = [(SMALL, 0.02), (LARGE, 0.025)]
EYES = [(1.1, 0.1, 0.5), (0.5, -0.7, 0.4), (0.62, 0.02, 0.9)]


def hand_at(grip, gap):
    corners = grip.apply(FRANKA_HAND.boxes(gap))
    return zip(corners.mean(1), np.ptp(corners, axis=1) / 2, strict=True)


class Table:
    """The hand is drawn as boxes, and goes a fifth of the way that each action asks."""

    def __init__(self, eye=EYES[0], lens=D435I_COLOUR, roll=0, name="Stack-free"):
        self.policy, self.lens = load_policy(name), lens
        self.policy.use_base_frame(cell := Cell.trained_for(self.policy.spec, 0.0))
        self.camera, self.gap = aimed(eye, (0.55, 0, 0), roll), 0.08
        self.grip = Pose(self.policy.home(self.policy.spec, cell).position, POINTING_DOWN)

    def step(self, boxes, frames=1, hole=None, moves=False):
        rgb, depth = picture(self.camera, [*boxes, *hand_at(self.grip, self.gap)], self.lens)
        if hole is not None:
            column, row = self.lens.pixels_of(self.camera.inverse().apply([hole]))[0][0]
            depth[row - 22 : row + 22, column - 22 : column + 22] = 0
        for _ in range(2 * frames):
            robot = RobotState(self.grip, self.gap)
            out = self.policy.step(rgb, depth / 1000, self.lens, self.camera, robot)
            self.grip = Pose(moves * out.action[:3] * METRES_PER_ACTION / 5) @ self.grip
        return out


def millimetres(out, name, place):
    return 1000 * np.linalg.norm(out.concepts[name] - place)


@pytest.mark.parametrize("eye", EYES)
@pytest.mark.parametrize(("width", "roll"), [(424, 0), (848, 130)])
def test_both_cubes_are_found_and_masked_among_other_boxes(eye, width, roll):
    table = Table(eye, D435I_COLOUR.resized(width, width * 240 // 424), roll)
    others = [(np.array([0.66, 0.06, 0.04]), np.array([0.015, 0.03, 0.04]))]
    out = table.step([*CUBES, *others], 5)
    assert out.doubt is None and out.action[:3].any()
    assert max(millimetres(out, "small_cube", SMALL), millimetres(out, "large_cube", LARGE)) < 4
    true, kept = picture(table.camera, CUBES, table.lens)[0][..., 1] == 40, out.camera_mask > 0.5
    hidden = picture(table.camera, others, table.lens)[0][..., 1] == 40
    assert (true & kept).sum() / (true & ~hidden | kept).sum() > 0.7


def test_a_cube_is_remembered_while_hidden_and_followed_when_moved():
    table = Table()
    table.step(CUBES, 5)
    out = table.step(CUBES, 20, hole=SMALL)
    assert out.doubt is None and millimetres(out, "small_cube", SMALL) < 4
    for shift in (0.02, 0.11):
        moved = SMALL - np.array([shift, 0, 0])
        out = table.step([(moved, 0.02), CUBES[1]], 7)
        assert out.doubt is None and millimetres(out, "small_cube", moved) < 4


def test_a_cube_that_is_taken_away_is_doubted_within_two_seconds():
    table = Table()
    table.step(CUBES, 5)
    out = table.step(CUBES[1:], 20)
    assert (out.reason, out.doubt) == (Reason.LOST, "the small cube has gone")
    assert not out.action[:6].any()


def test_the_arm_goes_to_both_sides_for_a_hidden_cube_and_never_down():
    table, path = Table(), []
    while not (out := table.step(CUBES, hole=LARGE, moves=True)).doubt and len(path) < 100:
        path.append(table.grip.position)
    assert out.reason is Reason.LOST and "large cube is hidden" in out.doubt
    (_, right, lowest), (_, left, _) = np.min(path, 0), np.max(path, 0)
    assert right < -0.11 and left > 0.11 and lowest > 0.2


def test_a_held_cube_moves_with_the_hand_unseen_and_is_not_done_until_it_is_seen_again():
    table = Table()
    table.step(CUBES, 5)
    table.grip = Pose(SMALL, table.grip.rotation)
    assert table.step(CUBES, 2, hole=SMALL).action[6] > 0
    table.gap = 0.04
    table.step(CUBES, 2, hole=SMALL)
    top = LARGE + 0.045 * UP
    for place in [*np.linspace(SMALL, top + 0.03 * UP, 9), top]:
        table.grip = Pose(place, table.grip.rotation)
        out = table.step(CUBES[1:], hole=place)
        assert millimetres(out, "small_cube", place) < 6
    table.gap, table.grip = 0.08, Pose(top + 0.1 * UP, table.grip.rotation)
    assert not table.step(CUBES[1:], 9, hole=top).is_done
    out = table.step([(top, 0.02), CUBES[1]], 12)
    assert out.doubt is None and out.is_done


def test_a_cell_whose_camera_does_not_fit_is_offered_the_free_checkpoint():
    spec = Checkpoint.read("Stack").spec
    camera = CellCamera.at(aimed(EYES[1], (0.55, 0, 0)))
    cell = Cell.trained_for(spec).model_copy(update={"camera": camera})
    with pytest.raises(CggtError, match="The checkpoint Stack-free fits this cell"):
        check_fits(cell, spec)
    small = cell.model_copy(update={"workspace": Workspace(low=(0.5, 0, 0), high=(0.6, 0.1, 0.2))})
    with pytest.raises(CggtError, match=r"--cell FILE`$"):
        check_fits(small, spec)
    with pytest.raises(CggtError, match=r"set the workspace to low: \[0.39, -0.15"):
        check_fits(small, Checkpoint.read("Stack-free").spec)


@pytest.mark.parametrize("lost", ["goal", "spans"])
def test_a_checkpoint_that_lacks_what_tracking_needs_is_refused(lost, tmp_path):
    stored = Checkpoint.read("Stack-free")
    training = {key: value for key, value in stored.training.items() if key != lost}
    replace(stored, training=training).write(file := tmp_path / "policy.safetensors")
    with pytest.raises(CggtError, match="needs a goal"):
        load_policy(file)


@pytest.mark.parametrize(("shift", "is_alarmed"), [(0.03, False), (0.05, True)])
def test_the_watchdog_lets_a_calibration_miss_a_hand_that_is_seen_edge_on(shift, is_alarmed):
    grip, camera = Pose(np.array([0.5, 0, 0.2]), POINTING_DOWN), aimed(EYES[2], (0.55, 0, 0))
    cell = Cell.trained_for(Checkpoint.read("Stack-free").spec, 0.0)
    watchdog = Watchdog(cell.model_copy(update={"camera": CellCamera.at(camera)}), sees_hand=False)
    depth = picture(camera, hand_at(Pose(np.array([-shift, 0, 0])) @ grip, 0.08), D435I_COLOUR)[1]
    for frame in range(5):
        watchdog.see_pose(frame, grip)
        watchdog.see_depth(frame, (depth + frame % 2) / 1000, D435I_COLOUR)
    assert bool(watchdog.alarm) == is_alarmed


def test_the_table_under_a_lifted_cube_is_no_part_of_its_mask():
    table, lifted = Table(), (SMALL + 0.08 * UP, 0.02)
    kept = table.step([lifted, CUBES[1]], 3).camera_mask > 0.5
    true = picture(table.camera, [lifted, CUBES[1]], table.lens)[0][..., 1] == 40
    assert kept.sum() > 100 and (kept & ~true).sum() < 0.1 * kept.sum()


def test_a_lift_is_no_longer_done_once_the_cube_has_slipped_out():
    table = Table(name="Lift-free")
    table.step([(SMALL, 0.021)], 5)
    table.grip, table.gap = Pose(SMALL, POINTING_DOWN), 0.042
    for height in (0, 0, 0.02, 0.04, 0.06, 0.08, *[0.1] * 10):
        table.grip = Pose(SMALL + height * UP, POINTING_DOWN)
        out = table.step([(table.grip.position, 0.021)])
    assert out.is_done
    table.gap = 0.002
    out = table.step([], hole=SMALL)
    assert not out.is_done and out.reason is Reason.DROPPED
