"""Two ways to draw a scene: our rasteriser, and robosuite's own OpenGL."""

from __future__ import annotations

import weakref
from collections.abc import Iterable
from typing import Any, NamedTuple

import mujoco
import numpy as np
from PIL import Image

from policy_core.geometry.camera import Camera, Intrinsics
from policy_core.geometry.pose import Pose
from sim_training.simulator import meshes, rasteriser, shading
from sim_training.simulator.rasteriser import Hits, Placed
from sim_training.simulator.scene import Scene
from sim_training.simulator.vectors import compiled, helper

_VISUAL_GROUPS = (1, 2)
_RGB_ROLE = int(mujoco.mjtTextureRole.mjTEXROLE_RGB)
_NOTHING_THERE = 10.0
_SKY = (140, 153, 178)
_WORK_AREA = (0.0, 0.0, 0.85)
_SHADOW_METRES, _SHADOW_SIDE, _SHADOW_SLACK = 0.7, 160, 0.025
_STOCK_SAMPLE = (0.375, -0.125)  # Rows and columns from the centre to the first of four samples.


class Picture(NamedTuple):
    rgb: np.ndarray
    depth: np.ndarray
    geoms: np.ndarray
    """The geom seen at each pixel, or -1."""


class Backdrop(NamedTuple):
    """What is fixed to the world, as one camera sees it."""

    hits: Hits
    rgb: np.ndarray
    lights: np.ndarray
    shadowing: list[int]


def texture_pixels(model: mujoco.MjModel, texture: int) -> np.ndarray:
    """A view of a texture in the model. A cube map's faces lie one under another."""
    shape = (model.tex_height[texture], model.tex_width[texture], model.tex_nchannel[texture])
    start = model.tex_adr[texture]
    return model.tex_data[start : start + np.prod(shape)].reshape(shape)


@compiled
def _at_stock_sample(depth: np.ndarray, moved: np.ndarray) -> None:
    """Multisampled OpenGL reads depth off each pixel's centre: millimetres, on a slanted table."""
    height, width = depth.shape
    for row in range(height):
        above, below = max(row - 1, 0), min(row + 1, height - 1)
        for column in range(width):
            before, after = max(column - 1, 0), min(column + 1, width - 1)
            own = 1 / depth[row, column]  # Across the image of a plane, this is linear.
            down = _gentler(own - 1 / depth[above, column], 1 / depth[below, column] - own)
            across = _gentler(own - 1 / depth[row, before], 1 / depth[row, after] - own)
            moved[row, column] = 1 / (own + _STOCK_SAMPLE[0] * down + _STOCK_SAMPLE[1] * across)


@helper
def _gentler(first: float, second: float) -> float:
    """Of two slopes, so that an edge does not bleed."""
    return min(max(first, min(second, 0.0)), max(second, 0.0))


class FastRenderer:
    """Draws any MuJoCo model. It leaves out what is transparent, and only a spot casts shadows."""

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        self._model, self._data = model, data
        self._geoms = np.flatnonzero(np.isin(model.geom_group, _VISUAL_GROUPS))
        self._geom_or_none = np.append(self._geoms, -1)
        bodies = model.geom_bodyid[self._geoms]
        self._is_fixed = (model.body_weldid[bodies] == 0) & (model.body_mocapid[bodies] < 0)
        self._fixed_geoms = self._geoms[self._is_fixed]
        self._triangles = meshes.triangulate(model, self._geoms)
        side = shading.TEXTURE_SIDE
        self._texels = np.zeros((max(model.ntex, 1), shading.TEXTURE_LEVELS, side, side, 3), "u1")
        self.refresh(range(model.ntex))

    def refresh(self, textures: Iterable[int] = ()) -> None:
        """Read sizes and colours from the model again, and these textures."""
        model, geoms = self._model, self._geoms
        self._last: tuple[object, Backdrop] | None = None
        for texture in textures:
            pixels = texture_pixels(model, texture)
            image = Image.fromarray(pixels[: pixels.shape[1], :, :3])
            for level in range(shading.TEXTURE_LEVELS):
                side = shading.TEXTURE_SIDE >> level
                image = image.resize((side, side), Image.Resampling.BOX)
                self._texels[texture, level, :side, :side] = image
        materials = model.geom_matid[geoms]
        has_material = materials >= 0
        own_colour = (model.geom_rgba[geoms] != (0.5, 0.5, 0.5, 1)).any(1) | ~has_material
        rgba = np.where(own_colour[:, None], model.geom_rgba[geoms], model.mat_rgba[materials])
        shown = np.where(has_material, model.mat_texid[materials, _RGB_ROLE], -1)
        self._surfaces = shading.Surfaces(
            rgba.astype(float),
            np.where(has_material, model.mat_specular[materials], 0.5).astype(float),
            128 * np.where(has_material, model.mat_shininess[materials], 0.5).astype(float),
            shown,
            model.tex_type[shown] == mujoco.mjtTexture.mjTEXTURE_CUBE.value,
            self._texels,
        )
        self._scales = meshes.scales(model, geoms)
        radii = np.maximum(model.geom_rbound[geoms], np.linalg.norm(model.geom_size[geoms], axis=1))
        self._radii = np.where(rgba[:, 3] < 1, -1.0, radii)

    def render(self, camera: Camera, size: int, *, geoms: bool = True) -> Picture:
        """As stock robosuite would draw it."""
        picture = self.render_from(camera.optical_pose, camera.intrinsics(size))
        _at_stock_sample(picture.depth.copy(), picture.depth)
        return picture

    def render_from(self, optical: Pose, intrinsics: Intrinsics) -> Picture:
        placed, backdrop = self._placed(optical), self._backdrop(optical, intrinsics)
        moving = placed._replace(radii=np.where(self._is_fixed, -1.0, placed.radii))
        hits = rasteriser.rasterise(self._triangles, moving, intrinsics, backdrop.hits)
        rgb, depth = backdrop.rgb.copy(), 1 / np.maximum(hits.nearness, 1 / _NOTHING_THERE)
        self._shade(placed, backdrop.lights, intrinsics, hits, rgb)
        for light in backdrop.shadowing:
            lights, dark = backdrop.lights.copy(), rgb.copy()
            lights[1 + light, 2:] = 0
            for layer in (backdrop.hits, hits):
                self._shade(placed, lights, intrinsics, layer, dark)
            is_dark = self._in_shadow(light, optical.apply(intrinsics.rays() * depth[..., None]))
            rgb[is_dark] = dark[is_dark]
        seen = np.where(hits.geom < 0, backdrop.hits.geom, hits.geom)
        return Picture(rgb, depth, self._geom_or_none.take(seen))

    def _backdrop(self, optical: Pose, lens: Intrinsics) -> Backdrop:
        """Drawn anew only after `refresh`, or if the camera, a light or a fixed body has moved."""
        data, fixed = self._data, self._fixed_geoms
        places = (optical.position, optical.rotation, data.light_xpos, data.light_xdir)
        poses = (data.geom_xpos.take(fixed, 0), data.geom_xmat.take(fixed, 0))
        key = lens, b"".join(each.tobytes() for each in (*places, *poses))
        if self._last is None or self._last[0] != key:
            placed, lights = self._placed(optical), self._lights(optical)
            still = placed._replace(radii=np.where(self._is_fixed, placed.radii, -1.0))
            hits = rasteriser.rasterise(self._triangles, still, lens)
            rgb = np.full((*hits.geom.shape, 3), _SKY, np.uint8)
            self._shade(placed, lights, lens, hits, rgb)
            shadowing = np.flatnonzero(self._is_spot & self._model.light_castshadow).tolist()
            self._last = key, Backdrop(hits, rgb, lights, shadowing)
        return self._last[1]

    def _shade(
        self, placed: Placed, lights: np.ndarray, lens: Intrinsics, hits: Hits, rgb: np.ndarray
    ) -> None:
        shading.shade(self._triangles, placed, self._surfaces, lights, lens.fx, hits, rgb)

    @property
    def _is_spot(self) -> np.ndarray:
        return self._model.light_type == mujoco.mjtLightType.mjLIGHT_SPOT.value

    def _placed(self, optical: Pose) -> Placed:
        return Placed(
            (self._data.geom_xpos.take(self._geoms, 0) - optical.position) @ optical.rotation,
            optical.rotation.T @ self._data.geom_xmat.take(self._geoms, 0).reshape(-1, 3, 3),
            self._scales,
            self._radii,
        )

    def _in_shadow(self, light: int, points: np.ndarray) -> np.ndarray:
        """From a depth map of the work area, as the light sees it."""
        lamp = self._data.light_xpos[light]
        degrees = np.degrees(2 * np.arctan(_SHADOW_METRES / np.linalg.norm(lamp - _WORK_AREA)))
        view = Camera.looking_at(tuple(lamp), _WORK_AREA, degrees)
        lens, seen = view.intrinsics(_SHADOW_SIDE), view.optical_pose.inverse().apply(points)
        hits = rasteriser.rasterise(self._triangles, self._placed(view.optical_pose), lens)
        nearness = np.pad(hits.nearness, 1)
        columns, rows = (
            np.rint(lens.project(seen)).clip(-1, _SHADOW_SIDE).astype(int) + 1
        ).transpose(2, 0, 1)
        return np.asarray((seen[..., 2] - _SHADOW_SLACK) * nearness[rows, columns] > 1)

    def _lights(self, optical: Pose) -> np.ndarray:
        """A spot lights everything as it lights the middle of the work area."""
        model, head, aims = self._model, self._model.vis.headlight, self._data.light_xdir
        beams = _WORK_AREA - self._data.light_xpos
        beams = np.where(
            self._is_spot[:, None], beams / np.linalg.norm(beams, axis=1, keepdims=True), aims
        )
        on_axis = (beams * aims).sum(1)
        strengths = (on_axis > np.cos(np.radians(model.light_cutoff))) * np.abs(
            on_axis
        ) ** model.light_exponent
        colours = np.stack([model.light_ambient, model.light_diffuse, model.light_specular], 1)
        placed = np.hstack(
            [-(beams @ optical.rotation)[:, None], colours * strengths[:, None, None]]
        )
        return np.concatenate([[[(0, 0, -1), head.ambient, head.diffuse, head.specular]], placed])


class StockRenderer:
    """robosuite's offscreen renderer, untouched, through its `agentview` camera."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._context = scene.env.sim._render_context_offscreen
        # robosuite hides its sites by making them clear, which a segmentation would ignore.
        self._context.vopt.sitegroup[:] = 0
        weakref.finalize(self, _free, self._context)

    def refresh(self, textures: Iterable[int] = ()) -> None:
        self._context.gl_ctx.make_current()
        for texture in textures:
            mujoco.mjr_uploadTexture(self._scene.model, self._context.con, texture)

    def render(self, camera: Camera, size: int, *, geoms: bool = True) -> Picture:
        """Geoms take a second pass, so they are left at -1 unless asked for."""
        return self._draw(camera, size, size, geoms)

    def render_from(self, optical: Pose, intrinsics: Intrinsics) -> Picture:
        """The principal point must be the image's centre."""
        fovy = np.degrees(2 * np.arctan(intrinsics.height / 2 / intrinsics.fy))
        camera = Camera.from_optical(optical, fovy)
        return self._draw(camera, intrinsics.width, intrinsics.height, geoms=False)

    def _draw(self, camera: Camera, width: int, height: int, geoms: bool) -> Picture:
        model, sim = self._scene.model, self._scene.env.sim
        view = model.camera("agentview")
        view.pos, view.fovy = camera.position, camera.fovy
        view.quat = np.divide(camera.quaternion_wxyz, np.linalg.norm(camera.quaternion_wxyz))
        mujoco.mj_camlight(model, self._scene.data)
        self._context.gl_ctx.make_current()
        rgb, buffer = sim.render(width, height, camera_name="agentview", depth=True)
        near, far = (
            model.stat.extent * plane for plane in (model.vis.map.znear, model.vis.map.zfar)
        )
        depth = np.minimum(near / (1 - buffer.astype(float) * (1 - near / far)), _NOTHING_THERE)
        seen = np.full((height, width), -1)
        if geoms:
            ids = sim.render(width, height, camera_name="agentview", segmentation=True)
            seen = np.where(ids[..., 0] == mujoco.mjtObj.mjOBJ_GEOM.value, ids[..., 1], -1)
        return Picture(rgb[::-1].copy(), depth[::-1].astype(np.float32), seen[::-1])


def _free(context: Any) -> None:
    """robosuite would free the objects of whichever context is current, or fail at exit."""
    if hasattr(context, "con"):
        context.gl_ctx.make_current()
        context.con.free()
        context.gl_ctx.free()
