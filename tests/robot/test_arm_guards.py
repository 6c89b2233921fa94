"""What keeps the arm from moving unasked, against a toy arm that can be made to do anything."""

import contextlib
import dataclasses
from collections import Counter

import franky
import numpy as np
import pytest

from cggt_robot import names
from cggt_robot.arm import link
from cggt_robot.arm.company import is_hardware, rival
from cggt_robot.arm.driver import ArmError, ArmState, HandError, LinkError, RobotMode
from cggt_robot.arm.supervisor import Mode, RefusedError, Supervisor, Timing
from cggt_sim.graph import sim_graph
from cggt_sim.plants import find_plant
from policy_core import CggtError
from policy_core.cell import Dynamics
from policy_core.geometry import Pose
from policy_core.safety import SPEED_PER_OFFSET, Limits


class Toy:
    """The driver, and the world behind it. Each step takes the hand half-way to its target."""

    def __init__(self, spec, cell, away=(0, 0, 0), turn=(0, 0, 0), **options):
        self.home = cell.world_in_base(spec.mounting) @ spec.mounting.home
        moved = Pose.from_rotvec(self.home.position + away, turn)
        grip = Pose(moved.position, moved.rotation @ self.home.rotation)
        self.state = ArmState(100.0, np.zeros(7), grip, np.zeros(3), 0.08)
        self.now, self.target, self.sent, self.error = 0.0, None, [], None
        self.publishers = Counter()
        self.arm = Supervisor(
            self,
            cell,
            self.home,
            Timing(),
            clock=lambda: self.now,
            rival=lambda: rival(self.publishers.__getitem__, on_hardware=True),
            **options,
        )

    def read(self):
        error = self.error
        if not isinstance(error, LinkError):
            self.error = None
        if error is not None:
            raise error
        self.reported = self.state  # A mishap here takes no time, so none can know of it sooner.
        return self.state

    def command(self, target, kind="follow"):
        self.target = target
        self.sent.append((kind, target, self.reported))

    def hold(self, target):
        self.command(target, "hold")

    def move_fingers(self, closed):
        self.sent.append(("fingers", closed, None))

    def disarm(self):
        self.target = None

    def recover(self):
        if self.state.robot_mode == RobotMode.REFLEX:
            self.set(robot_mode=RobotMode.READY)

    def set(self, **changes):
        self.state = dataclasses.replace(self.state, **changes)

    def step(self, action=None, seconds=0.05):
        self.now += 0.05
        self.set(time=self.state.time + seconds)
        if self.target is not None:
            halfway = (self.state.grip.position + self.target.pose.position) / 2
            self.set(grip=Pose(halfway, self.target.pose.rotation))
        self.arm.on_watchdog(None)
        self.arm.on_action(np.zeros(7) if action is None else action, 0.01)

    def go_home(self):
        self.arm.home()
        while self.arm.mode == Mode.HOMING:
            self.step()

    def start(self):
        self.arm.start()
        self.arm.policy_was_reset()


def with_limits(cell, **limits):
    return cell.model_copy(update={"limits": Limits(**limits)})


def mishap(toy, rng):
    """One thing that goes wrong in a cell, or the end of them all."""
    pushed = toy.state.grip.position + rng.normal(0, 0.03, 3)
    mishaps = [
        lambda: toy.step(seconds=rng.choice([-5, -0.01, 0, 5, 100])),
        lambda: setattr(toy, "now", toy.now + 1),
        lambda: toy.set(force=rng.normal(0, 15, 3)),
        lambda: toy.set(grip=Pose(pushed, toy.state.grip.rotation)),
        lambda: toy.set(robot_mode=rng.choice(RobotMode)),
        lambda: toy.set(misfit="another hand"),
        lambda: setattr(toy, "error", rng.choice([ArmError, HandError, LinkError])("broken")),
        lambda: toy.publishers.update([rng.choice([names.ACTION, names.SIMULATED])] * 2),
        lambda: toy.arm.on_watchdog("alarm"),
        lambda: toy.arm.on_action(np.full(7, rng.choice([np.nan, 9])), 0),
        lambda: toy.arm.on_action(np.ones(7), rng.choice([np.nan, -9, 0.3])),
    ]
    if rng.random() < 0.6:
        rng.choice(mishaps)()
    else:
        toy.error, toy.publishers = None, Counter()
        toy.set(force=np.zeros(3), robot_mode=RobotMode.READY, misfit="")


def test_no_sequence_moves_the_arm_unasked_out_of_the_box_or_past_a_cap(spec, cell):
    seen = Counter()
    for seed in range(1000):
        rng = np.random.default_rng(seed)
        limits = Limits(max_speed=rng.choice([0.03, 0.2]), max_turn_speed=rng.choice([0.2, 1]))
        away, turn = rng.normal(0, (0.1, 0.3), (3, 2)).T * (rng.random() < 0.3)
        toy = Toy(spec, cell.model_copy(update={"limits": limits}), away, turn)
        arm, box = toy.arm, toy.arm.filter
        services = {
            "home": arm.home,
            "start": toy.start,
            "stop": arm.stop,
            "recover": arm.recover,
            "disarm": arm.disarm,
            "fingers": lambda arm=arm: arm.move_fingers(True),
        }
        likely = {"disarmed": "home", "stopped": "home", "ready": "start", "fault": "recover"}
        # What was asked for, and how far outside the box the arm was guided or pushed before it.
        asked, outside = False, np.zeros(3)
        for _ in range(20):
            event = rng.choice(["step", "mishap", "any", "likely"], p=[0.4, 0.2, 0.1, 0.3])
            if event == "any":
                event = rng.choice(list(services))
            elif event == "likely":
                event = likely.get(arm.mode, "step")
            accepted = None
            with contextlib.suppress(CggtError):
                if event in services:
                    services[event]()
                    accepted = event
                elif event == "mishap":
                    mishap(toy, rng)
                else:
                    toy.step(rng.uniform(-1, 1, 7))
            for kind, target, reported in toy.sent:
                seen[kind, arm.mode] += 1
                if kind == "fingers":
                    assert event == "fingers", seed
                    continue
                assert asked, seed
                assert reported.robot_mode == RobotMode.READY, seed
                measured = reported.grip
                assert kind == "hold" or not (toy.publishers or toy.state.misfit), seed
                asked = kind != "hold"
                position, before = target.pose.position, outside
                outside = np.abs(position - box.inside(position))
                assert (outside <= before + 1e-9).all(), seed
                # An arm that was pushed out of the box is drawn back to its wall, however far.
                nearest = np.clip(measured.position, box.low - before, box.high + before)
                speed = (position - nearest) * SPEED_PER_OFFSET
                assert np.linalg.norm(speed) <= limits.max_speed + 1e-9, seed
                assert -speed[2] <= limits.max_descent_speed + 1e-9, seed
                turning = np.linalg.norm(measured.turn_to(target.pose)) * SPEED_PER_OFFSET
                assert turning <= limits.max_turn_speed + 1e-9, seed
            toy.sent.clear()
            is_moving = arm.mode in (Mode.HOMING, Mode.RUNNING)
            asked = accepted in ("home", "start") or (asked and is_moving)
            assert asked == is_moving, seed
            if accepted == "home":
                outside = np.abs(toy.state.grip.position - box.inside(toy.state.grip.position))
    for kind in ("follow", "running"), ("follow", "homing"), ("hold", "fault"), ("hold", "stopped"):
        assert seen[kind] > 50, seen


def test_a_clock_that_steps_back_while_homing_is_a_hold(spec, cell):
    toy = Toy(spec, cell, (0.1, 0, -0.1))
    toy.arm.home()
    toy.step()
    toy.step(seconds=-5)
    assert "stepped back by 5 s" in toy.arm.cause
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
    assert cause in toy.arm.cause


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
    assert ("swings, joint 1" in toy.arm.cause, toy.target is None) == (swings, swings)


def test_only_the_calibrating_dry_run_moves_the_fingers(spec, cell):
    with pytest.raises(RefusedError, match="dry run"):
        Toy(spec, cell, dry_run=True).arm.move_fingers(True)
    toy = Toy(spec, cell, (0.1, 0, 0), calibrating=True)
    toy.arm.move_fingers(True)
    toy.go_home()
    assert [kind for kind, *_ in toy.sent] == ["fingers"]


def test_the_joints_reflex_is_set_with_the_hands(cell, monkeypatch):
    monkeypatch.setattr(franky, "Robot", lambda _, **settings: settings)
    settings = link.connect(
        "", cell.model_copy(update={"dynamics": Dynamics(reflex_force=45)}), False
    )
    assert (settings["default_force_threshold"], settings["default_torque_threshold"]) == (45, 30)


def test_plants_are_drawn_by_seed_and_only_for_the_franky_arm():
    assert find_plant("random", 1) == find_plant("Random", 1) != find_plant("random", 2)
    friction = [find_plant("random", seed).friction[0] for seed in range(50)]
    assert 0.2 <= min(friction) < 0.3 < 1 < max(friction) <= 1.137
    with pytest.raises(CggtError, match="arm franky"):
        sim_graph(plant="panda")


@pytest.mark.parametrize(
    ("verdict", "cause"), [(("lost", False), "doubt: lost"), ((None, True), "done")]
)
def test_the_policys_doubt_or_end_is_a_hold_and_no_fault(spec, cell, verdict, cause):
    toy = Toy(spec, cell)
    toy.go_home()
    toy.arm.on_verdict("too wide", False)
    with pytest.raises(CggtError, match="too wide"):
        toy.start()
    toy.arm.on_verdict(None, False)
    toy.start()
    toy.arm.on_verdict(*verdict)
    assert (toy.arm.mode, toy.arm.cause, toy.sent[-1][0]) == (Mode.STOPPED, cause, "hold")
