"""Pick's networks with one part taken away, to measure what that part is worth."""

from __future__ import annotations

import torch
from torch import Tensor

from policy_core.geometry.virtual_camera import SIDE
from policy_core.pick.top_down.networks import PickNetworks
from policy_core.pick.top_down.perception import Cloud, Perception, Target

_COARSER = 3


class _Unzoomed(Perception):
    """Pixels of 14 mm, as if the picture spanned the whole work area."""

    def cloud(self, depth_mm: Tensor, geometry: Tensor) -> Cloud:
        nearest = torch.arange(SIDE, device=depth_mm.device) // _COARSER * _COARSER + 1
        nearest = nearest.clamp(max=SIDE - 1)
        return super().cloud(depth_mm[:, nearest][:, :, nearest], geometry)


class _Stateless(Perception):
    """It is not told where the hand is, so it cannot measure the calibration against it."""

    def cloud(self, depth_mm: Tensor, geometry: Tensor) -> Cloud:
        cloud = super().cloud(depth_mm, geometry)
        return cloud._replace(in_hand=torch.ones_like(cloud.in_hand))

    def hand(self, cloud: Cloud, mask: Tensor) -> tuple[Tensor, Tensor]:
        return mask.new_zeros(len(mask), 3), mask.new_zeros(len(mask))


class _Unmasked(Perception):
    """The encoders get every point, measured from the one that the virtual camera is on."""

    def middle(self, cloud: Cloud, weights: Tensor) -> Tensor:
        return weights.new_zeros(len(weights), 3)

    def target(self, cloud: Cloud, mask: Tensor) -> Target:
        return super().target(cloud, torch.ones_like(mask))

    def headings(self, cloud: Cloud, masks: Tensor, target: Target) -> Tensor:
        return super().headings(cloud, torch.zeros_like(masks), target)

    def hand(self, cloud: Cloud, mask: Tensor) -> tuple[Tensor, Tensor]:
        return super().hand(cloud, torch.ones_like(mask))


class WithoutZoom(PickNetworks):
    perceiver = _Unzoomed


class WithoutState(PickNetworks):
    perceiver = _Stateless


class WithoutMask(PickNetworks):
    perceiver = _Unmasked
