"""Generated objects like those of a kitchen or a workshop, each built of convex parts.

A family returns its body's parts, and those of a second material, such as a cap or a steel head.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from policy_core.pick.terms import HEAVIEST
from sim_training.pick.objects.rigid import RigidObject
from sim_training.pick.objects.shapes import (
    SQUARE,
    Solids,
    any_section,
    box,
    hollow,
    lofted,
    polygon,
)

Parts = tuple[Solids, Solids]
_LIGHTEST = 0.008  # Kilograms.
_LONGEST = 0.3  # Metres.


def _rod(start: ArrayLike, end: ArrayLike, widths: ArrayLike, flat: float = 1.0) -> np.ndarray:
    """It tapers between two widths, and its height is this share of them."""
    start, end = np.array(start, float), np.array(end, float)
    along = (end - start) / np.linalg.norm(end - start)
    side = np.cross(along, (0.01, 0, 1))
    side /= np.linalg.norm(side)
    ring = polygon(8) @ np.stack([side, flat * np.cross(side, along)]) / 2
    first, last = np.broadcast_to(widths, 2)
    return np.concatenate([start + ring * first, end + ring * last])


def _chain(
    points: Sequence[ArrayLike] | np.ndarray, widths: ArrayLike, flat: float = 1.0
) -> Solids:
    """Rods that overlap a little, so that a bend has no gap."""
    ends, sizes = np.array(points, float), np.broadcast_to(widths, len(points))
    pairs = enumerate(itertools.pairwise(ends))
    return [
        _rod(a - 0.06 * (b - a), b + 0.06 * (b - a), sizes[n : n + 2], flat) for n, (a, b) in pairs
    ]


def _blob(middle: ArrayLike, sizes: ArrayLike, fullness: float = 1.0) -> np.ndarray:
    tilts = np.linspace(-1.3, 1.3, 7)
    levels = zip(np.sin(tilts), np.cos(tilts) ** fullness, strict=True)
    return lofted(polygon(12), levels) * np.divide(sizes, 2) + middle


def _loop(middle: ArrayLike, radii: ArrayLike, width: float, flat: float) -> Solids:
    corners = np.insert(polygon(6) * radii, 2, 0, axis=1) + middle
    return _chain([*corners, corners[0]], width, flat)


def _size(rng: Generator, least: float, most: float) -> float:
    """Small ones are commoner."""
    return least * (most / least) ** rng.random()


def _box(rng: Generator) -> Parts:
    width = rng.uniform(0.015, 0.085)
    sizes = (width, _size(rng, max(width, 0.04), 0.19), _size(rng, 0.03, 0.28))
    return [box(rng.permutation(sizes) if rng.random() < 0.3 else sizes)], []


def _slab(rng: Generator) -> Parts:
    width = rng.uniform(0.015, 0.09)
    section = any_section(rng) * (width / 2, _size(rng, width, 0.18) / 2)
    return [lofted(section, [(0, 1), (_size(rng, 0.007, 0.025), 1)])], []


def _can(rng: Generator) -> Parts:
    width, height = rng.uniform(0.03, rng.choice((0.076, 0.11))), _size(rng, 0.025, 0.24)
    section = polygon(18) if rng.random() < 0.65 else any_section(rng) * (1, rng.uniform(1, 1.9))
    foot = 1 if rng.random() < 0.7 else rng.uniform(0.7, 1)
    body = lofted(section * width / 2, [(0, foot), (height, 1)])
    lid = lofted(section * width / 2 * rng.uniform(0.9, 1.06), [(height, 1), (height + 0.008, 1)])
    return [body], [lid] * (rng.random() < 0.4)


def _bottle(rng: Generator) -> Parts:
    width = rng.uniform(0.03, 0.08)
    height, neck = (
        rng.uniform(2 * width, min(4.5 * width, 0.28)),
        rng.uniform(0.018, 0.6 * width + 0.002),
    )
    section = any_section(rng) * (1, rng.choice((1, rng.uniform(1, 1.7)))) * width / 2
    shoulder, collar = height * rng.uniform((0.45, 0.8), (0.75, 0.92))
    top = lofted(polygon(12) * neck / 2, [(collar, 1), (height, rng.uniform(0.5, 1))])
    body = np.concatenate([lofted(section, [(0, rng.uniform(0.85, 1)), (shoulder, 1)]), top[:12]])
    nozzle = _rod((0, -0.02, height), (0, 0.05, height), (0.03, 0.015))
    return [body], [top, *[nozzle] * (rng.random() < 0.2)]


def _fruit(rng: Generator) -> Parts:
    width = rng.uniform(0.02, 0.085)
    sizes = width * (np.ones(3) if rng.random() < 0.4 else rng.uniform((1, 1, 0.7), (1, 1.6, 1.1)))
    points = _blob((0, 0, 0), sizes, rng.uniform(0.7, 1.1))
    points[:, [0, 2]] *= 1 + rng.choice((0, 0.3)) * points[:, 1:2] / sizes[1]
    return [points], []


def _rock(rng: Generator) -> Parts:
    return [rng.uniform(-0.5, 0.5, (rng.integers(6, 20), 3)) * rng.uniform(0.02, 0.11, 3)], []


def _die(rng: Generator) -> Parts:
    return [box(rng.uniform(0.012, 0.035) * rng.uniform(1, 1.3, 3))], []


def _mug(rng: Generator) -> Parts:
    width, height = rng.uniform(0.045, 0.105), rng.uniform(0.045, 0.13)
    foot = rng.choice((1, rng.uniform(0.65, 1)))
    walls = hollow(polygon(12) * width / 2, height, foot, rng.uniform(0.0025, 0.006))
    if rng.random() < 0.35:
        return walls, []
    edge, out = width / 2 - 0.002, width / 2 + rng.uniform(0.02, 0.035)
    ends = [(edge, 0.85), (out, 0.75), (out, 0.4), (edge * foot, 0.2)]
    return [*walls, *_chain([(x, 0, height * z) for x, z in ends], rng.uniform(0.008, 0.014))], []


def _bowl(rng: Generator) -> Parts:
    """Or a plate, a pan or a lunch box."""
    width, wall = rng.uniform(0.08, 0.2), rng.uniform(0.003, 0.007)
    height, foot = rng.uniform(0.02, min(0.09, 0.55 * width)), rng.uniform(0.45, 0.8)
    is_round = rng.random() < 0.8
    section = (polygon(14) if is_round else SQUARE * (0.55, 0.8)) * width / 2
    if not is_round or rng.random() < 0.5:
        handle = _rod(
            (width / 2 - wall, 0, 0.9 * height), (width / 2 + 0.09, 0, height + 0.01), 0.022, 0.5
        )
        walls = hollow(section, height, foot if is_round else 0.9, wall)
        return walls, [handle] * (is_round and rng.random() < 0.25)
    waist = (1 + foot) / 2 + 0.1
    upper = hollow(section, 0.6 * height, waist, wall)[1:]
    lower = hollow(section * waist, 0.4 * height, foot / waist, wall)
    return [*lower, *(each + np.array([0, 0, 0.4 * height]) for each in upper)], []


def _ring(rng: Generator) -> Parts:
    radius = rng.uniform(0.02, 0.06)
    return hollow(polygon(10) * radius, _size(rng, 0.01, 0.05), 1, radius * rng.uniform(0.15, 0.4))[
        1:
    ], []


def _hammer(rng: Generator) -> Parts:
    """Or a brush, or a wrench."""
    length, width, head = (
        rng.uniform(0.12, 0.28),
        rng.uniform(0.016, 0.032),
        rng.uniform(0.02, 0.06),
    )
    handle = _rod((0, 0, 0), (length, 0, 0), (width, 0.75 * width), rng.uniform(0.5, 1))
    return [handle], [_rod((length, -head, 0), (length, head, 0), rng.uniform(0.012, 0.035, 2))]


def _screwdriver(rng: Generator) -> Parts:
    length, width = rng.uniform(0.06, 0.11), rng.uniform(0.016, 0.036)
    handle = _rod((0, 0, 0), (length, 0, 0), (width, width * rng.uniform(0.7, 1)))
    return [handle], [_rod((length, 0, 0), (length + rng.uniform(0.04, 0.12), 0, 0), 0.007)]


def _marker(rng: Generator) -> Parts:
    length, width = rng.uniform(0.07, 0.17), _size(rng, 0.009, 0.03)
    return [_rod((0, 0, 0), (0.7 * length, 0, 0), width)], [
        _rod((0.7 * length, 0, 0), (length, 0, 0), 1.1 * width)
    ]


def _drill(rng: Generator) -> Parts:
    """It lies on its side."""
    grip, barrel, width = rng.uniform(0.09, 0.14), rng.uniform(0.1, 0.15), rng.uniform(0.04, 0.06)
    body = [
        _rod((0, 0, 0), (0.02, grip, 0), rng.uniform(0.03, 0.045)),
        _rod((-0.03, grip, 0), (barrel - 0.03, grip, 0), (width, 0.8 * width)),
    ]
    battery = box(
        (rng.uniform(0.06, 0.1), rng.uniform(0.02, 0.05), width), (0.01, -0.01, -width / 2)
    )
    return body, [battery, _rod((barrel - 0.03, grip, 0), (barrel + 0.01, grip, 0), (0.035, 0.025))]


def _spoon(rng: Generator) -> Parts:
    """Or a fork, a knife or a spatula."""
    length, width, arch = rng.uniform(0.1, 0.19), rng.uniform(0.012, 0.026), rng.uniform(0, 0.016)
    ends = [(0, 0, 0), (0.7 * length, 0, arch), (length, 0, 0.2 * arch)]
    handle = _chain(ends, (width, 0.7 * width, 0.6 * width), _size(rng, 0.25, 0.8))
    sizes = (rng.uniform(0.05, 0.09), _size(rng, 0.018, 0.07), _size(rng, 0.003, 0.012))
    head = _blob((length + 0.45 * sizes[0], 0, 0), sizes, rng.uniform(0.2, 0.8))
    return (handle, [head]) if rng.random() < 0.4 else ([*handle, head], [])


def _scissors(rng: Generator) -> Parts:
    """Or pliers, or a clamp."""
    length, spread, has_loops = (
        rng.uniform(0.05, 0.11),
        rng.uniform(0.015, 0.05),
        rng.random() < 0.55,
    )
    width, height = rng.uniform(0.009, 0.02), rng.uniform(0.008, 0.015 if has_loops else 0.03)
    handles, blades, nose = [], [], rng.uniform(0.03, 0.1)
    for side in (-1, 1):
        end = np.array([length, side * spread, 0])
        if has_loops:
            handles += _loop(end * (0.8, 0.6, 0), (0.3 * length, 0.017), 0.008, height / 0.008)
        handles.append(_rod((0, 0, 0), end * (0.55 if has_loops else 1), width, height / width))
        blades.append(
            _rod(
                (0.005, 0, 0),
                (-nose, -0.2 * side * spread, 0),
                (0.016, 0.006),
                0.4 if has_loops else 1,
            )
        )
    return handles, blades


def _banana(rng: Generator) -> Parts:
    angles, width = np.linspace(-1, 1, 6) * rng.uniform(0.3, 1.1), rng.uniform(0.015, 0.042)
    radius = rng.uniform(0.05, 0.1) / angles[-1]
    middles = radius * np.column_stack([np.sin(angles), np.cos(angles), 0 * angles])
    return _chain(middles, width * np.array([0.35, 0.9, 1, 1, 0.9, 0.4])), []


def _toy(rng: Generator) -> Parts:
    """A body with limbs."""
    sizes = rng.uniform(0.02, (0.06, 0.12, 0.06))
    limbs = []
    for _ in range(rng.integers(2, 7)):
        root = sizes * rng.uniform(-0.3, 0.3, 3)
        tip = root + Rotation.random(random_state=rng).apply((rng.uniform(0.025, 0.07), 0, 0))
        limbs.append(_rod(root, tip, rng.uniform(0.007, 0.025, 2), rng.uniform(0.4, 1)))
    body = _blob((0, 0, 0), sizes, rng.uniform(0.3, 1))
    return ([body], limbs) if rng.random() < 0.4 else ([body, *limbs], [])


def _bracket(rng: Generator) -> Parts:
    """An L, a T or a U."""
    length, height, wall = (
        rng.uniform(0.04, 0.13),
        rng.uniform(0.01, 0.05),
        _size(rng, 0.004, 0.025),
    )
    places = [(-1,), (0,), (-1, 1)][rng.integers(3)]
    arm = rng.uniform(0.02, 0.08)
    arms = [box((wall, arm, height), (x * (length - wall) / 2, arm / 2, 0)) for x in places]
    return [box((length, wall, height)), *arms], []


def _wide(rng: Generator) -> Parts:
    """At the hand's limit, or past it. Only training draws these."""
    width, kind = _size(rng, 0.072, 0.13), rng.random()
    if kind < 0.2:
        return [_blob((0, 0, 0), width * rng.uniform(1, 1.2, 3))], []
    section = polygon(18) if kind < 0.55 else SQUARE * (1, rng.uniform(1, 1.7))
    return [lofted(section * width / 2, [(0, 1), (_size(rng, 0.025, 0.14), 1)])], []


# Each family's share, and the most kilograms that a litre of it weighs.
_FAMILIES: dict[Callable[[Generator], Parts], tuple[float, float]] = {
    _box: (14, 1),
    _slab: (5, 1.5),
    _can: (11, 1.2),
    _bottle: (10, 1.1),
    _fruit: (9, 1),
    _rock: (4, 2),
    _die: (2, 2),
    _mug: (8, 2.4),
    _bowl: (7, 2.4),
    _ring: (2, 1.2),
    _hammer: (4, 2),
    _screwdriver: (3, 1.5),
    _marker: (3, 1.2),
    _drill: (3, 2),
    _spoon: (5, 5),
    _scissors: (5, 3),
    _banana: (3, 1),
    _toy: (6, 1),
    _bracket: (3, 2.7),
    _wide: (0, 0.8),
}
FAMILIES = tuple(each.__name__[1:] for each, (share, _) in _FAMILIES.items() if share)
_STEEL_ENDED = (_hammer, _screwdriver, _scissors)
_SHARES = np.array([share for share, _ in _FAMILIES.values()])


def generate(rng: Generator, scale: float = 1.0, family: str | None = None) -> RigidObject:
    """An object of this family, or of any, at this share of its usual size."""
    drawn = list(_FAMILIES)[rng.choice(len(_SHARES), p=_SHARES / _SHARES.sum())]
    make = {each.__name__[1:]: each for each in _FAMILIES}[family] if family else drawn
    body, trim = make(rng)
    scale = min(scale, _LONGEST / np.ptp(np.concatenate(body + trim), axis=0).max())
    solids, is_trim = (
        [scale * each for each in body + trim],
        [False] * len(body) + [True] * len(trim),
    )
    densities = (
        1000
        * _FAMILIES[make][1]
        * rng.uniform(0.2, 1)
        * np.where(is_trim, 4 if make in _STEEL_ENDED else 1, 1)
    )
    mass = densities @ [ConvexHull(each).volume for each in solids]
    densities *= np.clip(mass, _LIGHTEST, HEAVIEST) / mass
    item = RigidObject.of_solids(make.__name__[1:], solids)
    return replace(item, densities=tuple(densities.tolist()), trim=len(trim))


def bin_of(
    half_sizes: ArrayLike, height: float, wall: float = 0.008, foot: float = 1.0
) -> RigidObject:
    """It is heavy enough to stay where it is."""
    solids = hollow(SQUARE * half_sizes, height, foot, wall)
    solids[0][:, 2] = solids[0][:, 2].clip(max=0.002)
    return replace(RigidObject.of_solids("bin", solids), densities=(5000.0,) * len(solids))
