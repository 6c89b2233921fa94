"""Finds the hand in the depth by matching its model, which measures the calibration's error."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from policy_core.geometry.hand import Hand
from policy_core.geometry.pose import Pose
from policy_core.geometry.virtual_camera import FIELD, SIDE, VirtualCamera

_MIDDLE_OF_HAND = np.array([0, 0, -0.05])
_SEARCH = 7  # Pixels to each side, or 33 mm: twice the worst calibration.
_SHIFTS = np.mgrid[-_SEARCH : _SEARCH + 1, -_SEARCH : _SEARCH + 1].reshape(2, -1).T
_BORDER = 2  # Pixels round the outline, in which the camera must see past the hand.
_SAME_SURFACE = 0.04  # Metres along a ray: the calibration's error and the depth's together.
_NOISE = 0.012  # Metres along a ray, beyond which a reading counts as a whole mismatch.
_UNREAD_COST = 0.15  # Of a mismatch, so that the model gains nothing by hiding among holes.
_COST_SCALE = 4.0  # Mismatched pixels that make a shift e times less likely.
_FEWEST_PIXELS = 30
_MOST_MISMATCH = 0.5  # Of the pixels that match.
_LEAST_ERROR = 0.003  # Metres, from the boxes' crudeness and the pixels' size.


def camera_at_hand(eye: np.ndarray, grip: Pose, hand: Hand) -> VirtualCamera:
    return VirtualCamera(eye, hand.stock_grip(grip).apply(_MIDDLE_OF_HAND))


def fit_hand(
    camera: VirtualCamera, depth: np.ndarray, grip: Pose, finger_gap: float, hand: Hand
) -> tuple[np.ndarray, np.ndarray] | None:
    """From where the arm has the hand to where the camera sees it, and that offset's standard
    deviation along each axis. None if too little of the hand shows."""
    eye, rays = grip.inverse().apply(camera.eye), (camera.rays @ grip.rotation).astype("f4")
    fittings, cylinders = hand.fittings
    model = _cast(eye, rays, np.concatenate([hand.boxes(finger_gap), fittings]))
    model = np.minimum(model, _cast_at_cylinders(eye, rays, cylinders))
    wrist = _cast(eye, rays, hand.wrist_boxes)
    is_hand = model < wrist
    nearby = ndimage.minimum_filter(model, 2 * _BORDER + 1)
    is_border = np.isfinite(nearby) & np.isinf(model) & np.isinf(wrist)
    if is_hand.sum() < _FEWEST_PIXELS:
        return None
    padded = np.pad(np.where(depth > 0, depth, -np.inf).astype("f4"), _SEARCH, constant_values=-9)

    def residuals(where: np.ndarray, expected: np.ndarray) -> np.ndarray:
        pixels = np.flatnonzero(np.pad(where, _SEARCH))
        steps = _SHIFTS[:, :1] * len(padded) + _SHIFTS[:, 1:]
        return padded.take((pixels + steps).astype(int, copy=False)) - expected[where]

    inside, outside = residuals(is_hand, model), residuals(is_border, nearby)
    is_on = np.abs(inside) < _SAME_SURFACE
    matched = is_on.sum(1)
    beyond = np.where(is_on, inside, 0).sum(1) / np.maximum(matched, 1)
    misfit = np.minimum(np.square((inside - beyond[:, None]) / _NOISE), 1) * is_on
    mismatched = (inside >= _SAME_SURFACE).sum(1) + (np.abs(outside) < _SAME_SURFACE).sum(1)
    costs = mismatched + misfit.sum(1) / 2 + _UNREAD_COST * (inside <= -_SAME_SURFACE).sum(1)
    best = costs.argmin()
    if (
        matched[best] < _FEWEST_PIXELS
        or mismatched[best] > _MOST_MISMATCH * matched[best]
        or np.abs(_SHIFTS[best]).max() == _SEARCH
    ):
        return None
    offsets = np.column_stack([_SHIFTS[:, ::-1] * FIELD / SIDE, beyond]) @ camera.optical.rotation.T
    weights = np.exp((costs[best] - costs) / _COST_SCALE)
    variance = np.average(np.square(offsets - offsets[best]), 0, weights)
    # The cost of an outline rises in a V from its true place, which lies between two pixels.
    offset = offsets[best].copy()
    for step in (1, 2 * _SEARCH + 1):
        before, after = costs[[best - step, best + step]] - costs[best]
        share = (before - after) / (2 * max(before, after, 1e-6))
        offset += abs(share) * (offsets[best + step * int(np.sign(share))] - offsets[best])
    return offset, np.sqrt(variance + _LEAST_ERROR**2)


def _cast(eye: np.ndarray, rays: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """The depth at which each ray meets the first box, or infinity."""
    slowness = 1 / (np.moveaxis(rays, -1, 0) + np.float32(1e-9))
    low, high = np.moveaxis((boxes - eye).astype("f4")[..., None, None] * slowness, 1, 0)
    enters, leaves = np.minimum(low, high).max(1), np.maximum(low, high).min(1)
    return np.where(enters < leaves, enters, np.inf).min(0)


def _cast_at_cylinders(eye: np.ndarray, rays: np.ndarray, cylinders: np.ndarray) -> np.ndarray:
    """Likewise, for cylinders about z."""
    radii, low, high = cylinders.T[..., None, None]
    square, inwards = np.square(rays[..., :2]).sum(2) + 1e-9, -rays[..., :2] @ eye[:2]
    reach = inwards**2 - square * (eye[:2] @ eye[:2] - radii**2)
    half = np.sqrt(np.maximum(reach, 0))
    ends = (np.stack([low, high]) - eye[2]) / (rays[..., 2] + 1e-9)
    enters = np.maximum((inwards - half) / square, ends.min(0))
    leaves = np.minimum((inwards + half) / square, ends.max(0))
    return np.where(enters < leaves, enters, np.inf).min(0).astype("f4")
