"""A batch as the networks now see it. Each part is computed once, if a loss asks for it."""

from __future__ import annotations

from functools import cached_property

import torch
from torch import Tensor

from policy_core.models.networks import PolicyNetworks
from sim_training.learning.batches import Batch, Frames
from sim_training.learning.planes import masked


class ForwardPass:
    """`features` and what follows from them hold the clean stream, then the augmented."""

    def __init__(self, networks: PolicyNetworks, batch: Batch, trains_masker: bool = False) -> None:
        self.networks, self.batch, self.size = networks, batch, len(batch.now.rgb)
        self._trains_masker = trains_masker

    def both(self, values: Tensor) -> Tensor:
        """Per-sample values for the clean stream, then for the augmented."""
        return torch.cat([values, values[: len(self.batch.augmented_rgb)]])

    def keep_masks_of(self, earlier: ForwardPass, masker_has_moved: bool) -> None:
        """Algorithm 1 masks a batch once, in line 15, for all of its steps."""
        kept = ["_inputs", "_planes", "_later_mask", "_later_planes"]
        kept += [] if masker_has_moved else ["mask_logits"]
        if not self._trains_masker:
            self._keep(earlier, kept)

    def keep_features_of(self, earlier: ForwardPass) -> None:
        """For a step that follows or is one that leaves the encoder alone."""
        self._keep(earlier, ["_inputs", "maps", "_now"])

    def _keep(self, earlier: ForwardPass, parts: list[str]) -> None:
        if earlier.batch is self.batch:
            vars(self).update({k: v for k, v in vars(earlier).items() if k in parts})

    def _mask(self, view: Frames) -> Tensor:
        if view.stored_mask is not None:
            return view.stored_mask
        with torch.set_grad_enabled(self._trains_masker and torch.is_grad_enabled()):
            return self.networks.mask(view.rgb, view.depth_mm)

    @cached_property
    def _inputs(self) -> tuple[Tensor, Tensor, Tensor]:
        now = self.batch.now
        rgb, depth = torch.cat([now.rgb, self.batch.augmented_rgb]), self.both(now.depth_mm)
        if self.networks.spec.architecture.mask_from == "rgb":
            return rgb, depth, self._mask(Frames(rgb, depth, None, now.past_actions))
        if now.stored_mask is None and self.networks.spec.has_mask and not self._trains_masker:
            return rgb, depth, self.both(self.mask_logits.detach().sigmoid())
        return rgb, depth, self.both(self._mask(now))

    @cached_property
    @torch.no_grad()
    def _later_mask(self) -> Tensor:
        return self._mask(self.batch.later)

    @cached_property
    def mask_logits(self) -> Tensor:
        """For the samples that have a true mask: all of them, unless replay stores the masks."""
        return self.networks.mask_logits(self.batch.now.depth_mm[: len(self.batch.true_mask)])

    @cached_property
    def _planes(self) -> Tensor:
        return masked(self.networks, *self._inputs)

    @cached_property
    def _later_planes(self) -> Tensor:
        later = self.batch.later
        return masked(self.networks, later.rgb, later.depth_mm, self._later_mask)

    @cached_property
    def maps(self) -> list[Tensor]:
        return self.networks.stages(self._planes)

    @cached_property
    def _now(self) -> tuple[Tensor, Tensor | None]:
        return self.networks.read(self.maps, *self._inputs)

    @property
    def features(self) -> Tensor:
        return self._now[0]

    @property
    def keypoints(self) -> Tensor | None:
        return self._now[1]

    @cached_property
    @torch.no_grad()
    def later(self) -> tuple[Tensor, Tensor | None]:
        later, maps = self.batch.later, self.networks.stages(self._later_planes)
        return self.networks.read(maps, later.rgb, later.depth_mm, self._later_mask)

    @property
    def later_features(self) -> Tensor:
        """Without the keypoints, unless those have been asked for already."""
        if "later" in vars(self) or self.networks.embedding is not None:
            return self.later[0]
        with torch.no_grad():
            return self.networks.stages(self._later_planes)[-1].permute(0, 2, 3, 1).flatten(1)

    @cached_property
    def bottleneck(self) -> Tensor:
        return self.networks.bottleneck(self.features)

    @cached_property
    def filtered(self) -> Tensor:
        """The concepts of the batch's `concept_steps`."""
        steps = self.batch.concept_steps
        assert steps is not None and self.networks.filter is not None
        return self.networks.filter(steps.measured, steps.earlier, steps.past_actions)

    @cached_property
    def raw_action(self) -> Tensor:
        return self.networks.decide(
            self.bottleneck, self.both(self.batch.now.past_actions), self.keypoints
        )
