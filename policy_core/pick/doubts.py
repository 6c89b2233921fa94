"""Why Pick's answer should not be acted on."""

from __future__ import annotations

import numpy as np

from policy_core.camera import Intrinsics
from policy_core.gaze import SIDE, Gaze
from policy_core.geometry import Pose
from policy_core.pick.beliefs import MOST_HOLES
from policy_core.pick.errand import Errand
from policy_core.pick.reasons import Doubt
from policy_core.pick.refusals import LEAST_ROOM, chance_of_room
from policy_core.pick.terms import HEADINGS, REACH, Sight

_LOOKS_TO_LOSE = 4
_LOOKS_TO_FIND = 4
_WIDTH_SLACK = 0.008  # Metres, once under way, when the hand hides part of the object.
_LEAST_ROOM_UNDER_WAY = 0.2  # Lower, so that noise does not stop an arm that was let go.
_LARGEST_OFFSET = 0.035
# Points in the middle of the hand and the wrist, in the grip's frame.
_INSIDE_HAND = np.array([(x, 0, z) for x in (-0.02, 0, 0.02) for z in (-0.06, -0.08, -0.12)])
_SEEN_THROUGH = 0.07
_NEAREST = 0.3  # A nearer hand leaves a hole, which a filter may fill with what lies behind it.
_LEAST_STANDING = 0.04
_MOST_UNSEEN = 0.8
# Shares of a thing's height, and metres to either side.
_UNDER_A_TOP = np.array([(up, x) for up in np.linspace(0.1, 0.6, 8) for x in (-0.006, 0, 0.006)]).T


def doubt_of(errand: Errand) -> Doubt | None:
    if errand.has_given_up:
        return Doubt.GAVE_UP
    if not errand.is_reaching:
        return errand.mishap
    if (
        np.linalg.norm(errand.alignment.offset) > _LARGEST_OFFSET
        or errand.alignment.table_strays >= _LOOKS_TO_LOSE
    ):
        return Doubt.DISAGREEMENT
    return _of_sight(errand) or _of_reach(errand) or _of_grasp(errand) or errand.refusal


def is_hand_missing(grip: Pose, depth: np.ndarray, lens: Intrinsics, camera: Pose) -> bool:
    """Whether the camera sees straight through where the arm says that its hand is."""
    points = (camera.inverse() @ grip).apply(_INSIDE_HAND)
    pixels, is_inside = _pixels(points, lens)
    if not is_inside.all() or points[:, 2].min() < _NEAREST:
        return False
    read = depth[tuple(pixels.T[::-1])]
    beyond = (read - points[:, 2])[read > 0]
    return len(beyond) > len(points) / 2 and bool((beyond > _SEEN_THROUGH).all())


def unseen_below(
    top: np.ndarray,
    table: float,
    gaze: Gaze,
    depth: np.ndarray,
    mask: np.ndarray,
    *,
    lens: Intrinsics,
    camera: Pose,
) -> float:
    """The share of what holds a top up that gives no depth, or that the camera sees through.

    A clear bottle's cap or label gives depth, and would pass for a thing of its own. What lies
    beyond the picture's edge tells nothing.
    """
    shares, aside = _UNDER_A_TOP
    points = top + np.outer(aside, gaze.frame.rotation[:, 0])
    points[:, 2] = table + shares * (top[2] - table)
    _, is_pictured = _pixels(camera.inverse().apply(points), lens)
    points = gaze.optical.inverse().apply(points)
    pixels = np.rint(points[:, :2] / points[:, 2:] * gaze.focal + (SIDE - 1) / 2).astype(int)
    inside = ((pixels >= 0) & (pixels < SIDE)).all(1) & is_pictured
    if top[2] - table < _LEAST_STANDING or not inside.any():
        return 0.0
    at = tuple(pixels[inside].T[::-1])
    is_behind = (depth[at] > points[inside, 2] + 0.01) & (mask[at] < 0.5)
    return float(np.mean(is_behind | (depth[at] == 0)))


def _pixels(points: np.ndarray, lens: Intrinsics) -> tuple[np.ndarray, np.ndarray]:
    """Of points in the optical frame, and whether each is in the picture."""
    pixels = np.rint(lens.project(np.maximum(points, (-np.inf, -np.inf, 1e-3)))).astype(int)
    return pixels, ((pixels >= 0) & (pixels < (lens.width, lens.height))).all(1)


def _of_sight(errand: Errand) -> Doubt | None:
    belief = errand.belief
    if belief.is_settled and not errand.is_uncovering_target:
        if belief.missing >= _LOOKS_TO_LOSE:
            return Doubt.LOST
        return Doubt.TOO_LITTLE_DEPTH if belief.unseen_below > _MOST_UNSEEN else None
    if belief.looks < _LOOKS_TO_FIND or errand.is_uncovering_target:
        return None
    if belief.sight[Sight.THING] > 0.35:
        return Doubt.UNSEEN if belief.looks >= 3 * _LOOKS_TO_FIND else None
    if errand.attempts > 1:
        return Doubt.LOST
    if belief.holes > MOST_HOLES:
        return Doubt.TOO_LITTLE_DEPTH
    causes = (Doubt.NOTHING, Doubt.TOO_LITTLE_DEPTH, Doubt.UNSEEN)
    return causes[int(belief.sight[Sight.NOTHING :].argmax())]


def _of_reach(errand: Errand) -> Doubt | None:
    points = {Doubt.OUT_OF_REACH: errand.belief.top, Doubt.PLACE_OUT_OF_REACH: errand.place}
    for doubt, point in points.items():
        if errand.base is not None and point is not None:
            distance = np.hypot(*(point - errand.base.position)[:2])
            if not REACH[0] <= distance <= REACH[1]:
                return doubt
    return None


def _of_grasp(errand: Errand) -> Doubt | None:
    if not errand.belief.is_settled or errand.is_uncovering_target:
        return None
    if errand.belief.scores(HEADINGS)[2].min() > errand.reach.hand.widest_object + _WIDTH_SLACK:
        return Doubt.TOO_WIDE
    least = _LEAST_ROOM_UNDER_WAY if errand.has_set_off else LEAST_ROOM
    return Doubt.NO_ROOM if chance_of_room(errand.belief) < least else None
