import numpy as np
import pytest

from cggt_robot.status.codes import NO_CAUSE, Code
from cggt_robot.watchdog.checks import Watchdog
from cggt_robot.watchdog.table_error import TableError
from cggt_sim.worlds.robosuite_world import RobosuiteWorld
from policy_core.geometry.pose import Pose
from policy_core.io.cell import Fingers
from policy_core.safety import Target
from sim_training.randomisation.depth_sensor import DepthSensor

RNG, SENSOR = np.random.default_rng(0), DepthSensor()


@pytest.fixture(scope="module")
def world(spec, cell):
    return RobosuiteWorld(spec, cell, 0.1)


@pytest.fixture(scope="module", params=[(0.457, 0, 0.211), (0.64, 0.09, 0.03), (0.47, -0.09, 0.03)])
def grip(request, world):
    target = Target(Pose(np.array(request.param), world.arm_state().grip.rotation), False)
    for _ in range(40):
        world.advance(0.05, target)
    return world.arm_state().grip


@pytest.fixture(scope="module")
def at_home(spec, cell):
    return RobosuiteWorld(spec, cell, 0.1)


def alarms(cell, grip, depth, frames=5, sensor=SENSOR, unit=1):
    watchdog, lens, seen = Watchdog(cell), cell.camera.intrinsics, []
    for frame in range(frames):
        watchdog.see_pose(frame, grip)
        watchdog.see_depth(frame, unit * sensor.measure(depth, lens.fx, RNG), lens)
        seen.append(watchdog.alarm)
    return seen


def depth_from(world, cell, shift):
    return world.render(Pose(np.array(shift)) @ cell.camera.pose, cell.camera.intrinsics).depth


@pytest.mark.parametrize(
    ("table_mm", "shift", "axis"),
    [(-11, (0, 0, 1), (0, 1, 0)), (8, (0, 0, -1), (1, 0, 0)), (-11, (0, 1, 0), (0, -1, 0))],
)
def test_a_cell_with_a_real_ones_errors_is_let_be(world, cell, grip, table_mm, shift, axis):
    """Depth's bias, a tilt of 1.5 degrees, 1 cm of calibration and half the depth missing."""
    centre = Pose(np.array([0.55, 0, 0]))
    error = Pose.from_rotvec(np.multiply(shift, 0.01), np.radians(1.5) * np.array(axis))
    camera = centre @ error @ centre.inverse() @ cell.camera.pose
    sensor = DepthSensor(0.007, scale=1 - table_mm / 1000 / camera.position[2], hole_share=0.5)
    depth = world.render(camera, cell.camera.intrinsics).depth
    assert not any(alarms(cell, grip, depth, 20, sensor))


@pytest.mark.parametrize("unit", [10, 1000, 0.1])
def test_depth_in_the_wrong_unit_is_named(world, cell, unit):
    alarm = alarms(cell, world.arm_state().grip, depth_from(world, cell, (0, 0, 0)), unit=unit)[-1]
    assert f"wrong unit: it reads {unit} times" in alarm.sentence
    assert alarm.code == Code.WRONG_DEPTH_UNIT


@pytest.mark.parametrize(
    ("ahead", "poses", "cause"),
    [(3600, 9, "different clocks"), (-2, 9, "are -2.0 s from"), (1, 1, "link is down")],
)
def test_another_clock_is_told_from_a_lost_link(world, cell, ahead, poses, cause):
    watchdog, lens = Watchdog(cell), cell.camera.intrinsics
    depth = depth_from(world, cell, (0, 0, 0))
    for frame in range(9):
        if frame < poses:
            watchdog.see_pose(frame, world.arm_state().grip)
        watchdog.see_depth(frame + ahead * 10**9, SENSOR.measure(depth, lens.fx, RNG), lens)
    assert cause in watchdog.alarm.sentence
    assert watchdog.alarm.code == (Code.ARM_SILENT if poses == 1 else Code.CLOCK_MISMATCH)


def test_poses_that_were_queued_when_the_link_was_lost_are_not_another_clock(world, cell):
    watchdog, lens = Watchdog(cell), cell.camera.intrinsics
    depth = depth_from(world, cell, (0, 0, 0))
    for frame in range(6):
        watchdog.see_pose(frame * 20_000_000, world.arm_state().grip)
        watchdog.see_depth(frame * 200_000_000, SENSOR.measure(depth, lens.fx, RNG), lens)
    assert watchdog.alarm.code == Code.ARM_SILENT


def test_with_longer_fingers_the_hand_is_sought_further_back(world, cell, grip):
    longer = cell.model_copy(update={"fingers": Fingers(extra_length=0.08)})
    tips, depth = grip @ Pose(np.array([0, 0, 0.08])), depth_from(world, cell, (0, 0, 0))
    assert not any(alarms(longer, tips, depth))
    assert "hand is not seen" in alarms(cell, tips, depth)[-1].sentence


@pytest.mark.parametrize("shift", [*(0.05 * np.eye(3)), *(-0.05 * np.eye(3))], ids=str)
def test_a_bumped_camera_is_caught_after_several_frames(world, cell, grip, shift):
    *early, last = alarms(cell, grip, depth_from(world, cell, shift))
    assert not any(early)
    assert "the camera has moved" in last.sentence
    assert last.code == Code.CAMERA_MOVED


@pytest.mark.parametrize("yaw", [-1.5, 1.5])
def test_a_hand_seen_end_on_is_let_be_and_still_shows_a_bump(spec, cell, yaw):
    world = RobosuiteWorld(spec, cell, 0.1)
    home = world.arm_state().grip.rotation
    for share in np.linspace(0, 1.5, 45).clip(max=1):
        turned = Pose.from_rotvec((0.6, 0, 0.1), (0, 0, share * yaw)) @ Pose(rotation=home)
        world.advance(0.05, Target(turned, False))
    grip = world.arm_state().grip
    assert not any(alarms(cell, grip, depth_from(world, cell, (0, 0, 0))))
    assert (
        "hand is not seen" in alarms(cell, grip, depth_from(world, cell, (0, 0.05, 0)))[-1].sentence
    )


@pytest.mark.parametrize(("metres", "cause"), [(0.05, "covered"), (0.25, "blocked")])
def test_something_before_the_lens_is_caught(cell, metres, cause):
    assert cause in alarms(cell, Pose(), np.full((240, 424), metres, "f4"))[-1].sentence


@pytest.mark.parametrize(("pole_top", "has_room"), [(0, True), (0.1, True), (0.16, False)])
def test_room_below_the_hand_ends_at_whatever_stands_there(cell, pole_top, has_room):
    """The hand is 0.21 m up, over a board 3 cm wide that faces the camera."""
    lens, camera = cell.camera.intrinsics, cell.camera.pose
    rays = lens.rays() @ camera.rotation.T
    table, board = -camera.position[2] / rays[..., 2], (0.52 - camera.position[0]) / rays[..., 0]
    _, y, z = np.moveaxis(camera.position + rays * board[..., None], -1, 0)
    depth = np.where((abs(y - 0.05) < 0.015) & (z > 0) & (z < pole_top), board, table).astype("f4")
    watchdog = Watchdog(cell)
    watchdog.see_pose(
        0, Pose(np.array([0.5, 0, 0.21]), np.array([[0, 1, 0], [1, 0, 0], [0, 0, -1]]))
    )
    watchdog.see_depth(0, SENSOR.measure(depth, lens.fx, RNG), lens)
    assert watchdog.has_room_below == has_room
    watchdog.see_depth(0, depth * 0, lens)
    assert not watchdog.has_room_below


@pytest.mark.parametrize("camera_mm", [-15, 0, 15])
@pytest.mark.parametrize("table_mm", [-40, -20, 0, 20, 40])
def test_a_table_at_another_height_is_told_from_a_calibrations_error(
    at_home, cell, table_mm, camera_mm
):
    lens, grip = cell.camera.intrinsics, at_home.arm_state().grip
    check = TableError(cell.model_copy(update={"table_height": -table_mm / 1000}))
    depth = depth_from(at_home, cell, (0, 0, camera_mm / 1000))
    for _ in range(9):
        check.see(DepthSensor.lacking(0.3).measure(depth, lens.fx, RNG), lens, grip)
    assert check.metres == pytest.approx(table_mm / 1000, abs=0.005)
    assert bool(check.objection) == bool(table_mm)
    assert check.objection.code == (Code.WRONG_TABLE_HEIGHT if table_mm else Code.NONE)


def test_the_concept_is_held_against_the_pose_at_its_own_stamp(cell):
    watchdog = Watchdog(cell)
    watchdog.see_pose(0, Pose())
    watchdog.see_pose(90_000_000, Pose(np.array([0.1, 0, 0])))
    for _ in range(5):
        watchdog.see_concept(0, np.zeros(3))
    assert watchdog.alarm == NO_CAUSE
    for _ in range(5):
        watchdog.see_concept(90_000_000, np.zeros(3))
    assert "100 mm from where the arm has it" in watchdog.alarm.sentence
    assert watchdog.alarm.code == Code.CONCEPT_MISMATCH
