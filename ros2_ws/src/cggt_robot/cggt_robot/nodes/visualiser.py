"""Shows what the policy sees. Each picture is drawn after the action has left, if it is wanted."""

from __future__ import annotations

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.qos import QoSProfile
from sensor_msgs.msg import Image, PointCloud2
from std_msgs.msg import Header

from cggt_robot import messages, names
from cggt_robot.nodes.base import CggtNode
from cggt_robot.status.monitor import StatusMonitor
from cggt_robot.viz import overlay
from cggt_robot.viz.cloud import cloud_of
from policy_core.geometry.camera import Intrinsics
from policy_core.io.cell import Cell
from policy_core.runtime.output import PolicyOutput
from policy_core.spec import PolicySpec

_STEPS_PER_CLOUD = 4


class Visualiser:
    def __init__(self, node: CggtNode, spec: PolicySpec, cell: Cell) -> None:
        self._spec, self._camera = spec, cell.camera.pose
        self._status, self._steps = StatusMonitor(), 0
        pictures = (names.VIEW, names.MASK, names.MASKED, names.OVERLAY)
        self._pictures = {topic: node.create_publisher(Image, topic, 5) for topic in pictures}
        self._cloud = node.create_publisher(PointCloud2, names.CLOUD, 1)
        node.listen(DiagnosticArray, names.DIAGNOSTICS, self._status.hear, QoSProfile(depth=20))

    def show(
        self, rgb: np.ndarray, depth: np.ndarray, lens: Intrinsics, out: PolicyOutput, at: Header
    ) -> None:
        for topic, publisher in self._pictures.items():
            if publisher.get_subscription_count():
                publisher.publish(messages.image(self._draw(topic, rgb, out, lens), at))
        self._steps += 1
        if self._steps % _STEPS_PER_CLOUD == 0 and self._cloud.get_subscription_count():
            tinted = overlay.tinted(rgb, out.camera_mask) if self._spec.has_mask else rgb
            cloud = cloud_of(tinted, depth, lens, self._camera)
            in_base = Header(stamp=at.stamp, frame_id=names.BASE_FRAME)
            self._cloud.publish(messages.point_cloud(cloud, in_base))

    def _draw(self, topic: str, rgb: np.ndarray, out: PolicyOutput, live: Intrinsics) -> np.ndarray:
        if topic == names.VIEW:
            return out.frame.rgb
        if topic == names.MASK:
            return np.rint(out.mask * 255).astype(np.uint8)
        if topic == names.MASKED:
            return (out.frame.rgb * out.mask[..., None]).astype(np.uint8)
        return overlay.draw_answer(rgb, out, self._spec, self._camera, live, self._status.arm)
