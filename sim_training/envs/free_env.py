"""A one-armed task through a calibrated D435i that stands anywhere."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from policy_core.errors import InputError
from policy_core.free_view.cloud_memory import PointCloudMemory
from policy_core.geometry.camera import Camera, Intrinsics
from policy_core.geometry.pose import Pose, yawed
from policy_core.geometry.world import TABLE_Z
from policy_core.io.validation import MAX_JSON_BYTES
from policy_core.runtime.observation import RobotState, as_pose
from sim_training.envs.env import Observation, TaskEnv
from sim_training.randomisation import Look
from sim_training.simulator.renderers import FastRenderer, Picture
from sim_training.tasks import Task

LENS = Intrinsics(width=424, height=240, fx=306.0, fy=306.0, cx=211.5, cy=119.5)
"""A D435i's, centred, since robosuite's cameras are."""
BASE_ON_TABLE = Pose(np.array([-0.56, 0, TABLE_Z]))
WORST_CALIBRATION = (0.015, 1.0)
"""Metres and degrees, as training draws them."""


def any_camera(rng: Generator) -> Pose:
    """An optical frame anywhere round the table: 20 to 90 degrees up, 0.5 to 1.3 m away, at any
    roll. It does not stand behind the robot's base, which would fill its picture."""
    azimuth, pitch = np.radians(rng.uniform((-150, 20), (150, rng.choice((60, 89)))))
    centre = np.append(rng.normal((-0.04, 0), 0.04), TABLE_Z + 0.05)
    eye = centre + yawed(azimuth) @ (np.cos(pitch), 0, np.sin(pitch)) * rng.uniform(0.5, 1.3)
    level = Camera.looking_at(tuple(eye), tuple(centre)).optical_pose
    return level @ Pose(rotation=yawed(rng.uniform(0, 2 * np.pi)))


def read_cameras(path: Path) -> list[Pose]:
    """A JSON list of 4x4 poses of optical frames, in the frame of a base bolted to the table."""
    if path.stat().st_size > MAX_JSON_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_JSON_BYTES >> 20} MB")
    try:
        matrices = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON: {error}") from None
    if not (isinstance(matrices, list) and matrices):
        raise InputError(f"{path} should hold a list of 4x4 matrices")
    return [BASE_ON_TABLE @ as_pose(f"{path}: camera {n + 1}", m) for n, m in enumerate(matrices)]


class FreeEnv(TaskEnv):
    """`rgb` and `depth` are in the pixels of `lens`, and `mask` in those of the policy's picture.

    Seed n takes camera n of `cameras`, round and round; without any, it draws one. The policy is
    told a pose that is off by `calibration`, in metres and degrees.
    """

    def __init__(
        self,
        task: Task,
        look: str | Look = "deploy",
        simulator: str = "fast",
        *,
        cameras: Sequence[Pose] = (),
        calibration: tuple[float, float] = (0.0, 0.0),
        lens: Intrinsics = LENS,
        **options: Any,
    ) -> None:
        super().__init__(task, look, simulator, **options)
        self.cameras, self.calibration, self.lens = cameras, calibration, lens
        own, scene = self.renderer, self.scene
        self.spotter = (
            own if isinstance(own, FastRenderer) else FastRenderer(scene.model, scene.data)
        )
        """It tells which geom each pixel shows, which stock robosuite would draw twice for."""

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        self.begin(seed, options)
        rng = self.np_random
        self.stand_camera(int(rng.integers(2**31)) if seed is None else seed, rng)
        self.miscalibrate(rng)
        self.spotter.refresh()
        self.forget()
        return self.observe(), {}

    def forget(self) -> None:
        """The mask is remembered as the policy's picture is, so every frame adds to it."""
        assert self.scene.mounting is not None
        self._known = PointCloudMemory(self.camera, self.image_size, self.scene.mounting)

    def stand_camera(self, number: int, rng: Generator) -> None:
        cameras = self.cameras
        self.true_camera = cameras[number % len(cameras)] if cameras else any_camera(rng)

    def miscalibrate(self, rng: Generator) -> None:
        shift, turn = (each / np.linalg.norm(each) for each in rng.normal(size=(2, 3)))
        metres, degrees = self.calibration
        error = Pose.from_rotvec(shift * metres, turn * np.radians(degrees))
        self.told_camera = self.true_camera @ error

    def told(self) -> dict[str, Any]:
        joints = self.scene.data.qpos[self.scene.arms[0].joints]
        robot = RobotState(self.scene.grip_pose(), self.scene.finger_gap(), joints)
        return {"intrinsics": self.lens, "camera_pose": self.told_camera, "robot": robot}

    def render(self) -> np.ndarray:  # type: ignore[override]
        return self.renderer.render_from(self.true_camera, self.lens).rgb

    def capture(self, *, geoms: bool) -> Picture:
        """What the camera gives, in this episode's look."""
        if self._moves_light:
            self._painter.move_light(self.steps)
        rgb, depth, seen = self.renderer.render_from(self.true_camera, self.lens)
        if (geoms or self._background is not None) and self.spotter is not self.renderer:
            seen = self.spotter.render_from(self.true_camera, self.lens).geoms
        if self._background is not None:
            behind = self._is_background[seen]
            rgb[behind] = self._background.frame(self.steps, self.lens.width)[: len(rgb)][behind]
        if self._sensor is not None:
            # Unfiltered, as on the robot. Seen from elsewhere, a filled hole is a lump.
            depth = self._sensor.measure(depth, self.lens.fx, self._sensing)
        return Picture(rgb, depth, seen)

    def observe(self, *, mask: bool = True, camera: Camera | None = None) -> Observation:
        rgb, depth, geoms = self.capture(geoms=True)
        kept = self._known.see(self._is_concept[geoms], depth, *self.told().values())[0]
        return {
            "rgb": rgb,
            "depth": depth,
            "mask": kept.astype(np.int8),
            "concepts": self.scene.concepts(),
        }
