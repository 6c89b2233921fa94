"""CGGT for Pick: the paper's losses, for a mask of every object and a grasp pose as the concept.

A synthetic data set teaches the segmenter and the scorer. Episodes teach the actor and its critic.
"""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.functional import binary_cross_entropy_with_logits as entropy

from policy_core.pick.models.actor import Actor
from policy_core.pick.models.networks import GraspNetworks
from policy_core.pick.terms import SIDE, UNREAD, Kind, affinity
from policy_core.spec import Architecture
from sim_training.learning.descent import Step, native_bfloat16
from sim_training.methods.method import Method
from sim_training.pick.batches import PickBatch, PickSampler
from sim_training.pick.learner import OPTIMISERS, PickLearner, robust
from sim_training.pick.settings import IGNORED
from sim_training.pick.teacher import any_inputs, script
from sim_training.settings import Collection, Update, overrides

_RANDOM_INPUTS = 384
_PAIRED_PIXELS = 96
_BOUNDARY_WEIGHT = 3.0  # Pixels between two objects are few, and one that is missed joins them.


class PickForwardPass:
    """A batch as the segmenter and the scorer now see it."""

    def __init__(self, networks: GraspNetworks, batch: PickBatch) -> None:
        self.batch, pictures = batch, batch.pictures
        with native_bfloat16(networks.device):
            self.pixels = networks.segmenter(*pictures[:4])
            self.scores = networks.scorer(*batch.grasps[:2])
        self.labels, self.is_shown = pictures.labels.long(), pictures.missing < 2
        self.kinds = (
            pictures.objects[..., 4].long().gather(1, self.labels.flatten(1)).view_as(self.labels)
        )
        # Pixels are drawn so that a small object counts nearly as much as a large one.
        labels = (self.labels * self.is_shown)[:, ::2, ::2].flatten(1)
        ones = torch.ones_like(labels)
        areas = labels.new_zeros(pictures.objects.shape[:2]).scatter_add_(1, labels, ones)
        chances = (labels > 0) * (areas.gather(1, labels) + 8.0) ** -0.7 + 1e-9
        self.drawn = torch.multinomial(chances, _PAIRED_PIXELS, replacement=True)
        self.drawn_labels = labels.gather(1, self.drawn)

    def at_drawn(self, maps: Tensor) -> Tensor:
        """(B, drawn pixel, channel)."""
        return maps.flatten(2).gather(2, self.drawn[:, None].expand(-1, maps.shape[1], -1)).mT


class GraspCggt(PickLearner):
    sampler = PickSampler
    networks: GraspNetworks

    def steps(self) -> list[Step]:
        masks = [self.mask_loss, self.boundary_loss, self.instance_loss]
        concepts = [self.spatial_loss, self.grasp_loss, self.contrastive_loss]
        return [Step([self.actor_loss, self.critic_loss, *masks, *concepts], OPTIMISERS)]

    def update(self, batch: PickBatch) -> Tensor:  # type: ignore[override]
        return self.learn_from(PickForwardPass(self.networks, batch), batch.transitions.state)

    def critic_input(self, state: Tensor) -> Tensor:
        return torch.cat([Actor.features(state), state[:, :3], (state[:, 3:6] * 30).tanh()], 1)

    def act(self, state: Tensor) -> Tensor:
        return functional.pad(self.networks.actor(state).action, (0, 1))

    def actor_loss(self, seen: PickForwardPass) -> Tensor:
        """Equation 2, beside the teacher's actions on the batch's inputs and on random ones."""
        stored, rng = (
            seen.batch.transitions.state,
            np.random.default_rng(int(torch.randint(2**62, ()))),
        )
        inputs = torch.cat([stored, torch.from_numpy(any_inputs(_RANDOM_INPUTS, rng)).to(stored)])
        taught = torch.from_numpy(script(inputs.cpu().numpy())).to(stored)
        actions = self.act(inputs)
        return 10 * robust(actions[:, :6] - taught, 0.005) - self.value(
            stored, actions[: len(stored)]
        )

    def critic_loss(self, seen: PickForwardPass) -> Tensor:
        return self.temporal_difference(seen.batch.transitions)

    def mask_loss(self, seen: PickForwardPass) -> Tensor:
        """Equation 5's cross-entropy, for each `Kind` of pixel."""
        losses = functional.cross_entropy(seen.pixels.kinds, seen.kinds, reduction="none")
        return 5 * (losses * seen.is_shown).mean()

    def boundary_loss(self, seen: PickForwardPass) -> Tensor:
        """Whether neighbouring pixels are of one object. An outline on the table counts less."""
        labels, total = seen.labels, torch.zeros(())
        for channel, axis in enumerate((2, 1)):
            size = labels.shape[axis] - 1
            first, second = labels.narrow(axis, 0, size), labels.narrow(axis, 1, size)
            is_same, is_inner = first == second, (first > 0) & (second > 0)
            weights = torch.where(is_same, 1, torch.where(is_inner, _BOUNDARY_WEIGHT, 0.3))
            weights = weights * ((first + second) > 0) * seen.is_shown.narrow(axis, 0, size)
            logits = seen.pixels.joins[:, channel].narrow(axis, 0, size)
            total = total + entropy(logits, is_same.float(), weights)
        return 12 * total

    def instance_loss(self, seen: PickForwardPass) -> Tensor:
        """Whether two pixels anywhere are of one object."""
        labels, embeddings = seen.drawn_labels, seen.at_drawn(seen.pixels.embeddings)
        squares = embeddings.square().sum(2)
        distances = squares[:, None] + squares[..., None] - 2 * embeddings @ embeddings.mT
        logits = affinity(distances.clamp(min=0))
        is_pair = (labels[:, None] > 0) & (labels[..., None] > 0)
        return 4 * entropy(logits, (labels[:, None] == labels[..., None]).float(), is_pair.float())

    def spatial_loss(self, seen: PickForwardPass) -> Tensor:
        """Equation 9b for each object's middle and foot, in centimetres."""
        truth = seen.batch.pictures.objects.gather(
            1, seen.drawn_labels[..., None].expand(-1, -1, 5)
        )
        found = seen.at_drawn(torch.cat([seen.pixels.centres, seen.pixels.feet[:, None]], 1))
        errors = (found - truth[..., :4]) * (truth[..., 4:] == Kind.OBJECT)
        return self.settings.spatial_weight * 0.4 * robust(100 * errors, 0.2)

    def grasp_loss(self, seen: PickForwardPass) -> Tensor:
        """What came of each grasp in physics."""
        return 2 * entropy(seen.scores.logits, seen.batch.grasps.results)

    def contrastive_loss(self, seen: PickForwardPass) -> Tensor:
        """Equation 7. The copy has the same mask, and depth with more noise and more holes."""
        grids, context = (each[: self.settings.augmented] for each in seen.batch.grasps[:2])
        is_unread = (grids < 2 * UNREAD + 2) | (torch.rand_like(grids) < 0.1)
        noisy = (grids + 2 * torch.randn_like(grids).round()).clamp(min=2 * UNREAD + 2)
        with torch.no_grad():
            copies = self.networks.scorer(
                torch.where(is_unread, 2 * UNREAD + grids % 2, noisy), context
            )
        return self.contrast(seen.scores.bottleneck, copies.bottleneck)


METHOD = Method(
    "cggt-grasp",
    "CGGT for the task Pick: any object, through a camera that stands anywhere",
    changes=overrides(
        Architecture(bottleneck=64, hidden=64, layer_norm=True, masker="pyramid"),
        Update(batch=14, augmented=8, state_batch=64, masker_batch=None, averaging=0.0),
        Update(rate=5e-3, contrastive_rate=5e-5, value_weight=0.002),
        Collection(episode_steps=260, episodes_per_round=1, steps_per_update=2.2),
        Collection(random_steps=260, first_noise=0.015, last_noise=0.0, noise_steps=5000),
        Collection(replay_gigabytes=4),
        steps=27_300,
        look="deploy",
        stills_per_moment=3,
    ),
    needs=overrides(
        Architecture(image_size=SIDE, frames=1, action_repeat=2, action_history=0),
        Update(joint_step=True, critic_input="state"),
        teacher="scripted",
        view="free",
        frozen=(),
    ),
    continued=overrides(
        Update(rate=7e-4),
        Collection(steps_per_update=6, noise_steps=1),
        steps=3900,
    ),
    ignores=IGNORED,
    departures={
        "virtual_camera": "the camera is turned and zoomed to the objects",
        "robot_state": "the joints, by which the arm is taken out of the picture",
        "masks": "one for every object, from colour and depth",
        "concepts": "a grasp pose, chosen by a score that is learned from trials in physics",
        "actor_input": "the next keyframe of a planned path, not the bottleneck",
        "synthetic_data": "it teaches the segmenter and the scorer",
    },
    learner=GraspCggt,
    task="Pick",
    view="scene",
    networks="grasp",
    source="sim_training.pick.collector:PickCollector",
)
