"""The networks that act: masker, encoder, bottleneck actor and concept head.

Images keep their channels last, as cameras give them and as CPU convolutions want them.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from policy_core.keypoints import Keypoints, relations
from policy_core.spec import Architecture, PolicySpec

_CORRECTION_METRES = 0.02


def mlp(inputs: int, outputs: int, architecture: Architecture) -> nn.Sequential:
    layers: list[nn.Module] = []
    for width in (inputs, architecture.hidden):
        layers.append(nn.Linear(width, architecture.hidden))
        if architecture.layer_norm:
            layers.append(nn.LayerNorm(architecture.hidden))
        layers.append(nn.ReLU())
    return nn.Sequential(*layers, nn.Linear(architecture.hidden, outputs))


def projector(architecture: Architecture) -> nn.Sequential:
    """From the encoder's features to a narrow, bounded vector."""
    features = architecture.convolutions[-1][0] * architecture.feature_side**2
    width = architecture.bottleneck
    return nn.Sequential(nn.Linear(features, width), nn.LayerNorm(width), nn.Tanh())


def initialise(module: nn.Module) -> None:
    """DrQ-v2's orthogonal initialisation."""
    if isinstance(module, nn.Linear | nn.Conv2d):
        nn.init.orthogonal_(module.weight, 2**0.5 if isinstance(module, nn.Conv2d) else 1.0)
        if module.bias is not None:
            nn.init.zeros_(module.bias)


class PlainMasker(nn.Sequential):
    """DeGuV's masker, which sees 7x7 pixels."""

    def __init__(self) -> None:
        super().__init__(
            nn.Conv2d(1, 16, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(16, 24, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(24, 1, 3, padding=1),
        )

    def logits(self, depth: Tensor, valid: Tensor) -> Tensor:
        return self(depth)


class PyramidMasker(nn.Module):
    """Works at half and quarter size, so it sees most of the image for a quarter of the cost."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(nn.Conv2d(4, 16, 4, 2, padding=1), nn.ReLU())
        self.coarse = nn.Sequential(
            nn.Conv2d(16, 24, 3, 2, padding=1),
            nn.ReLU(),
            nn.Conv2d(24, 24, 3, padding=2, dilation=2),
            nn.ReLU(),
            nn.Conv2d(24, 16, 3, padding=3, dilation=3),
        )
        self.head = nn.Sequential(nn.ReLU(), nn.Conv2d(16, 4, 3, padding=1), nn.PixelShuffle(2))

    def logits(self, depth: Tensor, valid: Tensor) -> Tensor:
        # An object is a few centimetres in a metre of range; the high-pass makes it stand out.
        sums = functional.avg_pool2d(torch.cat([depth, valid], 1), 4)
        sums = functional.avg_pool2d(sums, 3, 1, padding=1)
        local_mean = sums[:, :1] / sums[:, 1:].clamp(min=1e-3)
        local_mean = functional.interpolate(local_mean, scale_factor=4.0, mode="bilinear")
        relief = torch.tanh(8 * (depth - local_mean)) * valid
        rows = torch.linspace(-1, 1, depth.shape[2], device=depth.device)[:, None].expand_as(depth)
        inputs = torch.stack([depth, relief, 1 - valid, rows], -1)[:, 0].permute(0, 3, 1, 2)
        fine = self.fine(inputs)
        return self.head(fine + functional.interpolate(self.coarse(fine), scale_factor=2.0))


class PolicyNetworks(nn.Module):
    concept_mean: Tensor
    concept_scale: Tensor

    def __init__(self, spec: PolicySpec) -> None:
        super().__init__()
        self.spec = spec
        sizes, actions = spec.architecture, len(spec.free_actions)
        self.masker = PyramidMasker() if sizes.masker == "pyramid" else PlainMasker()
        self.encoder = nn.Sequential()
        channels = sizes.frames * (5 if sizes.depth_to_encoder else 3)
        for width, kernel, stride in sizes.convolutions:
            self.encoder.extend([nn.Conv2d(channels, width, kernel, stride), nn.ReLU(inplace=True)])
            channels = width
        self.bottleneck = projector(sizes)
        located = 3 * len(spec.concepts) ** 2 if sizes.keypoints else 0
        inputs = sizes.bottleneck + sizes.action_history * actions + located
        self.decision = mlp(inputs, actions, sizes)
        self.concept_head = nn.Sequential(
            nn.Linear(sizes.bottleneck, 128), nn.ReLU(), nn.Linear(128, 3 * len(spec.concepts))
        )
        self.register_buffer("concept_mean", torch.zeros(len(spec.concepts), 3))
        self.register_buffer("concept_scale", torch.ones(len(spec.concepts), 3))
        self.keypoints = Keypoints(spec) if sizes.keypoints else None
        self.apply(initialise)

    def scaled_depth(self, depth_mm: Tensor) -> Tensor:
        """The task's fixed range mapped to [-2, 2], with 0 for no reading."""
        near, far = (1000 * metres for metres in self.spec.depth_range)
        return ((depth_mm - (near + far) / 2) * (4 / (far - near))).clamp(-2, 2) * depth_mm.sign()

    def mask_logits(self, depth_mm: Tensor) -> Tensor:
        """Equation 5, on each (..., H, W) depth image alone."""
        images = depth_mm.reshape(-1, 1, *depth_mm.shape[-2:])
        return self.masker.logits(self.scaled_depth(images), images.sign()).reshape(depth_mm.shape)

    def encode(self, rgb: Tensor, depth_mm: Tensor, mask: Tensor) -> Tensor:
        """Equation 6 and the encoder. rgb is (B, frames, H, W, 3) in [0, 1]."""
        return self.look(rgb, depth_mm, mask)[0]

    def look(self, rgb: Tensor, depth_mm: Tensor, mask: Tensor) -> tuple[Tensor, Tensor | None]:
        """What `encode` gives, and the keypoints if there are any."""
        # Plane by plane: a last axis of three or five is too short for the CPU's vectors.
        if self.spec.architecture.depth_to_encoder:
            planes = [*((rgb - 0.5).unbind(-1)), self.scaled_depth(depth_mm)]
            planes = [*(plane * mask for plane in planes), mask]
        else:
            planes = [plane * mask for plane in rgb.unbind(-1)]
        layers = [
            torch.stack(planes, 2).flatten(1, 2).contiguous(memory_format=torch.channels_last)
        ]
        for layer in self.encoder:
            layers.append(layer(layers[-1]))
        features = layers[-1].permute(0, 2, 3, 1).flatten(1)
        if self.keypoints is None:
            return features, None
        return features, self.keypoints(layers[2], depth_mm[:, -1], mask[:, -1])

    def decide(
        self, bottleneck: Tensor, past_actions: Tensor, keypoints: Tensor | None = None
    ) -> Tensor:
        """Equation 8, before the tanh that bounds the action."""
        inputs = [bottleneck, past_actions.flatten(1)]
        if keypoints is not None:
            with torch.no_grad():  # Concepts answer to the truth alone, so they stay readable.
                concepts = self.concepts(bottleneck, keypoints)
                inputs += [
                    ((concepts - self.concept_mean) / self.concept_scale).flatten(1),
                    relations(concepts),
                ]
        return self.decision(torch.cat(inputs, 1))

    def concepts(self, bottleneck: Tensor, keypoints: Tensor | None = None) -> Tensor:
        """Equation 9a, in metres. With keypoints, the head only corrects them."""
        standardised = self.concept_head(bottleneck).unflatten(1, (-1, 3))
        if keypoints is not None:
            return keypoints.detach() + standardised * _CORRECTION_METRES
        return standardised * self.concept_scale + self.concept_mean
