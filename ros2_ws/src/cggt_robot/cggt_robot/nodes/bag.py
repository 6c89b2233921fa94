"""Plays a bag's camera topics at their recorded pace, over and over, stamped as now."""

from __future__ import annotations

import sys
import time
from pathlib import Path

from rclpy.executors import SingleThreadedExecutor
from rclpy.serialization import deserialize_message

from cggt_robot import messages
from cggt_robot.nodes.base import CameraPublisher, CggtNode, run_node
from policy_core.errors import InputError
from policy_core.recordings.camera import RecordedCamera
from policy_core.sensing.images import nanoseconds


class BagNode(CggtNode):
    def __init__(self) -> None:
        super().__init__("cggt_bag")
        self._path = Path(self.parameter("bag", "")).expanduser()
        self._by_topic = CameraPublisher(self).publishers
        self._camera = RecordedCamera(self._path, self.parameter("camera", ""))
        self._records = self._camera.records()
        self._shift: int | None = None

    def work(self, executor: SingleThreadedExecutor) -> None:
        record = next(self._records, None)
        if record is None:
            if self._shift is None:
                raise InputError(f"the bag {self._path} holds no frames")
            self._records, self._shift = self._camera.records(), None
            return
        publisher = self._by_topic[record.topic]
        message = deserialize_message(record.data, publisher.msg_type)
        if self._shift is None:
            self._shift = self.now_ns() - nanoseconds(message)
        stamp = nanoseconds(message) + self._shift
        time.sleep(min(max(0, stamp - self.now_ns()) / 1e9, 1))
        message.header = messages.header(stamp, message.header.frame_id)
        publisher.publish(message)
        executor.spin_once(0)


def main() -> int:
    return run_node(BagNode)


if __name__ == "__main__":
    sys.exit(main())
