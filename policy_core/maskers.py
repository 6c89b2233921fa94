"""The networks that say which pixels matter. Each reads depth, or colour if it is given three
channels, and returns logits."""

import torch
from torch import Tensor, nn
from torch.nn import functional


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
