"""Pick's three networks, which its stages call at different times."""

from __future__ import annotations

import torch

from policy_core.models.networks import Networks
from policy_core.pick.models.actor import Actor
from policy_core.pick.models.scorer import Scorer
from policy_core.pick.models.segmenter import Segmenter
from policy_core.pick.terms import ACTOR_INPUT_SIZE, CONTEXT_SIZE, GRID_SHAPE
from policy_core.spec import PolicySpec


class GraspNetworks(Networks):
    def __init__(self, spec: PolicySpec) -> None:
        super().__init__(spec)
        self.segmenter = Segmenter()
        self.scorer = Scorer(spec.architecture.bottleneck)
        self.actor = Actor(spec.architecture.hidden)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    @property
    def part_shapes(self) -> dict[str, dict[str, tuple[int, ...]]]:
        picture = (0, 0)
        return {
            "segmenter": {
                "rgb": (*picture, 3),
                "beyond": picture,
                "missing": picture,
                "geometry": (3,),
            },
            "scorer": {"grids": GRID_SHAPE, "context": (CONTEXT_SIZE,)},
            "actor": {"inputs": (ACTOR_INPUT_SIZE,)},
        }
