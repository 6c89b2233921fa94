"""Pick's objects and its plan as lines, which RViz and the live view both draw."""

from __future__ import annotations

import numpy as np

from cggt_robot.status.selections import Preview
from policy_core.geometry.hand import FRANKA_HAND
from policy_core.geometry.region import Region

COLOURS = {
    "objects": (120, 200, 255),
    "grasp": (255, 110, 220),
    "path": (255, 200, 60),
    "place": (70, 230, 150),
}
_PLACE_RADIUS = 0.025
_NONE = np.zeros((0, 2, 3))


def plan_lines(preview: Preview) -> dict[str, np.ndarray]:
    """(N, 2, 3) for each of `COLOURS`."""
    objects = [_prism(each.outline) for each in preview.standing]
    return {
        "objects": np.concatenate([_NONE, *objects]),
        "grasp": _fingers(preview) if preview.is_before_grasp else _NONE,
        "path": _joined(np.reshape(preview.path, (-1, 3))),
        "place": np.concatenate([_asked_place(preview), _object_at_place(preview)]),
    }


def _fingers(preview: Preview) -> np.ndarray:
    if (grasp := preview.grasp_pose) is None:
        return _NONE
    side, tip, palm = preview.opening / 2, FRANKA_HAND.fingertip_reach, FRANKA_HAND.palm_z
    fork = _joined(
        grasp.apply([(-side, 0, tip), (-side, 0, palm), (side, 0, palm), (side, 0, tip)])
    )
    return np.concatenate([fork, _joined(grasp.apply([(0, 0, palm), (0, 0, 2 * palm)]))])


def _asked_place(preview: Preview) -> np.ndarray:
    if (place := preview.request.place) is None:
        return _NONE
    region = place if isinstance(place, Region) else Region.around(place, _PLACE_RADIUS)
    return _ring(region, region.height if region.rim is None else region.rim)


def _object_at_place(preview: Preview) -> np.ndarray:
    item, grasp = preview.selected, preview.grasp_pose
    if item is None or grasp is None or preview.request.place is None:
        return _NONE
    return _prism(item.outline) + (preview.path[-1] - grasp.position)


def _prism(outline: Region) -> np.ndarray:
    low, high = _ring(outline, outline.height), _ring(outline, outline.rim or outline.height)
    return np.concatenate([low, high, np.stack([low[:, 0], high[:, 0]], 1)[:: 1 + len(low) // 8]])


def _ring(region: Region, height: float) -> np.ndarray:
    corners = np.insert(region.hull, 2, height, axis=1)
    return _joined(np.vstack([corners, corners[0]]))


def _joined(points: np.ndarray) -> np.ndarray:
    return np.stack([points[:-1], points[1:]], 1)
