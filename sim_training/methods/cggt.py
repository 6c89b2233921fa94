"""Algorithm 1 of CGGT."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional

from policy_core.models.networks import PolicyNetworks
from sim_training.learning.descent import Loss, Step
from sim_training.learning.episodes import UNKNOWN_PIXEL
from sim_training.learning.forward_pass import ForwardPass
from sim_training.methods.drqv2 import DrQV2, imitation
from sim_training.methods.method import Method
from sim_training.settings import Settings

_MOST_ERROR_SHARE = 0.4
_OPENING_METRES = 0.07


def _known(errors: Tensor) -> Tensor:
    return errors.where(errors.isfinite(), 0)


class Cggt(DrQV2):
    """The backbone's actor and critic, then concept alignment, then InfoNCE."""

    def __init__(self, networks: PolicyNetworks, settings: Settings, state_size: int) -> None:
        super().__init__(networks, settings, state_size)
        self.optimise(
            "contrastive", self.settings.contrastive_rate, networks.encoder, networks.embedding
        )
        names = networks.spec.concepts if settings.concepts.fingers else ()
        self._first_tips = [index for index, name in enumerate(names) if name.endswith("tip_1")]

    def steps(self) -> list[Step]:
        """Lines 18 to 25, less what an ablation removes."""
        spec = self.networks.spec
        steps = [Step([self.actor_loss]), self.critic_step()]
        if self.networks.filter is not None:
            steps = [Step([self.actor_loss, self.filter_loss], ("main", "filter"))]
        alignment: list[Loss] = [self.spatial_loss] if spec.concepts else []
        if spec.has_mask and not self.critic_trains_masker:
            steps.append(Step([*alignment, self.mask_loss], ("main", "masker")))
        elif alignment:
            steps.append(Step(alignment))
        if self.settings.contrastive_rate:
            steps.append(Step([self.contrastive_loss], ("contrastive",)))
        return steps

    def actor_loss(self, seen: ForwardPass) -> Tensor:
        """Behind a filter, the actor imitates on concepts with a share of the filter's errors.
        With all of them it would learn to hover, since it could never be sure of its aim."""
        if (steps := seen.batch.concept_steps) is None:
            return super().actor_loss(seen)
        errors = seen.filtered.detach() - steps.concepts
        common = errors[:, :1]  # A misplaced camera's, which the actor must always bear.
        shares = _MOST_ERROR_SHARE * torch.rand_like(errors[:, :1, :1])
        told = steps.concepts + common + shares * (errors - common)
        raw = self.networks.decide_on(told, steps.past_actions, steps.finger_gaps)
        saturation = self.settings.saturation_weight * raw.square().mean()
        return saturation + imitation(raw.tanh(), steps.teacher_action)

    def filter_loss(self, seen: ForwardPass) -> Tensor:
        """In centimetres, on the offset between each pair of filtered concepts."""
        assert seen.batch.concept_steps is not None
        errors = 100 * (seen.filtered - seen.batch.concept_steps.concepts)
        offsets = errors[:, 1:, None] - errors[:, None, :-1]
        between, hand = (
            functional.smooth_l1_loss(each, torch.zeros_like(each), beta=0.5)
            for each in (offsets, errors[:, 0])
        )
        return between + self.settings.filter_hand_weight * hand

    def spatial_loss(self, seen: ForwardPass) -> Tensor:
        """Equation 9b, on standardised coordinates."""
        truth = seen.both(seen.batch.concepts)
        loss = self._misplacement(self.networks.concepts(seen.bottleneck, seen.keypoints) - truth)
        return loss if seen.keypoints is None else loss + self._misplacement(seen.keypoints - truth)

    def _misplacement(self, errors: Tensor) -> Tensor:
        """A concept without a label has an error of NaN, and adds nothing."""
        loss = (_known(errors) / self.networks.concept_scale).square().mean()
        for tip in self._first_tips:  # The tips' own places would drown the gap between them.
            opening = _known(errors[:, tip] - errors[:, tip + 1]) / _OPENING_METRES
            loss = loss + opening.square().sum(1).mean()
        loss = self.settings.spatial_weight * loss
        if self.settings.offset_weight and errors.shape[1] > 1:
            offsets = _known(errors[:, 1:] - errors[:, :1]) / self.settings.offset_metres
            # Linear beyond that, or a gripper that has left the view would drown all else.
            robust = 2 * functional.smooth_l1_loss(offsets, torch.zeros_like(offsets))
            loss = loss + self.settings.offset_weight * robust
        return loss

    def mask_loss(self, seen: ForwardPass) -> Tensor:
        """Binary cross-entropy against the simulator's mask: the masker's only gradient."""
        truth = seen.batch.true_mask
        weights = None if (is_known := truth != UNKNOWN_PIXEL).all() else is_known.float()
        return functional.binary_cross_entropy_with_logits(
            seen.mask_logits, truth * is_known, weights
        )

    def contrastive_loss(self, seen: ForwardPass) -> Tensor:
        """Equation 7: a clean query, its augmented copy, and other samples' next states."""
        positives = functional.normalize(seen.features[seen.size :].detach())
        queries = functional.normalize(seen.features[: len(positives)])
        similarities = queries @ functional.normalize(seen.later_features).T
        logits = (
            similarities.diagonal_scatter((queries * positives).sum(1)) / self.settings.temperature
        )
        return -logits.log_softmax(1).diagonal().mean()


METHOD = Method(
    "cggt",
    "a mask from depth, spatial concepts and a contrastive loss",
    learner=Cggt,
    ignores=("learning.auxiliary_rate", "collection.second_view"),
)
