"""The scene as a virtual camera sees it, and what can be read from that picture."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from policy_core.geometry.virtual_camera import VirtualCamera

_BRIDGED_HOLE = 0.012  # Metres. A hole narrower than twice this hides no object.
_SAME_SURFACE = 2.73  # Of a pixel's width, in depth between neighbours.
_FEWEST_NEIGHBOURS = 3  # On its own surface. A pixel with fewer floats beside an edge.
_LEVEL_MARGIN = 1.6
_SHADOW_OF_ARM = 0.05  # Metres: a D435's baseline, for an arm halfway to it.


@dataclass(frozen=True, eq=False)
class View:
    camera: VirtualCamera
    rgb: np.ndarray
    depth: np.ndarray
    """Metres, and 0 for no reading."""
    is_arm: np.ndarray
    """Where the arm has hidden the scene in every frame."""
    table: float
    """Its height, as the camera sees it."""
    holes: np.ndarray | None = None
    """The share of the frames in which each pixel had no reading, if there were several."""
    is_single: np.ndarray | None = None
    """The pixels that rest on one reading of several, which may be an outlier."""

    @cached_property
    def _nearest_reading(self) -> tuple[np.ndarray, np.ndarray]:
        distances, nearest = ndimage.distance_transform_edt(self.depth == 0, return_indices=True)
        return distances * self.camera.pixel, self.depth[tuple(nearest)]

    @property
    def filled(self) -> np.ndarray:
        """The depth, with the nearest reading in each hole."""
        return self._nearest_reading[1]

    @cached_property
    def bridged(self) -> np.ndarray:
        """The depth, with only its narrow holes filled."""
        return np.where(self._nearest_reading[0] <= _BRIDGED_HOLE, self.filled, 0)

    @cached_property
    def cloud(self) -> np.ndarray:
        """(side, side, 3): each pixel's point, with the holes filled."""
        return (self.camera.eye + self.camera.rays * self.filled[..., None]).astype("f4")

    @property
    def points(self) -> np.ndarray:
        """(N, 3), of the pixels that have a reading."""
        return self.cloud[self.depth > 0]

    @cached_property
    def is_solid(self) -> np.ndarray:
        """The pixels whose reading lies on a surface with its neighbours'."""
        padded, side = np.pad(self.depth, 1), len(self.depth)
        # A level surface recedes quickly from row to row of a low camera's picture.
        steepest = max(_SAME_SURFACE, _LEVEL_MARGIN / np.tan(max(self.camera.pitch, 0.2)))
        steps = self.camera.pixel * np.array([steepest, _SAME_SURFACE, steepest], "f4")
        shifts = ((i, padded[i : i + side, j : j + side]) for i in range(3) for j in range(3))
        alike = sum(np.abs(each - self.depth) < steps[row] for row, each in shifts)
        return (self.depth > 0) & (alike > _FEWEST_NEIGHBOURS)

    def beyond(self, points: np.ndarray) -> np.ndarray:
        """How far past each point the camera sees. It is minus infinity where nothing is read."""
        read, depths = self.camera.read(self.bridged, points)
        return np.where(read > 0, read - depths, -np.inf)

    def is_unseen(self, points: np.ndarray) -> np.ndarray:
        """Whether each point lies behind a surface, or behind the arm in every frame."""
        beyond, is_arm = self.beyond(points), self.camera.read(self.is_arm, points)[0]
        return np.where(np.isfinite(beyond), beyond < -self.camera.pixel, is_arm)

    def is_behind_arm(self, points: np.ndarray) -> np.ndarray:
        """Behind it, or in the stereo shadow beside it."""
        return self.camera.read(self._is_shaded, points)[0]

    def share_behind_arm(self, points: np.ndarray) -> float:
        return float(self.is_behind_arm(points).mean())

    @cached_property
    def _is_shaded(self) -> np.ndarray:
        width = 2 * round(_SHADOW_OF_ARM / self.camera.pixel) + 1
        return self.is_arm | ndimage.maximum_filter(self.is_arm, width) & (self.bridged == 0)

    def picture(self) -> dict[str, np.ndarray]:
        """What the segmenter reads."""
        camera = self.camera
        return {
            "rgb": self.rgb * ~self.is_arm[..., None],
            "beyond": (self.filled - camera.distance).clip(-1, 1).astype("f2"),
            "missing": (self.depth == 0).astype("u1") + self.is_arm,
            "geometry": np.array(
                [camera.pitch, camera.distance, camera.point[2] - self.table], "f4"
            ),
        }
