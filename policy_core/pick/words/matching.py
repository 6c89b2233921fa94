"""Shows each object to a language model, and chooses the one that the words name."""

from __future__ import annotations

import functools
import os
import pkgutil
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from policy_core.geometry.virtual_camera import VirtualCamera
from policy_core.pick.config import SelectConfig
from policy_core.pick.segment.objects import SceneObject, Segmentation
from policy_core.pick.terms import MODEL_VARIABLE, USUAL_MODEL
from policy_core.reasons import Reason
from policy_core.runtime.observation import CalibratedFrame

_SIDE = 224
_MARGIN = 1.2  # Of a picture's width, over the object's.
_FADING = 0.75  # Of the way to white.

Scorer = Callable[[str, list[np.ndarray]], np.ndarray]
"""The seam of this stage: how well the words name each picture's object, as a logit."""


class NoModelError(Exception):
    """The extra or its model is missing."""


class Match(NamedTuple):
    candidates: list[SceneObject]
    """The object, or those that match equally."""
    refusal: Reason | None = None


def usual_scorer(words: str, pictures: list[np.ndarray]) -> np.ndarray:
    return _loaded(os.environ.get(MODEL_VARIABLE) or USUAL_MODEL)(words, pictures)


@functools.cache
def _loaded(model: str) -> Scorer:
    """By name, since an exported Pick runs without torch."""
    try:
        return pkgutil.resolve_name("policy_core.pick.words.siglip:Siglip")(model)
    except (ImportError, OSError, ValueError) as error:
        raise NoModelError from error


def match(
    words: str, seen: Segmentation, frame: CalibratedFrame, score: Scorer, config: SelectConfig
) -> Match:
    objects = sorted(seen.objects, key=lambda each: -len(each.points))[: config.most_named]
    if not objects:
        return Match([], Reason.NO_MATCH)
    try:
        logits = score(words, [_picture(each, seen, frame) for each in objects])
    except NoModelError:
        return Match([], Reason.NO_LANGUAGE_MODEL)
    best = objects[int(logits.argmax())]
    if logits.max() < config.least_match:
        return Match([], Reason.NO_MATCH)
    rivals = [
        each
        for each, logit in zip(objects, logits, strict=True)
        if each is not best
        and logit > logits.max() - config.least_lead
        and seen.togetherness(each, best) < config.apart  # Two parts of one object are no rivals.
    ]
    return Match([best, *rivals], Reason.AMBIGUOUS if rivals else None)


def _picture(item: SceneObject, seen: Segmentation, frame: CalibratedFrame) -> np.ndarray:
    """Upright, at the frame's own resolution, with all round it faded. That hides its
    neighbours, and still shows a part that its mask has missed."""
    view, pixels = seen.view, np.argwhere(item.mask)
    row, column = (pixels.min(0) + pixels.max(0)) // 2
    eye, distance = view.camera.eye, view.camera.distance
    width = _MARGIN * (np.ptp(pixels, axis=0).max() + 1) * view.camera.pixel
    camera = VirtualCamera(
        eye, eye + view.camera.rays[row, column] * distance, _SIDE, width / _SIDE
    )
    is_own = view.camera.read(item.mask, eye + camera.rays * camera.distance)[0]
    own = ndimage.gaussian_filter(ndimage.binary_dilation(is_own, iterations=3).astype("f4"), 2)
    fading = _FADING * (1 - own[..., None])
    return ((1 - fading) * frame.through(camera)[0] + 255 * fading).astype(np.uint8)
