"""DrQ-v2, which every method builds on. With an augmented stream it is SVEA, and with a masker that
the critic trains, MaDi."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from policy_core.networks import PolicyNetworks
from sim_training.learning.batches import Batch
from sim_training.learning.critic import TwinCritic
from sim_training.learning.encoded import Encoded
from sim_training.settings import Settings

_NOISE_CLIP = 0.3

Loss = Callable[[Encoded], Tensor]


class Step(NamedTuple):
    """One gradient step of an update."""

    losses: Sequence[Loss]
    optimisers: Sequence[str] = ("main",)
    private: str | None = None
    """A further optimiser, whose weights no other step's losses may move."""


def noisy(action: Tensor, spread: float) -> Tensor:
    """DrQ-v2's clipped noise. The gradient passes straight through the bound."""
    moved = action + (spread * torch.randn_like(action)).clamp(-_NOISE_CLIP, _NOISE_CLIP)
    return moved + (moved.clamp(-1, 1) - moved).detach()


class Backbone(nn.Module):
    def __init__(self, networks: PolicyNetworks, settings: Settings, state_size: int) -> None:
        super().__init__()
        self.settings, self.has_teacher = settings.learning, settings.teacher != "none"
        self.on_state = self.settings.critic_input == "state"
        self.critic_trains_masker = (
            networks.spec.has_mask and self.settings.masker_learns_from == "critic"
        )
        self.networks = networks
        self.averaged = copy.deepcopy(networks).requires_grad_(False)
        self.critic = TwinCritic(networks.spec, state_size if self.on_state else None)
        self.critic.to(networks.concept_mean.device)
        self.target_critic = copy.deepcopy(self.critic).requires_grad_(False)
        self.noise, self.steps_done = 0.0, 0
        self.losses: dict[str, Tensor] = {}
        self.optimisers: dict[str, torch.optim.Adam] = {}
        actor = (networks.encoder, networks.bottleneck, networks.decision, networks.concept_head)
        self.optimise(
            "main", self.settings.rate, *actor, self.critic, networks.keypoints, networks.embedding
        )
        if networks.spec.has_mask:
            self.optimise("masker", self.settings.masker_rate, networks.masker)

    def steps(self) -> list[Step]:
        """The update, in order."""
        return [self.critic_step(), Step([self.actor_loss])]

    def critic_step(self, *further: Loss) -> Step:
        private = "masker" if self.critic_trains_masker else None
        return Step([self.critic_loss, *further], private=private)

    def actor_loss(self, seen: Encoded) -> Tensor:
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
        imitation = functional.smooth_l1_loss(
            seen.raw_action[taught].tanh(), seen.both(seen.batch.teacher_action)[taught], beta=0.1
        )
        return loss - self.settings.value_weight * value + 4 * imitation

    def critic_loss(self, seen: Encoded) -> Tensor:
        """Equation 10: both streams against one target, from the clean next state."""
        step, target = seen.batch.transitions, self.target(seen)
        if self.on_state:
            return self.residual(step.state, step.action, target)
        clean, augmented = seen.features[: seen.size], seen.features[seen.size :]
        loss = self.settings.clean_weight * self.residual(clean, step.action, target)
        if self.settings.augmented_weight and len(augmented):
            loss = loss + self.settings.augmented_weight * self.augmented_residual(seen, target)
        return loss

    def augmented_residual(self, seen: Encoded, target: Tensor) -> Tensor:
        return self.residual(seen.features[seen.size :], seen.batch.transitions.action, target)

    def residual(self, inputs: Tensor, action: Tensor, target: Tensor) -> Tensor:
        """Equation 1 for both heads, on as many samples as there are inputs."""
        values = self.critic(inputs, action[: len(inputs)])
        return (values - target[: len(inputs)]).square().sum(0).mean()

    @torch.no_grad()
    def target(self, seen: Encoded) -> Tensor:
        step = seen.batch.transitions
        if self.on_state:
            later, action = step.next_state, step.stored_next_action
        else:
            (later, keypoints), past = seen.later, seen.batch.later.past_actions
            action = self.networks.decide(self.networks.bottleneck(later), past, keypoints).tanh()
        value = self.target_critic(later, noisy(action, self.noise)).amin(0)
        return step.returns + step.discount * value

    def encode(self, batch: Batch) -> Encoded:
        return Encoded(self.networks, batch, self.critic_trains_masker)

    def optimise(self, name: str, rate: float, *modules: nn.Module | None) -> None:
        """Give these modules to the Adam of this name."""
        weights = nn.ModuleList(module for module in modules if module is not None).parameters()
        if name in self.optimisers:
            self.optimisers[name].add_param_group({"params": list(weights), "lr": rate})
        else:
            self.optimisers[name] = torch.optim.Adam(weights, rate, fused=True)

    def update(self, batch: Batch) -> Tensor:
        """Returns the actor's actions on the batch."""
        steps, actions = self.steps(), []
        for together in [steps] if self.settings.joint_step else [[step] for step in steps]:
            seen = self.encode(batch)
            self._descend(seen, together)
            if any(self.actor_loss in step.losses for step in together):
                actions.append(seen.raw_action[: seen.size].detach().tanh())
        blend(self.target_critic, self.critic, self.settings.target_rate)
        return actions[0]

    def _descend(self, seen: Encoded, steps: list[Step]) -> None:
        terms, private = [], []
        shared: set[str] = set()
        for step in steps:
            values = {loss.__name__: loss(seen) for loss in step.losses}
            self.losses |= {name: value.detach() for name, value in values.items()}
            weight, optimisers = 1.0, step.optimisers
            if self.settings.joint_step and "main" not in optimisers:
                # The main Adam stands in for the step's own, whose rate becomes a weight.
                weight = self.optimisers[optimisers[0]].defaults["lr"] / self.settings.rate
                optimisers = ("main",)
            terms += [weight * value for value in values.values()]
            shared.update(optimisers)
            if step.private:
                own = torch.stack(list(values.values())).sum()
                own.backward(inputs=self._weights([step.private]), retain_graph=True)
                private.append(step.private)
        torch.stack(terms).sum().backward(inputs=self._weights(sorted(shared)))
        for name in (*shared, *private):
            self.optimisers[name].step()
            self.optimisers[name].zero_grad()

    def _weights(self, optimisers: Sequence[str]) -> list[Tensor]:
        groups = (group for name in optimisers for group in self.optimisers[name].param_groups)
        return [weight for group in groups for weight in group["params"]]


@torch.no_grad()
def blend(follower: nn.Module, leader: nn.Module, share: float) -> None:
    torch._foreach_lerp_(list(follower.parameters()), list(leader.parameters()), share)
    for own, theirs in zip(follower.buffers(), leader.buffers(), strict=True):
        own.copy_(theirs)
