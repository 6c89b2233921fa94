"""A calibrated D435i that stands anywhere round a one-armed task."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from policy_core.errors import InputError
from policy_core.geometry.camera import Camera, Intrinsics
from policy_core.geometry.pose import Pose, yawed
from policy_core.geometry.world import TABLE_Z
from policy_core.io.validation import MAX_JSON_BYTES
from policy_core.runtime.observation import as_pose
from sim_training.envs.rig import CameraRig, Renderer
from sim_training.simulator.renderers import FastRenderer, Picture
from sim_training.simulator.scene import Scene

LENS = Intrinsics(width=424, height=240, fx=306.0, fy=306.0, cx=211.5, cy=119.5)
"""A D435i's, centred, since robosuite's cameras are."""
BASE_ON_TABLE = Pose(np.array([-0.56, 0, TABLE_Z]))
WORST_CALIBRATION = (0.015, 1.0)
"""Metres and degrees: the largest error that training draws."""
DEGREES_PER_METRE = WORST_CALIBRATION[1] / WORST_CALIBRATION[0]


def any_camera(rng: Generator) -> Pose:
    """An optical frame anywhere round the table: 20 to 90 degrees up, 0.5 to 1.3 m away, at any
    roll. It does not stand behind the robot's base, which would fill its picture."""
    azimuth, pitch = np.radians(rng.uniform((-150, 20), (150, rng.choice((60, 89)))))
    centre = np.append(rng.normal((-0.04, 0), 0.04), TABLE_Z + 0.05)
    eye = centre + yawed(azimuth) @ (np.cos(pitch), 0, np.sin(pitch)) * rng.uniform(0.5, 1.3)
    level = Camera.looking_at(tuple(eye), tuple(centre)).optical_pose
    return level @ Pose(rotation=yawed(rng.uniform(0, 2 * np.pi)))


def any_calibration_error(rng: Generator) -> tuple[float, float]:
    return tuple(rng.random() * np.array(WORST_CALIBRATION))


def pose_error(metres: float, degrees: float, rng: Generator) -> Pose:
    """Of these sizes, in any direction."""
    shift, turn = (each / np.linalg.norm(each) for each in rng.normal(size=(2, 3)))
    return Pose.from_rotvec(shift * metres, turn * np.radians(degrees))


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


class FreeRig(CameraRig):
    """Seed n takes camera n of `cameras`, round and round; without any, it draws one. The policy is
    told a pose that is off by `calibration_error`, in metres and degrees."""

    def __init__(
        self,
        cameras: Sequence[Pose] = (),
        calibration_error: tuple[float, float] = (0.0, 0.0),
        lens: Intrinsics = LENS,
    ) -> None:
        self.cameras, self.calibration_error, self.lens = cameras, calibration_error, lens

    def mount(self, scene: Scene, renderer: Renderer, camera: Camera, image_size: int) -> None:
        super().mount(scene, renderer, camera, image_size)
        # It tells which geom each pixel shows, which stock robosuite would draw twice for.
        self._segmenter = (
            renderer
            if isinstance(renderer, FastRenderer)
            else FastRenderer(scene.model, scene.data)
        )

    @property
    def shape(self) -> tuple[int, int]:
        return self.lens.height, self.lens.width

    def place(self, seed: int | None, rng: Generator) -> None:
        self.stand(int(rng.integers(2**31)) if seed is None else seed, rng)
        self.miscalibrate(rng)
        self._segmenter.refresh()

    def stand(self, number: int, rng: Generator) -> None:
        self.pose = self.cameras[number % len(self.cameras)] if self.cameras else any_camera(rng)

    def miscalibrate(self, rng: Generator) -> None:
        self.told_pose = self.pose @ pose_error(*self.calibration_error, rng)

    def ground_truth(self) -> Picture:
        """Exact depth, and the geom at each pixel."""
        return self._segmenter.render_from(self.pose, self.lens)

    def capture(self, *, geoms: bool, camera: Camera | None = None) -> Picture:
        rgb, depth, seen = self._renderer.render_from(self.pose, self.lens)
        if geoms and self._segmenter is not self._renderer:
            seen = self.ground_truth().geoms
        if self.sensor is not None:
            # Unfiltered, as on the robot. Seen from elsewhere, a filled hole is a lump.
            depth = self.sensor.measure(depth, self.lens.fx, self._sensing)
        return Picture(rgb, depth, seen)

    def film(self) -> np.ndarray:
        return self._renderer.render_from(self.pose, self.lens).rgb

    def told(self) -> dict[str, Any]:
        return {"intrinsics": self.lens, "camera_pose": self.told_pose, "robot": self.robot_state()}
