"""Pick's stages one by one, on inputs whose right answers are known."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from policy_core.geometry.camera import D435I_COLOUR, Intrinsics
from policy_core.geometry.hand import FRANKA_HAND
from policy_core.geometry.kinematics import JOINT_LIMITS, grip_in_base, joints_towards, link_frames
from policy_core.geometry.pose import Pose, yawed
from policy_core.geometry.virtual_camera import VirtualCamera
from policy_core.io.cell_camera import aimed
from policy_core.pick.config import (
    FingerConfig,
    FollowConfig,
    PickConfig,
    SceneConfig,
    SegmentConfig,
)
from policy_core.pick.doubts import doubt_for, stage_of
from policy_core.pick.execute.executor import Executor
from policy_core.pick.execute.fingers import (
    CLOSE,
    KEEP,
    OPEN,
    STROKE_A_FRAME,
    Fingers,
    Grip,
    Narrowing,
)
from policy_core.pick.execute.follower import Follower
from policy_core.pick.grasp.features import features
from policy_core.pick.grasp.poses import Grasps
from policy_core.pick.grasp.proposals import Limits, Proposer
from policy_core.pick.grasp.wide_top import pinches_wide_top
from policy_core.pick.plan.costs import GraspCosts
from policy_core.pick.plan.keyframes import Keyframe
from policy_core.pick.plan.place_check import PlaceCheck
from policy_core.pick.plan.reach import Reach, stacked
from policy_core.pick.scene.memory import DepthMemory
from policy_core.pick.scene.object_shape import ObjectShape
from policy_core.pick.scene.robot_body import RobotBody
from policy_core.pick.scene.support import levelling
from policy_core.pick.scene.view import View
from policy_core.pick.segment.instances import group
from policy_core.pick.segment.objects import SceneObject
from policy_core.pick.terms import GRID_Z, POINTING_DOWN, UNREAD, Kind
from policy_core.reasons import Reason
from policy_core.safety import METRES_PER_ACTION

HOME = np.array([0, -0.2, 0, -2.55, 0, 2.35, np.pi / 4])
LENS = Intrinsics(width=160, height=120, fx=150.0, fy=150.0, cx=79.5, cy=59.5)
ABOVE = aimed((0.5, 0.001, 1), (0.5, 0, 0))
BODY = RobotBody(FRANKA_HAND, grip_in_base(HOME), 0.08, Pose(), HOME)


def down_at(*position, heading=0.0, opening=0.08):
    return Grasps(np.array([position]), (yawed(heading) @ POINTING_DOWN)[None], np.array([opening]))


def block(low, high):
    """Points on its sides and its top."""
    lattice = np.mgrid[tuple(slice(a, b, 21j) for a, b in zip(low, high, strict=True))]
    points = lattice.reshape(3, -1).T
    return points[(np.isclose(points[:, :2], low[:2]).any(1)) | np.isclose(points, high).any(1)]


def test_inverse_kinematics_undoes_forward_kinematics():
    joints = (HOME + np.random.default_rng(0).uniform(-0.4, 0.4, (50, 7))).clip(*JOINT_LIMITS)
    flanges = link_frames(joints)[:, -1]
    found, errors = joints_towards(np.tile(HOME, (50, 1)), flanges, HOME, 8)
    assert (
        errors.max() < 0.004 and np.abs(link_frames(found)[:, -1] - flanges)[:, :3, 3].max() < 0.004
    )


@pytest.mark.parametrize(
    ("position", "tilt", "is_reached"),
    [
        ((0.55, 0.1, 0.03), 0, True),
        ((0.65, 0, 0.2), -0.7, True),
        ((0.95, 0, 0.03), 0, False),
        ((0.15, 0, 0.03), 0, False),
        ((0.7, 0, 0.1), 1.5, False),
    ],
)
def test_reach_ends_at_the_joints_limits(position, tilt, is_reached):
    rotation = Pose.from_rotvec((0, 0, 0), (0, tilt, 0)).rotation @ BODY.grip.rotation
    reach = Reach(BODY, BODY, np.zeros(3), PickConfig())
    assert reach.joints(stacked(np.array([position]), rotation[None]))[1][0] == is_reached


def test_the_body_holds_the_arm_and_not_what_is_between_its_fingers():
    arm = np.vstack([link_frames(HOME)[:, :3, 3], BODY.grip.apply(FRANKA_HAND.points(0.08))])
    others = np.vstack([BODY.grip.position, (0.45, 0, 0.1), (0.45, 0.25, 0.3)])
    assert BODY.contains(arm.T).all() and not BODY.contains(others.T).any()


def test_the_memory_averages_noise_keeps_what_the_arm_hides_and_follows_a_change():
    memory, rng = DepthMemory(LENS, ABOVE, 1, SceneConfig()), np.random.default_rng(0)
    rgb, camera = (
        np.zeros((120, 160, 3), "u1"),
        VirtualCamera(ABOVE.position, np.array([0.5, 0, 0])),
    )

    def heights(depth, frames):
        for _ in range(frames):
            noisy = depth + rng.normal(0, 0.003, depth.shape)
            memory.add(rgb, noisy, lambda points: points[2] > 0.3)
        return memory.view(camera, 0).cloud[..., 2]

    table = np.ones((120, 160))
    assert heights(table, 5).std() < 0.0018
    assert np.abs(heights(table / 2, 3)).max() < 0.01 and not memory.view(camera, 0).is_arm.any()
    assert np.isnan(memory.latest_beyond(camera.point[None]))
    assert np.median(heights(table - 0.04, 1)) == pytest.approx(0.04, abs=0.002)
    memory.forget()
    heights(table / 2, 1)
    assert memory.view(camera, 0).is_arm.all()


def test_a_tilted_table_is_levelled_whatever_stands_on_it():
    table = np.mgrid[-0.3:0.3:40j, -0.3:0.3:40j, 0:0:1j].reshape(3, -1).T
    points = Pose.from_rotvec((0, 0, 0), (0.015, -0.01, 0)).apply(
        [*table, *block((0, 0, 0.02), (0.1, 0.1, 0.2))]
    )
    assert np.abs(levelling(points, np.zeros(3)).apply(points)[: len(table), 2]).max() < 3e-4


def test_a_gap_in_a_boundary_joins_nothing_and_a_cut_object_is_one():
    truth = np.zeros((40, 60), int)
    truth[5:35, 5:55], truth[:, 25:35] = 1, 2
    joins = np.where([truth == np.roll(truth, -1, axis) for axis in (1, 0)], 6.0, -6.0)
    joins[0, 20:23, 24] = 6
    labels = group(truth > 0, joins, 3.0 * truth[..., None], SegmentConfig()).labels
    assert labels.max() == 2 and labels[10, 10] == labels[10, 50] != labels[10, 30]
    assert (labels == labels[10, 30])[truth == 2].mean() > 0.8


@pytest.mark.parametrize(
    ("point", "opening", "is_hit"),
    [
        ((0, 0, 0.03), 0.08, False),
        ((0.046, 0, 0.02), 0.08, True),
        ((0.046, 0, 0.02), 0.048, False),
        ((0.046, 0, 0.005), 0.08, False),
        ((0.09, 0, 0.07), 0.08, True),
        ((0, 0.04, 0.07), 0.08, False),
        ((0, 0.04, 0.18), 0.08, True),
    ],
)
def test_a_point_is_met_by_a_finger_the_housing_or_the_wrist(point, opening, is_hit):
    assert (
        down_at(0, 0, 0.03, opening=opening).collisions(np.array([point]), FRANKA_HAND)[0] == is_hit
    )


def test_proposals_clear_the_table_and_a_wall_and_some_lie_flat():
    own, wall = (
        block((-0.02, -0.02, 0), (0.02, 0.02, 0.2)),
        block((0.03, -0.1, 0), (0.04, 0.1, 0.1)),
    )
    limits = Limits(FRANKA_HAND, (0.048, 0.064, 0.08), table=0, clearance=0.002, floor=0.019)
    grasps = Proposer(own, np.vstack([own, wall]), limits).drawn(3000, np.random.default_rng(0))
    assert len(grasps) > 100 and set(grasps.openings) == {0.048, 0.064, 0.08}
    assert grasps.tilts.min() < 0.01 and grasps.tilts.max() > 1.5
    for index in range(len(grasps)):
        hand = grasps.pose(index).apply(FRANKA_HAND.points(grasps.openings[index]))
        is_in_wall = (np.abs(hand - (0.035, 0, 0.05)) < (0.003, 0.09, 0.04)).all(1)
        assert hand[:, 2].min() > 0 and not is_in_wall.any()


@pytest.mark.parametrize("eye", [(0, 0.001, 1), (0.6, 0.3, 0.7)])
def test_the_scorers_grid_reads_the_distance_to_the_table_along_each_ray(eye):
    camera = VirtualCamera(np.array(eye), np.zeros(3), 96, 0.0033)
    depth, mask = (-eye[2] / camera.rays[..., 2]).astype("f4"), np.ones((96, 96), bool)
    view = View(camera, np.zeros((96, 96, 3), "u1"), depth, ~mask, 0)
    grid = features(view, mask, down_at(0, 0, 0.02, heading=0.4))["grids"][0]
    expected = 1000 * (0.02 - GRID_Z) * np.linalg.norm(eye) / eye[2]
    assert (grid >> 1).mean((1, 2)) == pytest.approx(expected.clip(max=-UNREAD - 1), abs=2)
    assert (grid & 1).all()
    assert (features(view, mask, down_at(0, 0.5, 0.02))["grids"] == 2 * UNREAD).all()


def closed_on(gaps):
    fingers = Fingers(FRANKA_HAND, FingerConfig(), Narrowing.NONE)
    fingers.close()
    return fingers, [fingers.update(gap) or fingers.has_closed for gap in gaps]


def test_fingers_that_take_a_second_to_start_are_not_taken_for_a_grip():
    fingers, closed = closed_on([0.08] * 10 + [0.06, 0.04] + [0.03] * 4)
    assert closed == [False] * 15 + [True] and fingers.take_hold()


@pytest.mark.parametrize("width", [0.03, 0.0765, 0.0785])
def test_fingers_that_take_a_second_to_open_have_not_let_go_before(width):
    fingers, _ = closed_on([width] * 20)
    fingers.open()
    free = [fingers.update(gap) or fingers.has_let_go for gap in [width] * 20 + [0.08] * 6]
    assert not any(free[:20]) and free[-1]


def test_in_the_air_only_fingers_that_stay_touching_count_as_empty():
    fingers, _ = closed_on([0.03] * 4)
    fingers.take_hold()
    grips = [fingers.update(gap) or fingers.grip for gap in (0, 0, 0.03, 0, 0, 0, 0)]
    assert Grip.EMPTY not in grips[:-1] and grips[-1] is Grip.EMPTY


def test_fingers_that_still_squeeze_an_object_out_have_not_closed():
    squeezing = np.arange(0.051, 0.049, -0.0002).tolist()
    _, closed = closed_on([0.07, *squeezing, *[0.049] * 4])
    assert not any(closed[: len(squeezing) + 1]) and closed[-1]


@pytest.mark.parametrize(("per_frame", "is_creeping"), [(0.00025, True), (0.00005, False)])
def test_a_gap_that_shrinks_by_millimetres_a_second_is_a_slip(per_frame, is_creeping):
    fingers, _ = closed_on([0.05] * 4)
    fingers.take_hold()
    seen = [fingers.update(0.05 - n * per_frame) or fingers.is_creeping for n in range(40)]
    assert any(seen) == any(seen[:6]) == is_creeping


def test_a_creeping_hand_is_steered_harder_than_it_is_pushed():
    config, hand = PickConfig(), FRANKA_HAND
    body = RobotBody(hand, Pose(np.array([0, 0, 0.03])), hand.opening, None, None)
    executor = Executor(body, lambda _: np.array([-1, 0, -1, 0, 0, 0]), Narrowing.NONE, config)
    executor.follow([Keyframe("grasp", Pose(), 0.016, 0.0025, 0.07)])
    executor.update(replace(body, grip=Pose(np.array([0.02, 0, 0.03]))))
    aside, _, onwards = -executor.action()[:3] * METRES_PER_ACTION
    assert (aside, onwards) == pytest.approx((config.follow.most_aside, config.follow.creep))


def test_one_stray_reading_does_not_occupy_a_place_and_two_do():
    config, pose = PickConfig(), aimed((0.9, 0, 0.5), (0.5, 0, 0))
    lens, place = D435I_COLOUR.resized(424, 240), np.array([0.5, 0, 0])
    table = pose.position[2] / -(lens.rays() @ pose.rotation.T)[..., 2]
    bump, rgb = table.copy(), np.zeros((*table.shape, 3), np.uint8)
    bump[114:126, 206:218] *= 1 - 0.016 / pose.position[2]
    memory, doubts = DepthMemory(lens, pose, 1, config.scene), []
    shape = ObjectShape(np.array([0.5, 0.2, 0]), np.array([(0.03, 0.03, 0.04)]), config.scene)
    for depth in (table, table, table, bump, bump):
        memory.add(rgb, depth, lambda points: np.zeros(points.shape[1], bool))
        view = memory.view(VirtualCamera(pose.position, place), 0.0)
        check = PlaceCheck(view, place, (-0.01, 0.01), shape, config.place)
        doubts.append(check.obstacles(0.0, config.place.clearance) > 0)
    assert doubts == [False] * 4 + [True]


def test_the_wall_of_a_bowl_is_a_firm_grip():
    fingers, _ = closed_on([0.04] + [0.003] * 4)
    assert fingers.take_hold()
    assert {fingers.update(0.003) or fingers.grip for _ in range(20)} == {Grip.FIRM}


@pytest.mark.parametrize(
    ("driver", "gap"),
    [
        (lambda gap, command, last: gap - STROKE_A_FRAME * command, 0.032),
        (lambda gap, command, last: gap - 0.01 * last, 0.08),
        (lambda gap, command, last: gap, 0.08),
    ],
    ids=["robosuite", "open or shut", "debounced"],
)
def test_fingers_narrow_only_with_a_driver_that_follows(driver, gap):
    fingers, now, last = Fingers(FRANKA_HAND, FingerConfig(), Narrowing.BY_STROKES), 0.08, OPEN
    fingers.narrow(0.032)
    for _ in range(30):
        fingers.acted(command := fingers.command)
        last = command or last
        fingers.update(now := float(np.clip(driver(now, command, last), 0, 0.08)))
    assert now == pytest.approx(gap) and (fingers.narrowing is Narrowing.NONE) == (gap == 0.08)
    assert fingers.command == (KEEP if gap < 0.08 else OPEN) != CLOSE


@pytest.mark.parametrize("obeys", [True, False])
def test_a_driver_that_is_told_a_width_may_ignore_it(obeys):
    fingers = Fingers(FRANKA_HAND, FingerConfig(), Narrowing.BY_WIDTH)
    fingers.narrow(wanted := fingers.openings[1])
    for _ in range(30):  # The operator looks at the plan, and the arm has not started.
        fingers.update(0.08, was_driven=False)
    for _ in range(20):
        assert fingers.command == OPEN
        fingers.update(fingers.opening if obeys else 0.08)
    assert fingers.is_at(wanted) == (wanted in fingers.openings) == obeys


@pytest.mark.parametrize(("friction", "wall"), [(0.0, 0.02), (0.005, 0.0)])
def test_the_creep_beats_friction_and_does_not_push_on_a_contact(friction, wall):
    height, config, leads = 0.06, FollowConfig(), []
    follower = Follower(
        Pose(np.array([0, 0, height])), [Keyframe("grasp", Pose(), 0.016, 0.0025, 0.07)], config
    )
    while not (follower.has_arrived or follower.is_stalled):
        leads.append(follower.actor_input().lead)
        height = max(height - 0.55 * max(leads[-1] - friction, 0), wall)
        follower.update(Pose(np.array([0, 0, height])), was_driven=True)
    assert follower.has_arrived == (wall == 0)
    assert (max(leads) == config.creep) == (wall > 0)


def test_each_of_picks_doubts_has_a_sentence_and_a_stage():
    others = {Reason.SELECTING, Reason.TOO_MUCH_FORCE, Reason.TOO_HEAVY}
    for reason in set(list(Reason)[list(Reason).index(Reason.MISCALIBRATED) :]) - others:
        assert "{" not in doubt_for(reason, PickConfig()).sentence
    firsts = (
        Reason.MISCALIBRATED,
        Reason.COVERED,
        Reason.NO_GRASP,
        Reason.PLACE_UNSEEN,
        Reason.SLIPPED,
        Reason.WRONG_OBJECT,
    )
    assert [stage_of(each) for each in firsts] == [
        "scene",
        "select",
        "grasp",
        "plan",
        "execute",
        "verify",
    ]


@pytest.mark.parametrize("height", [0.2, 1.0])
def test_a_level_surface_is_solid_from_a_low_camera_and_a_stray_reading_is_not(height):
    camera = VirtualCamera(np.array([0.8, 0, height]), np.zeros(3), 16, 0.0033)
    depth = (-height / camera.rays[..., 2]).astype("f4")
    depth[8, 8] -= 0.05
    is_solid = View(camera, np.zeros((16, 16, 3), "u1"), depth, depth < 0, 0).is_solid
    assert is_solid[1:-1, 1:-1].sum() == 14 * 14 - 1 and not is_solid[8, 8]


def test_only_a_solid_wide_top_rules_out_a_grasp():
    lid, corner = block((-0.05, -0.06, 0), (0.05, 0.06, 0.05)), down_at(0.045, 0.055, 0.04)
    rim = lid[(np.abs(lid[:, :2]) > (0.045, 0.055)).any(1)]
    assert pinches_wide_top(corner, lid, 0.076)[0] and not pinches_wide_top(corner, rim, 0.076)[0]
    assert not pinches_wide_top(down_at(0.09, 0, 0.04), lid, 0.076)[0]


def test_a_low_object_is_best_grasped_at_the_floor_and_from_straight_above():
    snapshot = SimpleNamespace(config=PickConfig(), reach=SimpleNamespace(floor=0.019))
    costs = GraspCosts(snapshot, None, None, ())
    level, high = down_at(0, 0, 0.019), down_at(0, 0, 0.025)
    roll = Pose.from_rotvec(np.zeros(3), 0.15 * level.rotations[0, :, 1]).rotation
    grasps = Grasps.joined([level, high, replace(level, rotations=roll @ level.rotations)])
    pen, can = (
        SceneObject(None, block((0, 0, 0), (0.017, 0.1, top)), np.zeros(3), Kind.OBJECT, None)
        for top in (0.017, 0.1)
    )
    assert costs._of_height(pen, grasps) == pytest.approx([0, 0.24, 0.24], abs=0.01)
    assert costs._of_height(can, grasps) == 0
