"""Algorithm 1 of CGGT, on a DrQ-v2 backbone."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from functools import cached_property

import torch
from torch import Tensor, nn
from torch.nn import functional

from policy_core.networks import PolicyNetworks
from sim_training.learning.batches import Batch, View
from sim_training.learning.critic import TwinCritic
from sim_training.settings import Settings

_NOISE_CLIP = 0.3
_OFFSET_METRES = 0.03


def noisy(action: Tensor, spread: float) -> Tensor:
    """DrQ-v2's clipped noise. The gradient passes straight through the bound."""
    moved = action + (spread * torch.randn_like(action)).clamp(-_NOISE_CLIP, _NOISE_CLIP)
    return moved + (moved.clamp(-1, 1) - moved).detach()


class Encoded:
    """A batch as the networks now see it. Each part is computed once, if a loss asks for it."""

    def __init__(self, networks: PolicyNetworks, batch: Batch) -> None:
        self.networks, self.batch, self.size = networks, batch, len(batch.now.rgb)

    def both(self, values: Tensor) -> Tensor:
        """Per-sample values for the clean stream, then for the augmented."""
        return torch.cat([values, values[: len(self.batch.augmented_rgb)]])

    @torch.no_grad()
    def _mask(self, view: View) -> Tensor:
        if view.stored_mask is not None:
            return view.stored_mask
        return self.networks.mask_logits(view.depth_mm).sigmoid()

    @cached_property
    def _now(self) -> tuple[Tensor, Tensor | None]:
        now = self.batch.now
        rgb = torch.cat([now.rgb, self.batch.augmented_rgb])
        return self.networks.look(rgb, self.both(now.depth_mm), self.both(self._mask(now)))

    @property
    def features(self) -> Tensor:
        return self._now[0]

    @property
    def keypoints(self) -> Tensor | None:
        return self._now[1]

    @cached_property
    @torch.no_grad()
    def later(self) -> tuple[Tensor, Tensor | None]:
        later = self.batch.later
        return self.networks.look(later.rgb, later.depth_mm, self._mask(later))

    @property
    def later_features(self) -> Tensor:
        return self.later[0]

    @cached_property
    def bottleneck(self) -> Tensor:
        return self.networks.bottleneck(self.features)

    @cached_property
    def raw_action(self) -> Tensor:
        return self.networks.decide(
            self.bottleneck, self.both(self.batch.now.past_actions), self.keypoints
        )


Loss = Callable[[Encoded], Tensor]


class Learner(nn.Module):
    def __init__(self, networks: PolicyNetworks, settings: Settings, state_size: int) -> None:
        super().__init__()
        self.settings, self.has_teacher = settings.learning, settings.teacher != "none"
        self.on_state = self.settings.critic_input == "state"
        self.networks = networks
        self.averaged = copy.deepcopy(networks).requires_grad_(False)
        self.critic = TwinCritic(networks.spec, state_size if self.on_state else None)
        self.critic.to(networks.concept_mean.device)
        self.target_critic = copy.deepcopy(self.critic).requires_grad_(False)
        self.noise = 0.0
        self.losses: dict[str, Tensor] = {}
        actor = (networks.encoder, networks.bottleneck, networks.decision, networks.concept_head)
        located = [networks.keypoints] if networks.keypoints else []
        self.optimisers = {
            "main": _adam([*actor, self.critic, *located], self.settings.rate),
            "masker": _adam([networks.masker], self.settings.masker_rate),
            "contrastive": _adam([networks.encoder], self.settings.contrastive_rate),
        }

    def update(self, batch: Batch) -> Tensor:
        """Lines 15 to 25. Returns the actor's actions on the batch."""
        concepts = [self.spatial_loss, self.mask_loss]
        if self.settings.joint_step:
            everything = [self.actor_loss, self.critic_loss, *concepts, self.contrastive_loss]
            seen = self._step(batch, everything, "main", "masker")
            self._move_target()
        else:
            seen = self._step(batch, [self.actor_loss], "main")
            self._step(batch, [self.critic_loss], "main")
            self._move_target()
            self._step(batch, concepts, "main", "masker")
            self._step(batch, [self.contrastive_loss], "contrastive")
        return seen.raw_action[: seen.size].detach().tanh()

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
        imitation = functional.smooth_l1_loss(
            seen.raw_action.tanh(), seen.both(seen.batch.teacher_action), beta=0.1
        )
        return loss - self.settings.value_weight * value + 4 * imitation

    def critic_loss(self, seen: Encoded) -> Tensor:
        """Equation 10: both streams against one target, from the clean next state."""
        step = seen.batch.transitions
        with torch.no_grad():
            if self.on_state:
                later, action = step.next_state, step.stored_next_action
            else:
                (later, keypoints), past = seen.later, seen.batch.later.past_actions
                action = self.networks.decide(
                    self.networks.bottleneck(later), past, keypoints
                ).tanh()
            value = self.target_critic(later, noisy(action, self.noise)).amin(0)
            target = step.returns + step.discount * value
        if self.on_state:
            return (self.critic(step.state, step.action) - target).square().sum(0).mean()
        errors = (
            (self.critic(seen.features, seen.both(step.action)) - seen.both(target)).square().sum(0)
        )
        clean, augmented = errors[: seen.size].mean(), errors[seen.size :].mean()
        return self.settings.clean_weight * clean + self.settings.augmented_weight * augmented

    def spatial_loss(self, seen: Encoded) -> Tensor:
        """Equation 9b, on standardised coordinates."""
        truth = seen.both(seen.batch.concepts)
        loss = self._misplacement(self.networks.concepts(seen.bottleneck, seen.keypoints) - truth)
        return loss if seen.keypoints is None else loss + self._misplacement(seen.keypoints - truth)

    def _misplacement(self, errors: Tensor) -> Tensor:
        loss = self.settings.spatial_weight * (errors / self.networks.concept_scale).square().mean()
        if self.settings.offset_weight and errors.shape[1] > 1:
            offsets = (errors[:, 1:] - errors[:, :1]) / _OFFSET_METRES
            # Linear beyond 3 cm, or a gripper that has left the view would drown all else.
            robust = 2 * functional.smooth_l1_loss(offsets, torch.zeros_like(offsets))
            loss = loss + self.settings.offset_weight * robust
        return loss

    def mask_loss(self, seen: Encoded) -> Tensor:
        """Binary cross-entropy against the simulator's mask: the masker's only gradient."""
        truth = seen.batch.true_mask
        logits = self.networks.mask_logits(seen.batch.now.depth_mm[: len(truth)])
        return functional.binary_cross_entropy_with_logits(logits, truth)

    def contrastive_loss(self, seen: Encoded) -> Tensor:
        """Equation 7: a clean query, its augmented copy, and other samples' next states."""
        positives = functional.normalize(seen.features[seen.size :].detach())
        queries = functional.normalize(seen.features[: len(positives)])
        similarities = queries @ functional.normalize(seen.later_features).T
        logits = (
            similarities.diagonal_scatter((queries * positives).sum(1)) / self.settings.temperature
        )
        return -logits.log_softmax(1).diagonal().mean()

    def _step(self, batch: Batch, losses: Sequence[Loss], *optimisers: str) -> Encoded:
        seen = Encoded(self.networks, batch)
        values = {loss.__name__: loss(seen) for loss in losses}
        self.losses |= {name: value.detach() for name, value in values.items()}
        if self.settings.joint_step:
            weight = self.settings.contrastive_rate / self.settings.rate
            values["contrastive_loss"] = weight * values["contrastive_loss"]
        torch.stack(list(values.values())).sum().backward()
        for name in optimisers:
            self.optimisers[name].step()
            self.optimisers[name].zero_grad()
        return seen

    def _move_target(self) -> None:
        blend(self.target_critic, self.critic, self.settings.target_rate)


@torch.no_grad()
def blend(follower: nn.Module, leader: nn.Module, share: float) -> None:
    torch._foreach_lerp_(list(follower.parameters()), list(leader.parameters()), share)


def _adam(modules: Sequence[nn.Module], rate: float) -> torch.optim.Adam:
    return torch.optim.Adam(nn.ModuleList(modules).parameters(), rate, fused=True)
