"""A simulated camera: where it stands, what it measures, and what a policy is told about it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.random import Generator

from policy_core.geometry.camera import Camera
from policy_core.geometry.pose import Pose
from policy_core.runtime.observation import RobotState
from sim_training.randomisation import Look
from sim_training.randomisation.depth_sensor import DepthSensor
from sim_training.simulator.renderers import FastRenderer, Picture, StockRenderer
from sim_training.simulator.scene import Scene

Renderer = FastRenderer | StockRenderer

_FILMED_SIDE = 256


class CameraRig(ABC):
    """One environment owns it, and mounts it once."""

    def mount(self, scene: Scene, renderer: Renderer, camera: Camera, image_size: int) -> None:
        """`camera` and `image_size` are those of the picture that the networks read."""
        self._scene, self._renderer = scene, renderer
        self._camera, self._image_size = camera, image_size

    @property
    def shape(self) -> tuple[int, int]:
        """A frame's rows and columns."""
        return self._image_size, self._image_size

    @property
    def mask_shape(self) -> tuple[int, int]:
        return self.shape

    def randomise(self, look: Look, placing: Generator, sensing: Generator) -> None:
        """Draw the faults that the camera has in this episode's look."""
        self._sensing = sensing
        self.sensor = DepthSensor.draw(sensing) if look.real_depth else None

    def place(self, seed: int | None, rng: Generator) -> None:  # noqa: B027
        """Stand the camera for an episode whose scene has been laid."""

    @abstractmethod
    def capture(self, *, geoms: bool, camera: Camera | None = None) -> Picture:
        """Stock robosuite draws twice for the geoms; without `geoms`, they may come back empty."""

    @abstractmethod
    def film(self) -> np.ndarray:
        """A colour picture for people. It changes nothing of the episode."""

    def label(self, mask: np.ndarray, depth: np.ndarray) -> np.ndarray:
        """A frame's true mask, as the networks are taught it."""
        return mask

    def told(self) -> dict[str, Any]:
        """What `Policy.step` is given beside the images."""
        return {}

    def robot_state(self) -> RobotState:
        scene = self._scene
        joints = scene.data.qpos[scene.arms[0].joints]
        return RobotState(scene.grip_pose(), scene.finger_gap(), joints)


class FixedRig(CameraRig):
    """The task's own camera, which a look may misplace a little."""

    _is_real_arm = False

    def randomise(self, look: Look, placing: Generator, sensing: Generator) -> None:
        super().randomise(look, placing, sensing)
        self._standing = _misplaced(self._camera, look, placing)
        self._is_real_arm = look.real_arm and self._scene.mounting is not None

    def told(self) -> dict[str, Any]:
        """A real arm always reports its state."""
        return {"robot": self.robot_state()} if self._is_real_arm else {}

    def capture(self, *, geoms: bool, camera: Camera | None = None) -> Picture:
        """`camera` is a second one, in place of the rig's."""
        camera, sensor = camera or self._standing, self.sensor
        picture = self._renderer.render(camera, self._image_size, geoms=geoms)
        if sensor is None:
            return picture
        depth = sensor.measure(picture.depth, camera.intrinsics(self._image_size).fx, self._sensing)
        return picture._replace(depth=sensor.filtered(depth))

    def film(self) -> np.ndarray:
        return self._renderer.render(self._standing, _FILMED_SIDE, geoms=False).rgb


def _misplaced(camera: Camera, look: Look, rng: Generator) -> Camera:
    if not (look.camera_metres or look.camera_degrees or look.fovy_degrees):
        return camera
    shift, turn = rng.normal(size=(2, 3))
    error = Pose.from_rotvec(
        shift / np.linalg.norm(shift) * rng.uniform(0, look.camera_metres),
        turn / np.linalg.norm(turn) * np.radians(rng.uniform(0, look.camera_degrees)),
    )
    fovy = camera.fovy + rng.uniform(-1, 1) * look.fovy_degrees
    return Camera.from_optical(camera.optical_pose @ error, fovy)
