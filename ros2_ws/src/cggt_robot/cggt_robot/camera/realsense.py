"""A RealSense, chosen by serial number, that comes back after being unplugged."""

from __future__ import annotations

import contextlib
import time
from typing import NamedTuple

import numpy as np
import pyrealsense2 as rs

from cggt_robot.camera.streams import DEPTH_SIZE, FRAMES_PER_SECOND, colour_size
from policy_core.errors import CggtError
from policy_core.geometry.camera import Intrinsics

_SILENCE_MS = 1000
_WARM_UP_MS = 5000


class CameraLostError(CggtError):
    """The camera is absent or silent. The next read looks for it again."""


class CameraFrame(NamedTuple):
    rgb: np.ndarray
    depth_mm: np.ndarray
    """Aligned to the colour image, and not filtered."""
    intrinsics: Intrinsics
    age: float
    """Seconds since the exposure."""


class RealSense:
    def __init__(
        self, serial: str = "", *, sharp: bool = False, context: rs.context | None = None
    ) -> None:
        self._colour_size = colour_size(sharp)
        self._serial, self._context = serial, context
        self._pipeline: rs.pipeline | None = None
        self._align = rs.align(rs.stream.color)

    def read(self) -> CameraFrame:
        try:
            timeout = _SILENCE_MS if self._pipeline else _WARM_UP_MS
            self._pipeline = self._pipeline or self._open()
            frames = self._align.process(self._pipeline.wait_for_frames(timeout))
            colour, depth = frames.get_color_frame(), frames.get_depth_frame()
            lens = colour.profile.as_video_stream_profile().get_intrinsics()
            millimetres = np.rint(np.asarray(depth.get_data()) * (depth.get_units() * 1000))
        except RuntimeError as error:
            self.close()
            raise CameraLostError(f"the camera stopped: {error}") from None
        on_our_clock = colour.get_frame_timestamp_domain() != rs.timestamp_domain.hardware_clock
        return CameraFrame(
            np.array(colour.get_data()),
            millimetres.clip(0, 65535).astype(np.uint16),
            Intrinsics(
                width=lens.width,
                height=lens.height,
                fx=lens.fx,
                fy=lens.fy,
                cx=lens.ppx,
                cy=lens.ppy,
            ),
            max(0.0, time.time() - colour.get_timestamp() / 1000) if on_our_clock else 0.0,
        )

    def close(self) -> None:
        if self._pipeline is not None:
            with contextlib.suppress(RuntimeError):
                self._pipeline.stop()
        self._pipeline = None

    def _open(self) -> rs.pipeline:
        self._context = self._context or rs.context()
        devices = {
            d.get_info(rs.camera_info.serial_number): d for d in self._context.query_devices()
        }
        serials = list(devices)
        if not self._serial and len(serials) == 1:
            self._serial = serials[0]  # After an unplug, only this one will do.
        if self._serial not in serials:
            wanted = (
                f"no RealSense has serial {self._serial}"
                if self._serial
                else "expected one RealSense, or a serial"
            )
            raise CameraLostError(f"{wanted}. Plugged in: {', '.join(serials) or 'none'}")
        _require_usb_3(devices[self._serial])
        _hold_frame_rate(devices[self._serial])
        config = rs.config()
        config.enable_device(self._serial)
        config.enable_stream(rs.stream.color, *self._colour_size, rs.format.rgb8, FRAMES_PER_SECOND)
        config.enable_stream(rs.stream.depth, *DEPTH_SIZE, rs.format.z16, FRAMES_PER_SECOND)
        pipeline = rs.pipeline(self._context)
        pipeline.start(config)
        return pipeline


def _require_usb_3(device: rs.device) -> None:
    usb = rs.camera_info.usb_type_descriptor
    if device.supports(usb) and device.get_info(usb).startswith("2"):
        raise CameraLostError(
            f"the camera is on USB {device.get_info(usb)}, which is too slow for its depth. "
            "Use a USB 3 port and cable"
        )


def _hold_frame_rate(device: rs.device) -> None:
    """With auto-exposure priority, dim light halves or quarters the colour camera's rate."""
    for sensor in device.query_sensors():
        if sensor.supports(rs.option.auto_exposure_priority):
            sensor.set_option(rs.option.auto_exposure_priority, 0)
