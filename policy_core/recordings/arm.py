"""The arm's state at each frame of a bag: from cggt's own topics, or from any Franka's joints."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import numpy as np

from policy_core.geometry.hand import FRANKA_HAND, Hand
from policy_core.geometry.kinematics import grip_in_base
from policy_core.io.bag_storage import topic_types
from policy_core.io.bags import read_bag
from policy_core.runtime.observation import RobotState
from policy_core.sensing import topics
from policy_core.sensing.arm_history import ArmHistory
from policy_core.sensing.images import nanoseconds

_JOINT = re.compile(r"(?:panda_|fr3_|fer_)?((?:finger_)?joint\d)$")


class RecordedArm:
    """It reads on as far as it is asked, so stamps must not go back."""

    def __init__(self, bag: Path, hand: Hand = FRANKA_HAND) -> None:
        types, self._hand, self._history = topic_types(bag), hand, ArmHistory()
        self._has_poses = any(name.endswith(f"/{topics.EE_POSE}") for name in types)
        states = [name for name, kind in types.items() if kind == "sensor_msgs/msg/JointState"]
        own = (topics.EE_POSE, topics.JOINT_STATES)
        self._records = read_bag(bag, own if self._has_poses else states)
        # A Hand's driver may have a topic of its own, or be absent.
        self._joints = dict.fromkeys(topics.JOINTS[7:], hand.opening / 2)
        self.is_recorded = False
        while not self.is_recorded and self._read_next():
            self.is_recorded = self._history.covers(0)

    def at(self, stamp_ns: int) -> RobotState | None:
        while not self._history.covers(stamp_ns) and self._read_next():
            pass
        return self._history.at(stamp_ns)

    def _read_next(self) -> bool:
        if (record := next(self._records, None)) is None:
            return False
        if not self._has_poses:
            self._add_foreign(record.message())
        elif record.topic == topics.EE_POSE:
            self._history.add_pose(record.message())
        else:
            self._history.add_joints(record.message())
        return True

    def _add_foreign(self, message: Any) -> None:
        named = zip(map(_JOINT.search, message.name), message.position, strict=False)
        told = {match[1]: float(value) for match, value in named if match}
        self._joints |= told
        if told.keys() >= set(topics.JOINTS[:7]):
            joints = np.array([self._joints[name] for name in topics.JOINTS])
            self._history.add(nanoseconds(message), grip_in_base(joints[:7], self._hand), joints)
