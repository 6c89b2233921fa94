"""Maniwhere: a second, moving camera must give the same features as the fixed one."""

from __future__ import annotations

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from policy_core.models.networks import PolicyNetworks
from policy_core.spec import Architecture
from sim_training.learning.descent import Step
from sim_training.learning.forward_pass import ForwardPass
from sim_training.methods.drqv2 import DrQV2
from sim_training.methods.method import BARE, RGBD, Method
from sim_training.settings import Augmentation, Collection, Settings, Update, overrides

_PROJECTION = 256
_TRANSFORMER_RATE = 1e-4
_MATCHING_WEIGHT = 200 / 500  # Against InfoNCE's. Adam takes no notice of their common scale.


class ManiwhereUpdate(Update):
    multi_view_after: int = Field(400_000, ge=0)
    """Steps before Maniwhere learns from its second view."""


class ManiwhereSettings(Settings):
    learning: ManiwhereUpdate = ManiwhereUpdate()


class Maniwhere(DrQV2):
    record = ManiwhereSettings
    settings: ManiwhereUpdate

    def __init__(self, networks: PolicyNetworks, settings: Settings, state_size: int) -> None:
        super().__init__(networks, settings, state_size)
        self.projection = nn.Linear(settings.architecture.feature_size, _PROJECTION)
        self.projection.to(networks.device)
        self.optimise("main", self.settings.rate, self.projection)
        trained = (networks.encoder, networks.embedding, self.projection)
        self.optimise("auxiliary", self.settings.auxiliary_rate, *trained)
        if networks.transformers is not None:
            self.optimise("transformers", _TRANSFORMER_RATE, networks.transformers)

    @property
    def uses_second_view(self) -> bool:
        return self.steps_done >= self.settings.multi_view_after

    def steps(self) -> list[Step]:
        if not self.uses_second_view:
            return super().steps()
        private = "transformers" if "transformers" in self.optimisers else None
        return [*super().steps(), Step([self.multi_view_loss], ("auxiliary",), private)]

    def augmented_residual(self, seen: ForwardPass, target: Tensor) -> Tensor:
        """The two views' augmented copies share that stream's weight."""
        fixed = super().augmented_residual(seen, target)
        if not self.uses_second_view:
            return fixed
        features, _ = self._second_view(seen, augmented=True)
        return (fixed + self.residual(features, seen.batch.transitions.action, target)) / 2

    def multi_view_loss(self, seen: ForwardPass) -> Tensor:
        """Symmetric InfoNCE, and the distance between features and between the last two maps."""
        moving, moving_maps = self._second_view(seen, augmented=False)
        count = len(moving)
        fixed = seen.features[:count]
        first, second = (functional.normalize(self.projection(each)) for each in (fixed, moving))
        logits = first @ second.T / self.settings.temperature
        contrast = -(logits.log_softmax(0) + logits.log_softmax(1)).diagonal().mean() / 2
        maps = [
            functional.mse_loss(ours[:count], theirs)
            for ours, theirs in zip(seen.maps[-2:], moving_maps[-2:], strict=True)
        ]
        matching = functional.mse_loss(fixed, moving) + torch.stack(maps).mean()
        return contrast + _MATCHING_WEIGHT * matching

    def _second_view(self, seen: ForwardPass, *, augmented: bool) -> tuple[Tensor, list[Tensor]]:
        view, overlaid = seen.batch.second, seen.batch.augmented_second_rgb
        assert view is not None and overlaid is not None
        rgb = overlaid if augmented else view.rgb
        mask = self.networks.mask(rgb, view.depth_mm)
        maps = self.networks.feature_maps(rgb, view.depth_mm, mask)
        return self.networks.read(maps, rgb, view.depth_mm, mask)[0], maps


METHOD = Method(
    "maniwhere",
    "SVEA with a second, moving view, spatial transformers and multi-view losses",
    changes=overrides(
        RGBD, Architecture(spatial_transformers=True), Augmentation(spectrum_masking=True)
    ),
    paper=overrides(Architecture(encoder="resnet", embedding=1024, bottleneck=256)),
    fast=overrides(
        Architecture(embedding=192), ManiwhereUpdate(multi_view_after=8000, auxiliary_rate=7e-4)
    ),
    learner=Maniwhere,
    needs=overrides(BARE, Collection(second_view=True)),
    ignores=("learning.contrastive_rate",),
)
