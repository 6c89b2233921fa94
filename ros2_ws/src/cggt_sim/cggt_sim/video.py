"""The demo's video: the overlay beside the masked image that the encoder gets."""

from __future__ import annotations

import threading
from pathlib import Path

import cv2
import numpy as np

from cggt_robot.viz.overlay import draw_text
from sim_training.video import VideoFile


class Video(VideoFile):
    """Frames come from the thread that listens."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._lock, self._is_closed = threading.Lock(), False

    def add(self, overlay: np.ndarray, masked: np.ndarray, caption: str) -> None:
        side = len(overlay)
        masked = cv2.resize(masked, (side, side), interpolation=cv2.INTER_NEAREST)
        draw_text(masked, caption, 6, side - 8)
        with self._lock:
            if not self._is_closed:
                self.write(np.hstack([overlay, masked]))

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            super().close()
