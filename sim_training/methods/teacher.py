"""A teacher that learns from the reward on the simulator's state, where nothing need be drawn."""

from __future__ import annotations

import copy
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from policy_core.models.networks import Networks, initialise, mlp
from policy_core.runtime.parts import NETWORKS
from policy_core.spec import PolicySpec
from sim_training.learning.batches import Sampler
from sim_training.learning.critic import TwinCritic
from sim_training.learning.descent import Learner, Step, polyak_update
from sim_training.learning.replay import Replay
from sim_training.learning.restarts import choose_restarts, restarts_a_round
from sim_training.methods.drqv2 import noisy
from sim_training.methods.method import Method
from sim_training.settings import Settings

_SMOOTHING = 0.2
_IMITATION_WEIGHT = 2.0
_COLUMNS = ("state", "action", "teacher_action", "return", "discount")


class StateActor(Networks):
    """The spec's `bottleneck` is the size of the state."""

    def __init__(self, spec: PolicySpec) -> None:
        super().__init__(spec)
        self.decision = mlp(spec.architecture.bottleneck, len(spec.free_actions), spec.architecture)
        self.apply(initialise)
        nn.init.orthogonal_(self.get_parameter(f"decision.{len(self.decision) - 1}.weight"), 0.1)

    @torch.inference_mode()
    def act(self, state: np.ndarray) -> np.ndarray:
        return self.decision(torch.from_numpy(state)).tanh().numpy()


NETWORKS["state"] = f"{__name__}:StateActor"


class States(NamedTuple):
    rows: np.ndarray
    state: Tensor
    action: Tensor
    shown_action: Tensor
    """A demonstration's, and otherwise NaN."""
    returns: Tensor
    discount: Tensor
    next_state: Tensor


class StateSampler(Sampler):
    def __init__(self, replay: Replay, settings: Settings, device: torch.device) -> None:
        self.replay, self.settings, self.device = replay, settings, device

    def sample(self, rng: np.random.Generator) -> Any:
        rows = self.replay.sample(self.settings.learning.batch, rng)
        later = self.column("state", self.replay.following(rows))
        return States(rows, *(self.column(name, rows) for name in _COLUMNS), later)  # type: ignore[call-arg]

    def for_source(self, rng: np.random.Generator) -> dict[str, np.ndarray]:
        return choose_restarts(self.replay, restarts_a_round(self.settings), rng)


class StateLearner(Learner):
    """DrQ-v2's actor and twin critics without an encoder. It also imitates any demonstration."""

    networks: StateActor
    sampler = StateSampler
    wants_threads = False

    def __init__(self, networks: StateActor, settings: Settings, state_size: int) -> None:
        super().__init__(networks, settings, state_size)
        self.critic = TwinCritic(networks.spec, state_size).to(networks.device)
        self.target_critic = copy.deepcopy(self.critic).requires_grad_(False)
        self.optimise("critic", self.settings.rate, self.critic)
        self.optimise("main", self.settings.rate / 2, networks)

    def steps(self) -> list[Step]:
        return [Step([self.critic_loss], ("critic",)), Step([self.actor_loss])]

    def critic_loss(self, batch: States) -> Tensor:
        with torch.no_grad():
            action = noisy(self.networks.decision(batch.next_state).tanh(), _SMOOTHING)
            later = self.target_critic(batch.next_state, action).amin(0)
        target = batch.returns + batch.discount * later
        return (self.critic(batch.state, batch.action) - target).square().sum(0).mean()

    def actor_loss(self, batch: States) -> Tensor:
        """On half of the batch, which learns as fast for less."""
        half = slice(len(batch.rows) // 2)
        state, shown = batch.state[half], batch.shown_action[half]
        raw = self.networks.decision(state)
        action = raw.tanh()
        value = self.critic(state, noisy(action, _SMOOTHING)).mean()
        imitation = (action - shown.where(shown.isfinite(), action.detach())).square().sum(1).mean()
        saturation = self.settings.saturation_weight * raw.square().mean()
        return saturation - value + _IMITATION_WEIGHT * imitation

    def update(self, batch: Any) -> Tensor:
        for steps in self.grouped_steps():
            self.descend(batch, steps)
        polyak_update(self.target_critic, self.critic, self.settings.target_rate)
        return batch.action


METHOD = Method(
    "state-teacher",
    "the first stage of --teacher learned",
    learner=StateLearner,
    networks="state",
    source="sim_training.collect.teacher_source:TeacherSource",
)
