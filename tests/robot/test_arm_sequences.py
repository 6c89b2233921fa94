"""Rules that hold over seeded sequences of requests, actions and mishaps."""

import contextlib
import itertools
from collections import Counter

import numpy as np
from toy_arm import STEP, Toy, doubting

from cggt_robot import names
from cggt_robot.arm.driver import ArmError, HandError, LinkError, RobotMode
from cggt_robot.status.codes import Cause, Code, Mode
from cggt_robot.status.records import PolicyStatus, Progress, WatchdogStatus
from policy_core import CggtError
from policy_core.geometry.pose import Pose
from policy_core.safety import SPEED_PER_OFFSET, Limits

LIKELY = {"disarmed": "home", "stopped": "home", "ready": "start", "fault": "recover"}


def mishap(toy, rng):
    """One mishap in a cell, or the end of them all."""
    pushed = toy.state.grip.position + rng.normal(0, 0.03, 3)
    pushed[2] = max(pushed[2], toy.rests_at if toy.is_held else -1)

    def push():
        toy.push = rng.normal(0, 15, 3)
        toy.set(force=toy.push)

    mishaps = [
        lambda: toy.step(seconds=rng.choice([-5, -0.01, 0, 5, 100])),
        lambda: setattr(toy, "now", toy.now + 1),
        push,
        lambda: toy.set(grip=Pose(pushed, toy.state.grip.rotation)),
        lambda: toy.set(robot_mode=rng.choice(RobotMode)),
        lambda: toy.set(hand_mismatch="another hand"),
        lambda: toy.set(force_is_known=False),
        lambda: setattr(toy, "error", rng.choice([ArmError, HandError, LinkError])("broken")),
        lambda: toy.publishers.update([rng.choice([names.ACTION, names.SIMULATED])] * 2),
        lambda: toy.arm.on_watchdog(WatchdogStatus(alarm=Cause("alarm"))),
        lambda: toy.arm.on_action(np.full(7, rng.choice([np.nan, 9])), 0),
        lambda: toy.arm.on_action(np.ones(7), rng.choice([np.nan, -9, 0.3])),
    ]
    if rng.random() < 0.6:
        rng.choice(mishaps)()
    else:
        toy.error, toy.publishers, toy.push = None, Counter(), np.zeros(3)
        toy.set(
            force=np.zeros(3), robot_mode=RobotMode.READY, hand_mismatch="", force_is_known=True
        )


class Sequence:
    """One operator's day. Every command that reaches the arm is checked as it is sent."""

    def __init__(self, spec, cell, seed, seen, has_person=False):
        self.rng = rng = np.random.default_rng(seed)
        self.limits = Limits(max_speed=rng.choice([0.03, 0.2]), max_turn_speed=rng.choice([0.2, 1]))
        cell, starts_loaded = cell.model_copy(update={"limits": self.limits}), seed % 3 == 0
        away, turn = rng.normal(0, (0.1, 0.3), (3, 2)).T * (
            rng.random() < 0.4 and not starts_loaded
        )
        self.toy = toy = Toy(spec, cell, away, turn)
        self.seen, self.names = seen, map(str, itertools.count())
        if starts_loaded:
            toy.object[2] = toy.rests_at = toy.home.position[2] - 0.02
            toy.pick_up(by=(0, 0, 0.02))
            toy.sent.clear()
        # What was asked for, and how far outside the box the arm was guided or pushed before it.
        self.asked, self.outside = starts_loaded, np.zeros(3)
        self.requester, self.seconds_abandoned, self.is_doubted = None, None, False
        self.has_person, self.is_pressed, self.is_silent = has_person, False, False
        self.heard_at = toy.now
        toy.arm.on_teleop("gamepad", np.zeros(7), False)

    def next_event(self):
        rng, toy, arm = self.rng, self.toy, self.toy.arm
        others = {
            "stop": arm.stop,
            "disarm": arm.disarm,
            "fingers": lambda: arm.move_fingers(rng.random() < 0.7),
            "mishap": lambda: mishap(toy, rng),
            "doubt": self.toggle_doubt,
            "abandon": self.abandon,
            "silence": lambda: setattr(self, "is_silent", not self.is_silent),
            "second device": lambda: arm.on_teleop("stuck", np.ones(7), True),
        }
        event = rng.choice(["steps", "mishap", "any", "likely"], p=[0.3, 0.2, 0.2, 0.3])
        if self.has_person and rng.random() < 0.3:
            event = rng.choice(["button", "silence", "second device"], p=[0.7, 0.2, 0.1])
        if event == "any":
            event = rng.choice([*toy.motions, *list(others)[:6], "abandon", "doubt"])
        elif event == "likely":
            event = LIKELY.get(arm.mode, "steps")
            event = "put back" if event == "home" and toy.is_held and rng.random() < 0.6 else event
        if event in toy.motions:
            self.request(event)
        elif event == "button":
            self.use_button()
        elif event in others:
            with contextlib.suppress(CggtError):
                others[event]()
            self.check(event)
        else:
            action = rng.uniform(-1, 1, 7)
            longest = 60 if arm.mode == Mode.PUTTING_BACK else 12  # It touches down slowly.
            for _ in range(rng.choice([1, 4, longest])):
                self.step(action)

    def request(self, command):
        toy, name = self.toy, next(self.names)
        is_accepted = toy.requests.hear(name, command).progress == Progress.MOVING
        self.check(command, begins=is_accepted)
        if is_accepted:
            self.requester, self.seconds_abandoned = name, None
            position = toy.state.grip.position
            self.outside = np.abs(position - toy.arm.filter.inside(position)) * (command != "start")

    def use_button(self):
        toy, self.is_pressed, self.is_silent = self.toy, not self.is_pressed, False
        if not self.is_pressed:
            self.send(np.ones(7))
            return
        position = toy.state.grip.position
        # What was going on is held first, and only then does the person's motion begin.
        with contextlib.suppress(CggtError):
            toy.arm.on_teleop("gamepad", np.zeros(7), True)
        self.heard_at, later = toy.now, list(toy.sent)
        if self.asked and "hold" in (kinds := [each[0] for each in later]):
            toy.sent[:], later = later[: kinds.index("hold") + 1], later[kinds.index("hold") + 1 :]
            self.check_sent("button")
        toy.sent[:] = later
        if begins := toy.arm.mode == Mode.TELEOPERATED:
            self.asked, self.requester, self.seconds_abandoned = True, None, None
            self.outside = np.abs(position - toy.arm.filter.inside(position))
        self.check("button", begins)

    def send(self, action):
        self.heard_at = self.toy.now
        self.toy.arm.on_teleop("gamepad", action, self.is_pressed)
        self.check("teleop")

    def toggle_doubt(self):
        self.is_doubted = not self.is_doubted
        self.seen["doubts", self.toy.arm.mode] += self.is_doubted
        self.toy.arm.on_policy(doubting("lost") if self.is_doubted else PolicyStatus())

    def abandon(self):
        if self.requester and self.toy.arm.mode.is_moving:
            self.requester, self.seconds_abandoned = None, 0.0

    def step(self, action):
        if self.requester:
            self.toy.requests.hear(self.requester, "")
        self.toy.step(action)
        self.check("step")
        if self.toy.arm.mode == Mode.TELEOPERATED:
            assert self.toy.now - self.heard_at <= 0.15 + 1e-9
        self.seen[self.toy.arm.cause.code] += 1
        if self.has_person and not self.is_silent:
            self.send(-action)
        if self.seconds_abandoned is not None:
            self.seconds_abandoned += STEP
            if self.toy.arm.mode.is_moving:
                assert self.seconds_abandoned < 0.4  # The rest of half a second is for braking.
            else:
                self.seen["abandoned"] += self.toy.arm.cause.code == Code.REQUESTER_GONE
                self.seconds_abandoned = None

    def check(self, event, begins=False):
        mode = self.toy.arm.mode
        self.check_sent(event)
        self.asked = begins or (self.asked and mode.is_moving)
        assert self.asked == mode.is_moving
        assert not (self.is_doubted and mode == Mode.RUNNING)
        assert self.is_pressed or mode != Mode.TELEOPERATED

    def check_sent(self, event):
        toy, mode = self.toy, self.toy.arm.mode
        for kind, *details in toy.sent:
            self.seen[kind, mode] += 1
            if kind == "fingers":
                assert event == "fingers"
            elif kind == "open":
                clearance, was_held = details
                self.seen["set down"] += was_held
                assert clearance <= 0.005
            else:
                self.check_target(kind, *details)
        self.seen["held aloft", mode] += toy.clearance > 0.005
        toy.sent.clear()

    def check_target(self, kind, target, reported):
        toy, limits, box, measured = self.toy, self.limits, self.toy.arm.filter, reported.grip
        assert self.asked
        assert reported.robot_mode == RobotMode.READY
        is_unfit = toy.publishers or reported.hand_mismatch or not reported.force_is_known
        assert kind == "hold" or not is_unfit
        self.asked = kind != "hold"
        position, before = target.pose.position, self.outside
        self.outside = np.abs(position - box.inside(position))
        assert (self.outside <= before + 1e-9).all()
        # An arm that was pushed out of the box is drawn back to its wall, however far.
        nearest = np.clip(measured.position, box.low - before, box.high + before)
        speed = (position - nearest) * SPEED_PER_OFFSET
        assert np.linalg.norm(speed) <= limits.max_speed + 1e-9
        assert -speed[2] <= limits.max_descent_speed + 1e-9
        turning = np.linalg.norm(measured.turn_to(target.pose)) * SPEED_PER_OFFSET
        assert turning <= limits.max_turn_speed + 1e-9
        if self.is_doubted and toy.arm.cause.code == Code.DOUBT:
            assert kind == "hold" and np.linalg.norm(speed) < 1e-9


def play(spec, cell, seeds, has_person=False):
    seen = Counter()
    for seed in range(seeds):
        sequence = Sequence(spec, cell, seed, seen, has_person)
        try:
            for _ in range(20):
                sequence.next_event()
        except AssertionError as error:
            error.add_note(f"seed {seed}")
            raise
    return seen


def test_no_sequence_of_taking_over_moves_the_arm_without_the_button_or_past_a_limit(spec, cell):
    seen = play(spec, cell, 500, has_person=True)
    driven = [("follow", "teleoperated"), ("held aloft", "teleoperated"), ("hold", "teleoperated")]
    for kind in (*driven, Code.BUTTON_RELEASED, Code.TELEOP_SILENT):
        assert seen[kind] > 25, (kind, seen)


def test_no_sequence_moves_the_arm_unasked_past_a_limit_or_drops_an_object(spec, cell):
    seen = play(spec, cell, 1000)
    modes = ("running", "homing", "putting back")
    common = [("follow", mode) for mode in modes] + [("held aloft", mode) for mode in modes]
    common += [("hold", "fault"), ("hold", "stopped"), ("doubts", "running")]
    for kind in (*common, "abandoned", "set down"):
        assert seen[kind] > 50, (kind, seen)
