"""The encoder's layers: DrQ-v2's convolutions, or Maniwhere's ResNet and spatial transformers."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from policy_core.spec import Architecture


def build_encoder(sizes: Architecture, channels: int) -> nn.Sequential:
    """Stages, each followed by a ReLU."""
    stages: list[nn.Module] = []
    if sizes.encoder == "resnet":
        stages = [
            nn.Sequential(nn.Conv2d(channels, 64, 7, 2, 1, bias=False), nn.BatchNorm2d(64)),
            nn.Sequential(nn.MaxPool2d(3, 2, 1), Residual(64, 64), nn.ReLU(), Residual(64, 64)),
            nn.Sequential(Residual(64, 128), nn.ReLU(), Residual(128, 128)),
        ]
    else:
        for width, kernel, stride in sizes.convolutions:
            stages.append(nn.Conv2d(channels, width, kernel, stride))
            channels = width
    return nn.Sequential(*(layer for stage in stages for layer in (stage, nn.ReLU(inplace=True))))


class Residual(nn.Module):
    """ResNet-18's block, short of its last ReLU. One that widens also halves the image."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.body = nn.Sequential(
            nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False),
            nn.BatchNorm2d(outputs),
            nn.ReLU(inplace=True),
            nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False),
            nn.BatchNorm2d(outputs),
        )
        self.shortcut = nn.Sequential()
        if stride > 1:
            self.shortcut.extend(
                [nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs)]
            )

    def forward(self, images: Tensor) -> Tensor:
        return self.body(images) + self.shortcut(images)


class SpatialTransformer(nn.Module):
    """Warps an image by a homography that it reads from the image, at first the identity."""

    points: Tensor

    def __init__(self, channels: int, side: int) -> None:
        super().__init__()
        reader = nn.Sequential(
            nn.Conv2d(channels, 12, 3),
            nn.MaxPool2d(3, ceil_mode=True),
            nn.ReLU(),
            nn.Conv2d(12, 16, 2),
            nn.MaxPool2d(2, ceil_mode=True),
            nn.ReLU(),
            nn.Flatten(),
        )
        features = reader(torch.zeros(1, channels, side, side)).shape[1]
        self.reader = reader.extend([nn.Linear(features, 32), nn.ReLU()])
        self.homography = nn.Linear(32, 9)
        nn.init.zeros_(self.homography.weight)
        self.homography.bias.data.copy_(torch.eye(3).flatten())
        line = torch.linspace(-1, 1, side)
        down, across = torch.meshgrid(line, line, indexing="ij")
        points = torch.stack([across, down, torch.ones_like(down)]).flatten(1)
        self.register_buffer("points", points, persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        moved = self.homography(self.reader(images)).view(-1, 3, 3) @ self.points
        grid = (moved[:, :2] / moved[:, 2:].clamp(min=0.1)).mT.unflatten(1, images.shape[2:])
        return functional.grid_sample(images, grid, align_corners=True)
