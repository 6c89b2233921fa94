import numpy as np
import pytest
from toy_arm import CLOSED, OPEN, Toy

from cggt_robot.joysticks import JOYSTICKS
from cggt_robot.status.codes import Cause, Code, Mode, RefusedError
from policy_core import CggtError

FORWARD, STILL = np.array([0.3, 0, 0, 0, 0, 0, 0]), np.zeros(7)


@pytest.fixture
def toy(spec, cell):
    toy = Toy(spec, cell)
    toy.go_home()
    toy.arm.on_teleop("pad", STILL, False)
    return toy


def drive(toy, action, steps=10, policy=STILL):
    """Returns how far the hand moved."""
    before = toy.state.grip.position
    for _ in range(steps):
        toy.arm.on_teleop("pad", action, True)
        toy.step(policy)
    return toy.state.grip.position - before


def test_the_persons_action_replaces_the_policys_which_does_not_get_the_arm_back(toy):
    toy.start()
    assert drive(toy, FORWARD, policy=-FORWARD)[0] > 0.03
    toy.arm.on_teleop("pad", FORWARD, False)
    assert (toy.arm.mode, toy.arm.cause.code) == (Mode.STOPPED, Code.BUTTON_RELEASED)
    held = toy.state.grip.position
    toy.run(1, -FORWARD)
    assert toy.state.grip.position == pytest.approx(held)


def test_silence_holds_the_arm_until_the_button_is_pressed_anew(toy):
    drive(toy, FORWARD)
    toy.run(0.15)
    assert toy.arm.cause.code == Code.TELEOP_SILENT
    assert not drive(toy, FORWARD).any()
    toy.arm.on_teleop("pad", STILL, False)
    assert drive(toy, -FORWARD)[0] < -0.03


def test_it_needs_neither_a_policy_nor_a_camera(toy):
    toy.alarm, before = Cause("no frames"), toy.state.grip.position
    for _ in range(10):
        toy.arm.on_teleop("pad", FORWARD, True)
        toy.step(np.full(7, np.nan))
    assert toy.arm.mode == Mode.TELEOPERATED
    assert toy.state.grip.position[0] > before[0] + 0.03


def test_another_device_neither_steers_nor_keeps_the_motion_alive(toy):
    drive(toy, STILL)
    before = toy.state.grip.position
    for is_held in (False, True, True, True, True):
        if toy.arm.mode == Mode.TELEOPERATED:
            toy.arm.on_teleop("other", FORWARD, is_held)
        toy.step()
    assert toy.arm.cause.code == Code.TELEOP_SILENT
    assert toy.state.grip.position == pytest.approx(before)


def test_a_held_object_stays_held_and_is_set_down_before_the_fingers_open(toy):
    toy.pick_up()
    drive(toy, STILL, policy=OPEN)
    assert toy.is_held
    drive(toy, OPEN, steps=120, policy=CLOSED)
    assert not toy.is_held
    assert toy.fall <= 0.005


@pytest.mark.parametrize("action", [np.full(7, np.nan), np.full(7, 9.0), np.zeros(3)])
def test_a_malformed_action_holds_the_arm(toy, action):
    drive(toy, STILL)
    assert not drive(toy, action).any()
    assert toy.arm.mode == Mode.STOPPED


def test_a_disarmed_arm_is_not_taken_over(toy):
    toy.arm.disarm()
    with pytest.raises(RefusedError, match="Call home first"):
        toy.arm.on_teleop("pad", FORWARD, True)
    assert toy.target is None


def test_the_joysticks_layouts():
    pad, mouse = JOYSTICKS["gamepad"], JOYSTICKS["spacemouse"]
    action, is_held = pad.read([0, 1, 0, -1, 1, 1], [1, *[0] * 8, 1, *[0] * 5])
    assert is_held and action.tolist() == [0.5, 0, -0.5, 0, 0, 0, 1]
    assert not pad.read([1] * 6, [1] * 9 + [0] + [1] * 5)[1]
    assert mouse.read([0, 1, 0, 1, 1, -1], [1, 0])[0].tolist() == [0, 0.5, 0, 0, 0, -0.3, 0]
    assert mouse.read([1, 1, -0.5, 0, 0, 0], [1, 1])[0].tolist() == [0] * 6 + [1]
    with pytest.raises(CggtError, match="not from `ros2 run joy game_controller_node`"):
        pad.read([0] * 8, [0] * 11)
