"""What Pick says by its tenth step, in ray-cast scenes of boxes with the arm out of view."""

import numpy as np
import pytest
from scipy import ndimage

from policy_core import RobotState, load_policy
from policy_core.geometry.camera import Intrinsics
from policy_core.geometry.pose import Pose
from policy_core.io.cell import Cell, Fingers
from policy_core.io.cell_camera import aimed
from policy_core.pick.terms import POINTING_DOWN
from policy_core.reasons import Reason

LENS = Intrinsics(width=424, height=240, fx=306.0, fy=306.0, cx=211.5, cy=119.5)
CAMERA = aimed((0.55, 0, 1.5), (0, 0, 0.82))
RAISED = Pose(np.array([-0.15, 0, 1.3]), POINTING_DOWN)
# Boxes are (x, y, foot, size x, size y, height) in millimetres from the middle of the table's top.
TABLE = (0, 0, -50, 700, 700, 50)
FLOOR = (0, 0, -850, 9000, 9000, 50)
TARGET = (0, -150, 0, 40, 50, 60)
BLOCK = (0, 20, 0, 70, 70, 60)
WALL = (-150, 170, 0, 20, 140, 170)
TRAY = [(110, 190, 0, 160, 160, 3), *((110, y, 0, 160, 3, 25) for y in (110, 270))]
SCENE = [TABLE, TARGET, BLOCK, WALL, *TRAY]


@pytest.fixture(scope="module")
def shipped():
    return load_policy("Pick")


@pytest.fixture
def policy(shipped):
    shipped.use_cell(Cell.trained_for(shipped.spec))
    return shipped


def in_world(millimetres):
    return np.array(millimetres) / 1000 + (0, 0, 0.8)


def depth_of(boxes):
    rays, depth = LENS.rays(1) @ CAMERA.rotation.T + 1e-9, np.inf
    for x, y, foot, a, b, height in (FLOOR, *boxes):
        corners = in_world([(x - a / 2, y - b / 2, foot), (x + a / 2, y + b / 2, foot + height)])
        ends = (corners[:, None, None] - CAMERA.position) / rays
        near, far = ends.min(0).max(-1), ends.max(0).min(-1)
        depth = np.minimum(depth, np.where(near < far, near, np.inf))
    return np.where(np.isfinite(depth), depth, 0)


def tenth_step(policy, boxes, place=None, *, error=(0, 0, 0), missing=0.0, gap=0.08, click=None):
    """The second box is the usual target. Nothing may move before the answer, nor with a doubt."""
    x, y, foot, _, _, height = boxes[1]
    rng, truth, shift = np.random.default_rng(0), depth_of(boxes), np.array(error) / 1000
    target = click if isinstance(click, str) else in_world(click or (x, y, foot + height)) + shift
    policy.reset(target, place and in_world(place))
    rgb, moves = np.zeros((*truth.shape, 3), "u1"), []
    for _ in range(10):
        blotches = ndimage.gaussian_filter(rng.normal(size=truth.shape), 2)
        depth = truth * (blotches >= np.quantile(blotches, missing))
        out = policy.step(rgb, depth, LENS, Pose(shift) @ CAMERA, RobotState(RAISED, gap))
        moves.append(out.action[:6].any())
    assert moves == [False] * 8 + [not out.doubt] * 2
    return out


def with_fingers(policy, **fingers):
    cell = Cell.trained_for(policy.spec)
    policy.use_cell(cell.model_copy(update={"fingers": Fingers(**fingers)}))


@pytest.mark.parametrize(
    ("size", "doubt"),
    [
        ((68, 100, 60), None),
        ((78, 100, 60), Reason.TOO_WIDE),
        ((83, 100, 60), Reason.TOO_WIDE),
        ((50, 50, 178), None),
        ((65, 65, 280), None),
        ((65, 65, 340), Reason.TOO_TALL),
        ((25, 100, 8), None),
    ],
)
def test_an_object_must_fit_the_hand(policy, size, doubt):
    assert tenth_step(policy, [TABLE, (0, 0, 0, *size)]).reason == doubt


def test_the_cells_opening_sets_what_is_too_wide(policy):
    with_fingers(policy, opening=0.05)
    wide, narrow = ([TABLE, (0, 0, 0, width, 100, 60)] for width in (55, 30))
    assert tenth_step(policy, wide, gap=0.05).doubt.endswith("which takes 46 mm")
    assert tenth_step(policy, narrow, gap=0.05).doubt is None


def test_short_fingers_keep_the_palm_above_the_top(policy):
    with_fingers(policy, extra_length=-0.03)
    palm = tenth_step(policy, [TABLE, TARGET]).grasp.apply((0, 0, policy.config.hand.palm_z))
    assert palm[2] > 0.86 or np.abs(palm[:2] - (0, -0.15)).max() > 0.02


@pytest.mark.parametrize(("height", "doubt"), [(30, Reason.TOO_LOW), (90, None)])
def test_on_a_lower_table_the_floor_must_let_the_fingers_hold(policy, height, doubt):
    scene = [(0, 0, -90, 700, 700, 50), (0, 0, -40, 40, 60, height)]
    assert tenth_step(policy, scene).reason == doubt


def test_a_lower_desk_behind_the_table_is_no_fault_of_the_calibration(policy):
    scene = [(150, 0, -50, 420, 700, 50), (0, 0, 0, 45, 45, 160), (-400, 0, -80, 680, 900, 50)]
    assert tenth_step(policy, scene).doubt is None
    assert policy.pipeline.scene.calibration.level == pytest.approx(0, abs=0.002)


@pytest.mark.parametrize(
    ("error", "missing"), [((0, 0, 0), 0), ((6, -6, 6), 0.5), ((-7, 0, -7), 0.5)]
)
@pytest.mark.parametrize(
    ("place", "doubt"),
    [
        ((130, -60, 0), None),
        ((110, 190, 3), None),
        ((0, 20, 60), None),
        ((0, -150, 0), None),
        ((130, -60, 40), Reason.PLACE_IN_THE_AIR),
        ((130, -60, 200), Reason.PLACE_IN_THE_AIR),
        ((0, -150, 60), Reason.PLACE_IN_THE_AIR),
        ((130, -60, -40), Reason.PLACE_UNDER_TABLE),
        # A calibration's error can bring the tray's floor within reach of a point on its rim.
        ((110, 110, 25), (Reason.PLACE_ON_EDGE, Reason.PLACE_IN_THE_AIR, Reason.PLACE_OCCUPIED)),
        ((0, 20, 0), Reason.PLACE_OCCUPIED),
        ((-230, 190, 0), Reason.PLACE_UNSEEN),
        ((-40, 900, 0), Reason.PLACE_UNSEEN),
    ],
)
def test_a_place_needs_support_and_room(policy, place, doubt, error, missing):
    out = tenth_step(policy, SCENE, place, error=error, missing=missing)
    assert out.reason in (doubt if isinstance(doubt, tuple) else [doubt])


@pytest.mark.parametrize(
    ("error", "missing"), [((0, 0, 0), 0), ((6, -6, 6), 0.5), ((-7, 0, -7), 0.5)]
)
def test_a_place_that_overlaps_a_block_is_refused_or_moved_clear_of_it(policy, error, missing):
    out = tenth_step(policy, SCENE, (0, -25, 0), error=error, missing=missing)
    far_side, block = out.concepts["place"][1] + TARGET[4] / 2000, (BLOCK[1] - BLOCK[4] / 2) / 1000
    assert out.reason is Reason.PLACE_OCCUPIED or (out.doubt is None and far_side < block)


def test_the_hand_needs_room_at_the_place_too(policy):
    posts = [(100 + x, 60 + y, 0, 50, 50, 130) for x, y in ((-70, 0), (0, 75), (0, -75))]
    corners = [(30, 60 + y, 0, 50, 50, 130) for y in (-75, 75)]
    out = tenth_step(policy, [TABLE, TARGET, *posts, *corners], (100, 60, 0))
    assert out.reason == Reason.PLACE_NO_ROOM


@pytest.mark.parametrize("place", [(0, 53, 60), (0, -42, 0)], ids=["on an edge", "against a block"])
def test_a_place_that_nearly_does_gives_way_to_the_nearest_free_spot(policy, place):
    out = tenth_step(policy, SCENE, place)
    shift = 1000 * (out.concepts["place"] - in_world(place))
    assert out.doubt is None and shift[1] < -4 and np.linalg.norm(shift) < 20


def test_a_post_too_thin_to_stand_on_has_no_free_spot(policy):
    out = tenth_step(policy, [TABLE, TARGET, (0, 50, 0, 12, 120, 60)], (0, 50, 60))
    assert out.reason == Reason.PLACE_ON_EDGE


def test_an_object_under_another_is_refused(policy):
    scene = [TABLE, (0, 0, 0, 60, 120, 50), (0, 30, 50, 45, 45, 60)]
    assert tenth_step(policy, scene, click=(0, -35, 50)).reason == Reason.COVERED


def test_a_click_on_a_flat_object_beside_a_tall_one_means_the_flat_one(policy):
    out = tenth_step(policy, [TABLE, (20, 0, 0, 110, 30, 10), (-50, 0, 0, 28, 60, 120)])
    assert out.doubt is None and out.grasp.position[2] < 0.83 and out.grasp.position[0] > -0.03


def test_anything_takes_a_loose_object_and_lists_the_others(policy):
    out = tenth_step(policy, [TABLE, TARGET, (0, 50, 0, 110, 120, 50)], click="Anything")
    assert np.abs(out.grasp.position - in_world((0, -150, 45))).max() < 0.025
    small, wide = sorted(out.objects, key=lambda each: each.size[0])
    assert small.position == pytest.approx(in_world((0, -150, 30)), abs=0.006)
    assert small.size == pytest.approx((0.04, 0.06, 0.06), abs=0.01)
    assert (small.is_pickable, wide.is_pickable) == (True, False)
    assert (small.mask == (out.camera_mask > 0.5))[small.mask].mean() > 0.9


def test_anything_is_never_a_bin(policy):
    walls = [(x, 0, 0, 8, 400, 90) for x in (-150, 150)] + [
        (0, y, 0, 300, 8, 90) for y in (-200, 200)
    ]
    assert tenth_step(policy, [TABLE, *walls], click="anything").reason == Reason.TABLE_EMPTY
