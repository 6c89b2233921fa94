"""Gradient steps: which losses each takes, and whose weights it moves."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from policy_core.models.networks import Networks
from sim_training.learning.batches import Batch, Sampler
from sim_training.learning.muon import Muon
from sim_training.learning.replay import Replay
from sim_training.settings import Settings

Loss = Callable[[Any], Tensor]
"""From a batch's forward pass to a number. Its `__name__` heads a column of the curves."""

_MATRICES = "-matrices"
_WARM_UP_UPDATES = 50


class Step(NamedTuple):
    """One gradient step of an update."""

    losses: Sequence[Loss]
    optimisers: Sequence[str] = ("main",)
    private: str | None = None
    """A further optimiser, whose weights no other step's losses may move."""


class Learner(nn.Module):
    """A policy's networks, what else a method trains beside them, and their optimisers."""

    record: ClassVar[type[Settings]] = Settings
    """Its settings. Each field is a flag, and a key of a settings file or a sweep."""
    sampler: ClassVar[type[Sampler]] = Sampler
    """What makes its batches from replay."""
    wants_threads: ClassVar[bool] = True
    """Otherwise its networks are too small to gain from more than one."""

    def __init__(self, networks: Networks, settings: Settings, state_size: int) -> None:
        super().__init__()
        self.settings, self.networks = settings.learning, networks
        self.averaged = copy.deepcopy(networks).requires_grad_(False)
        self.noise, self.steps_done = 0.0, 0
        self.added_losses: Sequence[Loss] = ()
        self.losses: dict[str, Tensor] = {}
        self.optimisers: dict[str, torch.optim.Optimizer] = {}

    def steps(self) -> list[Step]:
        """The update, in order."""
        raise NotImplementedError

    def update(self, batch: Batch) -> Tensor:
        """`descend` each of `grouped_steps`, and return the actor's actions on the batch."""
        raise NotImplementedError

    def notes(self, replay: Replay) -> dict[str, Any]:
        """What its checkpoint should say of the training, beside what every one does."""
        return {}

    def grouped_steps(self) -> list[list[Step]]:
        """The steps, with a variant's last. Those of a group share one forward pass."""
        steps = [*self.steps(), *(Step([loss]) for loss in self.added_losses)]
        return [steps] if self.settings.joint_step else [[step] for step in steps]

    def optimise(
        self, name: str, rate: float, *modules: nn.Module | None, muon: bool = False
    ) -> None:
        """Give these modules to the Adam of this name, or their matrices to a Muon beside it."""
        weights = list(nn.ModuleList(each for each in modules if each is not None).parameters())
        if muon and (matrices := [each for each in weights if Muon.suits(each)]):
            self.optimisers[name + _MATRICES] = Muon(matrices, rate)
            weights = [each for each in weights if not Muon.suits(each)]
        if name in self.optimisers:
            self.optimisers[name].add_param_group({"params": weights, "lr": rate})
        else:
            self.optimisers[name] = torch.optim.Adam(weights, rate, fused=True)

    def scale_rates(self, share: float) -> None:
        """Of those that the optimisers began with."""
        for optimiser in self.optimisers.values():
            for group in optimiser.param_groups:
                group["lr"] = share * group.setdefault("initial_lr", group["lr"])

    def descend(self, seen: Any, steps: list[Step]) -> None:
        """One step on the sum of these steps' losses."""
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
        for optimiser in self._named([*shared, *private]):
            optimiser.step()
            optimiser.zero_grad()

    def untrained(self, *parts: str) -> list[str]:
        """Those of these parts of the networks whose weights no step has moved."""
        moved = {weight for optimiser in self.optimisers.values() for weight in optimiser.state}
        weights = {name: set(part.parameters()) for name, part in self.networks.named_children()}
        return [name for name in parts if weights.get(name) and not weights[name] & moved]

    def _named(self, names: Sequence[str]) -> list[torch.optim.Optimizer]:
        beside = [name + _MATRICES for name in names if name + _MATRICES in self.optimisers]
        return [self.optimisers[name] for name in (*names, *beside)]

    def _weights(self, optimisers: Sequence[str]) -> list[Tensor]:
        groups = (group for each in self._named(optimisers) for group in each.param_groups)
        return [weight for group in groups for weight in group["params"]]


def rate_share(updates: float, progress: float, decay_share: float) -> float:
    """Of the learning rate: it warms up, and falls over this last share of the run."""
    return min(1.0, updates / _WARM_UP_UPDATES, max((1.01 - progress) / decay_share, 0.01))


def native_bfloat16(device: torch.device) -> torch.autocast:
    """Autocast, on a CPU that does not have to emulate it."""
    is_native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=is_native)


@torch.no_grad()
def polyak_update(target: nn.Module, source: nn.Module, share: float) -> None:
    """Move the target's weights by this share of the way to the source's."""
    torch._foreach_lerp_(list(target.parameters()), list(source.parameters()), share)
    for own, theirs in zip(target.buffers(), source.buffers(), strict=True):
        own.copy_(theirs)
