"""What Pick's learners share: their optimisers, their schedule, and the actor's critic."""

from __future__ import annotations

import copy

import torch
from torch import Tensor
from torch.nn import functional

from policy_core.models.networks import Networks
from sim_training.learning.critic import TwinCritic
from sim_training.learning.descent import Learner, polyak_update, rate_share
from sim_training.learning.muon import Muon
from sim_training.pick.batches import Transitions
from sim_training.pick.settings import PickSettings
from sim_training.settings import Settings

OPTIMISERS = ("main", "matrices", "critic")
_DECAY_SHARE = 0.6
_CRITIC_RATE = 1e-3


class PickLearner(Learner):
    """Lines 18 to 25 of Algorithm 1, as one step."""

    record = PickSettings
    updates: Tensor

    def __init__(self, networks: Networks, settings: Settings, state_size: int) -> None:
        super().__init__(networks, settings, state_size)
        self._total_steps = settings.steps
        self.register_buffer("updates", torch.zeros((), dtype=torch.long))
        features = self.critic_input(torch.zeros(1, state_size)).shape[1]
        self.critic = TwinCritic(networks.spec, features).to(networks.device)
        self.target_critic = copy.deepcopy(self.critic).requires_grad_(False)
        matrices = {w for w in networks.parameters() if Muon.suits(w)}
        rate, weights = self.settings.rate, list(networks.parameters())
        self.optimisers["main"] = torch.optim.Adam([w for w in weights if w not in matrices], rate)
        self.optimisers["matrices"] = Muon([w for w in weights if w in matrices], rate)
        self.optimise("critic", _CRITIC_RATE, self.critic)

    def critic_input(self, state: Tensor) -> Tensor:
        raise NotImplementedError

    def act(self, state: Tensor) -> Tensor:
        """robosuite's seven values, for each of the actor's inputs."""
        raise NotImplementedError

    def learn_from(self, seen: object, state: Tensor) -> Tensor:
        """`update`, for a batch's forward pass and its actor's inputs."""
        self.updates += 1
        share = rate_share(float(self.updates), self.steps_done / self._total_steps, _DECAY_SHARE)
        for name in ("main", "matrices"):
            self.optimisers[name].param_groups[0]["lr"] = share * self.settings.rate
        for steps in self.grouped_steps():
            self.descend(seen, steps)
        polyak_update(self.target_critic, self.critic, self.settings.target_rate)
        with torch.no_grad():
            return self.act(state)

    def value(self, state: Tensor, actions: Tensor) -> Tensor:
        """Equation 2, with its weight. It moves the actor alone."""
        self.critic.requires_grad_(False)
        value = self.critic(self.critic_input(state), actions).amin(0).mean()
        self.critic.requires_grad_(True)
        return self.settings.value_weight * value

    def temporal_difference(self, batch: Transitions) -> Tensor:
        """Equation 1, on the actor's input."""
        with torch.no_grad():
            later = batch.next_state
            value = self.target_critic(self.critic_input(later), self.act(later)).amin(0)
        values = self.critic(self.critic_input(batch.state), batch.action)
        return (values - batch.returns - batch.discount * value).square().sum(0).mean()

    def contrast(self, features: Tensor, positives: Tensor) -> Tensor:
        """Equation 7, with its weight. The positives are of copies of the first rows."""
        features = functional.normalize(features)
        queries = features[: len(positives)]
        similarities = (queries @ features.detach().T).diagonal_scatter(
            (queries * functional.normalize(positives)).sum(1)
        )
        loss = -(similarities / self.settings.temperature).log_softmax(1).diagonal().mean()
        return self.settings.contrastive_rate / self.settings.rate * loss


def robust(errors: Tensor, knee: float) -> Tensor:
    return functional.smooth_l1_loss(errors, torch.zeros_like(errors), beta=knee)
