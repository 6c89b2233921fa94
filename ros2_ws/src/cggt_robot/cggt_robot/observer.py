"""Reads the camera and the arm of a running graph, for calibration and for the doctor."""

from __future__ import annotations

from collections import deque

import numpy as np
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import CameraInfo, Image

from cggt_robot import messages, names
from cggt_robot.calibration.procedure import Sighting
from cggt_robot.camera.images import nanoseconds, to_intrinsics, to_metres, to_rgb
from cggt_robot.client import GraphClient
from policy_core.camera import Intrinsics
from policy_core.errors import InputError

_FRAMES = 8
_STILL = (0.0005, 0.1)  # Metres and degrees.


class Observer:
    def __init__(self, client: GraphClient) -> None:
        self._client = client
        self._depths: deque[Image] = deque(maxlen=_FRAMES)
        client.watch(Image, names.COLOUR)
        client.watch(Image, names.RAW_DEPTH, self._depths.append)
        client.watch(CameraInfo, names.COLOUR_INFO)
        client.watch(PoseStamped, names.EE_POSE)

    def look(self) -> Sighting:
        """Depth is the median of several frames, over which the arm must stay still."""
        latest = self._client.latest
        for topic in (names.EE_POSE, names.COLOUR, names.COLOUR_INFO):
            latest.pop(topic, None)
            self._wait_for(topic)
        before = messages.to_pose(latest[names.EE_POSE])
        depth = np.median([to_metres(message) for message in self._fresh_depths()], axis=0)
        grip, info = messages.to_pose(latest[names.EE_POSE]), latest[names.COLOUR_INFO]
        if np.greater(before.distance_to(grip), _STILL).any():
            raise InputError("the arm is moving. Let go of it first")
        return Sighting(
            to_rgb(latest[names.COLOUR]).copy(),
            depth,
            to_intrinsics(info),
            np.array(info.d or [0.0] * 5),
            grip,
        )

    def lens(self) -> Intrinsics:
        self._wait_for(names.COLOUR_INFO)
        return to_intrinsics(self._client.latest[names.COLOUR_INFO])

    def frame_rate(self) -> float:
        stamps = [nanoseconds(message) for message in self._fresh_depths()]
        return 1e9 / max(1.0, float(np.median(np.diff(stamps))))

    def _wait_for(self, topic: str) -> None:
        self._client.wait_for(
            f"{topic} (is the graph running?)", lambda: topic in self._client.latest, 10
        )

    def _fresh_depths(self) -> list[Image]:
        self._depths.clear()
        self._client.wait_for(names.RAW_DEPTH, lambda: len(self._depths) == _FRAMES, 20)
        return list(self._depths.copy())
