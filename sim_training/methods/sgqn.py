"""SGQN: the critic is held to its salient pixels, and the encoder learns to predict them."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from policy_core.models.networks import PolicyNetworks
from policy_core.spec import Architecture, Width
from sim_training.learning.batches import Batch
from sim_training.learning.descent import Step
from sim_training.learning.forward_pass import ForwardPass
from sim_training.methods.drqv2 import DrQV2
from sim_training.methods.method import BARE, ONE_STREAM, RGBD, Method
from sim_training.settings import Settings, Update, overrides


@contextlib.contextmanager
def guided(*modules: nn.Module) -> Iterator[None]:
    """Guided backpropagation: the ReLUs in these modules pass back only positive gradients."""

    def guide(relu: nn.Module, inputs: object, output: Tensor) -> None:
        output.register_hook(torch.relu)

    with contextlib.ExitStack() as hooks:
        for layer in nn.ModuleList(modules).modules():
            if isinstance(layer, nn.ReLU):
                hooks.enter_context(layer.register_forward_hook(guide))
        yield


def _decoder(inputs: int, widths: tuple[int, int, int], frames: int, side: int) -> nn.Sequential:
    first, second, third = widths
    return nn.Sequential(
        nn.Linear(inputs, first * (side // 4) ** 2),
        nn.Unflatten(1, (first, side // 4, side // 4)),
        nn.ReLU(),
        nn.Conv2d(first, second, 3, padding=1),
        nn.Upsample(scale_factor=2),
        nn.ReLU(),
        nn.Conv2d(second, third, 3, padding=1),
        nn.Upsample(scale_factor=2),
        nn.ReLU(),
        nn.Conv2d(third, frames, 3, padding=1),
    )


class SgqnUpdate(Update):
    saliency_quantile: float = Field(0.93, gt=0, lt=1)
    """SGQN keeps the pixels above it."""
    consistency_weight: float = Field(0.9, ge=0)
    """Weight of SGQN's demand that those pixels alone give the same value."""
    decoder_widths: tuple[Width, Width, Width] = (32, 128, 64)
    """Channels of SGQN's decoder."""


class SgqnSettings(Settings):
    learning: SgqnUpdate = SgqnUpdate()


class Sgqn(DrQV2):
    record = SgqnSettings
    settings: SgqnUpdate

    def __init__(self, networks: PolicyNetworks, settings: Settings, state_size: int) -> None:
        super().__init__(networks, settings, state_size)
        sizes = settings.architecture
        inputs = sizes.feature_size + len(networks.spec.free_actions)
        self.decoder = _decoder(
            inputs, self.settings.decoder_widths, sizes.frames, sizes.image_size
        ).to(networks.device)
        self.optimise("main", self.settings.rate, self.decoder)
        trained = (networks.encoder, networks.embedding, self.decoder)
        self.optimise("auxiliary", self.settings.auxiliary_rate, *trained)
        self.optimisers["auxiliary"].param_groups[0]["betas"] = (0.99, 0.999)
        self._salient: Tensor | None = None

    def steps(self) -> list[Step]:
        return [
            self.critic_step(self.consistency_loss),
            Step([self.actor_loss]),
            Step([self.saliency_loss], ("auxiliary",)),
        ]

    def encode(self, batch: Batch) -> ForwardPass:
        self._salient = None  # The last step may have moved the critic.
        return super().encode(batch)

    def salient(self, batch: Batch) -> Tensor:
        """The pixels of each frame that the first head's value hangs on most, for the samples
        that have an augmented copy."""
        if self._salient is None:
            count, (near, far) = len(batch.augmented_rgb), self.networks.spec.depth_range
            rgb, depth = (
                images[:count].clone().requires_grad_()
                for images in (batch.now.rgb, batch.now.depth_mm)
            )
            with guided(self.networks.encoder, self.critic):
                value = self._values(rgb, depth, batch)[0].sum()
            by_colour, by_depth = torch.autograd.grad(value, (rgb, depth), materialize_grads=True)
            saliency = torch.maximum(by_colour.abs().amax(-1), by_depth.abs() * 1000 * (far - near))
            pixels = saliency.flatten(2)
            rank = 1 + math.ceil(self.settings.saliency_quantile * (pixels.shape[2] - 1))
            least = pixels.kthvalue(rank, 2, keepdim=True).values  # `quantile` would sort them.
            self._salient = (pixels >= least).view_as(saliency)
        return self._salient

    def consistency_loss(self, seen: ForwardPass) -> Tensor:
        """The value must not change when every other pixel is painted over."""
        now, kept, share = seen.batch.now, self.salient(seen.batch), torch.rand(()).item()
        rgb, depth = (
            torch.where(where, images[: len(kept)], torch.lerp(*images.aminmax(), share))
            for where, images in ((kept[..., None], now.rgb), (kept, now.depth_mm))
        )
        whole = self.critic(seen.features[: len(kept)], seen.batch.transitions.action[: len(kept)])
        change = (whole - self._values(rgb, depth, seen.batch)).square().sum(0).mean()
        return self.settings.consistency_weight * change

    def saliency_loss(self, seen: ForwardPass) -> Tensor:
        """The decoder predicts the clean image's salient pixels from its overlaid copy."""
        kept = self.salient(seen.batch)
        inputs = [seen.features[seen.size :], seen.batch.transitions.action[: len(kept)]]
        logits = self.decoder(torch.cat(inputs, 1))
        return functional.binary_cross_entropy_with_logits(logits, kept.float())

    def _values(self, rgb: Tensor, depth_mm: Tensor, batch: Batch) -> Tensor:
        features = self.networks.encode(rgb, depth_mm, self.networks.mask(rgb, depth_mm))
        return self.critic(features, batch.transitions.action[: len(rgb)])


METHOD = Method(
    "sgqn",
    "the critic keeps to its salient pixels, which the encoder learns to predict",
    changes=overrides(RGBD, ONE_STREAM),
    paper=overrides(Architecture(embedding=512)),
    fast=overrides(
        Architecture(embedding=192), SgqnUpdate(decoder_widths=(8, 16, 8), auxiliary_rate=7e-4)
    ),
    learner=Sgqn,
    needs=BARE,
    ignores=("learning.contrastive_rate", "learning.temperature", "collection.second_view"),
)
