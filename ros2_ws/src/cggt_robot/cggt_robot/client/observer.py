"""Reads the camera and the arm of a running graph, for calibration and for the doctor."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable

import numpy as np
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import CameraInfo, Image

from cggt_robot import messages, names
from cggt_robot.calibration.procedure import Sample
from cggt_robot.client.graph_client import GraphClient
from cggt_robot.status.records import ArmStatus
from policy_core.errors import CggtError, InputError
from policy_core.geometry.camera import Intrinsics
from policy_core.geometry.pose import Pose
from policy_core.sensing.images import nanoseconds, to_intrinsics, to_metres, to_rgb

_FRAMES = 8
_STILL = (0.0005, 0.1)  # Metres and degrees.
_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 2, 600
_SILENT = "check that its node runs, that FCI is active, and that an FR3 is in Execution"


class Observer:
    def __init__(self, client: GraphClient, on_pause: Callable[[str], None] | None = None) -> None:
        """With `on_pause`, an arm that falls silent is waited for, and it is told what to do."""
        self._client, self._on_pause = client, on_pause
        self._depths: deque[Image] = deque(maxlen=_FRAMES)
        client.watch(Image, names.COLOUR)
        client.watch(Image, names.RAW_DEPTH, self._depths.append)
        client.watch(CameraInfo, names.COLOUR_INFO)
        client.watch(PoseStamped, names.EE_POSE)

    def sample(self) -> Sample:
        """Depth is the median of several frames, over which the arm must stay still."""
        latest = self._client.latest
        before = self._fresh_grip()
        for topic in (names.COLOUR, names.COLOUR_INFO):
            latest.pop(topic, None)
            self._wait_for(topic)
        depth = self.depth()
        # The picture is taken first: the arm may be moved while its link is paused.
        colour, info = latest[names.COLOUR], latest[names.COLOUR_INFO]
        grip = self._fresh_grip()
        if np.greater(before.distance_to(grip), _STILL).any():
            raise InputError("the arm is moving. Let go of it first")
        return Sample(
            to_rgb(colour).copy(),
            depth,
            to_intrinsics(info),
            np.array(info.d or [0.0] * 5),
            grip,
        )

    def depth(self) -> np.ndarray:
        """Metres: the median of several fresh frames."""
        return np.median([to_metres(message) for message in self._fresh_depths()], axis=0)

    def lens(self) -> Intrinsics:
        self._wait_for(names.COLOUR_INFO)
        return to_intrinsics(self._client.latest[names.COLOUR_INFO])

    def frame_rate(self) -> float:
        stamps = [nanoseconds(message) for message in self._fresh_depths()]
        return 1e9 / max(1.0, float(np.median(np.diff(stamps))))

    def _fresh_grip(self) -> Pose:
        self._client.latest.pop(names.EE_POSE, None)
        try:
            self._wait_for(names.EE_POSE, _PAUSE_SECONDS if self._on_pause else 10)
        except CggtError:
            if self._on_pause is None:
                raise
            arm = self._client.status.latest(ArmStatus)
            cause = arm.waiting if arm and arm.waiting else _SILENT
            self._on_pause(f"Waiting for the arm's pose, so leave it where it is: {cause}.")
            self._wait_for(names.EE_POSE, _LONGEST_PAUSE_SECONDS)
        return messages.to_pose(self._client.latest[names.EE_POSE])

    def _wait_for(self, topic: str, seconds: float = 10) -> None:
        self._client.wait_for(
            f"{topic} (is the graph running?)", lambda: topic in self._client.latest, seconds
        )

    def _fresh_depths(self) -> list[Image]:
        self._depths.clear()
        self._client.wait_for(names.RAW_DEPTH, lambda: len(self._depths) == _FRAMES, 20)
        return list(self._depths.copy())
