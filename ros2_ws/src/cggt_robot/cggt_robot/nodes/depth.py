"""Filters aligned depth, leaving out any filter that realsense-ros has already applied."""

from __future__ import annotations

import sys

from rcl_interfaces.srv import GetParameters
from rclpy.task import Future
from sensor_msgs.msg import CameraInfo, Image

from cggt_robot import messages, names
from cggt_robot.nodes.base import CggtNode, run_node
from cggt_robot.status.records import OK, WARN
from policy_core.geometry.camera import Intrinsics
from policy_core.sensing.depth_filter import FILTERS, DepthFilter
from policy_core.sensing.images import to_depth_mm, to_intrinsics


class DepthNode(CggtNode):
    def __init__(self) -> None:
        super().__init__("cggt_depth")
        self._wanted = tuple(name for name in FILTERS if self.parameter(name, True))
        self._upstream: set[str] = set()
        self._intrinsics: Intrinsics | None = None
        self._filter: DepthFilter | None = None
        self._frames = 0
        self._output = self.create_publisher(Image, names.DEPTH, 5)
        self._camera = self.create_client(GetParameters, f"{names.CAMERA_NODE}/get_parameters")
        self.listen(CameraInfo, names.COLOUR_INFO, self._on_info)
        self.listen(Image, names.RAW_DEPTH, self._on_depth)
        self.every(1.0, self._every_second)

    def _on_info(self, message: CameraInfo) -> None:
        self._intrinsics = to_intrinsics(message)

    def _on_depth(self, message: Image) -> None:
        lens, filters = self._intrinsics, tuple(f for f in self._wanted if f not in self._upstream)
        if lens is None:
            return
        if self._filter is None or (self._filter.intrinsics, self._filter.filters) != (
            lens,
            filters,
        ):
            self._filter = DepthFilter(lens, filters)
        filtered = self._filter(to_depth_mm(message))
        self._output.publish(messages.image(filtered, message.header))
        self._frames += 1

    def _every_second(self) -> None:
        if self._camera.service_is_ready():
            request = GetParameters.Request(names=[f"{name}_filter.enable" for name in FILTERS])
            self._camera.call_async(request).add_done_callback(self._on_camera_parameters)
        if self._frames and self._filter is not None:
            self.report(OK, "filtering", rate=self._frames, filters=",".join(self._filter.filters))
        else:
            self.report(WARN, f"waiting for {names.RAW_DEPTH} and its camera info")
        self._frames = 0

    def _on_camera_parameters(self, future: Future) -> None:
        values = future.result().values
        self._upstream = {
            name for name, value in zip(FILTERS, values, strict=False) if value.bool_value
        }


def main() -> int:
    return run_node(DepthNode)


if __name__ == "__main__":
    sys.exit(main())
