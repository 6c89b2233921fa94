"""Colours each pixel once, from the face that the rasteriser found there."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from sim_training.simulator.meshes import NO_TEXCOORD, PATCH, Triangles
from sim_training.simulator.rasteriser import Hits, Placed
from sim_training.simulator.vectors import Triple, compiled, dot, helper, unit

TEXTURE_SIDE = 128
TEXTURE_LEVELS = 7


class Surfaces(NamedTuple):
    colours: np.ndarray
    speculars: np.ndarray
    shininess: np.ndarray
    textures: np.ndarray
    """Index into `texels`, or -1."""
    cube_mapped: np.ndarray
    texels: np.ndarray
    """Texture, level, row, column, colour. Each level halves the last and fills a corner."""


@compiled
def shade(
    triangles: Triangles,
    placed: Placed,
    surfaces: Surfaces,
    lights: np.ndarray,
    focal: float,
    hits: Hits,
    rgb: np.ndarray,
) -> None:
    """OpenGL's fixed lighting. A light is rows of: direction to it, ambient, diffuse, specular.

    Pixels without a geom stay as they are.
    """
    normals, texcoords, patches = triangles.normals, triangles.texcoords, triangles.patches
    turns, scales = placed.rotations, placed.scales
    colours, speculars, shininess, textures, cube_mapped, texels = surfaces
    nearness, geoms, hit_faces, weights = hits
    lit, last_geom, last_normal = np.zeros(3), -1, (0.0, 0.0, 0.0)
    for row in range(rgb.shape[0]):
        for column in range(rgb.shape[1]):
            geom, face = geoms[row, column], hit_faces[row, column]
            if geom < 0:
                continue
            depth = 1.0 / nearness[row, column]
            u, v = weights[0, row, column] * depth, weights[1, row, column] * depth
            mix = (u, v, 1.0 - u - v)
            normal = (
                _mixed(normals, face, 0, mix),
                _mixed(normals, face, 1, mix),
                _mixed(normals, face, 2, mix),
            )
            if geom != last_geom or dot(normal, last_normal) < 0.9999:
                last_geom, last_normal = geom, normal
                seen = unit(
                    (
                        _row(turns, geom, 0, normal),
                        _row(turns, geom, 1, normal),
                        _row(turns, geom, 2, normal),
                    )
                )
                lit[0] = lit[1] = lit[2] = 0.0
                for light in range(len(lights)):
                    towards = (lights[light, 0, 0], lights[light, 0, 1], lights[light, 0, 2])
                    facing = max(0.0, dot(seen, towards))
                    halfway = dot(seen, unit((towards[0], towards[1], towards[2] - 1)))
                    gleam = 0.0
                    if facing > 0 and (1 - halfway) * shininess[geom] < 8:  # Or it is unseen.
                        gleam = speculars[geom] * max(0.0, halfway) ** shininess[geom]
                    for channel in range(3):
                        matte = lights[light, 1, channel] + facing * lights[light, 2, channel]
                        lit[channel] += (
                            colours[geom, channel] * matte + gleam * lights[light, 3, channel]
                        )
            texture = textures[geom]
            if texture < 0:
                for channel in range(3):
                    rgb[row, column, channel] = 255 * min(lit[channel], 1.0) + 0.5
                continue
            s, t = _mixed(texcoords, face, 0, mix), _mixed(texcoords, face, 1, mix)
            metres = 0.3
            if cube_mapped[geom] or s >= NO_TEXCOORD / 2:
                i, j = face // PATCH, face % PATCH
                x = dot(mix, (patches[i, 0, 0, j], patches[i, 1, 0, j], patches[i, 2, 0, j]))
                y = dot(mix, (patches[i, 0, 1, j], patches[i, 1, 1, j], patches[i, 2, 1, j]))
                z = dot(mix, (patches[i, 0, 2, j], patches[i, 1, 2, j], patches[i, 2, 2, j]))
                s, t = _on_cube(x, y, z)
                metres = 2 * min(max(scales[geom, 0], scales[geom, 1]), placed.radii[geom])
            footprint, level = depth / focal / metres * TEXTURE_SIDE, 0
            while footprint > 1.4 and level < TEXTURE_LEVELS - 1:
                footprint, level = footprint / 2, level + 1
            side = TEXTURE_SIDE >> level
            at_row, at_column = int((t + 64) * side) & (side - 1), int((s + 64) * side) & (side - 1)
            for channel in range(3):
                texel = texels[texture, level, at_row, at_column, channel]
                rgb[row, column, channel] = texel * min(lit[channel], 1.0) + 0.5


@helper
def _mixed(values: np.ndarray, face: int, axis: int, mix: Triple) -> float:
    return (
        mix[0] * values[face, 0, axis]
        + mix[1] * values[face, 1, axis]
        + mix[2] * values[face, 2, axis]
    )


@helper
def _row(matrices: np.ndarray, index: int, row: int, vector: Triple) -> float:
    return dot((matrices[index, row, 0], matrices[index, row, 1], matrices[index, row, 2]), vector)


@helper
def _on_cube(x: float, y: float, z: float) -> tuple[float, float]:
    """Where a direction meets its face of an OpenGL cube map."""
    if abs(x) >= abs(y) and abs(x) >= abs(z):
        s, t = -z / x, -y / abs(x)
    elif abs(y) >= abs(z):
        s, t = x / abs(y), z / y
    else:
        s, t = x / z, -y / abs(z)
    return s * 0.4999 + 0.5, t * 0.4999 + 0.5
