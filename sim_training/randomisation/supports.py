"""Where, in a camera's view, an object could stand."""

from collections.abc import Iterator

import mujoco
import numpy as np

from policy_core.geometry.camera import Camera
from policy_core.geometry.world import TABLE_Z
from sim_training.simulator.scene import Scene

_TABLE_TOPS = (TABLE_Z - 0.005, TABLE_Z + 0.025)
_SOLID_GROUP = np.array([1, 0, 0, 0, 0, 0], np.uint8)


def supports(scene: Scene, camera: Camera, pixels: np.ndarray, side: int) -> Iterator[np.ndarray]:
    """Where these pixels' rays meet a table top or a bin's floor. Without either, objects float."""
    model, eye, geom = scene.model, np.array(camera.position), np.zeros(1, np.int32)
    rays = camera.intrinsics(side).rays().reshape(-1, 3)[pixels] @ camera.optical_pose.rotation.T
    for ray in rays:
        if not scene.task.has_table:
            yield eye + ray * scene.task.depth_range[1] * 0.7
            continue
        point = eye + ray * mujoco.mj_ray(model, scene.data, eye, ray, _SOLID_GROUP, True, -1, geom)
        is_fixed = geom[0] >= 0 and model.body_weldid[model.geom_bodyid[geom[0]]] == 0
        if is_fixed and _TABLE_TOPS[0] < point[2] < _TABLE_TOPS[1]:
            yield point
