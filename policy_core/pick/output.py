"""What Pick shows of its work: the mask, the concepts, the grasp and the objects."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from policy_core.geometry.pose import Pose
from policy_core.geometry.virtual_camera import VirtualCamera
from policy_core.pick.pipeline import PickPipeline
from policy_core.pick.plan.planner import Outcome
from policy_core.pick.segment.objects import SceneObject
from policy_core.pick.terms import SIDE
from policy_core.runtime.observation import CalibratedFrame
from policy_core.runtime.output import FoundObject, PolicyOutput
from policy_core.runtime.preprocessing import to_millimetres

_MOUNT_RADIUS = 0.2  # Metres from the base's axis.


@dataclass(frozen=True, eq=False)
class PickFrame:
    """A frame through the virtual camera. It is resampled only if someone looks at it."""

    _frame: CalibratedFrame
    _camera: VirtualCamera

    @functools.cached_property
    def _pictures(self) -> tuple[np.ndarray, np.ndarray]:
        return self._frame.through(self._camera)

    @property
    def rgb(self) -> np.ndarray:
        return self._pictures[0]

    @property
    def depth_mm(self) -> np.ndarray:
        return to_millimetres(self._pictures[1])


class Presenter:
    """For one request. Its pictures are `size` pixels wide, which divides `SIDE`."""

    def __init__(self, pipeline: PickPipeline, place: np.ndarray | None, size: int) -> None:
        self._pipeline, self._place, self._size = pipeline, place, size
        self._outcome: Outcome | None = None
        self._mask, self._objects = np.zeros((SIDE, SIDE), "f4"), tuple[FoundObject, ...]()
        self._fixtures, self._path = self._objects, np.zeros((0, 3))

    def output(self, action: np.ndarray) -> PolicyOutput:
        pipeline, scene = self._pipeline, self._pipeline.scene
        outcome, frame = pipeline.planning.outcome, scene.frame
        camera = outcome.seen.view.camera if outcome else scene.camera_at(scene.focus)
        paint = functools.partial(camera.paint, lens=frame.intrinsics, camera=frame.camera_pose)
        if outcome is not None and outcome is not self._outcome:
            self._take(outcome, paint)
        mask, every = self._mask, SIDE // self._size
        if outcome and outcome.item and self._moved.any():
            camera = scene.camera_at(camera.point + self._moved)
            mask = _drawn(outcome.item.points + self._moved, camera)
        camera = scene.camera_at(camera.point, self._size, camera.pixel * every)
        plan = outcome.plan if outcome else None
        return PolicyOutput(
            action,
            mask[every // 2 :: every, every // 2 :: every],
            self._concepts(),
            PickFrame(frame, camera),
            is_done=bool(pipeline.attempt and pipeline.attempt.is_done),
            paint=functools.partial(camera.paint, lens=frame.intrinsics, camera=frame.camera_pose),
            grasp=Pose(-scene.calibration.offset) @ plan.motion.grasp.pose if plan else None,
            path=self._path - scene.calibration.offset,
            objects=self._objects,
            fixtures=self._fixtures,
            stage=pipeline.phase.name.lower(),
            opening=pipeline.executor.fingers.opening,
            is_planning=outcome is None or pipeline.planning.is_busy,
        )

    @property
    def _moved(self) -> np.ndarray:
        return self._pipeline.attempt.moved if self._pipeline.attempt else np.zeros(3)

    def _take(self, outcome: Outcome, paint: Callable[[np.ndarray], np.ndarray]) -> None:
        seen, selection = outcome.seen, self._pipeline.planning.selection
        self._outcome, keyframes = outcome, outcome.plan.motion.to_goal if outcome.plan else []
        poses = [self._pipeline.executor.grip] * bool(keyframes) + [each.pose for each in keyframes]
        self._path = np.reshape([each.position for each in poses], (-1, 3))
        self._mask = seen.soft_mask(outcome.item) if outcome.item else np.zeros((SIDE, SIDE), "f4")
        found = {
            each: FoundObject(
                number,
                each.foot + each.size * (0, 0, 0.5),
                each.size,
                outcome.judged[each] is None if each in outcome.judged else None,
                outcome.judged.get(each),
                seen.point_on(each),
                each.region,
                each is outcome.item,
                functools.partial(paint, each.mask.astype("f4")),
            )
            for number, each in enumerate(seen.objects, 1)
            if each is outcome.item or not self._is_mount(each)
        }
        self._fixtures = tuple(found[each] for each in found if selection.is_fixture(each))
        self._objects = tuple(each for each in found.values() if each not in self._fixtures)

    def _is_mount(self, item: SceneObject) -> bool:
        base = self._pipeline.scene.body.base
        return base is not None and np.hypot(*(item.foot - base.position)[:2]) < _MOUNT_RADIUS

    def _concepts(self) -> dict[str, np.ndarray]:
        pipeline, outcome = self._pipeline, self._outcome
        plan, point = outcome.plan if outcome else None, pipeline.planning.selection.point
        target = heading = pipeline.scene.focus if point is None else point
        if plan is not None:
            target = plan.motion.grasp.pose.position + self._moved
            heading = target + plan.grasp.rotations[0, :, 0] * plan.grasp.openings[0] / 2
        place = target if self._place is None else self._place
        if plan is not None and plan.spot is not None:
            place = plan.spot - pipeline.scene.calibration.offset
        return {
            "gripper": pipeline.executor.grip.position,
            "target": target,
            "heading": heading,
            "place": place,
        }


def _drawn(points: np.ndarray, camera: VirtualCamera) -> np.ndarray:
    pixels, is_inside = camera.lens.pixels_of(camera.optical.inverse().apply(points))
    mask = np.zeros((SIDE, SIDE), "f4")
    mask[tuple(pixels[is_inside].T[::-1])] = 1
    return ndimage.grey_closing(mask, 3)
