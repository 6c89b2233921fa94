"""The networks that say which pixels matter. Each reads depth, or colour if it is given three
channels, and returns logits."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from policy_core.spec import PolicySpec

_TABLE_Z = 0.8


def build_masker(spec: PolicySpec) -> nn.Module:
    sizes = spec.architecture
    if sizes.masker == "shapes":
        return ShapeMasker(spec)
    kinds = {"plain": PlainMasker, "pyramid": PyramidMasker, "none": nn.Identity}
    return kinds[sizes.masker](3 if sizes.mask_from == "rgb" else 1)


class PlainMasker(nn.Sequential):
    """DeGuV's masker on depth, or MaDi's on colour. It sees 7x7 pixels."""

    def __init__(self, channels: int = 1) -> None:
        first, second = (16, 24) if channels == 1 else (32, 32)
        super().__init__(
            nn.Conv2d(channels, first, 3, padding=1),
            nn.ReLU(inplace=True),
            nn.Conv2d(first, second, 3, padding=1),
            nn.ReLU(inplace=True),
            nn.Conv2d(second, 1, 3, padding=1),
        )

    def logits(self, depth: Tensor, valid: Tensor) -> Tensor:
        return self(depth)


class PyramidMasker(nn.Module):
    """Works at half and quarter size, so it sees most of the image for a quarter of the cost."""

    def __init__(self, channels: int = 1) -> None:
        super().__init__()
        planes = 4 if channels == 1 else channels
        self.fine = nn.Sequential(nn.Conv2d(planes, 16, 4, 2, padding=1), nn.ReLU(inplace=True))
        self.coarse = nn.Sequential(
            nn.Conv2d(16, 24, 3, 2, padding=1),
            nn.ReLU(inplace=True),
            nn.Conv2d(24, 24, 3, padding=2, dilation=2),
            nn.ReLU(inplace=True),
            nn.Conv2d(24, 16, 3, padding=3, dilation=3),
        )
        self.head = nn.Sequential(
            nn.ReLU(inplace=True), nn.Conv2d(16, 4, 3, padding=1), nn.PixelShuffle(2)
        )

    def logits(self, depth: Tensor, valid: Tensor) -> Tensor:
        # An object is a few centimetres in a metre of range; the high-pass makes it stand out.
        sums = functional.avg_pool2d(torch.cat([depth, valid], 1), 4)
        sums = functional.avg_pool2d(sums, 3, 1, padding=1)
        local_mean = sums[:, :1] / sums[:, 1:].clamp(min=1e-3)
        local_mean = functional.interpolate(local_mean, scale_factor=4.0, mode="bilinear")
        relief = torch.tanh(8 * (depth - local_mean)) * valid
        rows = torch.linspace(-1, 1, depth.shape[2], device=depth.device)[:, None].expand_as(depth)
        return self(torch.stack([depth, relief, 1 - valid, rows], -1)[:, 0].permute(0, 3, 1, 2))

    def forward(self, planes: Tensor) -> Tensor:
        fine = self.fine(planes)
        return self.head(fine + functional.interpolate(self.coarse(fine), scale_factor=2.0))


def _layer(
    inputs: int, outputs: int, kernel: int = 3, stride: int = 1, dilation: int = 1
) -> nn.Module:
    padding = dilation * (kernel - 1) // 2
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation=dilation)
    return nn.Sequential(convolution, nn.ReLU(inplace=True))


class ShapeMasker(nn.Module):
    """Tells the task's objects from others by their shapes. It reads depth as heights in the
    world, where an object's top is level and its sides are steep wherever it stands."""

    rises: Tensor
    places: Tensor

    def __init__(self, spec: PolicySpec) -> None:
        super().__init__()
        side, pose, (near, far) = spec.image_size, spec.camera.optical_pose, spec.depth_range
        self._eye, self._middle, self._quarter = (
            pose.position[2] - _TABLE_Z,
            (near + far) / 2,
            (far - near) / 4,
        )
        rises = spec.camera.intrinsics(side).rays() @ pose.rotation[2]
        line = torch.linspace(-1, 1, side)
        self.register_buffer("rises", torch.from_numpy(rises).float(), persistent=False)
        self.register_buffer(
            "places", torch.stack(torch.meshgrid(line, line, indexing="ij")), persistent=False
        )
        self.half_size = _layer(8, 16, 4, 2)
        self.quarter_size = nn.Sequential(_layer(16, 32, 3, 2), _layer(32, 32))
        self.eighth_size = _layer(32, 48, 3, 2)
        self.context = nn.ModuleList(_layer(48, 48, dilation=dilation) for dilation in (1, 2, 1))
        self.to_quarter, self.to_half = nn.Conv2d(48, 32, 1), nn.Conv2d(32, 16, 1)
        self.joined = _layer(32, 32)
        self.outline = nn.Sequential(nn.ReLU(), nn.Conv2d(16, 4, 3, padding=1), nn.PixelShuffle(2))

    def logits(self, depth: Tensor, valid: Tensor) -> Tensor:
        """`depth` is the task's range, mapped to [-2, 2]."""
        height = (self._eye + self.rises * (self._middle + self._quarter * depth)) * valid
        sums = functional.avg_pool2d(torch.cat([height, valid], 1), 4)
        sums = functional.avg_pool2d(sums, 5, 1, padding=2)
        around = sums[:, :1] / sums[:, 1:].clamp(min=1e-3)
        around = functional.interpolate(around, scale_factor=4.0, mode="bilinear")
        slopes = [
            ((height - height.roll(1, axis)) * (valid * valid.roll(1, axis)) / 0.006).clamp(-2, 2)
            for axis in (2, 3)
        ]
        relief = ((height - around) * valid / 0.02).clamp(-3, 3)
        places = self.places.expand(len(depth), -1, -1, -1)
        planes = torch.cat(
            [depth, (height / 0.08).clamp(-2, 3), relief, *slopes, 1 - valid, places], 1
        )
        return self(planes.contiguous(memory_format=torch.channels_last))

    def forward(self, planes: Tensor) -> Tensor:
        half = self.half_size(planes)
        quarter = self.quarter_size(half)
        eighth = self.eighth_size(quarter)
        for layer in self.context:
            eighth = eighth + layer(eighth)
        quarter = quarter + functional.interpolate(self.to_quarter(eighth), quarter.shape[2:])
        wide = functional.interpolate(self.to_half(self.joined(quarter)), scale_factor=2.0)
        return self.outline(half + wide)
