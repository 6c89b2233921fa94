"""The shapes that training draws. Each function gives the corners of an object's convex parts."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import numpy as np
from numpy.random import Generator

from policy_core.geometry.pose import yawed
from sim_training.pick.objects.rigid import RigidObject

GRASPABLE = (0.015, 0.07)
"""Metres across the grasp."""
TIGHT = (0.058, 0.072)
"""The open fingers clear these by a few millimetres, so they must be seen best."""
TOO_WIDE = (0.085, 0.15)
WALL = 0.003
SQUARE = np.array([(-1.0, -1), (1, -1), (1, 1), (-1, 1)])
_ON_ITS_SIDE = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])

Solids = list[np.ndarray]


def polygon(sides: int, squareness: float = 1.0) -> np.ndarray:
    """Within [-1, 1]. A squareness of 1 is round, and one of 4 has small round corners."""
    angles = (np.arange(sides) + 0.5) * 2 * np.pi / sides
    points = np.column_stack([np.cos(angles), np.sin(angles)])
    points = np.sign(points) * np.abs(points) ** (1 / squareness)
    return points / np.abs(points).max(0)


def any_section(rng: Generator) -> np.ndarray:
    sections = (SQUARE, polygon(16), polygon(16), polygon(16, rng.uniform(1, 4)))
    return polygon(int(rng.integers(5, 9))) if rng.random() < 0.1 else sections[rng.integers(4)]


def lofted(section: np.ndarray, levels: Iterable[tuple[float, float]]) -> np.ndarray:
    """The section at each of these heights and scales."""
    return np.concatenate([np.insert(section * scale, 2, z, axis=1) for z, scale in levels])


def box(sizes: Iterable[float], middle: Iterable[float] = (0, 0, 0)) -> np.ndarray:
    """It stands on `middle`."""
    width, length, height = sizes
    return lofted(SQUARE * (width / 2, length / 2), [(0, 1), (height, 1)]) + list(middle)


def cylinder(diameter: float, height: float) -> np.ndarray:
    return lofted(polygon(24) * diameter / 2, [(0, 1), (height, 1)])


def _height(rng: Generator, width: float) -> float:
    """A thin tall object would not stand."""
    tallest = min(0.18, 5.5 * width)
    return rng.uniform(0.016, tallest if rng.random() < 0.55 else min(tallest, 0.07))


def _length(rng: Generator, width: float) -> float:
    return rng.uniform(width, max(1.1 * width, 0.16) if rng.random() < 0.5 else 1.4 * width)


def _block(rng: Generator, width: float) -> Solids:
    return [box((width, _length(rng, width), _height(rng, width)))]


def _prism(rng: Generator, width: float) -> Solids:
    """Straight, bevelled or tapering."""
    length, height = width if rng.random() < 0.6 else _length(rng, width), _height(rng, width)
    shoulder = height - rng.uniform(0.001, min(0.03, height / 2))
    foot, top = (1 if rng.random() < 0.6 else rng.uniform(0.6, 1) for _ in range(2))
    section = any_section(rng) * (width / 2, length / 2)
    return [lofted(section, [(0, foot), (shoulder, 1), (height, top)])]


def _pebble(rng: Generator, width: float) -> Solids:
    """From a ball to a lumpy loaf, flat underneath."""
    length = width * (rng.uniform(1, 1.1) if rng.random() < 0.5 else rng.uniform(1, 1.8))
    height, fullness = max(0.018, width * rng.uniform(0.65, 1.15)), rng.uniform(0.5, 1.1)
    tilts = np.linspace(-1.25, 1.35, 8)
    levels = zip(height / 2 * (np.sin(tilts) + 1), np.cos(tilts) ** fullness, strict=True)
    points = lofted(polygon(14, 1 / min(fullness, 1)) * (width / 2, length / 2), levels)
    points[:, :2] *= rng.uniform(1 - rng.uniform(0, 0.1), 1, (len(points), 1))
    return [points]


def _carton(rng: Generator, width: float) -> Solids:
    length, height = width * rng.uniform(1, 1.5), max(0.04, _height(rng, width))
    ridge = box((0.004, length, height))[4:]
    return [np.concatenate([box((width, length, height * rng.uniform(0.65, 0.9))), ridge])]


def _bottle(rng: Generator, width: float) -> Solids:
    width = max(width, 0.03)
    height, neck = rng.uniform(1.6 * width, max(1.7 * width, 0.18)), rng.uniform(0.35, 0.8)
    shoulder, collar = height * np.sort(rng.uniform((0.5, 0.75), (0.85, 0.95)))
    body = lofted(any_section(rng) * width / 2, [(0, 1), (shoulder, 1), (collar + 1e-3, neck)])
    cap = lofted(polygon(12) * width / 2, [(collar, neck), (height, neck)])
    return [body, cap] if rng.random() < 0.7 else [np.concatenate([body, cap])]


def hollow(section: np.ndarray, height: float, foot: float = 1.0, wall: float = WALL) -> Solids:
    """A cup, a bowl or a tray, whose floor is `wall` thick."""
    inner = 1 - wall / np.abs(section).max(0).min()
    levels = [(0, foot), (0, foot * inner), (height, 1), (height, inner)]
    pairs = np.stack([section, np.roll(section, 1, axis=0)], 1)
    return [lofted(section, [(0, foot), (wall, foot)]), *(lofted(p, levels) for p in pairs)]


def _cup(rng: Generator, width: float) -> Solids:
    width = max(width, 0.035)
    height = rng.uniform(0.025, min(0.13, 2 * width))
    section = SQUARE * (1, rng.uniform(1, 1.6)) if rng.random() < 0.25 else polygon(12)
    solids = hollow(section * width / 2, height, rng.uniform(0.65, 1))
    if height > 0.055 and rng.random() < 0.5:
        edge, low, high = section[:, 1].max() * width / 2, 0.2 * height, 0.8 * height
        solids += [box((0.01, 0.035, 0.006), (0, edge + 0.008, z)) for z in (low, high)]
        solids.append(box((0.01, 0.006, high - low), (0, edge + 0.023, low)))
    return solids


def _lying(rng: Generator, width: float) -> Solids:
    """A pen, a can or a bottle on its side. It has facets, so that it does not roll for ever."""
    width = max(width, 0.018)
    length, end = rng.uniform(1.2 * width, max(0.17, 1.5 * width)), rng.uniform(0.4, 1.3)
    levels = [(0, 1), (length * rng.uniform(0.6, 0.9), 1), (length, min(end, 1))]
    return [lofted(polygon(14) * width / 2, levels) @ _ON_ITS_SIDE.T]


def _tool(rng: Generator, width: float) -> Solids:
    """Two bars as a T or an L, or a block with a knob."""
    length, height = max(0.06, _length(rng, width)), rng.uniform(0.018, 0.05)
    bar = box((width, length, height))
    if rng.random() < 0.4:
        knob = cylinder(max(0.015, width * rng.uniform(0.4, 0.9)), rng.uniform(0.005, 0.04))
        return [bar, knob + np.array([0, rng.uniform(-0.2, 0.2) * length, height])]
    head = (width + rng.uniform(0.01, 0.04), 0.25 * length, height * rng.uniform(0.7, 1.1))
    return [bar, box(head, (rng.uniform(-0.5, 0.5) * (head[0] - width), 0.4 * length, 0))]


_FAMILIES: dict[Callable[[Generator, float], Solids], float] = {
    _block: 0.2,
    _prism: 0.2,
    _pebble: 0.17,
    _carton: 0.05,
    _bottle: 0.1,
    _cup: 0.1,
    _lying: 0.12,
    _tool: 0.06,
}


def generate(rng: Generator, widths: tuple[float, float] = GRASPABLE) -> RigidObject:
    """An object whose body is this wide, at a random heading."""
    family = list(_FAMILIES)[rng.choice(len(_FAMILIES), p=list(_FAMILIES.values()))]
    turn = yawed(rng.uniform(0, 2 * np.pi))
    solids = [solid @ turn.T for solid in family(rng, rng.uniform(*widths))]
    return RigidObject.of_solids(family.__name__.lstrip("_"), solids)


def tray(rng: Generator) -> RigidObject:
    half_sizes = rng.uniform(0.09, 0.14, 2)
    return RigidObject.of_solids("tray", hollow(SQUARE * half_sizes, rng.uniform(0.012, 0.035)))
