"""`Controller` against a simulated arm that speaks libfranka's conventions."""

import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from cggt_sim.simulated_franka import SimulatedFranka
from cggt_sim.worlds import set_object_mass
from policy_core import CggtError, Controller, Pose, Reason

EXAMPLE = Path(__file__).parents[2] / "examples/own_driver.py"
DROP_SPEED = 0.44  # Metres a second, after a fall of 1 cm.


class Driver:
    def __init__(self, kilograms=None):
        self.arm = arm = SimulatedFranka(things=["box:40x50x50"], seed=1000)
        if kilograms:
            set_object_mass(arm.world.model, kilograms)
        self.controller = Controller("Pick", arm.cell)
        self.controller.reset(arm.target)

    def ask(self, bias=(0, 0, 0), **changes):
        (rgb, depth, lens), state = self.arm.frame(), self.arm.state()
        given = {"intrinsics": lens, "O_T_EE": state.O_T_EE, "joints": state.q}
        given |= {"finger_gap": state.width, "force": state.O_F_ext_hat_K[:3] + bias}
        return self.controller.step(rgb, depth, **given | changes)

    def run(self, steps=300, until=lambda command: command.is_done or command.doubt, **changes):
        for _ in range(steps):
            command = self.ask(**changes)
            self.arm.move(command.target, command.close_fingers, command.payload)
            if until(command):
                break
        return command


@pytest.fixture(scope="module")
def at_rest():
    """Its arm is never moved."""
    return Driver()


@pytest.fixture
def driver(at_rest):
    at_rest.controller.reset(at_rest.arm.target)
    return at_rest


def test_the_example_places_its_object_in_25_lines(capsys):
    arm = runpy.run_path(str(EXAMPLE))["arm"]
    assert capsys.readouterr().out.endswith("placed\n")
    score = arm.world.score()
    assert score.success and score.peak_contact_force < 25 and score.peak_fall_speed < DROP_SPEED
    assert len(EXAMPLE.read_text().splitlines()) <= 25


def test_it_lifts_a_kilogram_despite_a_bias_and_then_holds_it():
    driver = Driver(kilograms=1.0)
    command = driver.run(bias=(3, 0, 4))
    assert command.is_done and command.payload == pytest.approx(9.81, abs=2)
    later = driver.run(20, until=lambda _: False, bias=(3, 0, 4))
    assert np.array_equal(later.target, command.target) and later.close_fingers
    assert driver.arm.world.score().success


def test_a_policy_that_lifts_before_a_slow_hand_has_closed_is_kept_waiting(monkeypatch):
    driver = Driver()
    arm = driver.arm
    while not (closing := driver.ask()).close_fingers:
        assert not closing.doubt
        arm.move(closing.target, False)
    at_command = arm.world.arm_state().grip.position[2]
    lifting = replace(closing.output, action=np.array([0, 0, 0.2, 0, 0, 0, 1]))
    monkeypatch.setattr(driver.controller.policy, "step", lambda *_: lifting)
    heights = []
    for step in range(80):
        command = driver.ask()
        arm.move(command.target, step >= 24, command.payload)
        heights.append(arm.world.arm_state().grip.position[2] - at_command)
    assert heights[28] < 0.005 and heights[-1] > 0.04
    assert arm.state().width == pytest.approx(0.045, abs=0.007)


def test_an_object_that_is_too_heavy_is_left_where_it_stands():
    driver = Driver(kilograms=3.0)
    assert driver.run().reason == Reason.TOO_HEAVY
    assert not driver.arm.world.score().success


def test_a_policy_that_opens_in_the_air_has_its_object_set_down(monkeypatch):
    driver = Driver()
    lifted = driver.run()
    assert lifted.is_done
    opening = replace(lifted.output, action=np.array([0, 0, 0, 0, 0, 0, -1.0]), is_done=False)
    monkeypatch.setattr(driver.controller.policy, "step", lambda *_: opening)
    start = driver.arm.state().O_T_EE
    driver.run(40, until=lambda _: False)
    assert np.abs(np.subtract(driver.arm.state().O_T_EE, start)).max() < 0.03  # In two seconds.
    assert not driver.run(until=lambda command: not command.close_fingers).close_fingers
    driver.run(20)
    score = driver.arm.world.score()
    assert driver.arm.state().width > 0.07
    assert score.peak_fall_speed < DROP_SPEED and score.peak_contact_force < 25


def test_a_still_answer_is_the_arms_own_pose_in_any_spelling(driver):
    matrix = driver.arm.state().O_T_EE.reshape(4, 4).T
    for pose in (matrix.T.ravel(), matrix, Pose(matrix[:3, 3], matrix[:3, :3])):
        assert driver.ask(O_T_EE=pose).target == pytest.approx(matrix, abs=1e-9)
    concepts = driver.ask().output.concepts
    assert concepts["gripper"] == pytest.approx(matrix[:3, 3], abs=0.03)


def test_a_push_holds_the_arm_until_the_next_reset(driver):
    driver.ask()
    pushed = driver.ask(bias=(0, 27, 0))
    later = [driver.ask() for _ in range(12)][-1]
    assert pushed.reason == later.reason == Reason.TOO_MUCH_FORCE
    assert np.array_equal(later.target, pushed.target)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"bias": (0, 0, 12)}, Reason.TOO_MUCH_FORCE),
        ({"finger_gap": 0.05}, Reason.WRONG_ROBOT_STATE),
    ],
)
def test_an_episode_begins_only_with_a_free_and_empty_hand(driver, changes, reason):
    commands = [driver.ask(**changes) for _ in range(12)]
    assert {command.reason for command in commands} == {reason}
    assert all(command.close_fingers == ("finger_gap" in changes) for command in commands)


def test_wrong_quantities_are_named(driver):
    matrix = driver.arm.state().O_T_EE.reshape(4, 4).T
    flange = matrix @ Pose(np.array([0, 0, -0.1034])).matrix
    for changes, cause in [
        ({"O_T_EE": flange}, "O_T_EE is 10. mm .* from where the joints put it"),
        ({"O_T_EE": matrix.T}, "O_T_EE has its position in its last row"),
        ({"joints": None}, "joints must be 7"),
        ({"force": (0, 0)}, "force must be 3"),
        ({"force": (0, 0, np.nan)}, "force must be 3 finite"),
    ]:
        with pytest.raises(CggtError, match=cause):
            driver.ask(**changes)
    with pytest.raises(CggtError, match="Give metres in the base frame, not in robosuite's world"):
        driver.controller.reset(driver.arm.target + np.array([0, 0, 0.8]))


def test_a_checkpoint_for_another_camera_is_refused(driver):
    with pytest.raises(CggtError, match="the cell's camera is"):
        Controller("Lift", driver.arm.cell)
