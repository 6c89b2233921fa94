"""An MP4 file that takes its name only once it is whole."""

from __future__ import annotations

from collections.abc import Generator
from pathlib import Path

import imageio_ffmpeg
import numpy as np

from policy_core.spec import CONTROL_HZ


class VideoFile:
    """A frame for each control step. With none, no file is made."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._partial = path.with_name(f".{path.stem}.partial{path.suffix}")
        self._writer: Generator[None, np.ndarray | None, None] | None = None

    def write(self, frame: np.ndarray) -> None:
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
        self._writer.send(np.ascontiguousarray(frame))

    def close(self) -> None:
        if self._writer is not None:
            self._writer.close()
            if self._partial.exists():
                self._partial.replace(self.path)
