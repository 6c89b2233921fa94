"""sensor_msgs/Image as numpy. Common encodings are viewed in place; the rest go to cv_bridge."""

from __future__ import annotations

import importlib.util
from typing import Any

import numpy as np

from policy_core.errors import InputError
from policy_core.geometry.camera import Intrinsics
from policy_core.runtime.preprocessing import to_millimetres

# Encoding -> channels, and which of them are red, green and blue.
_COLOUR = {
    "rgb8": (3, slice(3)),
    "bgr8": (3, slice(2, None, -1)),
    "rgba8": (4, slice(3)),
    "bgra8": (4, slice(2, None, -1)),
}


def _view(message: Any, kind: str, channels: int) -> np.ndarray:
    dtype = np.dtype(kind).newbyteorder(">" if message.is_bigendian else "<")
    pixel = channels * dtype.itemsize
    if message.step < message.width * pixel or len(message.data) < message.step * message.height:
        raise InputError(
            f"a {message.width}x{message.height} {message.encoding} image with a step of "
            f"{message.step} cannot fit in its {len(message.data)} bytes"
        )
    shape = (message.height, message.width, channels)
    strides = (message.step, pixel, dtype.itemsize)
    return np.ndarray(shape, dtype, message.data, strides=strides)


def _what_cv_bridge_lacks() -> str | None:
    found = importlib.util.find_spec("cv_bridge")
    if found is None:
        return "Install it"
    is_apts = str(found.origin).startswith(("/opt/ros/jazzy/", "/usr/lib/"))
    if is_apts and not np.__version__.startswith("1."):
        return "apt's build crashes on numpy 2: install numpy 1.26"
    return None


def to_rgb(message: Any) -> np.ndarray:
    if message.encoding in _COLOUR:
        channels, order = _COLOUR[message.encoding]
        return _view(message, "u1", channels)[..., order]
    if lack := _what_cv_bridge_lacks():
        raise InputError(
            f"the encoding '{message.encoding}' needs cv_bridge. "
            f"{lack}, or publish one of: {', '.join(_COLOUR)}"
        )
    from cv_bridge import CvBridge, CvBridgeError

    try:
        return CvBridge().imgmsg_to_cv2(message, "rgb8")
    except CvBridgeError as error:
        raise InputError(f"cv_bridge cannot read '{message.encoding}': {error}") from None


def to_metres(message: Any) -> np.ndarray:
    """As REP 118 has it, integers are millimetres and floats are metres."""
    if message.encoding in ("16UC1", "mono16"):
        return _view(message, "u2", 1)[..., 0] * np.float32(0.001)
    if message.encoding == "32FC1":
        return _view(message, "f4", 1)[..., 0].astype(np.float32)
    raise InputError(
        f"depth must be 16UC1 (millimetres) or 32FC1 (metres), not '{message.encoding}'"
    )


def to_depth_mm(message: Any) -> np.ndarray:
    if message.encoding == "16UC1":
        return _view(message, "u2", 1)[..., 0].astype(np.uint16)
    return to_millimetres(to_metres(message))


def to_intrinsics(camera_info: Any) -> Intrinsics:
    return Intrinsics.from_matrix(camera_info.k, camera_info.width, camera_info.height)


def nanoseconds(message: Any) -> int:
    return message.header.stamp.sec * 10**9 + message.header.stamp.nanosec
