"""`PolicyNetworks.masked` in one pass over the pixels. On a CPU, torch's eight passes would be up
to half of an update."""

import numba
import numpy as np
import torch
from torch import Tensor

from policy_core.models.networks import PolicyNetworks

_HALF, _TWO = np.float32(0.5), np.float32(2)


def masked(networks: PolicyNetworks, rgb: Tensor, depth_mm: Tensor, mask: Tensor) -> Tensor:
    spec, has_depth = networks.spec, networks.spec.architecture.depth_to_encoder
    if rgb.shape[1] > 1 or rgb.requires_grad or not rgb.is_cpu or not (spec.has_mask or has_depth):
        return networks.masked(rgb, depth_mm, mask)
    if mask.requires_grad:
        return masked(networks, rgb, depth_mm, torch.ones_like(depth_mm)) * mask
    planes = torch.empty(len(rgb), *rgb.shape[2:4], 4 + spec.has_mask if has_depth else 3)
    colours, depths, kept, out = (
        each.reshape(-1).numpy() for each in (rgb, depth_mm, mask, planes)
    )
    near, far = (np.float32(1000 * metres) for metres in spec.depth_range)
    if not has_depth:
        _masked_colour(colours, kept, out)
    elif spec.has_mask:
        _masked_colour_and_depth(colours, depths, kept, out, near, far)
    else:
        _colour_and_depth(colours, depths, out, near, far)
    return planes.permute(0, 3, 1, 2)


# A loop for each count of planes, since only a fixed count is vectorised.
@numba.njit(cache=True)
def _masked_colour(rgb: np.ndarray, mask: np.ndarray, planes: np.ndarray) -> None:
    for pixel in range(len(mask)):
        for channel in range(3):
            planes[3 * pixel + channel] = rgb[3 * pixel + channel] * mask[pixel]


@numba.njit(cache=True)
def _colour_and_depth(
    rgb: np.ndarray, depth: np.ndarray, planes: np.ndarray, near: np.float32, far: np.float32
) -> None:
    for pixel in range(len(depth)):
        for channel in range(3):
            planes[4 * pixel + channel] = rgb[3 * pixel + channel] - _HALF
        planes[4 * pixel + 3] = _scaled(depth[pixel], near, far)


@numba.njit(cache=True)
def _masked_colour_and_depth(
    rgb: np.ndarray,
    depth: np.ndarray,
    mask: np.ndarray,
    planes: np.ndarray,
    near: np.float32,
    far: np.float32,
) -> None:
    for pixel in range(len(mask)):
        kept = mask[pixel]
        for channel in range(3):
            planes[5 * pixel + channel] = (rgb[3 * pixel + channel] - _HALF) * kept
        planes[5 * pixel + 3] = _scaled(depth[pixel], near, far) * kept
        planes[5 * pixel + 4] = kept


@numba.njit(cache=True, inline="always")
def _scaled(depth: np.float32, near: np.float32, far: np.float32) -> np.float32:
    scaled = (depth - (near + far) * _HALF) * (_TWO * _TWO / (far - near))
    return min(max(scaled, -_TWO), _TWO) if depth > 0 else np.float32(0)
