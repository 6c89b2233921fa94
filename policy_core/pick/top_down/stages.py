"""The top-down networks as stages: their masker is a segmenter, and their headings are grasps."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from scipy import ndimage
from scipy.special import expit, logit

from policy_core.geometry.pose import Pose, yawed
from policy_core.geometry.virtual_camera import SIDE, VirtualCamera
from policy_core.pick import terms
from policy_core.pick.config import PickConfig
from policy_core.pick.grasp.poses import Grasps
from policy_core.pick.grasp.proposals import Limits, Proposer
from policy_core.pick.grasp.search import Cost, Scored
from policy_core.pick.scene.view import View
from policy_core.pick.segment.objects import SceneObject, Segmentation, object_in
from policy_core.pick.top_down.terms import (
    HEADINGS,
    OPEN_GAP,
    ActorInput,
    PickFrame,
    Sight,
    geometry,
    grasp_height,
)
from policy_core.runtime.preprocessing import to_millimetres

_MOST_OBJECTS = 10
_UNDER_TOP = np.array([0, 0, 0.01])  # Where the virtual camera aimed in training.
_RAISED = 0.012  # Metres above the table, for a point to be an object's.
_FAR_HAND = Pose(np.array([0, 0, 0.5]), terms.POINTING_DOWN)  # The arm is out of the picture.
_AT_REST = ActorInput(
    0, 0, 0, 0, 0, 0, height=0.3, hang=0, gap=OPEN_GAP, shut=0, holding=0, placing=0, retreating=0
)


class TopDownStages:
    def __init__(
        self, run: Callable[[PickFrame], dict[str, np.ndarray]], config: PickConfig
    ) -> None:
        self._run, self._config = run, config

    def segment(self, view: View) -> Segmentation:
        """The masker marks one object, so it is asked at the view's point and then at the rest."""
        objects, is_left = [], view.is_solid & (view.cloud[..., 2] > view.table + _RAISED)
        chances, point = np.zeros(is_left.shape, "f4"), view.camera.point
        for _ in range(_MOST_OBJECTS):
            camera, answer = self._look(view, point)
            painted = camera.paint(answer["mask"], view.camera.lens, view.camera.optical)
            mask, sight = (painted > 0.5) & (chances < 0.5), answer["sight"].argmax()
            if (
                sight == Sight.OBJECT
                and (mask & view.is_solid).sum() >= self._config.segment.fewest_pixels
            ):
                rise = float(answer["base"]) * (answer["base"] > self._config.segment.on_table)
                foot = np.append(camera.frame.apply(answer["top"])[:2], view.table + rise)
                objects.append(object_in(view, mask, foot, terms.Kind.OBJECT))
                chances = np.maximum(chances, painted)
            is_left &= ~ndimage.binary_dilation(mask, iterations=2)
            is_left &= np.linalg.norm(view.cloud - point, axis=2) > 2 * _RAISED
            if not (left := view.cloud[ndimage.binary_erosion(is_left)]).size:
                break
            point = left[np.linalg.norm(left - view.camera.point, axis=1).argmin()]
        return Segmentation(view, objects, chances)

    def find_grasps(
        self, seen: Segmentation, objects: Sequence[SceneObject], limits: Limits, cost: Cost
    ) -> list[Scored]:
        """The middle of each top, from straight above, at twelve headings."""
        found = []
        for item in objects:
            camera, answer = self._look(
                seen.view, np.append(item.foot[:2], item.top) - _UNDER_TOP, 1
            )
            top, (firm, room, widths) = camera.frame.apply(answer["top"]), answer["headings"].T
            top[2] = grasp_height(top[2] + 0.003, item.foot[2])
            rotations = np.array(
                [camera.frame.rotation @ yawed(each) @ terms.POINTING_DOWN for each in HEADINGS]
            )
            grasps = Grasps(
                np.tile(top, (len(HEADINGS), 1)),
                rotations,
                np.full(len(HEADINGS), limits.openings[-1]),
            )
            grasps = Proposer(item.points, seen.solid, limits).raised(grasps)
            chances = np.sqrt(expit(firm)) * expit(room) * (widths < limits.hand.widest_object)
            logits = np.tile(logit(chances.clip(1e-4, 0.999))[:, None], 2)
            found.append(Scored(item, grasps, logits, cost(item, grasps) + 2 * widths))
        return found

    def act(self, told: terms.ActorInput) -> np.ndarray:
        """This actor goes straight to its goal only with a load, and turns only without one."""
        x, y, z = told.aside + told.direction * min(told.ahead, 2 * told.lead)
        roll, pitch, yaw = told.turn
        moving = _AT_REST._replace(x=x, y=y, z=z, gap=0.04, shut=1, holding=1)
        turning = _AT_REST._replace(z=-0.25, roll=roll, pitch=pitch, yaw=yaw)
        blank = PickFrame(np.zeros((SIDE, SIDE)), np.ones(16), np.zeros(0))
        move, turn = (
            self._run(blank._replace(actor_input=np.array(each)))["action"]
            for each in (moving, turning)
        )
        return np.concatenate([move[:3], turn[3:6]])

    def _look(
        self, view: View, point: np.ndarray, times: int = 2
    ) -> tuple[VirtualCamera, dict[str, np.ndarray]]:
        """A first look is aimed wherever the point fell, and may not hold all of the object."""
        for _ in range(times):
            camera = VirtualCamera(view.camera.eye, point)
            depth = camera.resample(view.rgb, view.depth, view.camera.lens, view.camera.optical)[1]
            placed = geometry(camera, view.table, Pose(point) @ _FAR_HAND, OPEN_GAP)
            answer = self._run(PickFrame(to_millimetres(depth), placed, np.array(_AT_REST)))
            if answer["sight"].argmax() != Sight.OBJECT:
                break
            point = camera.frame.apply(answer["top"]) - _UNDER_TOP
        return camera, answer
