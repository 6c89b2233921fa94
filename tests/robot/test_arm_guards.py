"""What keeps the arm from moving unasked, against a toy arm that can be made to do anything."""

import franky
import numpy as np
import pytest
from toy_arm import Toy, doubting

from cggt_robot import names
from cggt_robot.arm import link
from cggt_robot.arm.exclusive_control import is_hardware
from cggt_robot.status.codes import Cause, Code, Mode, RefusedError
from cggt_robot.status.records import PolicyStatus
from cggt_sim.graph import sim_graph
from cggt_sim.plants import find_plant
from policy_core import CggtError
from policy_core.io.cell import Dynamics
from policy_core.reasons import Reason
from policy_core.safety import Limits


def with_limits(cell, **limits):
    return cell.model_copy(update={"limits": Limits(**limits)})


def test_a_clock_that_steps_back_while_homing_is_a_hold(spec, cell):
    toy = Toy(spec, cell, (0.1, 0, -0.1))
    toy.arm.home()
    toy.step()
    toy.step(seconds=-5)
    assert "stepped back by 5 s" in toy.arm.cause.sentence
    assert toy.sent[-1][0] == "hold"
    assert toy.target.pose.distance_to(toy.state.grip)[0] < 1e-9


@pytest.mark.parametrize("corner", [(0.35, 0.25, 0.4), (0.7, -0.25, 0.02), (0.7, 0.25, 0.4)])
def test_homing_comes_from_outside_the_box_at_no_more_than_max_speed(spec, cell, corner):
    away = corner - Toy(spec, cell).home.position
    toy = Toy(spec, with_limits(cell, max_speed=0.05), away, (0, 0, np.pi / 2))
    toy.go_home()
    assert toy.arm.mode == Mode.READY
    path = [corner, *(target.pose.position for _, target, _ in toy.sent)]
    assert np.linalg.norm(np.diff(path, axis=0), axis=1).max() <= 0.05 * 0.05 + 1e-9


@pytest.mark.parametrize(
    ("topic", "cause"),
    [(names.ACTION, "2 policies"), (names.EE_POSE, "2 arm nodes"), (names.SIMULATED, "simulated")],
)
def test_a_second_commander_is_a_refusal_and_during_an_episode_a_fault(spec, cell, topic, cause):
    toy = Toy(spec, cell)
    toy.go_home()
    toy.publishers[topic] = 2
    for request in (toy.start, toy.arm.home, lambda: toy.arm.move_fingers(True)):
        with pytest.raises(RefusedError, match=cause):
            request()
    toy.publishers.clear()
    toy.start()
    toy.publishers[topic] = 2
    toy.step(np.ones(7))
    assert (toy.arm.mode, toy.sent[-1][0]) == (Mode.FAULT, "hold")
    assert cause in toy.arm.cause.sentence


def test_only_this_machines_address_passes_for_a_simulator():
    addresses = ("127.0.0.1", "localhost", "192.0.2.1", "127.example", "robot")
    assert [is_hardware(address) for address in addresses] == [False, False, True, True, True]


@pytest.mark.parametrize(
    ("angle", "swings"),
    [(lambda t: 0.3 * np.sin(2 * t), True), (lambda t: min(t, 1), False), (np.cos, True)],
    ids=["swinging", "an elbow that settles", "swinging slowly"],
)
def test_a_swing_is_a_fault_that_ends_the_motion(spec, cell, angle, swings):
    toy = Toy(spec, cell)
    toy.go_home()
    for step in range(220):
        toy.set(joints=np.array([1, 0, -1, 0, 0, 0, 0]) * angle(step * 0.06))
        toy.step(seconds=0.06)
    assert ("oscillates, with joint 1" in toy.arm.cause.sentence, toy.target is None) == (
        swings,
        swings,
    )
    assert (toy.arm.cause.code == Code.OSCILLATION) == swings


def test_only_the_calibrating_dry_run_moves_the_fingers(spec, cell):
    with pytest.raises(RefusedError, match="dry run"):
        Toy(spec, cell, dry_run=True).arm.move_fingers(True)
    toy = Toy(spec, cell, (0.1, 0, 0), calibrating=True)
    toy.arm.move_fingers(True)
    toy.go_home()
    assert [kind for kind, *_ in toy.sent] == ["fingers"]


def test_the_joints_reflex_is_set_with_the_hands(cell, monkeypatch):
    monkeypatch.setattr(franky, "Robot", lambda _, **settings: settings)
    settings = link.connect("", cell.model_copy(update={"dynamics": Dynamics(reflex_force=45)}))
    assert (settings["default_force_threshold"], settings["default_torque_threshold"]) == (45, 30)


def test_plants_are_drawn_by_seed_and_only_for_the_franky_arm():
    assert find_plant("random", 1) == find_plant("Random", 1) != find_plant("random", 2)
    friction = [find_plant("random", seed).friction[0] for seed in range(50)]
    assert 0.2 <= min(friction) < 0.3 < 1 < max(friction) <= 1.137
    with pytest.raises(CggtError, match="'franky' as the arm"):
        sim_graph(plant="panda")


NOT_DONE = "the policy says that it is done, but the hand has neither lifted nor placed"


@pytest.mark.parametrize(
    ("status", "cause"),
    [
        (doubting("lost"), Cause("doubt: lost", Code.DOUBT, Reason.LOST)),
        (doubting("lost", done=True), Cause("doubt: lost", Code.DOUBT, Reason.LOST)),
        (PolicyStatus(done=True), Cause(NOT_DONE, Code.UNCONFIRMED)),
    ],
)
def test_the_policys_doubt_or_end_is_a_hold_and_no_fault(spec, cell, status, cause):
    toy = Toy(spec, cell)
    toy.go_home()
    toy.arm.on_policy(doubting("too wide", Reason.TOO_WIDE))
    with pytest.raises(RefusedError, match="too wide") as refusal:
        toy.start()
    assert (refusal.value.code, refusal.value.reason) == (Code.DOUBT, Reason.TOO_WIDE)
    toy.arm.on_policy(PolicyStatus())
    toy.start()
    toy.arm.on_policy(status)
    assert (toy.arm.mode, toy.arm.cause, toy.sent[-1][0]) == (Mode.STOPPED, cause, "hold")
