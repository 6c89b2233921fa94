"""The objects of one picture, as the camera sees them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree
from scipy.special import expit

from policy_core.geometry.pose import level_axes
from policy_core.geometry.region import Region
from policy_core.pick.scene.view import View
from policy_core.pick.terms import Kind, affinity

_AXES = level_axes(24)
_SURELY_RAISED, _RAISED = 0.012, 0.003  # Metres above the table: any point, and an object's.
_OUTLIERS = 0.01
_HIDDEN_SIDE = 0.7


@dataclass(frozen=True, eq=False)
class SceneObject:
    mask: np.ndarray
    """In the view."""
    points: np.ndarray
    """(N, 3), of its surface."""
    foot: np.ndarray
    """Under its middle, at the height of its lowest point. Both count its hidden side."""
    kind: Kind
    colour: np.ndarray

    @cached_property
    def top(self) -> float:
        return float(np.quantile(self.points[:, 2], 1 - _OUTLIERS))

    @cached_property
    def _outline(self) -> np.ndarray:
        return np.quantile(self.points[:, :2] @ _AXES, (_OUTLIERS, 1 - _OUTLIERS), axis=0)

    @cached_property
    def size(self) -> np.ndarray:
        """The width, length and height of what shows."""
        spans = self._outline[1] - self._outline[0]
        return np.array([spans.min(), spans.max(), max(self.top - self.foot[2], 0)])

    def outside(self, points: np.ndarray) -> np.ndarray:
        """Metres by which each point lies outside its outline as seen from above, or negative.

        Its hidden side is taken to reach a little past its middle, at the least.
        """
        along, middle = points[..., :2] @ _AXES, self.foot[:2] @ _AXES
        mirrored = middle + _HIDDEN_SIDE * (middle - self._outline[::-1])
        low, high = (
            np.minimum(self._outline[0], mirrored[0]),
            np.maximum(self._outline[1], mirrored[1]),
        )
        return np.maximum(low - along, along - high).max(-1)

    @property
    def region(self) -> Region:
        """Its outline. A tray's mask may spill onto the table behind it, so only its rim counts."""
        is_high = self.points[:, 2] >= self.top - self.size[2] / 3
        points = self.points[is_high] if self.kind == Kind.FIXTURE else self.points
        return Region.enclosing(points, float(self.foot[2]), self.top)

    def distances(self, points: np.ndarray) -> np.ndarray:
        return self._tree.query(points)[0]

    def some_points(self, most: int) -> np.ndarray:
        return self.points[:: 1 + len(self.points) // most]

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.points)


@dataclass(frozen=True, eq=False)
class Segmentation:
    view: View
    objects: list[SceneObject]
    chances: np.ndarray
    """That each pixel shows any object."""
    embeddings: np.ndarray | None = None
    """(side, side, channel), from a segmenter that has them."""
    together: dict[tuple[SceneObject, SceneObject], float] = field(default_factory=dict)

    @cached_property
    def is_raised(self) -> np.ndarray:
        """The pixels whose points stand on the table, in an object or not."""
        heights = self.view.cloud[..., 2] - self.view.table
        return self.view.is_solid & (
            heights > np.where(self.chances > 0.5, _RAISED, _SURELY_RAISED)
        )

    @cached_property
    def solid(self) -> np.ndarray:
        return self.view.cloud[self.is_raised]

    def point_on(self, item: SceneObject) -> np.ndarray:
        """Of its surface, as far inside its mask as one with a reading lies."""
        depths = ndimage.distance_transform_edt(item.mask) * (1 + 9 * self.view.is_solid)
        return self.view.cloud.reshape(-1, 3)[depths.argmax()].astype(float)

    def soft_mask(self, item: SceneObject) -> np.ndarray:
        """It crosses a half between the object's last pixel and the table's first."""
        rim = np.minimum(self.chances, 0.49) * ndimage.binary_dilation(item.mask)
        return np.where(item.mask, np.maximum(self.chances, 0.51), rim).astype("f4")

    def is_partly_hidden(self, item: SceneObject) -> bool:
        """Whether the arm has always hidden what lies beside it, which may be the rest of it."""
        is_arm = self.view.is_arm
        return bool(is_arm.any() and is_arm[ndimage.binary_dilation(item.mask, iterations=4)].any())

    def togetherness(self, one: SceneObject, other: SceneObject) -> float:
        """The chance that the two are parts of one object after all."""
        return self.together.get((one, other), 0.0)

    def sameness(self, item: SceneObject, point: np.ndarray, others: np.ndarray) -> np.ndarray:
        """The chance that the object's part at each of the others is one with that at the point."""
        if self.embeddings is None:
            return np.ones(len(others))
        is_own = item.mask & (self.view.depth > 0)
        nearest = KDTree(self.view.cloud[is_own]).query(
            np.vstack([point, others]), min(12, is_own.sum())
        )[1]
        means = self.embeddings[is_own][nearest.reshape(len(nearest), -1)].mean(1)
        return expit(affinity(np.square(means[1:] - means[0]).sum(1)))

    def alone(self, item: SceneObject) -> Segmentation:
        """As it would be with bare table in place of everything else."""
        view, camera = self.view, self.view.camera
        bare = (view.table - camera.eye[2]) / np.minimum(camera.rays[..., 2], -0.05)
        depth = np.where(item.mask, view.depth, bare).astype("f4")
        return replace(
            self, view=replace(view, depth=depth), objects=[item], chances=self.chances * item.mask
        )


def object_in(view: View, mask: np.ndarray, foot: np.ndarray, kind: Kind) -> SceneObject:
    """An object with too little depth has the points of its filled holes."""
    is_solid = mask & view.is_solid
    points = view.cloud[is_solid if is_solid.sum() >= 5 else mask]
    return SceneObject(mask, points, foot, kind, view.rgb[mask].mean(0))


Segment = Callable[[View], Segmentation]
"""The seam of this stage. The view's camera is on the selected point, if there is one."""
