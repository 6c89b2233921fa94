"""The largest planes in a depth image, found without knowing the camera's intrinsics or pose."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

_MOST_PLANES = 4  # A table, the floor and two walls.
_TRIALS, _JUDGES = 120, 250  # Planes that are tried, and the most points that judge each.
_TOLERANCE = 0.008  # In 1 / metres, in which a stereo camera's noise is even: up to 0.007.
_LEAST_SHARE = 0.04  # Of the readings.
LEAST_READINGS = 30


class Plane(NamedTuple):
    """Across the image of a plane, 1 / depth = `coefficients` @ (column, row, 1)."""

    coefficients: np.ndarray
    middle: np.ndarray
    """The mean (column, row, 1) of its pixels."""
    share: float
    """Of the readings."""


def largest_planes(pixels: np.ndarray, depths: np.ndarray) -> list[Plane]:
    """RANSAC with a fixed seed, on pixels (column, row, 1) and their positive depths."""
    planes: list[Plane] = []
    rng, total = np.random.default_rng(0), len(depths)
    inverse, least = 1 / depths, max(LEAST_READINGS, _LEAST_SHARE * total)
    while len(planes) < _MOST_PLANES and len(inverse) >= least:
        triples = rng.integers(len(inverse), size=(_TRIALS, 3))
        triples = triples[np.abs(np.linalg.det(pixels[triples])) > 0.5]
        if not len(triples):
            break
        trials = np.linalg.solve(pixels[triples], inverse[triples, None])[..., 0]
        every = 1 + len(inverse) // _JUDGES
        errors = np.minimum(np.abs(trials @ pixels[::every].T - inverse[::every]), _TOLERANCE)
        coefficients = trials[errors.sum(1).argmin()]
        for _ in range(2):
            is_on = np.abs(pixels @ coefficients - inverse) < _TOLERANCE
            coefficients = np.linalg.lstsq(pixels[is_on], inverse[is_on], rcond=None)[0]
        if is_on.sum() < least:
            break
        planes.append(Plane(coefficients, pixels[is_on].mean(0), float(is_on.sum() / total)))
        is_left = np.abs(pixels @ coefficients - inverse) > 2 * _TOLERANCE
        pixels, inverse = pixels[is_left], inverse[is_left]
    return planes
