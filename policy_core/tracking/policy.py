"""A task's policy whose actor is told where the objects are, from a camera that stands anywhere."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from policy_core.errors import CheckpointError
from policy_core.geometry.pose import Pose
from policy_core.io.cell import Cell, mounting_of
from policy_core.pick.config import PickConfig
from policy_core.pick.doubts import doubt_for
from policy_core.pick.scene.registration import Registration
from policy_core.reasons import Doubt, Reason
from policy_core.runtime.cell_fit import check_free_camera, check_mounting
from policy_core.runtime.checks.episode import CalibratedChecks, CallChecks
from policy_core.runtime.observation import CalibratedFrame, Observation, numbers
from policy_core.runtime.output import PolicyOutput
from policy_core.runtime.preprocessing import to_millimetres
from policy_core.runtime.task_policy import TaskPolicy
from policy_core.spec import PolicySpec
from policy_core.tracking.actor_input import actor_input
from policy_core.tracking.config import PROGRESS, TrackingConfig
from policy_core.tracking.detections import Detections
from policy_core.tracking.height_map import OverheadCamera, painted, points_of
from policy_core.tracking.search import Search
from policy_core.tracking.stiction import Stiction
from policy_core.tracking.tracker import Tracker


class TrackingPolicy(TaskPolicy):
    """Its mask and its `frame` are seen from straight above. It does not read colour."""

    needs = ("intrinsics", "camera_pose", "robot")
    needs_filled_depth = False  # Seen from above, a filled hole is a lump.
    answers_held_steps = False
    config = TrackingConfig()
    progress_config = PROGRESS

    @staticmethod
    def check_cell(spec: PolicySpec, cell: Cell) -> None:
        check_free_camera(cell)
        check_mounting(spec, cell)

    def _begin(self, target: np.ndarray | None, place: np.ndarray | None) -> CallChecks:
        super()._begin(target, place)
        names, spans = self.spec.concepts[1:], self.training.get("spans", {})
        if self.goal is None or not spans.keys() >= set(names):
            raise CheckpointError("a tracking checkpoint needs a goal, and its concepts' spans")
        self._mounting = mounting = mounting_of(self.spec)
        area = self._world.apply(mounting.workspace)
        self._middle = np.append(area.mean(0)[:2], self._world.position[2] + mounting.table_z)
        areas = {
            name: numbers("spans", spans[name], (2, 2)) + self._world.position[:2] for name in names
        }
        self._tracker = Tracker(areas, self.goal, self.config)
        self._registration: Registration | None = None
        self._search: Search | None = None
        self._gap: float | None = None
        self._stiction = Stiction(self.config.stiction)
        return CalibratedChecks(self.spec, self._hand, self._caller)

    def _respond(self, observation: Observation) -> PolicyOutput:
        to_millimetres(observation.depth[::8, ::8])  # It refuses depth in another unit.
        seen, tracker = self._registered(observation.calibrated()), self._tracker
        frame, level = seen.frame, seen.calibration.level
        middle = np.append(self._middle[:2], level)
        camera = OverheadCamera(middle, seen.camera.position, self.spec.image_size)
        points = points_of(frame.depth, frame.intrinsics, seen.camera)
        picture, pixels = camera.draw(points, seen.body)
        found = Detections(self._call, camera, picture)
        tracker.see(found, seen.body)
        seen.is_hand_free = not tracker.is_holding

        to_arm = Pose(-seen.calibration.offset)
        # The actor's table is robosuite's, wherever the camera has this one.
        to_world = Pose(np.append(to_arm.position[:2], self._middle[2] - level))
        to_world = self._world.inverse() @ to_world
        positions = [seen.body.grip.position, *(each.position for each in tracker.tracks.values())]
        action = self._act(to_world @ seen.body.grip, frame, to_world.apply(positions[1:]))
        concepts = dict(zip(self.spec.concepts, to_arm.apply(positions), strict=True))
        paint = partial(painted, pixels, frame.intrinsics)
        output = PolicyOutput(action, found.mask, concepts, picture, paint=paint)
        if all(each.is_confirmed for each in tracker.tracks.values()):
            output = self._with_progress(output, to_world.apply(positions))
        elif self._progress is not None and self.goal is not None:
            is_done = self._progress.is_done and not self.goal.is_held
            output = replace(output, is_done=is_done).doubted(self._progress.doubt)
        return output.doubted(self._doubt(seen) if not output.is_done else None)

    def _registered(self, frame: CalibratedFrame) -> Registration:
        if self._registration is None:
            config = PickConfig(hand=self._hand, table_height=self._middle[2])
            self._registration = Registration(frame, self._middle, config)
        self._registration.add(frame)
        return self._registration

    def _act(self, grip: Pose, frame: CalibratedFrame, objects: np.ndarray) -> np.ndarray:
        gap, earlier = frame.robot.finger_gap, self._gap
        self._gap = gap
        if self._tracker.missing:
            eye = self._world.inverse().apply(frame.camera_pose.position)
            self._search = self._search or Search(self._mounting, eye, self.config.search)
            fingers = self._tracker.is_holding  # A search never opens them: 0 leaves them be.
            return np.array([*self._search.step(grip.position), 0, 0, 0, fingers], "f4")
        self._search = None
        inputs = actor_input(
            grip, (gap, gap if earlier is None else earlier), objects, self._mounting
        )
        action = self._in_full(self._call("actor", inputs=inputs[None])["action"][0].clip(-1, 1))
        return self._stiction.overcome(action, grip.position)

    def _doubt(self, seen: Registration) -> Doubt | None:
        if seen.is_miscalibrated:
            return doubt_for(Reason.MISCALIBRATED, PickConfig())
        if self._tracker.has_slipped and self._progress and self.goal:
            name = self.goal.carried.replace("_", " ")
            return Doubt(Reason.DROPPED, f"the {name} has slipped out of the fingers")
        if self._search is None or self._progress is None:
            return None
        name, *_ = missing = self._tracker.missing
        is_gone = all(self._tracker.tracks[each].has_vanished for each in missing)
        if self._search.is_over or (is_gone and self._search.frames > self.config.search.gone):
            where = "has gone" if is_gone else "is hidden, missing or outside the camera's picture"
            return Doubt(Reason.LOST, f"the {name.replace('_', ' ')} {where}")
        return None
