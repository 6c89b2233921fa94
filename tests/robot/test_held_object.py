"""What the arm does with an object in its fingers, and with the forces that it feels."""

import numpy as np
import pytest
from toy_arm import CLOSED, OPEN, STEP, Toy, doubting

from cggt_robot.arm.grasp import GraspTracker
from cggt_robot.arm.liveness import Timing
from cggt_robot.arm.supervisor import Supervisor
from cggt_robot.status.codes import HOME_WITH_OBJECT, NO_CAUSE, Cause, Code, Mode, RefusedError
from cggt_robot.status.records import PolicyStatus, Progress, Reply, WatchdogStatus
from policy_core import CggtError
from policy_core.reasons import Reason
from policy_core.safety import SPEED_PER_OFFSET

DOWN, UP = np.array([0, 0, -1, 0, 0, 0, 0]), np.array([0, 0, 1, 0, 0, 0, 0])


@pytest.fixture
def toy(spec, cell):
    return Toy(spec, cell)


def test_home_keeps_its_grip_and_put_back_returns_the_object(toy):
    origin = toy.object.copy()
    toy.pick_up(by=(0.1, 0.05, 0.06))
    toy.arm.on_policy(PolicyStatus(done=True))
    assert toy.arm.cause == Cause("lifted", Code.LIFTED)
    toy.go_home()
    assert (toy.arm.mode, toy.arm.cause, toy.is_held) == (Mode.STOPPED, HOME_WITH_OBJECT, True)
    assert toy.state.grip.position[2] > toy.home.position[2] + 0.02
    with pytest.raises(RefusedError, match="put-back"):
        toy.start()
    toy.arm.put_back()
    toy.finish()
    assert (toy.arm.mode, toy.is_held, toy.fall) == (Mode.READY, False, 0)
    assert toy.object == pytest.approx(origin, abs=0.002)
    with pytest.raises(RefusedError, match="holds nothing"):
        toy.arm.put_back()


@pytest.mark.parametrize("width", [0.0765, 0.0785])
def test_the_hand_waits_for_late_fingers_round_an_object_that_nearly_fills_it(spec, cell, width):
    toy = Toy(spec, cell, hand_delay=20)
    toy.width = width
    toy.pick_up()
    toy.run(1, CLOSED)
    toy.arm.stop()
    toy.arm.put_back()
    toy.finish()
    assert (toy.arm.mode, toy.is_held, toy.fall) == (Mode.READY, False, 0)


def test_home_never_grips_again_what_has_just_been_released(spec, cell):
    """Fingers that nearly stood open hardly move as they let go."""
    toy = Toy(spec, cell)
    toy.width = 0.0785
    toy.pick_up(by=(0, 0, 0))
    toy.run(2, CLOSED)
    toy.arm.stop()
    toy.arm.move_fingers(closed=False)
    origin = toy.object.copy()
    toy.go_home()
    assert (toy.arm.mode, toy.is_held) == (Mode.READY, False)
    assert toy.object == pytest.approx(origin, abs=0.002)


def test_fingers_that_close_very_late_have_let_go_once_they_open_again(toy):
    grasp = GraspTracker(0.08)

    def read(*gaps):
        for gap in gaps:
            toy.set(time=toy.state.time + 0.1, finger_gap=gap)
            grasp.update(toy.state)

    read(0.08)
    grasp.command(True)
    read(*[0.08] * 20, 0.06, 0.05)
    assert grasp.is_loaded
    grasp.command(False)
    read(0.06, 0.07)
    assert not grasp.is_loaded


def test_put_back_keeps_its_grip_if_the_spot_has_been_taken(toy):
    toy.pick_up()
    toy.arm.stop()
    toy.rests_at += 0.03
    toy.arm.put_back()
    toy.finish()
    assert ("now stands where" in toy.arm.cause.sentence, toy.is_held) == (True, True)


@pytest.mark.parametrize("clearance", [1, 0.05, 0.035, 0.02])
def test_an_object_that_slips_on_the_way_is_not_reported_as_put_back(toy, clearance):
    toy.pick_up(by=(0.1, 0, 0.06))
    toy.arm.stop()
    toy.arm.put_back()
    toy.step()
    while toy.clearance > clearance:
        toy.step()
    toy.is_held, toy.object = False, np.zeros(3)
    toy.finish()
    assert (toy.arm.mode, "slipped" in toy.arm.cause.sentence) == (Mode.STOPPED, True)


@pytest.mark.parametrize("motion", ["put back", "home"])
def test_an_object_that_is_squeezed_out_is_set_down_before_it_falls(toy, motion):
    toy.pick_up(by=(0.2, 0, 0.01))
    toy.arm.stop()
    toy.motions[motion]()
    highest = 0.0
    while toy.arm.mode.is_moving:
        toy.width -= 0.003 * STEP
        toy.step()
        highest = max(highest, toy.clearance)
    assert (toy.arm.cause.code, toy.is_held, toy.fall) == (Code.SLIPPED, False, 0)
    assert highest < 0.1 and toy.state.finger_gap > toy.width


@pytest.mark.parametrize("hand_delay", [0, 6, 20])
def test_a_policy_that_lifts_too_soon_waits_only_for_fingers_that_are_late(spec, cell, hand_delay):
    toy = Toy(spec, cell, hand_delay=hand_delay)
    toy.go_home()
    toy.start()
    toy.drive_to(toy.object, OPEN)
    toy.run(0.55, CLOSED)
    toy.run(0.25, CLOSED + UP / 4)
    assert (toy.state.grip.position[2] > toy.rests_at + 0.02) == (hand_delay < 10)
    toy.run(1.5, CLOSED + UP / 4)
    assert toy.is_held and toy.clearance > 0.04


@pytest.mark.parametrize("by_command", [True, False], ids=["grip", "before the node started"])
def test_an_object_of_unknown_origin_is_only_let_go_by_release(toy, by_command):
    toy.object = toy.home.position.copy()
    if by_command:
        toy.arm.move_fingers(True)
    else:
        toy.closed, toy.is_held = True, True
        toy.set(finger_gap=0.04)
    toy.go_home()
    assert (toy.arm.cause, toy.is_held) == (HOME_WITH_OBJECT, True)
    with pytest.raises(RefusedError, match="release"):
        toy.arm.put_back()
    toy.arm.move_fingers(False)
    toy.go_home()
    assert (toy.arm.mode, toy.is_held) == (Mode.READY, False)


@pytest.mark.parametrize("hand_delay", [0, 20], ids=["prompt Hand", "a second late"])
@pytest.mark.parametrize("drift", [0, 5, -5])
def test_a_policy_that_opens_in_the_air_has_its_object_set_down(spec, cell, hand_delay, drift):
    toy = Toy(spec, cell, hand_delay=hand_delay)
    toy.pick_up(by=(0.05, 0, 0.06))
    toy.push, toy.rests_at = np.array([0, 0, drift]), 0.1
    toy.run(18, OPEN + UP)  # Twelve seconds down, and the way back.
    assert (toy.is_held, toy.fall, toy.object[2]) == (False, 0, 0.1)
    toy.arm.on_policy(PolicyStatus(done=True))
    assert toy.arm.cause == Cause("placed", Code.PLACED)


@pytest.mark.parametrize("later", [OPEN, CLOSED], ids=["open", "shut again"])
def test_a_policy_that_is_done_while_its_object_is_set_down_has_placed_it(toy, later):
    toy.pick_up(by=(0.05, 0, 0.1))
    toy.run(0.2, OPEN)
    toy.arm.on_policy(PolicyStatus(done=True))
    assert (toy.arm.mode, toy.is_held) == (Mode.RUNNING, True)
    toy.run(15, later)
    toy.arm.on_policy(PolicyStatus(done=True))
    assert (toy.arm.cause.code, toy.is_held, toy.fall) == (Code.PLACED, False, 0)


def let_go_high(toy):
    """Returns where, once the arm has lowered the object by 4 cm of 10."""
    toy.pick_up(by=(0.05, 0, 0.1))
    start = toy.state.grip.position
    while toy.clearance > 0.06:
        toy.step(OPEN)
    return start


@pytest.mark.parametrize("later", [OPEN, CLOSED], ids=["open", "shut again"])
def test_after_a_long_set_down_the_hand_is_back_where_the_policy_let_go(toy, later):
    start = let_go_high(toy)
    while toy.is_held or toy.state.grip.position[2] < start[2] - 0.02:
        toy.step(later)
        assert toy.arm.mode is Mode.RUNNING
    assert (toy.fall, toy.object[2]) == (0, toy.rests_at)
    assert toy.state.grip.position[:2] == pytest.approx(start[:2], abs=0.002)


def test_a_long_set_down_is_not_charged_to_the_episodes_time(toy):
    toy.pick_up(by=(0.05, 0, 0.1))
    toy.run(Timing().episode_seconds - 8, CLOSED)
    toy.run(12, OPEN)
    assert (toy.arm.mode, toy.is_held) == (Mode.RUNNING, False)
    toy.run(8, OPEN)
    assert toy.arm.cause.code is Code.TIME_LIMIT


@pytest.mark.parametrize("code", [Code.CONCEPT_MISMATCH, Code.CAMERA_MOVED])
def test_a_misplaced_hand_is_borne_only_until_the_policy_is_obeyed_again(toy, code):
    let_go_high(toy)
    toy.alarm = Cause("an alarm", code)
    toy.run(20, OPEN)
    assert (toy.arm.mode, toy.arm.cause.code) == (Mode.FAULT, code)
    assert toy.is_held == (code is Code.CAMERA_MOVED)


def test_a_hand_that_can_go_no_lower_keeps_an_unsupported_object(spec, cell):
    box = cell.workspace.model_copy(update={"low": (*cell.workspace.low[:2], 0.12)})
    toy = Toy(spec, cell.model_copy(update={"workspace": box}))
    toy.pick_up()
    toy.rests_at = 0.02
    toy.run(12, OPEN)
    assert ("feels nothing under" in toy.arm.cause.sentence, toy.is_held) == (True, True)


@pytest.mark.parametrize("bias", [-5, 5])
def test_a_bias_is_tared_and_a_payload_is_borne(toy, bias):
    toy.push, toy.weight = np.array([0, 0, bias]), 1.5 * 9.81
    toy.run(1)
    toy.pick_up()
    toy.run(1, CLOSED)
    assert (toy.arm.mode, toy.clearance > 0.05) == (Mode.RUNNING, True)
    assert (toy.lift, toy.arm.force.newtons) == pytest.approx((toy.weight, 0), abs=0.3)


def test_an_object_that_is_too_heavy_is_named_and_left_where_it_stands(toy):
    toy.weight = 4 * 9.81
    toy.pick_up()
    assert (toy.arm.mode, "too heavy" in toy.arm.cause.sentence, toy.lift) == (
        Mode.STOPPED,
        True,
        0,
    )
    toy.arm.put_back()
    toy.finish()
    assert (toy.arm.mode, toy.fall) == (Mode.READY, 0)


def test_a_load_at_rest_is_not_taken_for_a_bias(toy):
    toy.go_home()
    toy.push = np.array([0, 15.0, 0])
    toy.run(1)
    with pytest.raises(RefusedError, match="15 N at rest"):
        toy.start()


def test_an_objection_keeps_an_episode_from_starting(toy):
    toy.go_home()
    toy.arm.on_watchdog(WatchdogStatus(objection=Cause("the table is 20 mm higher")))
    with pytest.raises(RefusedError, match="20 mm higher"):
        toy.start()


def test_without_an_estimate_of_force_the_arm_holds(toy):
    toy.go_home()
    toy.start()
    toy.set(force_is_known=False)
    toy.step(DOWN)
    assert (toy.arm.mode, toy.sent[-1][0]) == (Mode.FAULT, "hold")
    with pytest.raises(RefusedError, match="singularity"):
        toy.arm.recover()


@pytest.mark.parametrize("has_room", [True, False])
def test_the_landing_speed_applies_near_whatever_is_below(toy, cell, has_room):
    toy.go_home()
    toy.start()
    toy.has_room = has_room
    toy.step(DOWN)
    speed = (toy.state.grip.position - toy.target.pose.position)[2] * SPEED_PER_OFFSET
    limits = cell.limits
    assert speed == pytest.approx(limits.max_descent_speed if has_room else limits.landing_speed)


def drive_into_a_contact(toy, push):
    toy.go_home()
    toy.start()
    toy.run(0.6, DOWN + np.array([0.3, 0, 0, 0, 0, 0, 0]))
    toy.push = np.array(push, float)
    toy.step()
    assert "external force of 27 N" in toy.arm.cause.sentence
    return toy.state.grip.position


def test_recover_backs_out_of_a_contact_along_the_way_that_it_came(toy):
    stuck = drive_into_a_contact(toy, (0, 0, 27))
    toy.arm.recover()
    while toy.arm.mode == Mode.BACKING_OUT:
        toy.push[2] = 27 * (toy.state.grip.position[2] < stuck[2] + 0.005)
        toy.step()
    way_in, way_out = stuck - toy.home.position, toy.state.grip.position - stuck
    assert (toy.arm.mode, toy.arm.cause) == (Mode.STOPPED, Cause("recovered", Code.RECOVERED))
    assert way_in @ way_out < -0.99 * np.linalg.norm(way_in) * np.linalg.norm(way_out)
    toy.go_home()
    assert toy.arm.mode == Mode.READY


def test_recover_does_not_succeed_while_something_still_pushes(toy):
    drive_into_a_contact(toy, (0, 27, 0))
    with pytest.raises(CggtError, match="27 N"):
        toy.arm.recover()
    toy.push = np.array([0, 0, 27.0])  # It looks like a contact, and backing out does not end it.
    toy.step()
    toy.arm.recover()
    toy.finish()
    assert (toy.arm.mode, "27 N" in toy.arm.cause.sentence) == (Mode.FAULT, True)


def test_recover_is_refused_while_the_camera_is_still_frozen(toy):
    toy.go_home()
    toy.start()
    toy.alarm = Cause("the camera is frozen", Code.CAMERA_FROZEN)
    toy.step()
    with pytest.raises(RefusedError, match="frozen"):
        toy.arm.recover()
    toy.alarm = NO_CAUSE
    toy.step()
    toy.arm.recover()
    assert toy.arm.mode == Mode.STOPPED


def test_a_doubt_holds_at_once_and_becomes_the_fault_that_the_watchdog_then_names(toy):
    toy.go_home()
    toy.start()
    toy.arm.on_policy(doubting("the depth has almost no readings", Reason.NO_DEPTH))
    assert toy.arm.mode == Mode.STOPPED
    toy.run(0.15)
    toy.alarm = Cause("the lens is covered", Code.LENS_COVERED)
    toy.step()
    assert toy.arm.mode == Mode.FAULT
    assert toy.arm.cause == Cause("watchdog: the lens is covered", Code.LENS_COVERED)


def test_a_lost_link_is_named_though_the_policys_deadline_passes_first(toy):
    toy.go_home()
    toy.start()
    toy.step()
    toy.now += 0.04
    toy.set(time=toy.state.time + 0.04)
    while toy.arm.mode == Mode.RUNNING:
        toy.arm.on_watchdog(WatchdogStatus())
        toy.arm.tick()
        toy.now += 0.02
    assert "the link to the arm is lost" in toy.arm.cause.sentence


def test_a_request_is_carried_out_once_and_keeps_its_own_outcome(spec, cell):
    toy = Toy(spec, cell, (0.05, 0, 0))
    assert toy.requests.hear("a", "home").progress == Progress.MOVING
    assert "is homing" in toy.requests.hear("b", "home").cause.sentence
    while toy.requests.hear("a", "home").progress == Progress.MOVING:
        toy.step()
    toy.start()
    toy.run(1)
    assert toy.arm.mode == Mode.RUNNING  # Begun by a service, so it has no requester to lose.
    assert toy.requests.hear("a", "home") == Reply(progress=Progress.ENDED, mode=Mode.READY)
    assert "was restarted" in toy.requests.hear("from before a restart", "").cause.sentence


def test_the_fingers_let_go_as_wide_as_they_came_in_and_open_fully_at_home(toy):
    toy.go_home()
    toy.start()
    toy.arm.on_policy(PolicyStatus(opening=0.048))
    toy.drive_to(toy.object, OPEN)
    toy.run(0.55, CLOSED)
    toy.drive_to(toy.object + np.array([0, 0, 0.06]), CLOSED)
    toy.arm.on_policy(PolicyStatus(done=True, opening=0.08))
    toy.sent.clear()
    toy.arm.put_back()
    toy.finish()
    opened = [each[1] for each in toy.sent if each[0] == "follow" and not each[1].gripper_closed]
    assert (opened[0].opening, opened[-1].opening) == (0.048, 0.08)


def test_a_node_that_is_started_again_puts_back_what_the_last_one_picked_up(toy, cell):
    origin = toy.object.copy()
    toy.pick_up()
    toy.arm.stop()
    remembered = PolicyStatus.from_values(PolicyStatus(origin=toy.arm.status().origin).values())
    toy.arm = Supervisor(toy, cell, toy.home, Timing(), clock=lambda: toy.state.time)
    for _ in range(30):
        toy.step()
    toy.arm.on_policy(remembered)
    toy.arm.put_back()
    toy.finish()
    assert (toy.arm.mode, toy.is_held, toy.fall) == (Mode.READY, False, 0)
    assert toy.object == pytest.approx(origin, abs=0.002)
    toy.object = toy.state.grip.position.copy()  # A person hands it another.
    toy.arm.move_fingers(True)
    toy.go_home()
    toy.arm.on_policy(remembered)
    with pytest.raises(RefusedError, match="release"):
        toy.arm.put_back()
