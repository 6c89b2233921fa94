"""The supervisor against robosuite's arm, on a clock that the test turns."""

import contextlib

import numpy as np
import pytest

from cggt_robot.arm.driver import ELBOW
from cggt_robot.arm.liveness import Timing
from cggt_robot.arm.supervisor import Supervisor
from cggt_robot.status.codes import Cause, Code, Mode, RefusedError
from cggt_robot.status.records import WatchdogStatus
from cggt_sim.worlds.robosuite_world import RobosuiteWorld
from policy_core.geometry.pose import Pose
from policy_core.io.cell import Workspace
from policy_core.safety import Limits, Target

STILL = np.zeros(7)
COVERED = WatchdogStatus(alarm=Cause("the lens is covered", Code.LENS_COVERED))


class Rig:
    def __init__(self, world, cell, home, **options):
        self.world, self.now, self.commands = world, 0.0, []
        timing = Timing(episode_seconds=4)
        self.arm = Supervisor(self, cell, home, timing, clock=lambda: self.now, **options)

    def read(self):
        return self.world.arm_state()

    def command(self, target):
        self.commands.append(target)

    hold = command

    def carry(self, newtons):
        pass

    def recover(self):
        pass

    def run(self, seconds, action=STILL, watchdog=True):
        for _ in range(round(seconds / 0.05)):
            self.now += self.world.advance(0.05, self.commands[-1] if self.commands else None)
            if watchdog:
                self.arm.on_watchdog(WatchdogStatus())
            if action is not None:
                self.arm.on_action(np.array(action, float), 0.01)
            self.arm.tick()

    def home(self):
        self.arm.home()
        while self.arm.mode == Mode.HOMING:
            self.run(0.05)
        assert self.arm.mode == Mode.READY

    def start(self):
        self.home()
        self.arm.start()
        self.arm.policy_was_reset()


@pytest.fixture(scope="module")
def make_rig(spec, cell):
    world = RobosuiteWorld(spec, cell, 0.1)
    home = cell.world_in_base(spec.mounting) @ spec.mounting.home

    def make(**options):
        world._reset(0)
        world._target = Target(world.arm_state().grip, False)
        return Rig(world, cell, home, **options)

    return make


def test_it_starts_disarmed_and_an_episode_starts_only_from_home(make_rig):
    rig = make_rig()
    rig.run(0.2, np.ones(7))
    assert (rig.arm.mode, rig.commands) == (Mode.DISARMED, [])
    with pytest.raises(RefusedError, match="only from home"):
        rig.arm.start()


@pytest.mark.parametrize(
    ("max_turn", "turn", "homes"),
    [(1.6, (0, 0, 2.2), False), (2.7, (0, 0, 2.2), True), (2.7, (2.2, 0, 0), False)],
)
def test_homing_undoes_any_yaw_that_an_episode_may_make(make_rig, cell, max_turn, turn, homes):
    world = make_rig().world
    grip = world.arm_state().grip
    home = Pose(grip.position, Pose.from_rotvec((0, 0, 0), turn).rotation @ grip.rotation)
    rig = Rig(world, cell.model_copy(update={"limits": Limits(max_turn=max_turn)}), home)
    rig.run(0.1)
    with contextlib.suppress(RefusedError):
        rig.arm.home()
    assert (rig.arm.mode == Mode.HOMING) == homes


@pytest.mark.parametrize(("is_inside", "homes"), [(True, True), (False, False)])
def test_homing_from_far_away_needs_the_hand_in_the_workspace(make_rig, cell, is_inside, homes):
    world = make_rig().world
    grip = world.arm_state().grip
    home = Pose(grip.position + np.array([0, -0.6, 0]), grip.rotation)
    box = Workspace(low=(0.2, -0.7, 0), high=(0.7, 0.2 if is_inside else -0.2, 0.4))
    rig = Rig(world, cell.model_copy(update={"workspace": box}), home)
    rig.run(0.1)
    with contextlib.suppress(RefusedError):
        rig.arm.home()
    assert (rig.arm.mode == Mode.HOMING) == homes


def test_actions_wait_for_the_policys_reset(make_rig):
    rig = make_rig()
    rig.home()
    rig.arm.start()
    sent = len(rig.commands)
    rig.run(0.3, np.ones(7))
    assert rig.arm.mode == Mode.FAULT
    assert len(rig.commands) == sent + 1  # The hold.


def test_an_episode_has_a_time_limit_and_homing_rises_first_and_slowly(make_rig):
    rig = make_rig()
    rig.start()
    rig.run(4.2, [0.5, 0.5, -0.15, 0, 0, 0, 1])
    assert rig.arm.mode == Mode.STOPPED
    assert rig.arm.cause.code == Code.TIME_LIMIT
    assert "limit of 4 s" in rig.arm.cause.sentence
    rig.run(0.5)
    rig.commands = rig.commands[-1:]
    rig.home()
    path = np.array([target.pose.position for target in rig.commands[1:]])
    rising = path[:, 2] < path[-1, 2] - 1e-6
    assert rising.sum() > 10
    assert np.ptp(path[rising, :2], axis=0).max() == 0
    assert np.linalg.norm(np.diff(path, axis=0), axis=1).max() <= 0.08 * 0.05 + 1e-9
    assert all(target.gripper_closed for target in np.array(rig.commands[1:])[rising])


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda rig: rig.run(0.2, None), "nothing from the policy"),
        (lambda rig: rig.run(0.2, watchdog=False), "nothing from the watchdog"),
        (lambda rig: rig.arm.on_action(STILL, 0.3), "stale frame"),
        (lambda rig: rig.arm.on_action(STILL, -3600), "different clocks"),
        (lambda rig: rig.arm.on_action(STILL * np.nan, 0), "NaN"),
        (lambda rig: rig.arm.on_watchdog(COVERED), "watchdog: the lens"),
    ],
)
def test_a_fault_holds_once_keeps_the_grip_and_never_resumes(make_rig, spoil, cause):
    rig = make_rig()
    rig.start()
    rig.run(0.5, [0.5, 0, 0, 0, 0, 0, 1])
    spoil(rig)
    assert cause in rig.arm.cause.sentence
    sent, held = len(rig.commands), rig.commands[-1]
    assert held.gripper_closed
    rig.run(1, np.ones(7))
    assert (rig.arm.mode, len(rig.commands)) == (Mode.FAULT, sent)
    assert held.pose.distance_to(rig.read().grip)[0] < 0.002
    for request in (rig.arm.start, rig.arm.home):
        with pytest.raises(RefusedError, match="recover first"):
            request()
    rig.arm.recover()
    rig.run(0.2, np.ones(7))
    assert (rig.arm.mode, len(rig.commands)) == (Mode.STOPPED, sent)


def test_a_dry_run_does_everything_but_move(make_rig):
    rig = make_rig(dry_run=True)
    rig.start()
    rig.run(0.3, [0.4, 0, 0, 0, 0, 0, 1])
    assert (rig.arm.mode, rig.commands) == (Mode.RUNNING, [])
    assert rig.arm.target.pose.position[0] == pytest.approx(rig.read().grip.position[0] + 0.02)


def test_an_arm_that_was_drawn_out_to_its_full_reach_gets_home(make_rig):
    rig = make_rig()
    rig.home()
    grip = rig.read().grip
    rig.command(Target(Pose(np.array([0.84, 0, grip.position[2]]), grip.rotation), False))
    rig.run(4)
    assert rig.read().joints[ELBOW] > -0.7
    rig.home()
