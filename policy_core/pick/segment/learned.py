"""Segments a view with Pick's segmenter."""

from __future__ import annotations

import itertools

import numpy as np
from scipy.special import expit, softmax

from policy_core.pick.config import SegmentConfig
from policy_core.pick.scene.view import View
from policy_core.pick.segment.fixtures import with_whole_fixtures
from policy_core.pick.segment.instances import group
from policy_core.pick.segment.objects import SceneObject, Segmentation, object_in
from policy_core.pick.terms import Kind
from policy_core.runtime.engine import Call


class LearnedSegmenter:
    def __init__(self, call: Call, config: SegmentConfig) -> None:
        self._call, self._config = call, config

    def __call__(self, view: View) -> Segmentation:
        config = self._config
        answer = self._call("segmenter", **{k: each[None] for k, each in view.picture().items()})
        kinds, embeddings = softmax(answer["kinds"][0], 0), _full_size(answer["embeddings"][0])
        concepts = _full_size(np.concatenate([answer["centres"][0], answer["feet"]]))
        is_pictured = view.rgb.any(2) | (view.depth > 0)
        chances = (1 - kinds[Kind.SUPPORT]) * (is_pictured & ~view.is_arm)
        chances *= view.filled < view.camera.distance + config.furthest
        with_kind = np.dstack([embeddings, config.kind_weight * kinds[Kind.FIXTURE]])
        labels, evidence = group(chances > 0.5, answer["joins"][0], with_kind, config)
        objects = {}
        for label in np.flatnonzero(np.bincount(labels.ravel())[1:] >= config.fewest_pixels) + 1:
            mask = labels == label
            votes = kinds[:, mask].mean(1)
            is_fixed = votes[Kind.FIXTURE] > config.fixture * votes[1:].sum()
            kind = Kind.FIXTURE if is_fixed else Kind(1 + votes[1:].argmax())
            is_read = mask & (view.depth > 0)
            if is_read.sum() < max(config.least_read * mask.sum(), config.fewest_pixels / 2):
                kind, is_read = Kind.CLEAR, mask
            *middle, rise = np.median(concepts[is_read], 0)
            # The lowest point that shows is an upper bound, and a small rise is the table's noise.
            rise = min(rise, np.quantile(view.cloud[is_read, 2], 0.05) - view.table)
            foot = np.append(
                view.camera.frame.apply(middle)[:2], view.table + rise * (rise > config.on_table)
            )
            item = object_in(view, mask, foot, kind)
            if _is_real(item, view, config):
                objects[item] = label
        whole = with_whole_fixtures(list(objects), view, config)
        objects = dict(zip(whole, objects.values(), strict=True))
        pairs = itertools.permutations(objects, 2)
        together = {(a, b): float(expit(evidence[objects[a], objects[b]])) for a, b in pairs}
        return Segmentation(view, list(objects), chances, embeddings, together)


def _is_real(item: SceneObject, view: View, config: SegmentConfig) -> bool:
    """The arm's stereo shadow has as few readings as a clear object."""
    if item.kind == Kind.CLEAR:
        return view.share_behind_arm(item.points) < 0.5
    return item.top > view.table + config.lowest


def _full_size(maps: np.ndarray) -> np.ndarray:
    return np.moveaxis(maps, 0, 2).repeat(2, 0).repeat(2, 1)
