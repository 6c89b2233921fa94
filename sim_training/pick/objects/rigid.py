"""One rigid object, and how a parallel gripper can take it from above."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial import ConvexHull

from policy_core.geometry.hand import FRANKA_HAND
from policy_core.pick.top_down.terms import GRASP_DEPTH, HEADINGS, WIDEST

TURNS = 48
"""Headings in half a turn at which an object's width is known."""
_SAMPLES = 2000
_DENSITY = 400
_FLAT = 0.003
_BROAD_TOP, _BROAD_FOOT = 0.04, 0.028
# The shipped Pick's labels were made with these allowances on the hand's own sizes.
_FINGER_HALF_WIDTH = FRANKA_HAND.finger_width / 2 + 0.0015
_FINGERTIP = FRANKA_HAND.fingertip_reach - 0.004  # Below the grip point.
_HOUSING = FRANKA_HAND.housing[1][:2] + np.array([0.004, 0.008])  # Half of its length and width.


class Grips(NamedTuple):
    """For each of `TURNS` headings, with the fingers round the object's top."""

    widths: np.ndarray
    """Infinite where nothing lies between the fingers."""
    firm: np.ndarray
    """In [0, 1]: it fits, and does not turn as the fingers shut."""


@dataclass(frozen=True, eq=False)
class RigidObject:
    """It rests on z = 0, with the middle of its top over the origin."""

    name: str
    vertices: np.ndarray
    faces: np.ndarray
    solids: tuple[np.ndarray, ...]
    """The corners of each convex part that is felt."""
    densities: tuple[float, ...] = ()
    """Of each part, in kg a cubic metre. Without any, it is as dense as light wood."""
    trim: int = 0
    """How many of its last parts are of a second material, as a tool's head or a cap is."""

    @staticmethod
    def resting(
        name: str, vertices: np.ndarray, faces: np.ndarray, solids: list[np.ndarray]
    ) -> RigidObject:
        """Move a shape that is already the right way up to the origin."""
        reach = _reach(RigidObject(name, vertices, faces, ())._crown, _directions(2 * np.pi, 24))
        middle = 2 * (reach[:, None] * _directions(2 * np.pi, 24)).mean(0)
        origin = np.append(middle, vertices[:, 2].min())
        return RigidObject(name, vertices - origin, faces, tuple(each - origin for each in solids))

    @staticmethod
    def of_solids(name: str, solids: list[np.ndarray]) -> RigidObject:
        """An object that is drawn as it is felt."""
        firsts = np.cumsum([0, *map(len, solids)])
        faces = [hull_faces(each) + first for each, first in zip(solids, firsts, strict=False)]
        return RigidObject.resting(name, np.concatenate(solids), np.concatenate(faces), solids)

    @cached_property
    def is_trim_face(self) -> np.ndarray:
        corners = sum(len(each) for each in self.solids[len(self.solids) - self.trim :])
        return self.faces[:, 0] >= len(self.vertices) - corners

    def lowered(self, height: float) -> RigidObject:
        """Squashed, if it is taller than this."""
        scale = np.array([1, 1, min(1, height / self.height)])
        solids = tuple(each * scale for each in self.solids)
        return replace(self, vertices=self.vertices * scale, solids=solids)

    def density(self, part: int) -> float:
        return self.densities[part] if self.densities else _DENSITY

    @property
    def mass(self) -> float:
        return sum(self.density(i) * ConvexHull(each).volume for i, each in enumerate(self.solids))

    @cached_property
    def height(self) -> float:
        return float(self.vertices[:, 2].max())

    @cached_property
    def surface(self) -> np.ndarray:
        """Points spread evenly over it, the same each time."""
        corners, rng = self.vertices[self.faces], np.random.default_rng(0)
        sides = corners[:, 1:] - corners[:, :1]
        areas = np.linalg.norm(np.cross(sides[:, 0], sides[:, 1]), axis=1)
        chosen = corners[rng.choice(len(areas), _SAMPLES, p=areas / areas.sum())]
        return np.einsum("nc,nca->na", rng.dirichlet((1, 1, 1), _SAMPLES), chosen)

    @cached_property
    def outline(self) -> np.ndarray:
        """The corners of its shadow on the table."""
        return self.vertices[ConvexHull(self.vertices[:, :2]).vertices, :2]

    @cached_property
    def bears(self) -> bool:
        """Whether its top is flat and broad, so that another object can stand on it."""
        return _is_broad(self.surface[self.surface[:, 2] > self.height - _FLAT], _BROAD_TOP)

    @cached_property
    def stands_firm(self) -> bool:
        """Whether it has a flat foot, and would not roll off another object."""
        return _is_broad(self.surface[self.surface[:, 2] < _FLAT], _BROAD_FOOT)

    @cached_property
    def grips(self) -> Grips:
        closing = _directions(np.pi, TURNS)
        across, along = self._crown @ closing.T, self._crown @ (closing[:, ::-1] * (-1, 1)).T
        widths = 2 * (np.abs(across) * (np.abs(along) < _FINGER_HALF_WIDTH)).max(0)
        widths[widths == 0] = np.inf  # The fingers would shut on air, as between two prongs.
        # Shutting fingers turn an object towards a heading at which it is narrower.
        calipers, step = np.ptp(across, axis=0), TURNS // len(HEADINGS)
        beside = np.min([np.roll(calipers, n * step) for n in (-2, -1, 1, 2)], axis=0)
        stays = np.clip(1.5 - (calipers - beside) / 0.003, 0, 1)
        return Grips(widths, stays * np.clip((WIDEST + 0.002 - widths) / 0.005, 0, 1))

    @cached_property
    def _crown(self) -> np.ndarray:
        """What lies between the fingers, as seen from above."""
        points = np.concatenate([self.surface, self.vertices])
        return points[points[:, 2] > self.height - GRASP_DEPTH - _FINGERTIP, :2]


def hull_faces(points: np.ndarray) -> np.ndarray:
    """The convex hull's triangles, anticlockwise from outside."""
    hull = ConvexHull(points)
    faces = hull.simplices.copy()
    a, b, c = points[faces].transpose(1, 0, 2)
    inside_out = (np.cross(b - a, c - a) * hull.equations[:, :3]).sum(1) < 0
    faces[inside_out] = faces[inside_out, ::-1]
    return faces


def room_for_hand(others: np.ndarray, headings: np.ndarray) -> np.ndarray:
    """For each heading, the metres by which an open hand that comes straight down clears these
    points. They are given from the grip point's end position."""
    others = others[(others[:, 2] > -0.04) & (np.hypot(*others[:, :2].T) < 0.15)]
    sin, cos, (x, y, z) = np.sin(headings), np.cos(headings), others.T[..., None]
    across, along = np.abs(x * cos + y * sin), np.abs(y * cos - x * sin)
    hand = FRANKA_HAND
    tip, side = hand.opening / 2 + hand.finger_thickness, hand.finger_width / 2 + 0.0005
    thickness = tip + 0.25 * np.clip(z + _FINGERTIP, 0, 0.05)  # A finger tapers to its tip.
    fingers = np.maximum(np.maximum(across - thickness, along - side), -_FINGERTIP - z)
    housing = np.maximum(np.maximum(across - _HOUSING[0], along - _HOUSING[1]), -hand.palm_z - z)
    wrist = np.maximum(np.hypot(x, y) - 0.06, 0.095 - z)
    return np.minimum(np.minimum(fingers, housing), wrist).min(0, initial=0.03)


def _is_broad(points: np.ndarray, width: float) -> bool:
    if len(points) < 3 or np.hypot(*points[:, :2].T).min() > width / 3:
        return False
    return bool(np.ptp(points[:, :2] @ _directions(np.pi, 12).T, axis=0).min() > width)


def _directions(span: float, count: int) -> np.ndarray:
    angles = np.arange(count) * span / count
    return np.column_stack([np.cos(angles), np.sin(angles)])


def _reach(points: np.ndarray, directions: np.ndarray) -> np.ndarray:
    return (points @ directions.T).max(0)
