"""Both views of a camera that stands anywhere, on a table with one block, drawn by hand."""

import numpy as np
import pytest

from cggt_robot.watchdog.checks import Watchdog
from policy_core import CggtError, RobotState, load_policy
from policy_core.geometry.camera import D435I_COLOUR as LENS
from policy_core.geometry.pose import Pose
from policy_core.geometry.virtual_camera import SIDE, VirtualCamera
from policy_core.io.cell_camera import CellCamera, aimed
from policy_core.io.checkpoint import Checkpoint
from policy_core.pick.terms import POINTING_DOWN
from policy_core.runtime.parts import build_policy, check_fits

MIDDLE = np.array([0.02, -0.03, 0.825])
HALF = 0.025
EYES = [(0.5, 0.1, 1.3), (-0.3, -0.7, 1.2), (0.02, -0.03, 1.7)]


def drawn(camera, lens=LENS):
    """Depth, and where the block is."""
    rays = lens.rays() @ camera.rotation.T + 1e-12
    table = np.where(rays[..., 2] < 0, (0.8 - camera.position[2]) / rays[..., 2], 0)
    faces = (MIDDLE + np.array([-HALF, HALF])[:, None, None, None] - camera.position) / rays
    enters, leaves = faces.min(0).max(-1), faces.max(0).min(-1)
    return np.where(enters < leaves, enters, table).astype("f4"), enters < leaves


def overlap(one, other):
    return (one & other).sum() / (one | other).sum()


@pytest.mark.parametrize("eye", EYES)
def test_a_virtual_camera_is_the_same_whatever_the_cameras_aim_and_roll(eye):
    virtual, pictures = VirtualCamera(np.array(eye), MIDDLE), []
    for look_at, roll in ((MIDDLE, 0), ((0.05, 0.02, 0.8), 130)):
        camera = aimed(eye, look_at, roll)
        depth, block = drawn(camera)
        rgb, depth = virtual.resample(np.dstack([block] * 3), depth, LENS, camera)
        pictures.append(depth)
        assert rgb[SIDE // 2, SIDE // 2].all()
        assert virtual.table_level(depth, 0.81) == pytest.approx(0.8, abs=0.002)
        assert overlap(virtual.paint(rgb[..., 0].astype("f4"), LENS, camera) > 0.5, block) > 0.8
    assert np.median(np.abs(pictures[0] - pictures[1])) < 0.003


def hand_at(position, gap=0.08):
    return RobotState(Pose(np.array(position), POINTING_DOWN), gap)


@pytest.fixture
def view(spec):
    networks = load_policy("Lift").networks
    networks.spec = spec.model_copy(update={"view": "free"})
    return build_policy(networks)


def objects_in(view, depth, camera, robot):
    """The points over the table that the view shows, other than the hand."""
    frame = view.step(np.zeros((*depth.shape, 3), "u1"), depth, LENS, camera, robot).frame
    own = view.spec.camera
    points = own.optical_pose.apply(own.intrinsics(84).rays() * frame.depth_mm[..., None] / 1000)
    is_object = (frame.depth_mm > 0) & (frame.rgb[..., 2] == 0) & (points[..., 2] > 0.815)
    return points[is_object], frame.rgb[is_object]


@pytest.mark.parametrize("eye", EYES)
@pytest.mark.parametrize("error", [0, 0.015])
def test_a_free_view_shows_an_object_in_its_place_with_its_height_as_colour(view, eye, error):
    camera = aimed(eye, MIDDLE, 70)
    depth, block = drawn(camera)
    told = Pose(np.array([0, 0, error])) @ camera
    points, colours = objects_in(view, depth, told, hand_at((-0.1, 0, 1.0)))
    assert len(points) > 25
    assert np.abs(points - MIDDLE).max() < HALF + 0.008
    assert colours[:, 1].max() == pytest.approx(255 * (0.05 - 0.025) / 0.035, abs=30)
    out = view.step(np.zeros((*depth.shape, 3), "u1"), depth, LENS, told, hand_at((-0.1, 0, 1.0)))
    assert out.paint((out.frame.rgb[..., 1] > 0).astype("f4"))[block].mean() > 0.6


def test_a_free_view_keeps_what_the_arm_hides_carries_what_it_holds_and_forgets_what_has_gone(view):
    camera = aimed(EYES[2], MIDDLE)
    depth, block = drawn(camera)
    covered, bare = np.where(block, 0.6, depth), np.full_like(depth, 0.9)

    def top(depth, robot):
        return objects_in(view, depth, camera, robot)[0][:, 2].max(initial=0)

    assert top(depth, hand_at((-0.1, 0, 1.0))) == pytest.approx(0.85, abs=0.005)
    grasp, lifted = MIDDLE + np.array([0, 0, 0.01]), MIDDLE + np.array([0, 0, 0.07])
    for gap in (0.08, 0.05, 0.05):
        assert top(covered, hand_at(grasp, gap)) == pytest.approx(0.85, abs=0.005)
    assert top(covered, hand_at(lifted, 0.05)) == pytest.approx(0.91, abs=0.005)
    assert top(bare, hand_at(lifted, 0.05)) == 0


def test_a_free_view_names_what_it_lacks_and_refuses_millimetres(view):
    policy, camera = view, aimed(EYES[0], MIDDLE)
    rgb, depth = np.zeros((240, 424, 3), np.uint8), drawn(camera)[0]
    robot = hand_at((-0.1, 0, 1.0))
    with pytest.raises(CggtError, match="arguments of step: camera_pose and robot"):
        policy.step(rgb, depth, LENS)
    with pytest.raises(CggtError, match="millimetres"):
        policy.step(rgb, depth * 1000, LENS, camera, robot)
    assert policy.step(rgb, depth, LENS, camera, robot).camera_mask.shape == depth.shape


@pytest.mark.parametrize(
    ("eye", "fits"),
    [((0.5, 0.8, 0.5), True), ((0.5, 0, 1.2), True), ((0.5, 2, 1), False), ((1.4, 0, 0.1), False)],
)
def test_pick_fits_any_cell_whose_camera_is_near_and_above(cell, eye, fits):
    cell = cell.model_copy(update={"camera": CellCamera.at(aimed(eye, (0.5, 0, 0)))})
    pick = Checkpoint.read("Pick").spec
    if fits:
        check_fits(cell, pick)
    else:
        with pytest.raises(CggtError, match=r"Stand it 0\.5 to 1\.3 m away"):
            check_fits(cell, pick)


@pytest.mark.parametrize("eye", EYES)
def test_pick_finds_the_block_and_makes_for_it_with_its_hand_out_of_view(eye):
    policy, camera = load_policy("Pick"), aimed(eye, MIDDLE, 200)
    (depth, block), robot = (
        drawn(camera),
        RobotState(Pose(MIDDLE + np.array([-0.9, 0.3, 0.3]), POINTING_DOWN), 0.08),
    )
    policy.reset(target=MIDDLE + np.array([0.01, -0.02, HALF]))
    for _ in range(10):
        out = policy.step(np.zeros((*depth.shape, 3), np.uint8), depth, LENS, camera, robot)
    assert out.doubt is None
    assert out.concepts["target"][:2] == pytest.approx(MIDDLE[:2], abs=0.01)
    assert MIDDLE[2] - 0.01 < out.concepts["target"][2] < MIDDLE[2] + HALF - 0.008
    assert overlap(out.camera_mask > 0.5, block) > 0.7
    assert out.action[0] > -2 * out.action[1] > 0


RAISED = RobotState(
    Pose(np.array([-0.15, 0, 1.3]), np.array([[0.0, 1, 0], [1, 0, 0], [0, 0, -1]])),
    0.08,
    [0, -0.24, 0, -1.98, 0, 1.74, 0.785],
)


def answers(camera, depth, lens=LENS, robot=RAISED):
    policy = load_policy("Pick")
    policy.reset(target=MIDDLE + np.array([0, 0, HALF]))
    rgb = np.zeros((*depth.shape, 3), np.uint8)
    return [policy.step(rgb, depth, lens, camera, robot) for _ in range(10)]


@pytest.mark.parametrize("roughness", [0, 0.05])
def test_an_imagined_hand_with_rough_joints_is_no_mistake(roughness):
    camera = aimed(EYES[0], MIDDLE)
    robot = RobotState(RAISED.grip_pose, 0.08, RAISED.joints + roughness * np.eye(7)[1])
    outs = answers(camera, drawn(camera)[0], robot=robot)
    assert not any(out.doubt for out in outs) and outs[-1].action[:3].any()


def test_a_floor_is_not_taken_for_a_table_that_gives_no_depth():
    camera = aimed(EYES[0], MIDDLE)
    (depth, block), floor = drawn(camera), drawn(Pose(np.array([0, 0, 0.8])) @ camera)[0]
    outs = answers(camera, np.where(block, depth, floor))
    assert not any("Pass" in (out.doubt or "") for out in outs)


def test_a_camera_that_is_wrong_in_no_known_way_is_doubted_by_its_table():
    camera = aimed(EYES[0], MIDDLE)
    told = camera @ Pose.from_rotvec((0, 0, 0), (0, 0, np.radians(25)))
    for out in answers(told, drawn(camera)[0]):
        assert "no level table" in out.doubt and not out.action.any()


def test_a_fixed_view_doubts_the_depth_sensors_intrinsics_until_it_is_reset():
    policy = load_policy("Lift")
    depth = drawn(policy.spec.camera.optical_pose)[0]
    rgb = np.zeros((*depth.shape, 3), np.uint8)
    out = policy.step(rgb, depth, LENS.matrix @ np.diag([0.69, 0.69, 1]))
    assert "the depth sensor's" in out.doubt and not out.action.any()
    assert policy.step(rgb, depth, LENS).doubt == out.doubt
    policy.reset()
    assert policy.step(rgb, depth, LENS).doubt is None


@pytest.mark.parametrize("rise", [0, 0.05])
def test_the_watchdog_holds_any_camera_to_the_table(cell, rise):
    camera, world = aimed(EYES[1], MIDDLE, 200), Pose(np.array([0.56, 0, -0.8]))
    cell = cell.model_copy(update={"camera": CellCamera.at(world @ camera)})
    watchdog, depth = (
        Watchdog(cell, sees_hand=False),
        drawn(Pose(np.array([0, 0, rise])) @ camera)[0],
    )
    for frame in range(5):
        watchdog.see_pose(frame, Pose(np.array([0, 0, 3])))
        watchdog.see_depth(frame, depth + frame * 1e-4, LENS)
    assert "camera has moved" in watchdog.alarm.sentence if rise else not watchdog.alarm
