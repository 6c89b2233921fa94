"""Answers camera frames with actions at 20 Hz, and shows what the policy sees."""

from __future__ import annotations

import sys
import time

import cv2
import numpy as np
import torch
from sensor_msgs.msg import CameraInfo, Image, Joy
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from cggt_robot import messages, names
from cggt_robot.camera.images import nanoseconds, to_intrinsics, to_metres, to_rgb
from cggt_robot.camera.pairing import Pairer
from cggt_robot.nodes.base import RECENT, CggtNode, run_node
from cggt_robot.overlay import CONCEPT_COLOURS, draw_concepts, draw_mask
from policy_core import load_policy
from policy_core.camera import Intrinsics
from policy_core.cell import mounting_of
from policy_core.policy import PolicyOutput


class PolicyNode(CggtNode):
    def __init__(self) -> None:
        super().__init__("cggt_policy")
        torch.set_num_threads(1)
        cv2.setNumThreads(1)
        spec, cell = self.load_cell()
        self._policy = load_policy(self.checkpoint, self.parameter("device", "cpu"))
        if spec.lacks:
            self.get_logger().warning(f"this policy has no {' and no '.join(spec.lacks)}")
        self._world, self._camera = cell.world_in_base(mounting_of(spec)), cell.camera.pose
        self._training = spec.camera.intrinsics(spec.image_size)
        self._intrinsics: Intrinsics | None = None
        self._pairer = Pairer()
        self._step_seconds: list[float] = []
        self._action = self.create_publisher(Joy, names.ACTION, 5)
        self._concepts = self.create_publisher(MarkerArray, names.CONCEPTS, 5)
        self._pictures = {
            t: self.create_publisher(Image, t, 5) for t in (names.MASK, names.MASKED, names.OVERLAY)
        }
        self.listen(CameraInfo, names.COLOUR_INFO, self._on_info)
        self.listen(Image, names.COLOUR, lambda image: self._on_image(image, False), RECENT)
        self.listen(Image, names.DEPTH, lambda image: self._on_image(image, True))
        self.create_service(Trigger, names.RESET_POLICY, self._on_reset)
        self.create_timer(1.0, self._every_second)

    def _on_info(self, message: CameraInfo) -> None:
        self._intrinsics = to_intrinsics(message)

    def _on_reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._policy.reset()
        response.success = True
        return response

    def _on_image(self, message: Image, is_depth: bool) -> None:
        pair = self._pairer.add(nanoseconds(message), message, is_depth=is_depth)
        if pair is None or self._intrinsics is None:
            return
        began, (colour, depth) = time.perf_counter(), pair
        rgb, stamp = to_rgb(colour), nanoseconds(colour)
        out = self._policy.step(rgb, to_metres(depth), self._intrinsics)
        self._action.publish(Joy(header=messages.header(stamp), axes=out.action.tolist()))
        self._step_seconds.append(time.perf_counter() - began)
        concepts = {name: self._world.apply(point) for name, point in out.concepts.items()}
        self._concepts.publish(messages.concept_markers(concepts, CONCEPT_COLOURS, stamp))
        for topic, publisher in self._pictures.items():
            if publisher.get_subscription_count():
                picture = self._draw(topic, rgb, out, concepts, self._intrinsics)
                publisher.publish(messages.image(picture, colour.header))

    def _draw(
        self,
        topic: str,
        rgb: np.ndarray,
        out: PolicyOutput,
        concepts: dict[str, np.ndarray],
        live: Intrinsics,
    ) -> np.ndarray:
        if topic == names.MASK:
            return np.rint(out.mask * 255).astype(np.uint8)
        if topic == names.MASKED:
            return (out.frame.rgb * out.mask[..., None]).astype(np.uint8)
        overlay = draw_mask(rgb, out.mask, live, self._training)
        draw_concepts(overlay, concepts, self._camera, live)
        return overlay

    def _every_second(self) -> None:
        if self._step_seconds:
            slowest = f"{max(self._step_seconds) * 1000:.1f}"
            values = {"rate": len(self._step_seconds), "slowest_step_ms": slowest}
            self.report(messages.OK, "stepping", **values, lacks=", ".join(self._policy.spec.lacks))
        else:
            self.report(messages.WARN, "waiting for colour and depth with matching stamps")
        self._step_seconds.clear()


def main() -> int:
    return run_node(PolicyNode)


if __name__ == "__main__":
    sys.exit(main())
