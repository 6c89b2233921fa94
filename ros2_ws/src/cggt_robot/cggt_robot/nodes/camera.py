"""Publishes a RealSense without realsense-ros, on the same topics."""

from __future__ import annotations

import sys
import time

from rclpy.executors import SingleThreadedExecutor

from cggt_robot.camera.realsense import CameraLostError, RealSense
from cggt_robot.nodes.base import CameraPublisher, CggtNode, run_node
from cggt_robot.status.records import ERROR, OK


class CameraNode(CggtNode):
    def __init__(self) -> None:
        super().__init__("cggt_camera")
        self._camera = RealSense(self.parameter("serial", ""), sharp=self.parameter("sharp", False))
        self._publisher = CameraPublisher(self)
        self._reported_at = 0.0

    def work(self, executor: SingleThreadedExecutor) -> None:
        try:
            frame = self._camera.read()
        except CameraLostError as error:
            self.report(ERROR, str(error))
            executor.spin_once(1.0)
            return
        stamp = self.now_ns() - int(frame.age * 1e9)
        self._publisher.publish(frame.rgb, frame.depth_mm, frame.intrinsics, stamp)
        if time.monotonic() - self._reported_at > 1:
            self._reported_at = time.monotonic()
            self.report(OK, "streaming")
        executor.spin_once(0)

    def close(self) -> None:
        self._camera.close()


def main() -> int:
    return run_node(CameraNode)


if __name__ == "__main__":
    sys.exit(main())
