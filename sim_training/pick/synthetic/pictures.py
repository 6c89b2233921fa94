"""Draws a heap into a virtual camera, with the faults of a real one, and labels each pixel."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import ndimage
from scipy.spatial.transform import Rotation

from policy_core.geometry.pose import Pose, yawed
from policy_core.geometry.virtual_camera import VirtualCamera
from policy_core.pick.scene.view import View
from policy_core.pick.terms import PIXEL, Kind
from sim_training.pick.objects.heaps import Laid
from sim_training.pick.objects.rigid import hull_faces
from sim_training.pick.objects.shapes import box
from sim_training.pick.synthetic import prints
from sim_training.pick.synthetic.stereo_faults import StereoFaults
from sim_training.simulator import rasteriser
from sim_training.simulator.meshes import unshaded

SIDE = 96
MOST_OBJECTS = 16
"""With the table, which has the label 0."""
_CUBE = box((1, 1, 1), (0, 0, -1))
_BIN_FLOOR = 0.003  # Metres.
_MAY_BE_CLEAR = ("bottle", "mug", "can", "bowl")


class Render(NamedTuple):
    depth: np.ndarray
    geoms: np.ndarray
    """Twice the label, plus 1 on an object's trim. The table's trim is the floor."""


class Studio:
    """One heap, on a table that may end beside it. Object n has the label n + 1."""

    def __init__(self, laid: Sequence[Laid], rng: Generator) -> None:
        self._laid, self._rng = laid, rng
        corners = [each.corners for each in laid]
        self._middles = np.array([(0, 0, 0), *((c.min(0) + c.max(0)) / 2 for c in corners)])
        self._feet = np.array([0, *(c[:, 2].min() for c in corners)])
        shapes = [_CUBE[hull_faces(_CUBE)]] * 2
        for each in laid:
            faces = each.item.vertices[each.item.faces]
            shapes += [faces[~each.item.is_trim_face], faces[each.item.is_trim_face]]
        self._is_drawn = np.array([len(each) > 0 for each in shapes])
        self._triangles = unshaded([each if len(each) else shapes[0] for each in shapes])
        turn, reach = yawed(rng.uniform(0, 7)), np.abs(np.concatenate(corners)[:, :2]).max()
        edge = 1.3 * reach + rng.uniform(0, 0.1) if rng.random() < 0.3 else 2.0
        table, floor = (
            Pose(turn[:, 0] * (edge - 2), turn),
            Pose(np.array([0, 0, -rng.uniform(0.06, 0.9)])),
        )
        self._poses = [table, floor, *(each.pose for each in laid for _ in range(2))]
        self._scales = np.array([(4, 4, 0.04), (20, 20, 0.1), *[(1, 1, 1)] * 2 * len(laid)])

    def camera(self, point: np.ndarray, side: int) -> VirtualCamera:
        rng = self._rng
        pitch = np.radians(rng.uniform(13, rng.choice((50, 65, 90))))
        distance = rng.uniform(0.45, 1.35) if rng.random() < 0.88 else rng.uniform(0.3, 0.45)
        away = yawed(rng.uniform(0, 2 * np.pi)) @ (np.cos(pitch), 0, np.sin(pitch))
        return VirtualCamera(point + distance * away, point, side, PIXEL)

    def render(self, camera: VirtualCamera, hidden: int | None = None) -> Render:
        turn, is_drawn = camera.optical.rotation, self._is_drawn.copy()
        if hidden is not None:
            is_drawn[hidden] = False
        positions = (np.array([each.position for each in self._poses]) - camera.eye) @ turn
        rotations = turn.T @ np.array([each.rotation for each in self._poses])
        placed = rasteriser.Placed(positions, rotations, self._scales, np.where(is_drawn, 20.0, -1))
        hits = rasteriser.rasterise(self._triangles, placed, camera.lens)
        return Render((hits.geom >= 0) / np.maximum(hits.nearness, 1e-6), np.abs(hits.geom))

    def measured(self, camera: VirtualCamera, depth: np.ndarray) -> View:
        """Without colour."""
        depth, nothing = StereoFaults(camera, self._rng).fused(depth), np.zeros(depth.shape, bool)
        return View(
            camera, np.zeros((*depth.shape, 3), "u1"), depth, nothing, self._rng.normal(0, 0.001)
        )

    def sample(self, patterns: np.ndarray) -> dict[str, np.ndarray]:
        """What the segmenter reads, and the truth in the virtual camera's frame."""
        rng = self._rng
        kinds = np.array(
            [Kind.SUPPORT, *(Kind.FIXTURE if e.is_fixed else Kind.OBJECT for e in self._laid)]
        )
        camera, seen = self._aimed(np.flatnonzero(kinds == Kind.OBJECT))
        depth, geoms = seen
        rgb, labels = self._colours(camera, seen, patterns), geoms // 2
        # A bin's floor supports its contents as the table does, and often looks the same.
        labels *= (kinds[labels] != Kind.FIXTURE) | (camera.heights(depth) > _BIN_FLOOR)
        clear = int(rng.integers(len(self._laid)))
        if self._laid[clear].item.name in _MAY_BE_CLEAR and rng.random() < 0.2:
            kinds[clear + 1] = Kind.CLEAR
            rgb, depth = self._through_glass(camera, seen, rgb, 2 * clear + 2)
        if rng.random() < 0.3:  # Depth is aligned to colour only to within a pixel.
            depth = ndimage.shift(depth, rng.integers(-1, 2, 2), order=0, mode="nearest")
        is_arm, view = self._arm(), self.measured(camera, depth)
        rgb = ndimage.gaussian_filter(rgb, (*[rng.uniform(0.1, 0.7)] * 2, 0))
        rgb *= rng.random() > 0.05  # A caller may have no colour.
        rgb += rng.uniform(0, 5) * rng.standard_normal(rgb.shape, "f4")
        view = View(
            camera,
            rgb.clip(0, 255).astype("u1"),
            view.depth * ~is_arm,
            is_arm,
            rng.normal(0, 0.0015),
        )
        truth = np.column_stack([camera.frame.inverse().apply(self._middles), self._feet, kinds])
        truth = np.pad(truth, ((0, MOST_OBJECTS - len(truth)), (0, 0)))
        return view.picture() | {"labels": labels.astype("u1"), "objects": truth.astype("f4")}

    def _aimed(self, objects: np.ndarray) -> tuple[VirtualCamera, Render]:
        """The better of two cameras, since a picture with few outlines teaches little."""
        tries = []
        for _ in range(2):
            near = self._middles[self._rng.choice(objects, 2)].mean(0)
            camera = self.camera(near + self._rng.normal(0, (0.025, 0.025, 0.015)), SIDE)
            tries.append((camera, self.render(camera)))
        return max(
            tries,
            key=lambda each: np.sqrt(
                np.bincount(each[1].geoms.ravel() // 2, minlength=MOST_OBJECTS)[objects]
            ).sum(),
        )

    def _arm(self) -> np.ndarray:
        """The band that an arm may hide."""
        rng = self._rng
        if rng.random() > 0.12:
            return np.zeros((SIDE, SIDE), bool)
        turn = np.exp(1j * rng.uniform(0, 7))
        at = (
            np.arange(SIDE) + 1j * np.arange(SIDE)[:, None] - complex(*rng.uniform(0, SIDE, 2))
        ) * turn
        return np.hypot(at.real.clip(max=0), at.imag) < rng.uniform(6, 28)

    def _colours(self, camera: VirtualCamera, seen: Render, patterns: np.ndarray) -> np.ndarray:
        rng, geoms = self._rng, seen.geoms
        points = (camera.eye + camera.rays * seen.depth[..., None]).astype("f4")
        normals = np.cross(_slope(points, 0), _slope(points, 1))
        normals /= np.linalg.norm(normals, axis=2, keepdims=True) + 1e-12
        turns = np.array([each.rotation for each in self._poses], "f4")[geoms]
        local = np.einsum("rci,rcij->rcj", points - self._middles[geoms // 2].astype("f4"), turns)
        facing = np.abs(np.einsum("rci,rcij->rcj", normals, turns)).argmax(2)
        u, v = (
            np.where(facing == 0, local[..., 1], local[..., 0]),
            np.where(facing == 2, local[..., 1], local[..., 2]),
        )
        count = len(self._poses)
        tints = np.array([prints.any_colour(rng) for _ in range(count)], "f4")
        which, is_plain = rng.integers(len(patterns), size=count), rng.random(count) < 0.45
        scales = np.exp(rng.uniform(np.log(150), np.log(700), count))
        if rng.random() < 0.8:
            which[0], is_plain[0], scales[0] = which[0] // 3, rng.random() < 0.3, scales[0] / 2
        is_alike = np.repeat(rng.random(count // 2) < 0.3, 2) & (np.arange(count) % 2 == 1)
        source = np.arange(count) - is_alike
        if rng.random() < 0.14:  # Objects of one batch, or all under one coat of paint.
            source[2:] = rng.choice((0, 2, 2, 2))
        shown = source[geoms]
        rows, columns = (
            ((each * scales[shown]).astype(int) + 29 * facing) % prints.SIDE for each in (v, u)
        )
        albedo = np.where(
            is_plain[shown, None], tints[shown], patterns[which[shown], rows, columns]
        )
        return albedo * self._light(camera, points, normals, geoms)[..., None]

    def _light(
        self, camera: VirtualCamera, points: np.ndarray, normals: np.ndarray, geoms: np.ndarray
    ) -> np.ndarray:
        rng = self._rng
        lamp = Rotation.from_rotvec(rng.normal(0, 0.5, 3)).apply((0, 0, 1))
        towards_eye = -camera.optical.rotation[:, 2]
        sun, flash = ((normals @ each.astype("f4")).clip(0) for each in (lamp, towards_eye))
        if rng.random() < 0.65:  # Each object's points are cast along the light on to the table.
            raised = points[geoms > 1]
            cast = camera.optical.inverse().apply(raised - raised[:, 2:] * lamp / max(lamp[2], 0.4))
            pixels, is_inside = camera.lens.pixels_of(cast)
            shadow = np.zeros(geoms.shape, "f4")
            shadow[tuple(pixels[is_inside].T[::-1])] = 1
            shadow = ndimage.gaussian_filter(ndimage.maximum_filter(shadow, 3), rng.uniform(0.5, 3))
            sun = sun * (1 - shadow * (geoms == 0))
        shares = rng.dirichlet((2, 2, 1)) * rng.uniform(0.85, 1.6)
        gleam = rng.choice((0, 0.8)) * rng.random() * (sun * flash) ** 12
        return (shares[0] + shares[1] * sun + shares[2] * flash + gleam).astype("f4")

    def _through_glass(
        self, camera: VirtualCamera, seen: Render, rgb: np.ndarray, geom: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """It shows what is round it, with a rim and glints. Its trim stays opaque."""
        rng, is_glass, faults = self._rng, seen.geoms == geom, StereoFaults(camera, self._rng)
        inside, nearest = ndimage.distance_transform_edt(is_glass, return_indices=True)
        glints = (faults.blotches(1, 4) > 1.5) + (inside < 1.5) * rng.uniform(-0.5, 0.6)
        glass = (
            ndimage.gaussian_filter(rgb[tuple(nearest)], (2, 2, 0))
            + (rng.uniform(0, 25) + rng.uniform(20, 90) * glints)[..., None]
        )
        depth = faults.seen_through(self.render(camera, geom).depth, seen.depth, is_glass)
        return np.where(is_glass[..., None], glass, rgb).astype("f4"), depth


def _slope(points: np.ndarray, axis: int) -> np.ndarray:
    """The step to the nearer of a pixel's two neighbours, which is on its own surface."""
    steps = np.diff(points, axis=axis)
    before, after = (
        np.concatenate(parts, axis)
        for parts in ([steps.take([0], axis), steps], [steps, steps.take([-1], axis)])
    )
    return np.where((np.abs(before).sum(2) < np.abs(after).sum(2))[..., None], before, after)
