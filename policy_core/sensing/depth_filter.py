"""librealsense's own depth filters, fed through a software device, so any source will do."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np
import pyrealsense2 as rs

from policy_core.errors import InputError
from policy_core.geometry.camera import Intrinsics

FILTERS = ("spatial", "temporal", "hole_filling")
_DEPTH_UNIT = 0.001
_BASELINE_MM = 50.0


class SoftwareStream:
    """One stream of a software RealSense."""

    def __init__(self, device: rs.software_device, intrinsics: Intrinsics, is_depth: bool) -> None:
        lens = rs.intrinsics()
        lens.width = intrinsics.width
        lens.height = intrinsics.height
        lens.model = rs.distortion.none
        lens.fx = intrinsics.fx
        lens.fy = intrinsics.fy
        lens.ppx = intrinsics.cx
        lens.ppy = intrinsics.cy
        stream = rs.video_stream()
        stream.type, stream.fmt, stream.bpp, stream.uid = (
            (rs.stream.depth, rs.format.z16, 2, 0)
            if is_depth
            else (rs.stream.color, rs.format.rgb8, 3, 1)
        )
        stream.width = lens.width
        stream.height = lens.height
        stream.fps = 30
        stream.intrinsics = lens
        self.sensor = device.add_sensor("Depth" if is_depth else "Color")
        self.profile = self.sensor.add_video_stream(stream, True)
        if is_depth:
            self.sensor.add_read_only_option(rs.option.depth_units, _DEPTH_UNIT)
            # Without a baseline the disparity block silently does nothing.
            self.sensor.add_read_only_option(rs.option.stereo_baseline, _BASELINE_MM)
        self._frames = 0

    def push(self, pixels: np.ndarray) -> None:
        self._frames += 1
        pixels = np.ascontiguousarray(pixels)
        frame = rs.software_video_frame()
        frame.stride, frame.bpp = pixels.strides[:2]
        frame.pixels, frame.depth_units = pixels, _DEPTH_UNIT
        frame.frame_number, frame.timestamp = self._frames, self._frames * 1000 / 30
        frame.domain = rs.timestamp_domain.hardware_clock
        frame.profile = self.profile.as_video_stream_profile()
        self.sensor.on_video_frame(frame)


class DepthFilter:
    """librealsense's order: to disparity, spatial, temporal, back to depth, hole filling.

    A hole takes the largest value beside it. On disparity, as realsense-ros has it, that is the
    nearest, and every object grows into its own stereo shadow.
    """

    def __init__(self, intrinsics: Intrinsics, filters: Collection[str] = FILTERS) -> None:
        self.intrinsics = intrinsics
        self.filters = tuple(name for name in FILTERS if name in filters)
        self._device = rs.software_device()
        self._stream = SoftwareStream(self._device, intrinsics, is_depth=True)
        self._queue = rs.frame_queue(2)
        self._stream.sensor.open(self._stream.profile)
        self._stream.sensor.start(self._queue)
        chosen = [getattr(rs, f"{name}_filter")() for name in self.filters]
        self._blocks = [rs.disparity_transform(True), *chosen]
        smoothing = len(chosen) - ("hole_filling" in self.filters)
        self._blocks.insert(1 + smoothing, rs.disparity_transform(False))

    def __call__(self, depth_mm: np.ndarray) -> np.ndarray:
        lens = self.intrinsics
        if depth_mm.shape != (lens.height, lens.width):
            height, width = depth_mm.shape
            raise InputError(
                f"depth is {width}x{height}, and colour {lens.width}x{lens.height}: align it"
            )
        if not self.filters:
            return depth_mm
        self._stream.push(depth_mm)
        frame = self._queue.wait_for_frame()
        for block in self._blocks:
            frame = block.process(frame)
        return np.array(frame.get_data())  # A copy: views would exhaust the frame pool.
