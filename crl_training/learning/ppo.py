"""PPO on whole episodes, so that each text is read once in an update."""

from __future__ import annotations

import torch
from torch import Tensor

from crl_training.learning.soap import Soap
from crl_training.models.base import Agent
from crl_training.rollout import Rollout, log_chances
from crl_training.settings import Settings

_VALUE_WEIGHT, _GRADIENT_NORM = 0.5, 1.0
_DECAY_STARTS = 0.6  # Shares of the run.


def advantages(rollout: Rollout, discount: float, trace: float) -> Tensor:
    """Generalised advantage estimates. Every episode has ended, so nothing is bootstrapped."""
    places = rollout.times, rollout.frames.episode
    values, rewards = torch.zeros(2, int(rollout.times[-1]) + 2, len(rollout.won))
    values[places], rewards[places] = rollout.values, rollout.rewards
    estimates = rewards[:-1] + discount * values[1:] - values[:-1]
    for time in reversed(range(len(estimates) - 1)):
        estimates[time] += discount * trace * estimates[time + 1]
    return estimates[places]


def _make_optimiser(agent: Agent, settings: Settings) -> torch.optim.Optimizer:
    if settings.optimiser == "soap":
        return Soap(agent.parameters(), settings.rate, settings.decay)
    return torch.optim.AdamW(
        agent.parameters(), settings.rate, (0.9, 0.99), weight_decay=settings.decay, fused=True
    )


class Ppo:
    def __init__(self, agent: Agent, settings: Settings) -> None:
        self._agent, self._settings = agent, settings
        self.optimiser = _make_optimiser(agent, settings)

    def update(self, rollout: Rollout, progress: float) -> dict[str, float]:
        """One pass over the rollout. `progress` is the share of the run that is over."""
        settings, episode = self._settings, rollout.frames.episode
        ramp, left = min(1, 2 * progress) ** 3, min(1, (1 - progress) / (1 - _DECAY_STARTS))
        self.optimiser.param_groups[0]["lr"] = settings.rate * left
        weights = {
            "policy": 1,
            "value": _VALUE_WEIGHT,
            "entropy": -settings.entropy * left,
            "club": settings.club * ramp,
            "vib": settings.vib * ramp,
            "predictor": 0.1,
            "cooccurrence": settings.cooccurrence,
            "saturation": settings.saturation,
        }
        gains = advantages(rollout, settings.discount, settings.trace)
        self._agent.train()
        for members in torch.arange(len(rollout.won)).chunk(settings.minibatches):
            steps = ((episode >= members[0]) & (episode <= members[-1])).nonzero()[:, 0]
            losses = self._losses(rollout, members, steps[torch.randperm(len(steps))], gains)
            self.optimiser.zero_grad()
            torch.stack([weights[name] * loss for name, loss in losses.items()]).sum().backward()
            torch.nn.utils.clip_grad_norm_(self._agent.parameters(), _GRADIENT_NORM, foreach=True)
            self.optimiser.step()
        return {name: loss.item() for name, loss in losses.items()}

    def _losses(
        self, rollout: Rollout, members: Tensor, steps: Tensor, gains: Tensor
    ) -> dict[str, Tensor]:
        frames = rollout.frames.select(steps)
        frames = frames._replace(episode=frames.episode - members[0])
        reading = self._agent.read(rollout.episodes.select(members))
        logits, values, own_losses = self._agent.decide(reading, frames)
        chances, clip = log_chances(logits, frames, rollout.episodes.corpus), self._settings.clip
        taken = chances.gather(1, rollout.actions[steps, None])[:, 0]
        ratio = (taken - rollout.log_chances[steps]).exp()
        gain = (gains[steps] - gains.mean()) / (gains.std(correction=0) + 1e-6)
        return own_losses | {
            "policy": -torch.minimum(ratio * gain, ratio.clamp(1 - clip, 1 + clip) * gain).mean(),
            "value": (values - rollout.values[steps] - gains[steps]).square().mean(),
            "entropy": -(chances.exp() * chances).sum(1).mean(),
        }
