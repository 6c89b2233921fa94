"""The demo's video: the overlay beside the masked image that the encoder gets."""

from __future__ import annotations

import threading
from collections.abc import Generator
from pathlib import Path

import cv2
import imageio_ffmpeg
import numpy as np

from cggt_robot.overlay import draw_text
from policy_core.spec import CONTROL_HZ


class Video:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._partial = path.with_name(f".{path.stem}.partial{path.suffix}")
        self._writer: Generator[None, np.ndarray | None, None] | None = None
        self._lock, self._is_closed = threading.Lock(), False

    def add(self, overlay: np.ndarray, masked: np.ndarray, caption: str) -> None:
        side = len(overlay)
        frame = np.hstack(
            [overlay, cv2.resize(masked, (side, side), interpolation=cv2.INTER_NEAREST)]
        )
        draw_text(frame, caption, 6, side - 8)
        with self._lock:
            if self._is_closed:
                return
            if self._writer is None:
                self._writer = imageio_ffmpeg.write_frames(
                    str(self._partial.absolute()),
                    frame.shape[1::-1],
                    fps=CONTROL_HZ,
                    quality=7,
                    macro_block_size=2,
                    output_params=["-preset", "veryfast", "-threads", "1"],
                )
                self._writer.send(None)
            self._writer.send(frame)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            if self._writer is not None:
                self._writer.close()
                if self._partial.exists():
                    self._partial.replace(self.path)
