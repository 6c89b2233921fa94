"""DrQ-v2, the backbone on which every method builds."""

from __future__ import annotations

import copy

import torch
from torch import Tensor, nn
from torch.nn import functional

from policy_core.models.networks import PolicyNetworks
from sim_training.learning.batches import Batch
from sim_training.learning.critic import TwinCritic
from sim_training.learning.descent import Learner, Loss, Step, polyak_update
from sim_training.learning.forward_pass import ForwardPass
from sim_training.methods.method import BARE, ONE_STREAM, RGBD, Method
from sim_training.settings import Settings, Update, overrides

_NOISE_CLIP = 0.3
_FINAL_RATE_SHARE = 0.05


def noisy(action: Tensor, std: float) -> Tensor:
    """DrQ-v2's clipped noise. The gradient passes straight through the bound."""
    moved = action + (std * torch.randn_like(action)).clamp(-_NOISE_CLIP, _NOISE_CLIP)
    return moved + (moved.clamp(-1, 1) - moved).detach()


def imitation(own: Tensor, labels: Tensor) -> Tensor:
    """With its weight. An action whose label is NaN adds nothing."""
    labels = labels.where(labels.isfinite(), own.detach())
    return 4 * functional.smooth_l1_loss(own, labels, beta=0.1)


class DrQV2(Learner):
    """An actor and twin critics, which may also learn from augmented copies and a teacher."""

    networks: PolicyNetworks

    def __init__(self, networks: PolicyNetworks, settings: Settings, state_size: int) -> None:
        super().__init__(networks, settings, state_size)
        self._total_steps = settings.steps
        self.has_teacher = settings.teacher != "none"
        self.on_state = self.settings.critic_input == "state"
        self.critic_trains_masker = (
            networks.spec.has_mask and self.settings.masker_learns_from == "critic"
        )
        self.critic = TwinCritic(networks.spec, state_size if self.on_state else None)
        self.critic.to(networks.device)
        self.target_critic = copy.deepcopy(self.critic).requires_grad_(False)
        slow: list[nn.Module] = [networks.decision] if self.settings.actor_rate else []
        if slow and not networks.spec.concepts:  # Their loss is what steadies a quick bottleneck.
            slow.append(networks.bottleneck)
        actor = [networks.encoder, networks.bottleneck, networks.decision, networks.concept_head]
        if networks.filter is not None:
            slow, own = [], (networks.filter, networks.decision)
            actor.remove(networks.decision)
            self.optimise("filter", self.settings.filter_rate, *own, muon=True)
        actor = [part for part in actor if part not in slow]
        rest, rate = (networks.keypoints, networks.embedding), self.settings.rate
        if self.settings.optimiser == "muon":
            self.optimise("main", rate, *actor, *rest, muon=True)
            self.optimise("main", rate, self.critic)
        else:  # In the order that a stored run's optimiser state has.
            self.optimise("main", rate, *actor, self.critic, *rest)
        if slow and self.settings.actor_rate:
            self.optimise("main", self.settings.actor_rate, *slow)
        if networks.spec.has_mask:
            muon = self.settings.masker_optimiser == "muon"
            self.optimise("masker", self.settings.masker_rate, networks.masker, muon=muon)

    def steps(self) -> list[Step]:
        return [self.critic_step(), Step([self.actor_loss])]

    def critic_step(self, *further: Loss) -> Step:
        private = "masker" if self.critic_trains_masker else None
        return Step([self.critic_loss, *further], private=private)

    def actor_loss(self, seen: ForwardPass) -> Tensor:
        """Equation 2. Beside a critic on images it stops short of the encoder, as in DrQ-v2."""
        if self.on_state:
            inputs, raw = seen.both(seen.batch.state), seen.raw_action
        else:
            inputs = seen.features[: seen.size].detach()
            keypoints = None if seen.keypoints is None else seen.keypoints[: seen.size]
            raw = self.networks.decide(
                self.networks.bottleneck(inputs), seen.batch.now.past_actions, keypoints
            )
        self.critic.requires_grad_(False)
        value = self.critic(inputs, noisy(raw.tanh(), self.noise)).amin(0).mean()
        self.critic.requires_grad_(True)
        loss = self.settings.saturation_weight * raw.square().mean()
        if not self.has_teacher:
            return loss - value
        # A teacher labels the streams that the critic learns from.
        taught = slice(None if self.settings.augmented_weight or self.on_state else seen.size)
        own, labels = seen.raw_action[taught].tanh(), seen.both(seen.batch.teacher_action)[taught]
        return loss - self.settings.value_weight * value + imitation(own, labels)

    def critic_loss(self, seen: ForwardPass) -> Tensor:
        """Equation 10: both streams against one target, from the clean next state."""
        step, target = seen.batch.transitions, self.target(seen)
        if self.on_state:
            return self.residual(step.state, step.action, target)
        clean, augmented = seen.features[: seen.size], seen.features[seen.size :]
        loss = self.settings.clean_weight * self.residual(clean, step.action, target)
        if self.settings.augmented_weight and len(augmented):
            loss = loss + self.settings.augmented_weight * self.augmented_residual(seen, target)
        return loss

    def augmented_residual(self, seen: ForwardPass, target: Tensor) -> Tensor:
        return self.residual(seen.features[seen.size :], seen.batch.transitions.action, target)

    def residual(self, inputs: Tensor, action: Tensor, target: Tensor) -> Tensor:
        """Equation 1 for both heads, on as many samples as there are inputs."""
        values = self.critic(inputs, action[: len(inputs)])
        return (values - target[: len(inputs)]).square().sum(0).mean()

    @torch.no_grad()
    def target(self, seen: ForwardPass) -> Tensor:
        step = seen.batch.transitions
        if self.on_state:
            later, action = step.next_state, step.stored_next_action
        else:
            (later, keypoints), past = seen.later, seen.batch.later.past_actions
            action = self.networks.decide(self.networks.bottleneck(later), past, keypoints).tanh()
        value = self.target_critic(later, noisy(action, self.noise)).amin(0)
        return step.returns + step.discount * value

    def encode(self, batch: Batch) -> ForwardPass:
        return ForwardPass(self.networks, batch, self.critic_trains_masker)

    def update(self, batch: Batch) -> Tensor:
        """Returns the actor's actions on the batch."""
        if self.settings.cooling:
            left = (1 - self.steps_done / self._total_steps) / self.settings.cooling
            self.scale_rates(min(max(left, _FINAL_RATE_SHARE), 1))
        actions, masker_has_moved = [], False
        earlier: ForwardPass | None = None
        for index, steps in enumerate(groups := self.grouped_steps()):
            seen = self.encode(batch)
            if earlier is not None:
                seen.keep_masks_of(earlier, masker_has_moved)
                # As in DrQ-v2, the actor's step and the critic's encode their batch once.
                if index == 1 and any(map(self._spares_encoder, groups[:2])):
                    seen.keep_features_of(earlier)
            self.descend(seen, steps)
            earlier, masker_has_moved = seen, any("masker" in step.optimisers for step in steps)
            if any(self.actor_loss in step.losses for step in steps):
                actions.append(seen.raw_action[: seen.size].detach().tanh())
        polyak_update(self.target_critic, self.critic, self.settings.target_rate)
        return actions[0]

    def _spares_encoder(self, steps: list[Step]) -> bool:
        is_actors = [loss for step in steps for loss in step.losses] == [self.actor_loss]
        return is_actors and not (self.on_state or self.has_teacher)


METHOD = Method(
    "drqv2",
    "the backbone alone, with random shifts",
    changes=overrides(RGBD, ONE_STREAM),
    learner=DrQV2,
    needs=overrides(BARE, Update(augmented=0, augmented_weight=0.0)),
    ignores=(
        "learning.contrastive_rate",
        "learning.temperature",
        "learning.auxiliary_rate",
        "collection.second_view",
    ),
)
