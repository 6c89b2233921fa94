"""Patterns for objects and tables, so that the segmenter does not take print for an edge."""

from __future__ import annotations

import colorsys

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw
from scipy import ndimage

SIDE = 64


def any_colour(rng: Generator) -> np.ndarray:
    """A third are black, white or grey."""
    saturation = rng.uniform(0, 0.1) if rng.random() < 0.33 else rng.uniform(0.2, 1)
    return 255 * np.array(
        colorsys.hsv_to_rgb(rng.random(), saturation, rng.uniform(0.05, 1) ** 0.6)
    )


def _label(rng: Generator) -> np.ndarray:
    """Bands, panels, logos and lettering."""
    inks = [tuple(any_colour(rng).astype(int)) for _ in range(rng.integers(2, 6))]
    image = Image.new("RGB", (SIDE, SIDE), inks[0])
    draw = ImageDraw.Draw(image)
    for kind in rng.integers(4, size=rng.integers(2, 14)):
        (left, top), (width, height) = rng.integers(-8, SIDE, 2), rng.integers(3, SIDE // 2, 2)
        ink = inks[rng.integers(len(inks))]
        if kind == 0:
            draw.rectangle((0, top, SIDE, top + height), ink)
        elif kind == 1:
            draw.text((left - 16, top), "".join(map(chr, rng.integers(65, 91, 8))), ink)
        else:
            (draw.rectangle, draw.ellipse)[kind - 2]((left, top, left + width, top + height), ink)
    return np.array(image, "f4")


def _mottle(rng: Generator) -> np.ndarray:
    """Wood, stone, peel or cloth."""
    sizes = np.exp(rng.uniform(-1, 2.3, 2))
    noise = ndimage.gaussian_filter(rng.normal(size=(SIDE, SIDE)), sizes, mode="wrap")
    first = any_colour(rng)
    second = any_colour(rng) if rng.random() < 0.3 else first * rng.uniform(0.4, 0.9)
    share = (0.5 + noise / noise.std() * rng.uniform(0.1, 0.6)).clip(0, 1)[..., None]
    return first * share + second * (1 - share)


def _checks(rng: Generator) -> np.ndarray:
    rows, columns = np.indices((SIDE, SIDE)) // 2 ** rng.integers(2, 6)
    return np.stack([any_colour(rng), any_colour(rng)])[(rows + columns * rng.integers(2)) % 2]


def any_prints(count: int, rng: Generator) -> np.ndarray:
    """(count, SIDE, SIDE, 3). The first third is mottled, and the rest is printed."""
    makers = [_mottle] * (count // 3) + [_checks] * (count // 12)
    return np.array([make(rng) for make in (*makers, *[_label] * (count - len(makers)))], "f4")
