"""From the segmenter's maps to one label for each object.

Pixels that surely belong together form fragments. Fragments are then merged, surest first, by the
boundary between them and by their embeddings. So a gap in one boundary joins no two objects, and
an object that another cuts in two is still one.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from policy_core.pick.config import SegmentConfig
from policy_core.pick.terms import affinity

_CELL = 10  # Pixels. No fragment is wider, so one that leaks over a boundary is small.
_SURE_JOIN, _SMALL_FRAGMENT = 2.5, 6
_MOST_LOGIT = 7.0
_LEAST_AFFINITY = -5.0  # The ends of a large object can disagree about its middle.
_PRIOR_EDGES = 3  # A boundary of a few pixels says little.


class Groups(NamedTuple):
    labels: np.ndarray
    """From 1, and 0 off the objects."""
    evidence: np.ndarray
    """For each two labels, the logit that they are one object. It is negative, or they would be."""


def group(
    is_object: np.ndarray, joins: np.ndarray, embeddings: np.ndarray, config: SegmentConfig
) -> Groups:
    """`embeddings` are (side, side, channel)."""
    labels, count = np.zeros(is_object.shape, int), int(is_object.sum())
    if not count:
        return Groups(labels, np.zeros((1, 1)))
    nodes = np.full(is_object.shape, -1)
    nodes[is_object] = np.arange(count)
    rows, columns = np.nonzero(is_object)
    cells = rows // _CELL * len(nodes) + columns // _CELL
    first = np.concatenate([nodes[:, :-1].ravel(), nodes[:-1].ravel()])
    second = np.concatenate([nodes[:, 1:].ravel(), nodes[1:].ravel()])
    logits = np.concatenate([joins[0, :, :-1].ravel(), joins[1, :-1].ravel()])
    is_edge = (first >= 0) & (second >= 0)
    ends, logits = (
        np.stack([first, second])[:, is_edge],
        logits[is_edge].clip(-_MOST_LOGIT, _MOST_LOGIT),
    )
    fragments = _components(
        ends[:, (logits > _SURE_JOIN) & (cells[ends[0]] == cells[ends[1]])], count
    )
    for _ in range(3):
        fragments = _absorbed(fragments, ends, logits)
    owners, evidence = _merged(fragments, ends, logits, embeddings[is_object], config)
    labels[is_object] = 1 + owners[fragments]
    return Groups(labels, np.pad(evidence, (1, 0)))


def _components(ends: np.ndarray, count: int) -> np.ndarray:
    graph = sparse.coo_array((np.ones(ends.shape[1], bool), tuple(ends)), (count, count))
    return connected_components(graph, directed=False)[1]


def _absorbed(fragments: np.ndarray, ends: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """Each small fragment goes with the neighbour to which it is best joined."""
    sizes = np.bincount(fragments)
    pairs, logits = fragments[np.hstack([ends, ends[::-1]])], np.tile(logits, 2)
    is_option = (pairs[0] != pairs[1]) & (sizes[pairs[0]] < _SMALL_FRAGMENT)
    pairs = pairs[:, is_option][:, np.argsort(-logits[is_option], kind="stable")]
    return _components(pairs[:, np.unique(pairs[0], return_index=True)[1]], len(sizes))[fragments]


def _merged(
    fragments: np.ndarray,
    ends: np.ndarray,
    logits: np.ndarray,
    embeddings: np.ndarray,
    config: SegmentConfig,
) -> tuple[np.ndarray, np.ndarray]:
    """Each fragment's object, by average linkage, and the evidence between the objects."""
    sizes = np.bincount(fragments).astype(float)
    count, pairs = len(sizes), tuple(fragments[np.hstack([ends, ends[::-1]])])
    means = np.column_stack([np.bincount(fragments, each) / sizes for each in embeddings.T])
    alike = affinity(cdist(means, means, "sqeuclidean")).clip(_LEAST_AFFINITY)
    joined, edges = (
        sparse.coo_array((each, pairs), (count, count)).toarray()
        for each in (np.tile(logits, 2), np.ones(2 * len(logits)))
    )

    def evidence(rows: slice | int) -> np.ndarray:
        boundary = config.boundary_weight * joined[rows] / (edges[rows] + _PRIOR_EDGES)
        return (
            boundary
            + alike[rows]
            - np.where(edges[rows] > 0, config.least_evidence, config.least_apart)
        )

    scores, owners = evidence(slice(None)), np.arange(count)
    np.fill_diagonal(scores, -np.inf)
    while True:
        kept, gone = divmod(int(scores.argmax()), count)
        if scores[kept, gone] <= 0:
            left, numbers = np.unique(owners, return_inverse=True)
            return numbers, scores[np.ix_(left, left)]
        alike[kept] = alike[:, kept] = np.average(alike[[kept, gone]], 0, sizes[[kept, gone]])
        for table in (joined, edges):
            table[kept] = table[:, kept] = table[kept] + table[gone]
        owners[owners == gone], sizes[kept], sizes[gone] = kept, sizes[kept] + sizes[gone], 0
        scores[kept] = scores[:, kept] = np.where(sizes > 0, evidence(kept), -np.inf)
        scores[gone] = scores[:, gone] = scores[kept, kept] = -np.inf
