"""Textures and backgrounds for evaluation. Training's overlays share no generator with these."""

from __future__ import annotations

import functools
from pathlib import Path
from typing import Literal, get_args

import numpy as np

from policy_core.errors import InputError
from sim_training.image_folder import list_images, read_image

Pool = Literal["easy", "medium", "hard"]
POOLS: tuple[Pool, ...] = get_args(Pool)


def _axes(rng: np.random.Generator, side: int) -> tuple[np.ndarray, np.ndarray]:
    y, x = np.mgrid[:side, :side] / side
    angle = rng.uniform(0, np.pi)
    return x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)


def pattern(rng: np.random.Generator, side: int) -> np.ndarray:
    """Stripes, checks, rings or speckle in two colours."""
    y, x = np.mgrid[:side, :side] / side
    (along, across), waves = _axes(rng, side), rng.uniform(2, 10) * 2 * np.pi
    fields = (
        np.sin(waves * along),
        np.sin(waves * along) * np.sin(waves * across),
        np.sin(waves * np.hypot(x - rng.random(), y - rng.random())),
        rng.normal(size=(side, side)),
    )
    return rng.integers(0, 256, (2, 3), np.uint8)[(fields[rng.integers(4)] > 0).astype(int)]


def _grain(rng: np.random.Generator, side: int) -> np.ndarray:
    """Stained wood or felt: one colour, faintly figured."""
    along, across = _axes(rng, side)
    rings = np.sin(rng.uniform(30, 80) * along + 3 * np.sin(rng.uniform(3, 9) * across))
    figure = 1 + rng.uniform(0, 0.15) * rings + 0.04 * rng.normal(size=(side, side))
    return rng.uniform(50, 220, 3) * figure[..., None]


def _masonry(rng: np.random.Generator, side: int) -> np.ndarray:
    """Bricks, tiles or planks, each in a shade of its own, with joints between."""
    y, x = np.mgrid[:side, :side] / side
    rows, columns = rng.integers(4, 12), rng.integers(2, 8)
    row, down = np.divmod(y * rows, 1)
    column, along = np.divmod(x * columns + rng.choice((0, 0.5)) * row, 1)
    shades = rng.uniform(30, 230, 3) + rng.normal(0, 25, (rows, columns, 3))
    is_joint = (down < 0.15) | (along < 0.15 * columns / rows)
    blocks = shades[row.astype(int), column.astype(int) % columns]
    return np.where(is_joint[..., None], rng.uniform(0, 255, 3), blocks)


def _cells(seeds: np.ndarray, colours: np.ndarray, side: int) -> np.ndarray:
    y, x = np.mgrid[:side, :side][..., None] / side
    return colours[((x - seeds[:, 0]) ** 2 + (y - seeds[:, 1]) ** 2).argmin(2)]


def _mosaic(rng: np.random.Generator, side: int) -> np.ndarray:
    """Shards of every colour, under stripes."""
    count = rng.integers(30, 150)
    shards = _cells(rng.random((count, 2)), rng.uniform(0, 255, (count, 3)), side)
    return shards * (1 + 0.3 * np.sin(rng.uniform(20, 90) * _axes(rng, side)[0]))[..., None]


_GENERATORS = {"easy": _grain, "medium": _masonry, "hard": _mosaic}


@functools.cache
def _files(folder: Path) -> list[Path]:
    files = list_images(folder, "--textures")
    if len(files) < len(POOLS):
        raise InputError(f"--textures: {folder} needs an image for each of {', '.join(POOLS)}")
    return files


def draw_texture(
    pool: Pool, folder: Path | None, rng: np.random.Generator, side: int
) -> np.ndarray:
    """A folder's images are dealt to the pools in turn, so that no two pools share one."""
    if folder is None:
        return _GENERATORS[pool](rng, side).clip(0, 255)
    files = _files(folder)[POOLS.index(pool) :: len(POOLS)]
    return read_image(files[rng.integers(len(files))], side)


class MovingBackground:
    """Drifting shards of colour, in place of RL-ViGen's videos."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._phases, self._speeds = rng.uniform(0, 7, (24, 2)), rng.uniform(0.01, 0.08, (24, 2))
        self._colours = rng.integers(0, 256, (24, 3), np.uint8)

    def frame(self, step: int, side: int) -> np.ndarray:
        return _cells(0.5 + 0.6 * np.sin(self._phases + step * self._speeds), self._colours, side)
