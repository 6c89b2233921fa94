"""Whether a policy's concepts lie by something that its mask keeps and the depth shows."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from policy_core.geometry.world import TABLE_Z
from policy_core.goal import Goal
from policy_core.reasons import Doubt, Reason
from policy_core.spec import PolicySpec

_FAR = 1.0
_DECISIONS = 3  # In a row, since a single frame may have a hole just there.
_BESIDE_SIGHT, _IN_FRONT = 0.015, 0.03  # Metres.
_ON_HAND, _BY_HAND = 0.08, 0.12  # Metres from the grip site.


class KeypointPlausibility:
    """`thresholds` are the metres, by concept, within which training always showed such a point."""

    def __init__(
        self, spec: PolicySpec, thresholds: Mapping[str, float], goal: Goal | None = None
    ) -> None:
        self._names, self._camera = spec.concepts, spec.camera.optical_pose
        self._rays = spec.camera.intrinsics(spec.image_size).rays() @ self._camera.rotation.T
        self._thresholds = np.array([thresholds.get(name, np.inf) for name in spec.concepts])
        objects = goal.concepts - {goal.hand} if goal else set()
        self._is_object = np.array([name in objects for name in self._names], bool)
        self._hand = self._names.index(goal.hand) if goal else 0
        self.reset()

    def reset(self) -> None:
        self._streaks = np.zeros(len(self._names), int)
        self._last_seen = np.full((len(self._names), 3), np.nan)
        self._is_unvisited = self._is_object.copy()

    def gaps(self, concepts: np.ndarray, mask: np.ndarray, depth_mm: np.ndarray) -> np.ndarray:
        """Metres from each concept to the nearest point that is kept."""
        points = self._camera.position + self._from_camera(depth_mm * (mask > 0.5))
        return np.sqrt(np.square(concepts[:, None] - points).sum(2).min(1, initial=_FAR**2))

    def doubt(
        self, concepts: np.ndarray, mask: np.ndarray, depth_mm: np.ndarray, counts: bool
    ) -> Doubt | None:
        """A frame `counts` if it chose an action."""
        if counts:
            is_on_hand = self._has_jumped_to_hand(concepts)
            is_far = is_on_hand | (self.gaps(concepts, mask, depth_mm) > self._thresholds)
            self._last_seen[~is_far] = concepts[~is_far]
            # The hand and a bin's wall cover objects in the ordinary course of a task.
            for index in np.flatnonzero(is_far & np.isfinite(self._last_seen[:, 0])):
                place = (self._last_seen if is_on_hand[index] else concepts)[index]
                is_far[index] = not self._is_covered(place, depth_mm)
            self._streaks = (self._streaks + 1) * is_far
        if self._streaks.max(initial=0) < _DECISIONS:
            return None
        name = self._names[int(self._streaks.argmax())].replace("_", " ")
        return Doubt(
            Reason.IMPLAUSIBLE_CONCEPT,
            f"the depth shows no {name} where the policy places it: "
            "it may be missing or hidden, or something else may look like it",
        )

    def _has_jumped_to_hand(self, concepts: np.ndarray) -> np.ndarray:
        """A heat map must fall on kept pixels, so a missing object's falls on the hand. A real one
        gets there only once the hand has come to it, or to the table if it was never seen."""
        hand = concepts[self._hand]
        away = np.linalg.norm(self._last_seen - hand, axis=1)
        self._is_unvisited &= np.nan_to_num(away, nan=hand[2] - TABLE_Z) > _BY_HAND
        return self._is_unvisited & (np.linalg.norm(concepts - hand, axis=1) < _ON_HAND)

    def _from_camera(self, depth_mm: np.ndarray) -> np.ndarray:
        """The offset of each point that has a reading, along the world's axes."""
        return self._rays[depth_mm > 0] * (depth_mm[depth_mm > 0, None] / 1000)

    def _is_covered(self, concept: np.ndarray, depth_mm: np.ndarray) -> bool:
        """Whether the depth shows something between the camera and the concept."""
        points = self._from_camera(depth_mm)
        sight = concept - self._camera.position
        distance = np.linalg.norm(sight)
        along = points @ sight / distance
        beside = np.linalg.norm(points - along[:, None] * sight / distance, axis=1)
        return bool(((beside < _BESIDE_SIGHT) & (along < distance - _IN_FRONT)).any())
