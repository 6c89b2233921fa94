"""The networks that act: masker, encoder, bottleneck actor and concept head.

Images keep their channels last, as cameras give them and as CPU convolutions want them.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import dropout

from policy_core.errors import InputError
from policy_core.models.concept_actor import ConceptActor
from policy_core.models.concept_filter import ConceptFilter
from policy_core.models.encoders import SpatialTransformer, build_encoder
from policy_core.models.keypoints import build_keypoints, relations
from policy_core.models.maskers import build_masker
from policy_core.runtime.engine import Sensed
from policy_core.runtime.filter_inputs import UNKNOWN_GAP
from policy_core.runtime.preprocessing import Frame
from policy_core.spec import Architecture, PolicySpec

_CORRECTION_METRES = 0.02


def mlp(inputs: int, outputs: int, architecture: Architecture) -> nn.Sequential:
    layers: list[nn.Module] = []
    for width in (inputs, architecture.hidden):
        layers.append(nn.Linear(width, architecture.hidden))
        if architecture.layer_norm:
            layers.append(nn.LayerNorm(architecture.hidden))
        layers.append(nn.ReLU())
    return nn.Sequential(*layers, nn.Linear(architecture.hidden, outputs))


def projector(architecture: Architecture) -> nn.Sequential:
    """From the encoder's features to a narrow, bounded vector."""
    features, width = architecture.feature_size, architecture.bottleneck
    return nn.Sequential(nn.Linear(features, width), nn.LayerNorm(width), nn.Tanh())


def initialise(module: nn.Module) -> None:
    """DrQ-v2's orthogonal initialisation."""
    if isinstance(module, nn.Linear | nn.Conv2d):
        nn.init.orthogonal_(module.weight, 2**0.5 if isinstance(module, nn.Conv2d) else 1.0)
        if module.bias is not None:
            nn.init.zeros_(module.bias)


class Answer(NamedTuple):
    """What networks make of a batch of frame stacks."""

    mask: Tensor
    """Of each stack's newest frame."""
    concepts: Tensor
    action: Tensor
    further: Mapping[str, Tensor] = {}
    """Whatever else the policy wants to know."""

    def by_name(self) -> dict[str, Tensor]:
        return {"mask": self.mask, "concepts": self.concepts, "action": self.action, **self.further}


class Networks(nn.Module):
    """What a `Policy` runs. `forward` takes what `sense` gives, by name and stacked as
    (B, frames, ...), and by name what the spec says is `told`. It returns an
    `Answer`."""

    concept_mean: Tensor
    concept_scale: Tensor

    def __init__(self, spec: PolicySpec) -> None:
        super().__init__()
        self.spec = spec
        self.register_buffer("concept_mean", torch.zeros(len(spec.concepts), 3))
        self.register_buffer("concept_scale", torch.ones(len(spec.concepts), 3))

    @property
    def device(self) -> torch.device:
        return self.concept_mean.device

    def load_arrays(self, weights: Mapping[str, np.ndarray]) -> None:
        self.load_state_dict({name: torch.from_numpy(each) for name, each in weights.items()})

    def sense(self, frame: Any) -> dict[str, Tensor]:
        """One of the policy's frames as tensors, with whatever need be worked out only once."""
        raise NotImplementedError

    @torch.inference_mode()
    def take_in(self, frame: Any) -> dict[str, Tensor]:
        return self.sense(frame)

    @torch.inference_mode()
    def run(self, stack: Sequence[Sensed], **told: np.ndarray) -> dict[str, np.ndarray]:
        answer = self(
            **{name: torch.stack([each[name] for each in stack])[None] for name in stack[0]},
            **{k: torch.from_numpy(each[None]).to(self.device) for k, each in told.items()},
        )
        return {name: batch[0].cpu().numpy() for name, batch in answer.by_name().items()}

    @torch.inference_mode()
    def call(self, part: str, **inputs: np.ndarray) -> dict[str, np.ndarray]:
        given = {k: torch.from_numpy(v.astype("f4")).to(self.device) for k, v in inputs.items()}
        answer = self.get_submodule(part)(**given)
        return {name: each.cpu().numpy() for name, each in answer._asdict().items()}

    @property
    def part_shapes(self) -> dict[str, dict[str, tuple[int, ...]]]:
        """For an export of networks that are used through `call`: the shapes of each part's
        inputs, with 0 for a picture's side."""
        return {}

    @property
    def frame_shapes(self) -> dict[str, tuple[int, ...]]:
        """For an export: the fields of the policy's frame that are read."""
        raise InputError(f"the networks {self.spec.networks} do not say how to export them")

    def from_frames(self, **stacks: Tensor) -> Answer:
        """For an export: `forward` on those fields as they are, with the work of `sense`."""
        return self(**stacks)


class PolicyNetworks(Networks):
    """CGGT's, of which each baseline and ablation leaves some part out or swaps it."""

    def __init__(self, spec: PolicySpec) -> None:
        super().__init__(spec)
        sizes, actions = spec.architecture, len(spec.free_actions)
        self.masker: Any = build_masker(spec)
        channels = sizes.frames * (4 + spec.has_mask if sizes.depth_to_encoder else 3)
        self.encoder = build_encoder(sizes, channels)
        coordinates, is_direct = 3 * len(spec.concepts), sizes.concept_head == "direct"
        self.bottleneck = (
            nn.Linear(sizes.feature_size, coordinates) if is_direct else projector(sizes)
        )
        inputs = (coordinates if is_direct else sizes.bottleneck) + sizes.action_history * actions
        if sizes.keypoints:
            concepts = torch.zeros(1, len(spec.concepts), 3)
            inputs += coordinates + relations(concepts, sizes.headings).shape[1]
        self.decision = ConceptActor(spec) if sizes.has_filter else mlp(inputs, actions, sizes)
        self.concept_head = nn.Sequential()
        if sizes.concept_head == "mlp":
            self.concept_head.extend(
                [nn.Linear(sizes.bottleneck, 128), nn.ReLU(), nn.Linear(128, coordinates)]
            )
        self.keypoints = build_keypoints(spec)
        self.filter = ConceptFilter(spec) if sizes.has_filter else None
        self.embedding: nn.Sequential | None = None
        if sizes.embedding:
            width, side = sizes.maps[-1]
            self.embedding = nn.Sequential(nn.Linear(width * side**2, sizes.embedding))
            if sizes.spatial_transformers:
                self.embedding.append(nn.LayerNorm(sizes.embedding))
        self.apply(initialise)
        self.transformers: nn.ModuleList | None = None
        if sizes.spatial_transformers:
            shapes = ((channels, sizes.image_size), sizes.maps[0])
            self.transformers = nn.ModuleList(SpatialTransformer(*shape) for shape in shapes)

    def forward(
        self,
        rgb: Tensor,
        depth_mm: Tensor,
        past_actions: Tensor,
        mask: Tensor | None = None,
        **for_filter: Tensor,
    ) -> Answer:
        """From frames to an action, in the paper's order."""
        mask = self.mask(rgb, depth_mm) if mask is None else mask
        features, keypoints = self.perceive(rgb, depth_mm, mask)
        bottleneck = self.bottleneck(features)
        concepts = self.concepts(bottleneck, keypoints)
        if self.filter is None:
            action = self.decide(bottleneck, past_actions, keypoints).tanh()
            return Answer(mask[:, -1], concepts, action)
        filtered = self.filter(concepts, for_filter["earlier_concepts"], past_actions)
        action = self.decide_on(filtered, past_actions, for_filter["finger_gaps"]).tanh()
        return Answer(mask[:, -1], filtered, action, {"measured": concepts})

    def sense(self, frame: Frame) -> dict[str, Tensor]:
        rgb = torch.from_numpy(frame.rgb).to(self.device) / 255
        depth_mm = torch.from_numpy(frame.depth_mm.astype("f4")).to(self.device)
        return {"rgb": rgb, "depth_mm": depth_mm, "mask": self.mask(rgb, depth_mm)}

    @property
    def frame_shapes(self) -> dict[str, tuple[int, ...]]:
        side = self.spec.image_size
        return {"rgb": (side, side, 3), "depth_mm": (side, side)}

    def from_frames(self, **stacks: Tensor) -> Answer:
        return self(**stacks | {"rgb": stacks["rgb"] / 255})

    def scaled_depth(self, depth_mm: Tensor) -> Tensor:
        """The task's fixed range mapped to [-2, 2], with 0 for no reading."""
        near, far = (1000 * metres for metres in self.spec.depth_range)
        return ((depth_mm - (near + far) / 2) * (4 / (far - near))).clamp(-2, 2) * depth_mm.sign()

    def mask_logits(self, depth_mm: Tensor) -> Tensor:
        """Equation 5, on each (..., H, W) depth image alone."""
        images = depth_mm.reshape(-1, 1, *depth_mm.shape[-2:])
        return self.masker.logits(self.scaled_depth(images), images.sign()).reshape(depth_mm.shape)

    def mask(self, rgb: Tensor, depth_mm: Tensor) -> Tensor:
        """In [0, 1], shaped as the depth. A policy without a masker keeps every pixel."""
        if not self.spec.has_mask:
            return torch.ones_like(depth_mm)
        if self.spec.architecture.mask_from == "depth":
            return self.mask_logits(depth_mm).sigmoid()
        images = rgb.reshape(-1, *rgb.shape[-3:]).permute(0, 3, 1, 2)
        return self.masker(images - 0.5).reshape(depth_mm.shape).sigmoid()

    def encode(self, rgb: Tensor, depth_mm: Tensor, mask: Tensor) -> Tensor:
        """Equation 6 and the encoder. rgb is (B, frames, H, W, 3) in [0, 1]."""
        return self.perceive(rgb, depth_mm, mask)[0]

    def perceive(self, rgb: Tensor, depth_mm: Tensor, mask: Tensor) -> tuple[Tensor, Tensor | None]:
        """What `encode` gives, and the keypoints if there are any."""
        return self.read(self.feature_maps(rgb, depth_mm, mask), rgb, depth_mm, mask)

    def feature_maps(self, rgb: Tensor, depth_mm: Tensor, mask: Tensor) -> list[Tensor]:
        """What each stage of the encoder makes of the masked frames."""
        return self.stages(self.masked(rgb, depth_mm, mask))

    def masked(self, rgb: Tensor, depth_mm: Tensor, mask: Tensor) -> Tensor:
        """Equation 6: the encoder's input."""
        has_mask, has_depth = self.spec.has_mask, self.spec.architecture.depth_to_encoder
        # Plane by plane: a last axis of three or five is too short for the CPU's vectors.
        planes = list((rgb if has_mask and not has_depth else rgb - 0.5).unbind(-1))
        if has_depth:
            planes.append(self.scaled_depth(depth_mm))
        if has_mask:
            planes = [plane * mask for plane in planes] + [mask] * has_depth
        return torch.stack(planes, 2).flatten(1, 2).contiguous(memory_format=torch.channels_last)

    def stages(self, planes: Tensor) -> list[Tensor]:
        maps = [planes]
        layers, warps = list(self.encoder), list(self.transformers or [])
        for stage, activation in zip(layers[::2], layers[1::2], strict=True):
            maps.append(activation(stage(warps.pop(0)(maps[-1]) if warps else maps[-1])))
        return maps[1:]

    def read(
        self, maps: list[Tensor], rgb: Tensor, depth_mm: Tensor, mask: Tensor
    ) -> tuple[Tensor, Tensor | None]:
        """The features and keypoints of those maps."""
        features = maps[-1].permute(0, 2, 3, 1).flatten(1)
        if self.embedding is not None:
            features = self.embedding(features)
        if self.keypoints is None:
            return features, None
        return features, self.keypoints(maps[0], depth_mm[:, -1], mask[:, -1], rgb[:, -1])

    def decide(
        self, bottleneck: Tensor, past_actions: Tensor, keypoints: Tensor | None = None
    ) -> Tensor:
        """Equation 8, before the tanh that bounds the action."""
        sizes = self.spec.architecture
        inputs = [dropout(bottleneck, sizes.dropout, self.training), past_actions.flatten(1)]
        if keypoints is not None:
            with torch.no_grad():  # Concepts answer to the truth alone, so they stay readable.
                concepts = self.concepts(bottleneck, keypoints)
            if sizes.has_filter:
                unknown = concepts.new_full((len(concepts), 2), UNKNOWN_GAP)
                return self.decide_on(concepts, past_actions, unknown)
            inputs += [self._standardised(concepts), relations(concepts, sizes.headings)]
        return self.decision(torch.cat(inputs, 1))

    def decide_on(self, concepts: Tensor, past_actions: Tensor, finger_gaps: Tensor) -> Tensor:
        """Likewise, behind a concept filter."""
        return self.decision(concepts, self._standardised(concepts), past_actions, finger_gaps)

    def _standardised(self, concepts: Tensor) -> Tensor:
        return ((concepts - self.concept_mean) / self.concept_scale).flatten(1)

    def concepts(self, bottleneck: Tensor, keypoints: Tensor | None = None) -> Tensor:
        """Equation 9a, in metres. With keypoints, the head only corrects them."""
        if not self.spec.concepts:
            return bottleneck.new_zeros(len(bottleneck), 0, 3)
        standardised = self.concept_head(bottleneck).unflatten(1, (-1, 3))
        if keypoints is not None:
            return keypoints.detach() + standardised * _CORRECTION_METRES
        return standardised * self.concept_scale + self.concept_mean
