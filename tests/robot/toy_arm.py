"""A toy arm, its fingers and one object, which a test can make do anything."""

import dataclasses
import math
from collections import Counter, deque

import numpy as np

from cggt_robot.arm.driver import ArmState, LinkError, RobotMode
from cggt_robot.arm.exclusive_control import conflict
from cggt_robot.arm.liveness import Timing
from cggt_robot.arm.requests import Requests
from cggt_robot.arm.supervisor import Supervisor
from cggt_robot.status.codes import NO_CAUSE, Cause, Code, Mode
from cggt_robot.status.records import PolicyStatus, WatchdogStatus
from policy_core.geometry.pose import Pose
from policy_core.reasons import Reason

STEP, WIDTH, STIFFNESS = 0.05, 0.04, 1250
OPEN, CLOSED = np.array([0, 0, 0, 0, 0, 0, -1.0]), np.array([0, 0, 0, 0, 0, 0, 1.0])


def doubting(sentence, reason=Reason.LOST, done=False):
    return PolicyStatus(doubt=Cause(sentence, Code.DOUBT, reason), done=done)


class Toy:
    """The driver, and the world behind it. Each step takes the hand half-way to its target."""

    def __init__(self, spec, cell, away=(0, 0, 0), turn=(0, 0, 0), hand_delay=0, **options):
        self.home = cell.world_in_base(spec.mounting) @ spec.mounting.home
        moved = Pose.from_rotvec(self.home.position + away, turn)
        grip = Pose(moved.position, moved.rotation @ self.home.rotation)
        self.state = ArmState(100.0, np.zeros(7), grip, np.zeros(3), 0.08)
        self.now, self.target, self.sent, self.error = 0.0, None, [], None
        self.object = np.array([*self.home.position[:2], 0.14])
        """The point by which it is gripped."""
        self.rests_at, self.weight, self.is_held, self.fall = 0.14, 1.0, False, 0.0
        """That point's height on whatever is below it, newtons, and the furthest it has fallen."""
        self.push, self.lift, self.has_room, self.alarm = np.zeros(3), 0.0, True, NO_CAUSE
        self.width = WIDTH
        self.closed, self._late_fingers = False, deque([False] * hand_delay)
        self.publishers, self.obstacles = Counter(), ()
        self.arm = Supervisor(
            self,
            cell,
            self.home,
            Timing(),
            clock=lambda: self.now,
            conflict=lambda: conflict(self.publishers.__getitem__, on_hardware=True),
            **options,
        )
        self.motions = {
            "home": self.arm.home,
            "start": self.start,
            "put back": self.arm.put_back,
            "recover": self.arm.recover,
        }
        self.requests = Requests(self.arm, self.motions, lambda: self.now)

    @property
    def clearance(self):
        """Under the object, if it is held."""
        return self.state.grip.position[2] - self.rests_at if self.is_held else 0.0

    def read(self):
        error = self.error
        if not isinstance(error, LinkError):
            self.error = None
        if error is not None:
            raise error
        self.reported = self.state  # A mishap here takes no time, so none can know of it sooner.
        return self.state

    def command(self, target, kind="follow"):
        if self.closed and not target.gripper_closed:
            self.sent.append(("open", self.clearance, self.is_held))
        self.target, self.closed = target, target.gripper_closed
        self.sent.append((kind, target, self.reported))

    def hold(self, target):
        self.command(target, "hold")

    def carry(self, newtons):
        self.lift = newtons

    def move_fingers(self, closed):
        self.closed = closed
        self.sent.append(("fingers", closed, None))

    def disarm(self):
        self.target = None

    def recover(self):
        if self.state.robot_mode == RobotMode.REFLEX:
            self.set(robot_mode=RobotMode.READY)

    def set(self, **changes):
        self.state = dataclasses.replace(self.state, **changes)

    def step(self, action=None, seconds=STEP):
        self.now += STEP
        self.set(time=self.state.time + seconds)
        self._move_arm()
        self._move_fingers()
        self.arm.on_watchdog(
            WatchdogStatus(alarm=self.alarm, room_below=self.has_room, obstacles=self.obstacles)
        )
        self.arm.on_action(np.zeros(7) if action is None else action, 0.01)
        self.requests.tick()

    def run(self, seconds, action=None):
        for _ in range(round(seconds / STEP)):
            self.step(action)

    def finish(self):
        while self.arm.mode.is_moving:
            self.step()

    def go_home(self):
        self.arm.home()
        self.finish()

    def start(self):
        self.arm.start()
        self.arm.policy_was_reset()

    def drive_to(self, position, gripper):
        while self.arm.mode == Mode.RUNNING:
            offset = position - self.state.grip.position
            if np.linalg.norm(offset) < 0.001:
                return
            self.step(np.append(np.clip(offset * 12, -1, 1), gripper[3:]))

    def pick_up(self, by=(0, 0, 0.06)):
        """Leaves the episode running, with the object moved by this much."""
        self.go_home()
        self.start()
        self.drive_to(self.object, OPEN)
        self.run(0.55 + STEP * len(self._late_fingers), CLOSED)
        self.drive_to(self.object + by, CLOSED)

    def _move_arm(self):
        grip, downward = self.state.grip, 0.0
        if self.target is not None:
            halfway = (grip.position + self.target.pose.position) / 2
            if self.is_held:
                pull = STIFFNESS * (self.target.pose.position[2] - grip.position[2]) + self.lift
                is_down = self.clearance <= 0 and pull < self.weight
                downward = pull if is_down else self.weight
                halfway[2] = grip.position[2] if is_down else max(halfway[2], self.rests_at)
            grip = Pose(halfway, self.target.pose.rotation)
        self.set(grip=grip, force=self.push - (0, 0, downward))

    def _move_fingers(self):
        self._late_fingers.append(self.closed)
        position, gap = self.state.grip.position, self.state.finger_gap
        if self.is_held:
            self.object = position.copy()
        is_between = gap >= self.width and math.dist(position, self.object) < 0.01
        closes = self._late_fingers.popleft()
        gap = max(gap - 0.02, self.width * is_between) if closes else min(gap + 0.02, 0.08)
        if self.is_held and not closes:
            self.fall, self.object[2] = max(self.fall, self.clearance), self.rests_at
        self.is_held = closes and is_between and gap == self.width
        self.set(finger_gap=gap)
