"""From replay to tensors: one shift moves a sample's colour, depth and masks together."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from policy_core.runtime.filter_inputs import UNKNOWN_GAP
from sim_training.learning.augment import Augmenter
from sim_training.learning.replay import Replay
from sim_training.settings import Settings

_UNTOLD_SHARE = 0.2  # Of a real arm's finger gaps, since a caller need not give them.


@dataclass(frozen=True)
class Frames:
    """Stacks of frames, shaped (B, frames, H, W), with colour's 3 last."""

    rgb: Tensor
    depth_mm: Tensor
    stored_mask: Tensor | None
    past_actions: Tensor


@dataclass(frozen=True)
class Transitions:
    """What the critic learns from."""

    state: Tensor
    action: Tensor
    returns: Tensor
    discount: Tensor
    next_state: Tensor
    stored_next_action: Tensor


@dataclass(frozen=True)
class ConceptSteps:
    """What a concept filter was given in the episodes. It and its actor need no images."""

    measured: Tensor
    earlier: Tensor
    finger_gaps: Tensor
    past_actions: Tensor
    concepts: Tensor
    teacher_action: Tensor


@dataclass(frozen=True)
class Batch:
    rows: np.ndarray
    now: Frames
    augmented_rgb: Tensor
    """Copies of the first few of `now.rgb`."""
    later: Frames
    true_mask: Tensor
    concepts: Tensor
    state: Tensor
    teacher_action: Tensor
    transitions: Transitions
    second: Frames | None = None
    """The samples that have a copy, through the moving camera."""
    augmented_second_rgb: Tensor | None = None
    concept_steps: ConceptSteps | None = None


class Sampler:
    """Draws batches. A method whose episodes have other columns extends it."""

    def __init__(self, replay: Replay, settings: Settings, device: torch.device) -> None:
        self.replay, self.settings, self.device = replay, settings, device
        rng = np.random.default_rng(settings.seed)
        self._augment = Augmenter(settings.augmentation, settings.architecture.image_size, rng)

    def sample(self, rng: np.random.Generator) -> Batch:
        replay = self.replay
        learning = self.settings.learning
        reach = self.settings.augmentation.shift
        rows = replay.sample(learning.batch, rng)
        shifts, later_shifts = rng.integers(-reach, reach + 1, (2, learning.batch, 2))
        now = self.frames(rows, shifts)
        on_state = learning.critic_input == "state"
        # A critic on state needs no next images, which then serve only as InfoNCE's negatives.
        later_rows = replay.following(rows[: learning.augmented] if on_state else rows)
        second = None
        if self.settings.collection.second_view:
            second = self.frames(rows[: learning.augmented], shifts, "second_")
        return Batch(
            rows=rows,
            now=now,
            augmented_rgb=self._augment(now.rgb[: learning.augmented]),
            later=self.frames(later_rows, later_shifts),
            true_mask=self.images("true_mask", rows[: learning.masker_batch], shifts),
            concepts=self.column("concepts", rows),
            state=self.column("state", rows),
            teacher_action=self.column("teacher_action", rows),
            transitions=self.transitions(
                replay.sample(learning.state_batch, rng) if on_state else rows
            ),
            second=second,
            augmented_second_rgb=self._augment(second.rgb) if second else None,
            concept_steps=self.concept_steps(rng) if "measured" in replay.columns else None,
        )

    def concept_steps(self, rng: np.random.Generator) -> ConceptSteps:
        rows = self.replay.sample(self.settings.learning.filter_batch, rng)
        has_earlier = self.column("age", rows)[:, None] > 0
        return ConceptSteps(
            self.column("measured", rows),
            self.column("filtered", rows - 1).where(has_earlier[..., None], 0),
            self.finger_gaps(rows, rng),
            *(self.column(name, rows) for name in ("past_actions", "concepts", "teacher_action")),
        )

    def finger_gaps(self, rows: np.ndarray, rng: np.random.Generator) -> Tensor:
        is_told = torch.from_numpy(rng.random((len(rows), 1)) > _UNTOLD_SHARE).to(self.device)
        gaps = self.column("finger_gap", np.column_stack([rows, rows - 1]))
        return gaps.where(is_told & (self.column("age", rows)[:, None] > 0), UNKNOWN_GAP)

    def for_source(self, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """What the source of episodes is told of replay, among the next round's weights."""
        return {}

    def transitions(self, rows: np.ndarray) -> Transitions:
        later = self.replay.following(rows)
        return Transitions(
            self.column("state", rows),
            self.column("action", rows),
            self.column("return", rows),
            self.column("discount", rows),
            self.column("state", later),
            self.column("policy_action", later),
        )

    def frames(self, rows: np.ndarray, shifts: np.ndarray, camera: str = "") -> Frames:
        has_masks = f"{camera}mask" in self.replay.columns
        return Frames(
            self.images(f"{camera}rgb", rows, shifts).mul_(1 / 255),
            self.images(f"{camera}depth_mm", rows, shifts),
            self.images("mask", rows, shifts).mul_(1 / 255) if has_masks else None,
            self.column("past_actions", rows),
        )

    def images(self, name: str, rows: np.ndarray, shifts: np.ndarray) -> Tensor:
        return torch.from_numpy(self.replay.stack(name, rows, shifts)).to(self.device).float()

    def column(self, name: str, rows: np.ndarray) -> Tensor:
        return torch.from_numpy(self.replay.columns[name][rows]).to(self.device)
