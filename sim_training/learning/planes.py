"""`PolicyNetworks.masked` in one pass over the pixels. On a CPU, torch's eight passes would be a
quarter of an update."""

import numba
import numpy as np
import torch
from torch import Tensor

from policy_core.networks import PolicyNetworks


def masked(networks: PolicyNetworks, rgb: Tensor, depth_mm: Tensor, mask: Tensor) -> Tensor:
    spec = networks.spec
    is_usual = spec.has_mask and spec.architecture.depth_to_encoder and rgb.shape[1] == 1
    if not is_usual or mask.requires_grad or rgb.requires_grad or not rgb.is_cpu:
        return networks.masked(rgb, depth_mm, mask)
    planes = torch.empty(len(rgb), *rgb.shape[2:4], 5)
    near, far = (np.float32(1000 * metres) for metres in spec.depth_range)
    colours, depths, kept, out = (
        each.reshape(-1).numpy() for each in (rgb, depth_mm, mask, planes)
    )
    _fill(colours, depths, kept, out, near, far)
    return planes.permute(0, 3, 1, 2)


@numba.njit(cache=True)
def _fill(
    rgb: np.ndarray,
    depth: np.ndarray,
    mask: np.ndarray,
    planes: np.ndarray,
    near: np.float32,
    far: np.float32,
) -> None:
    half, two = np.float32(0.5), np.float32(2)
    middle, scale = (near + far) * half, two * two / (far - near)
    for pixel in range(len(mask)):
        kept, scaled = mask[pixel], min(max((depth[pixel] - middle) * scale, -two), two)
        for channel in range(3):
            planes[5 * pixel + channel] = (rgb[3 * pixel + channel] - half) * kept
        planes[5 * pixel + 3] = scaled * kept if depth[pixel] > 0 else 0
        planes[5 * pixel + 4] = kept
