"""Maniwhere's moving camera."""

import numpy as np

from policy_core.geometry.camera import Camera
from policy_core.spec import PolicySpec


def orbited(spec: PolicySpec, rng: np.random.Generator) -> Camera:
    """The training camera, carried at random about the middle of what it sees."""
    pose, distance = spec.camera.optical_pose, sum(spec.depth_range) / 2
    x, y, z = backwards = -pose.rotation[:, 2]
    centre = pose.position - distance * backwards
    azimuth = np.arctan2(y, x) + np.radians(rng.uniform(-60, 60))
    elevation = np.arcsin(z) + np.radians(rng.uniform(-7.5, 12.5))
    level = np.cos(elevation) * np.array([np.cos(azimuth), np.sin(azimuth)])
    position = centre + distance * rng.uniform(0.8, 1.1) * np.append(level, np.sin(elevation))
    return Camera.looking_at(tuple(position), tuple(centre), spec.camera.fovy + rng.uniform(-4, 4))
