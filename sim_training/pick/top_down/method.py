"""CGGT for the top-down Pick: the same losses, through a calibrated view.

A synthetic data set teaches the masker and the concepts. Episodes teach the actor and its critic.
"""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from policy_core.geometry.virtual_camera import SIDE
from policy_core.pick.top_down.networks import Actor, PickNetworks
from policy_core.pick.top_down.terms import OPEN_GAP, ActorInput
from policy_core.spec import Architecture
from sim_training.learning.descent import Step
from sim_training.methods.method import Method
from sim_training.pick.learner import OPTIMISERS, PickLearner, robust
from sim_training.pick.settings import IGNORED
from sim_training.pick.top_down.batches import PickForwardPass, TopDownBatch, TopDownSampler
from sim_training.pick.top_down_teacher import script
from sim_training.settings import Collection, Update, overrides

_RANDOM_INPUTS = 512
_HAND_PIXELS = 50


class TopDownCggt(PickLearner):
    sampler = TopDownSampler
    networks: PickNetworks

    def steps(self) -> list[Step]:
        alignment = [self.mask_loss, self.spatial_loss, self.heading_loss, self.hand_loss]
        losses = [self.actor_loss, self.critic_loss, *alignment, self.contrastive_loss]
        return [Step(losses, OPTIMISERS)]

    def update(self, batch: TopDownBatch) -> Tensor:  # type: ignore[override]
        seen = PickForwardPass(self.networks.perception, batch)
        return self.learn_from(seen, batch.transitions.state)

    def critic_input(self, state: Tensor) -> Tensor:
        return torch.cat([Actor.features(state), (state[:, :3] * 30).tanh()], 1)

    def act(self, state: Tensor) -> Tensor:
        return self.networks.actor(state)

    def actor_loss(self, seen: PickForwardPass) -> Tensor:
        """Equation 2, beside the teacher's actions on the batch's inputs and on random ones."""
        stored = seen.batch.transitions.state
        inputs = torch.cat([stored, _random_inputs(_RANDOM_INPUTS).to(stored.device)])
        taught = torch.from_numpy(script(inputs.cpu().numpy())).to(stored)
        actions = self.act(inputs)
        errors = actions - taught.clamp(-0.95, 0.95)  # tanh never gets to 1.
        errors = errors * errors.new_tensor((2, 2, 2, 1, 1, 1, 0.3))
        return 4 * robust(errors, 0.03) - self.value(stored, actions[: len(stored)])

    def critic_loss(self, seen: PickForwardPass) -> Tensor:
        return self.temporal_difference(seen.batch.transitions)

    def mask_loss(self, seen: PickForwardPass) -> Tensor:
        """Binary cross-entropy, a Dice term so that small objects count, and what is in sight."""
        entropy = functional.binary_cross_entropy_with_logits
        target, hand = (entropy(seen.mask_logits[:, n], seen.true_masks[:, n]) for n in (0, 1))
        kept, true = seen.mask_logits[:, 0].sigmoid(), seen.true_masks[:, 0]
        dice = (2 * (kept * true).sum((1, 2)) + 4) / ((kept + true).sum((1, 2)) + 4)
        sight = functional.cross_entropy(seen.sight_logits, seen.samples.sight)
        return 20 * target + 8 * hand + (1 - dice.mean()) + 0.5 * sight

    def spatial_loss(self, seen: PickForwardPass) -> Tensor:
        """Equation 9b for the target, in centimetres. It is linear beyond 2 mm."""
        target, samples, rows = seen.target, seen.samples, seen.with_object
        errors = target.top - samples.top[rows]
        base_errors = target.base - samples.base[rows]
        loss = robust(100 * errors, 0.2) + 0.3 * robust(100 * base_errors, 0.1)
        return self.settings.spatial_weight * loss + _laplace_nll(errors, target.log_std)

    def heading_loss(self, seen: PickForwardPass) -> Tensor:
        """Scores, since a cube has two right headings and a can has all."""
        firm, room, width = seen.samples.headings[seen.with_object].unbind(2)
        wanted = torch.stack([firm, ((room - 0.003) / 0.004).sigmoid()], 2)
        scores = functional.binary_cross_entropy_with_logits(seen.headings[..., :2], wanted)
        errors = seen.headings[..., 2] - width.clamp(max=0.11)
        return 2 * scores + 0.3 * robust(100 * errors, 0.2)

    def hand_loss(self, seen: PickForwardPass) -> Tensor:
        """Equation 9b for the hand. Few samples without one are needed to learn to say so."""
        pixels = seen.true_masks[:, 1].sum((1, 2))
        chances = pixels / _HAND_PIXELS + 1.1 * torch.rand_like(pixels)
        rows = (chances >= chances.max().clamp(max=1)).nonzero()[:, 0]
        offset, log_std = seen.perception.hand(seen.cloud.rows(rows), seen.masks[rows, 1:])
        errors = offset - seen.samples.hand_offset[rows]
        loss = self.settings.spatial_weight * robust(100 * errors, 0.2)
        return loss + _laplace_nll(errors, log_std)

    def contrastive_loss(self, seen: PickForwardPass) -> Tensor:
        """Equation 7. The copy has the same mask, and depth with more noise and more holes."""
        rows = seen.with_object[: self.settings.augmented]
        depth = seen.samples.depth_mm[rows]
        kept = (torch.rand_like(depth) > 0.2) & (depth > 0)
        noisy = (depth + 2 * torch.randn_like(depth)) * kept
        cloud = seen.perception.cloud(noisy, seen.samples.geometry[rows])
        with torch.no_grad():
            positives = seen.perception.target(cloud, seen.masks[rows, :1]).features
        return self.contrast(seen.target.features, positives)


def _laplace_nll(errors: Tensor, log_std: Tensor) -> Tensor:
    """Teaches how far off an answer is likely to be, so that frames can be weighed."""
    return 0.1 * (errors.detach().abs().mean(1) / log_std.exp() + log_std).mean()


def _random_inputs(count: int) -> Tensor:
    """Actor inputs at every scale, among them those that a good episode never meets."""
    rng = np.random.default_rng(int(torch.randint(2**62, ())))

    def sized(*limits: float) -> np.ndarray:
        return rng.choice(limits, count) * rng.uniform(-1, 1, count)

    holding, retreating = rng.choice(3, count, p=(0.55, 0.35, 0.1)) == np.array([[1], [2]])
    shut = holding | (rng.random(count) < 0.25)
    aside, azimuth = sized(0.008, 0.02, 0.04, 0.15, 0.7), rng.uniform(0, np.pi, count)
    goal = rng.uniform(0.01, np.where(holding, 0.3, 0.19))
    above = np.abs(sized(0.02, 0.05, 0.1, 0.35)) - np.abs(sized(0, 0.01, 0.01, 0.2))
    lean, is_open = sized(0.02, 0.05, 0.3), ~holding & (rng.random(count) < 0.6)
    inputs = ActorInput(
        *(aside * np.cos(azimuth), aside * np.sin(azimuth), -above),
        *(lean * np.cos(3 * azimuth), lean * np.sin(3 * azimuth), sized(0.03, 0.1, 0.4, 2.5)),
        height=goal + above,
        hang=rng.uniform(0, 0.17, count) * (holding | (rng.random(count) < 0.4)),
        gap=np.where(is_open, OPEN_GAP + sized(0.003), rng.uniform(0, OPEN_GAP, count)),
        shut=shut,
        holding=holding,
        placing=rng.random(count) < 0.7,
        retreating=retreating,
    )
    return torch.from_numpy(np.column_stack(inputs).astype("f4"))


METHOD = Method(
    "cggt-pick",
    "Pick that takes the middle of an object's top, from straight above",
    changes=overrides(
        Architecture(bottleneck=64, hidden=128, layer_norm=True, masker="pyramid"),
        Update(batch=32, augmented=4, state_batch=128, masker_batch=None, averaging=0.0),
        Update(rate=7e-3, contrastive_rate=1e-4, value_weight=0.002),
        Collection(episode_steps=260, episodes_per_round=1, steps_per_update=1.25),
        Collection(random_steps=500, first_noise=0.05, last_noise=0.0, noise_steps=5000),
        steps=10_400,
        look="deploy",
    ),
    needs=overrides(
        Architecture(image_size=SIDE, frames=1, action_repeat=2, action_history=0),
        Update(joint_step=True, critic_input="state"),
        teacher="scripted",
        view="free",
        frozen=(),
    ),
    continued=overrides(
        Update(rate=1e-3),
        Collection(random_steps=260, steps_per_update=1.25, noise_steps=1),
        steps=1300,
    ),
    ignores=IGNORED,
    departures={
        "virtual_camera": "the camera is turned and zoomed to the target",
        "robot_state": "the grip's pose and the fingers' gap",
        "colour": "not used",
        "actor_input": "remembered concepts, not the bottleneck",
        "synthetic_data": "it teaches the masker and the concepts",
    },
    learner=TopDownCggt,
    task="Pick",
    view="gaze",
    networks="pick",
    source="sim_training.pick.top_down.collector:TopDownCollector",
)
_ABLATIONS = [
    METHOD.variant(
        f"pick-no-{part}", f"Top-down Pick {how}", networks=f"pick-no-{part}", kind="ablation"
    )
    for part, how in (
        ("zoom", "with a third of the virtual camera's resolution"),
        ("state", "whose perception is not told where the hand is"),
        ("mask", "whose encoders get every point"),
    )
]
ALL = (METHOD, *_ABLATIONS)
