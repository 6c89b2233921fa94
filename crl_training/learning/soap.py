"""SOAP (Vyas et al. 2024): Adam, in the axes along which a matrix's gradients vary.

torch has none. This one keeps its whole state in tensors, as the resume file needs.
"""

from __future__ import annotations

from collections.abc import Iterable

import torch
from torch import Tensor

_MOMENTUM, _MEMORY = 0.9, 0.99
_STEPS_BETWEEN_TURNS = 20
_SIDES = ("rows", "columns")

State = dict[str, Tensor]


class Soap(torch.optim.Optimizer):
    def __init__(self, weights: Iterable[Tensor], rate: float, decay: float) -> None:
        super().__init__(weights, {"lr": rate, "weight_decay": decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is not None:
                    direction = _direction(self.state[weight], weight.grad)
                    weight.mul_(1 - group["lr"] * group["weight_decay"])
                    weight.sub_(direction.view_as(weight), alpha=group["lr"])


def _direction(state: State, gradient: Tensor) -> Tensor:
    is_matrix, gradient = gradient.ndim > 1, gradient.reshape(len(gradient), -1)
    if not state:
        state.update(step=torch.zeros(()))
        state.update({name: torch.zeros_like(gradient) for name in ("mean", "square")})
        if is_matrix:
            _find_axes(state, gradient)
        # In its own axes the first gradient is diagonal, and Adam would blow up the rounding.
        return torch.zeros_like(gradient)
    step, mean = int(state["step"].add_(1)), state["mean"].lerp_(gradient, 1 - _MOMENTUM)
    unbias = (1 - _MEMORY**step) ** 0.5 / (1 - _MOMENTUM**step)
    if not is_matrix:
        return unbias * _adam(state, gradient, mean)
    left, right = (state[f"axes_{side}"] for side in _SIDES)
    direction = left @ _adam(state, left.T @ gradient @ right, left.T @ mean @ right) @ right.T
    for side, each in zip(_SIDES, (gradient, gradient.T), strict=True):
        state[f"spread_{side}"].addmm_(each, each.T, beta=_MEMORY, alpha=1 - _MEMORY)
    if step < _STEPS_BETWEEN_TURNS // 2 or step % _STEPS_BETWEEN_TURNS == 0:
        _turn_axes(state)
    return unbias * direction


def _adam(state: State, gradient: Tensor, mean: Tensor) -> Tensor:
    return mean / (state["square"].lerp_(gradient.square(), 1 - _MEMORY).sqrt() + 1e-8)


def _find_axes(state: State, gradient: Tensor) -> None:
    for side, each in zip(_SIDES, (gradient, gradient.T), strict=True):
        state[f"spread_{side}"] = spread = each @ each.T
        axes = torch.linalg.eigh(spread.double()).eigenvectors
        state[f"axes_{side}"] = axes.flip(1).float().contiguous()


def _turn_axes(state: State) -> None:
    """One step of power iteration, with the axis of most spread first."""
    for dimension, side in enumerate(_SIDES):
        turned = state[f"spread_{side}"] @ state[f"axes_{side}"]
        order = (turned * state[f"axes_{side}"]).sum(0).argsort(descending=True)
        state["square"] = state["square"].index_select(dimension, order)
        state[f"axes_{side}"] = torch.linalg.qr(turned[:, order]).Q.contiguous()
