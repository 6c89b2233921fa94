"""What the page draws, worked out from the latest of each topic when the page asks."""

from __future__ import annotations

import time
from collections import deque
from typing import Any

import cv2
import numpy as np

from cggt_robot import names
from cggt_robot.live_view.arm_model import ArmModel
from cggt_robot.live_view.headline import in_plain_words
from cggt_robot.live_view.picture import Picture, jpeg
from cggt_robot.status.selections import Preview, SeenObject
from cggt_robot.viz import outlines, plan_lines
from cggt_robot.viz.cloud import POINT, cloud_of, first_hit, without_arm
from policy_core.errors import InputError
from policy_core.geometry.pose import heading
from policy_core.io.cell import Cell
from policy_core.pick.config import PickConfig
from policy_core.pick.doubts import doubt_for
from policy_core.sensing.images import nanoseconds, to_intrinsics, to_metres, to_rgb

_STALE_SECONDS = 2.5
_NEAR_CONTOUR = 0.012  # Of the picture's width, since a finger is no mouse.
_WORK_AREA = np.array([0.42, 0, 0.16])


class CellView:
    """`hear` is called on the node's thread, and the rest on the server's."""

    def __init__(self) -> None:
        self.cell: Cell | None = None
        self._model: ArmModel | None = None
        self._latest: dict[str, tuple[Any, float]] = {}
        self._joints: deque[tuple[int, np.ndarray]] = deque(maxlen=50)

    def use_cell(self, cell: Cell) -> None:
        before = self.cell
        if before is None or (before.robot, before.fingers) != (cell.robot, cell.fingers):
            self._model = ArmModel(cell)
        self.cell = cell

    def hear(self, topic: str, message: Any) -> None:
        if topic == names.PREVIEW:
            message = Preview.model_validate_json(message.data)
        if topic == names.JOINT_STATES:
            if tuple(message.name) != names.JOINTS:  # Other devices publish on this topic too.
                return
            self._joints.append((nanoseconds(message), np.array(message.position)))
        self._latest[topic] = (message, time.monotonic())

    def fresh(self, topic: str) -> Any:
        message, heard_at = self._latest.get(topic, (None, 0.0))
        return message if time.monotonic() - heard_at < _STALE_SECONDS else None

    def preview(self) -> Preview | None:
        return self.fresh(names.PREVIEW)

    def state(self) -> dict[str, Any]:
        if (cell := self.cell) is None or (model := self._model) is None:
            return {}
        preview, picture = self.preview() or Preview(), self._picture
        lines, grasp = plan_lines.plan_lines(preview), preview.grasp_pose
        del lines["objects"]
        ghost = grasp and preview.is_before_grasp and model.hand_at(grasp, preview.opening).tolist()
        standing = [each for each in preview.standing if each in preview.objects]
        joints, wrench = self.fresh(names.JOINT_STATES), self.fresh(names.WRENCH)
        force = wrench and [getattr(wrench.wrench.force, axis) for axis in "xyz"]
        return {
            "cell": _outline_of(cell),
            "links": joints and _listed(model.links_at(np.array(joints.position))),
            "ghost": ghost or None,
            "lines": {name: _listed(each) for name, each in lines.items()},
            "colours": plan_lines.COLOURS,
            "force": force and [float(np.linalg.norm(force)), cell.limits.max_force],
            "picture": picture
            and {
                "size": picture.size,
                "objects": [self._drawn(each, preview, picture) for each in standing],
                "lines": {n: _listed(picture.shares_of_lines(each)) for n, each in lines.items()},
            },
        }

    def model(self) -> bytes:
        return self._model.packed() if self._model else b""

    def colour(self) -> bytes:
        return jpeg(picture.upright(picture.rgb)) if (picture := self._picture) else b""

    def image(self, topic: str) -> bytes:
        """One of the policy's. The overlay has text in it, so it is not turned."""
        return jpeg(to_rgb(message)) if (message := self.fresh(topic)) else b""

    def cloud(self) -> np.ndarray:
        if (picture := self._picture) is None or self.cell is None:
            return np.zeros(0, POINT)
        cloud = cloud_of(picture.rgb, picture.depth, picture.lens, picture.camera)
        stamp = nanoseconds(self._latest[names.RAW_DEPTH][0])
        nearest = min(self._joints.copy(), key=lambda each: abs(each[0] - stamp), default=None)
        return cloud if nearest is None else without_arm(cloud, nearest[1], self.cell)

    def point_in_picture(self, shares: np.ndarray, *, on_object: bool) -> np.ndarray:
        """With `on_object`, a click in or beside an object's contour means that object."""
        picture, preview = self._picture, self.preview() or Preview()
        if picture is None or self.cell is None:
            raise InputError("no picture is coming from the camera")
        if on_object:
            pixel, reach = tuple(picture.pixel_at(shares)), _NEAR_CONTOUR * picture.lens.width
            depths = {
                each: cv2.pointPolygonTest(np.array(contour, "f4"), pixel, measureDist=True)
                for each in preview.objects
                if each in preview.standing and (contour := preview.contours.get(each.id))
            }
            if depths and max(depths.values()) > -reach:
                return np.array(max(depths, key=depths.__getitem__).point)
        if (point := picture.point_at(shares, self.cell.table_height)) is None:
            raise InputError("that point is not on the table")
        return point

    def point_in_scene(self, origin: np.ndarray, direction: np.ndarray) -> np.ndarray:
        if (point := first_hit(self.cloud()["xyz"], origin, direction)) is None:
            raise InputError("the camera sees nothing there")
        return point

    @property
    def _picture(self) -> Picture | None:
        colour, depth, info = map(self.fresh, (names.COLOUR, names.RAW_DEPTH, names.COLOUR_INFO))
        if not (colour and depth and info and self.cell):
            return None
        try:
            rgb, metres, lens = to_rgb(colour), to_metres(depth), to_intrinsics(info)
        except InputError:  # The other nodes report it.
            return None
        is_aligned = rgb.shape[:2] == metres.shape == (lens.height, lens.width)
        return Picture(rgb, metres, lens, self.cell.camera.pose) if is_aligned else None

    def _drawn(self, item: SeenObject, preview: Preview, picture: Picture) -> dict[str, Any]:
        assert self.cell is not None
        kind = "refused" if item.reason else "object"
        doubt = item.reason and doubt_for(item.reason, PickConfig().in_cell(self.cell))
        contour = np.reshape(preview.contours.get(item.id, ()), (-1, 2))
        return {
            "contour": _listed(picture.shares_of_pixels(contour)),
            "kind": f"{kind} chosen" if item.is_selected else kind,
            "why": in_plain_words(doubt.sentence) if doubt else "",
        }


def _outline_of(cell: Cell) -> dict[str, Any]:
    """The viewer starts on the camera's side, where the cloud has the fewest gaps."""
    azimuth = np.clip(heading(cell.camera.pose.position - _WORK_AREA), -1.3, 1.3) + 0.3
    box = outlines.box(cell.workspace.low, cell.workspace.high)
    return {
        "model": f"{cell.robot} {cell.fingers.extra_length}",
        "azimuth": float(azimuth),
        "middle": _WORK_AREA.tolist(),
        "lines": _listed(np.concatenate([box, outlines.frustum(cell.camera)])),
    }


def _listed(values: np.ndarray) -> list[Any]:
    return values.round(4).tolist()
