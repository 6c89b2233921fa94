"""CGGT for Pick: the same losses, through a calibrated view and with the robot's state.

Still scenes teach the masker and the concepts. Episodes teach the actor and its critic.
"""

from __future__ import annotations

import copy
from typing import ClassVar

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional

from policy_core.geometry.virtual_camera import SIDE
from policy_core.pick.models.networks import Actor, PickNetworks
from policy_core.pick.terms import OPEN_GAP, ActorInput
from sim_training.learning.critic import TwinCritic
from sim_training.learning.descent import Learner, Step, blend
from sim_training.learning.muon import Muon
from sim_training.methods.method import Method
from sim_training.pick.batches import PickBatch, PickSampler, SeenStills
from sim_training.pick.teacher import script
from sim_training.settings import Settings

_WARM_UP_UPDATES = 50
_COOLING_SHARE = 0.6
_CRITIC_RATE = 1e-3
_IMAGINED = 512
_HAND_PIXELS = 50
_READS = """teacher look steps start_from bottleneck hidden layer_norm batch augmented state_batch
    rate contrastive_rate temperature discount return_steps target_rate spatial_weight value_weight
    averaging episode_steps episodes_per_round steps_per_update random_steps first_noise last_noise
    noise_steps replay_gigabytes view"""


class PickSettings(Settings):
    paths: ClassVar[tuple[str, ...]] = (*Settings.paths, "things")

    things: tuple[str, ...] = ()
    """Your own parts: STL, OBJ, PLY or GLB files, box:WxLxH or cylinder:DxH."""
    stills_per_moment: int = Field(16, ge=1, le=64)
    """Still scenes drawn for each decision of an episode."""


class Seen(SeenStills):
    def __init__(self, networks: PickNetworks, batch: PickBatch) -> None:
        super().__init__(networks.perception, batch.stills)
        self.batch = batch


class PickCggt(Learner):
    """Lines 18 to 25 of Algorithm 1, as one step."""

    record = PickSettings
    sampler = PickSampler
    networks: PickNetworks
    updates: Tensor

    def __init__(self, networks: PickNetworks, settings: Settings, state_size: int) -> None:
        super().__init__(networks, settings, state_size)
        self._total_steps = settings.steps
        self.register_buffer("updates", torch.zeros((), dtype=torch.long))
        features = Actor.features(torch.zeros(1, state_size)).shape[1]
        self.critic = TwinCritic(networks.spec, features + 3).to(networks.device)
        self.target_critic = copy.deepcopy(self.critic).requires_grad_(False)
        matrices = {w for w in networks.parameters() if Muon.suits(w)}
        rate, weights = self.settings.rate, list(networks.parameters())
        self.optimisers["main"] = torch.optim.Adam([w for w in weights if w not in matrices], rate)
        self.optimisers["matrices"] = Muon([w for w in weights if w in matrices], rate)
        self.optimise("critic", _CRITIC_RATE, self.critic)

    def steps(self) -> list[Step]:
        alignment = [self.mask_loss, self.spatial_loss, self.heading_loss, self.hand_loss]
        losses = [self.actor_loss, self.critic_loss, *alignment, self.contrastive_loss]
        return [Step(losses, ("main", "matrices", "critic"))]

    def update(self, batch: PickBatch) -> Tensor:  # type: ignore[override]
        self.updates += 1
        cooling = (1.01 - self.steps_done / self._total_steps) / _COOLING_SHARE
        share = min(1.0, float(self.updates) / _WARM_UP_UPDATES, max(cooling, 0.01))
        for name in ("main", "matrices"):
            self.optimisers[name].param_groups[0]["lr"] = share * self.settings.rate
        for steps in self.grouped_steps():
            self.descend(Seen(self.networks, batch), steps)
        blend(self.target_critic, self.critic, self.settings.target_rate)
        with torch.no_grad():
            return self.networks.actor(batch.situation)

    def actor_loss(self, seen: Seen) -> Tensor:
        """Equation 2, beside the teacher's actions in these situations and in imagined ones."""
        lived = seen.batch.situation
        situations = torch.cat([lived, _imagined(_IMAGINED).to(lived.device)])
        taught = torch.from_numpy(script(situations.cpu().numpy())).to(lived)
        actions = self.networks.actor(situations)
        self.critic.requires_grad_(False)
        value = self.critic(_state(lived), actions[: len(lived)]).amin(0).mean()
        self.critic.requires_grad_(True)
        errors = actions - taught.clamp(-0.95, 0.95)  # tanh never gets to 1.
        errors = errors * errors.new_tensor((2, 2, 2, 1, 1, 1, 0.3))
        return 4 * _robust(errors, 0.03) - self.settings.value_weight * value

    def critic_loss(self, seen: Seen) -> Tensor:
        """Equation 1, on the situation."""
        batch = seen.batch
        with torch.no_grad():
            later = batch.next_situation
            value = self.target_critic(_state(later), self.networks.actor(later)).amin(0)
        values = self.critic(_state(batch.situation), batch.action)
        return (values - batch.returns - batch.discount * value).square().sum(0).mean()

    def mask_loss(self, seen: Seen) -> Tensor:
        """Binary cross-entropy, a Dice term so that small things count, and what is in sight."""
        entropy = functional.binary_cross_entropy_with_logits
        target, hand = (entropy(seen.mask_logits[:, n], seen.true_masks[:, n]) for n in (0, 1))
        kept, true = seen.mask_logits[:, 0].sigmoid(), seen.true_masks[:, 0]
        dice = (2 * (kept * true).sum((1, 2)) + 4) / ((kept + true).sum((1, 2)) + 4)
        sight = functional.cross_entropy(seen.sight_logits, seen.stills.sight)
        return 20 * target + 8 * hand + (1 - dice.mean()) + 0.5 * sight

    def spatial_loss(self, seen: Seen) -> Tensor:
        """Equation 9b for the target, in centimetres. It is linear beyond 2 mm."""
        target, stills, rows = seen.target, seen.stills, seen.with_thing
        errors = target.top - stills.top[rows]
        loss = _robust(100 * errors, 0.2) + 0.3 * _robust(
            100 * (target.base - stills.base[rows]), 0.1
        )
        return self.settings.spatial_weight * loss + _surprise(errors, target.log_std)

    def heading_loss(self, seen: Seen) -> Tensor:
        """Scores, since a cube has two right headings and a can has all."""
        firm, room, width = seen.stills.headings[seen.with_thing].unbind(2)
        wanted = torch.stack([firm, ((room - 0.003) / 0.004).sigmoid()], 2)
        scores = functional.binary_cross_entropy_with_logits(seen.headings[..., :2], wanted)
        return 2 * scores + 0.3 * _robust(
            100 * (seen.headings[..., 2] - width.clamp(max=0.11)), 0.2
        )

    def hand_loss(self, seen: Seen) -> Tensor:
        """Equation 9b for the hand. Few stills without one are needed to learn to say so."""
        pixels = seen.true_masks[:, 1].sum((1, 2))
        chances = pixels / _HAND_PIXELS + 1.1 * torch.rand_like(pixels)
        rows = (chances >= chances.max().clamp(max=1)).nonzero()[:, 0]
        offset, log_std = seen.perception.hand(seen.cloud.rows(rows), seen.masks[rows, 1:])
        errors = offset - seen.stills.hand_offset[rows]
        return self.settings.spatial_weight * _robust(100 * errors, 0.2) + _surprise(
            errors, log_std
        )

    def contrastive_loss(self, seen: Seen) -> Tensor:
        """Equation 7. The copy has the same mask, and depth with more noise and more holes."""
        rows = seen.with_thing[: self.settings.augmented]
        depth = seen.stills.depth_mm[rows]
        kept = (torch.rand_like(depth) > 0.2) & (depth > 0)
        noisy = (depth + 2 * torch.randn_like(depth)) * kept
        cloud = seen.perception.cloud(noisy, seen.stills.geometry[rows])
        with torch.no_grad():
            positives = seen.perception.target(cloud, seen.masks[rows, :1]).features
        features = functional.normalize(seen.target.features)
        queries = features[: len(rows)]
        similarities = (queries @ features.detach().T).diagonal_scatter(
            (queries * functional.normalize(positives)).sum(1)
        )
        loss = -(similarities / self.settings.temperature).log_softmax(1).diagonal().mean()
        return self.settings.contrastive_rate / self.settings.rate * loss


def _robust(errors: Tensor, knee: float) -> Tensor:
    return functional.smooth_l1_loss(errors, torch.zeros_like(errors), beta=knee)


def _surprise(errors: Tensor, log_std: Tensor) -> Tensor:
    """Teaches how far off an answer is likely to be, so that looks can be weighed."""
    return 0.1 * (errors.detach().abs().mean(1) / log_std.exp() + log_std).mean()


def _state(situations: Tensor) -> Tensor:
    return torch.cat([Actor.features(situations), (situations[:, :3] * 30).tanh()], 1)


def _imagined(count: int) -> Tensor:
    """Situations at every scale, and those that a good episode never meets."""
    rng = np.random.default_rng(int(torch.randint(2**62, ())))

    def sized(*limits: float) -> np.ndarray:
        return rng.choice(limits, count) * rng.uniform(-1, 1, count)

    holding, retreating = rng.choice(3, count, p=(0.55, 0.35, 0.1)) == np.array([[1], [2]])
    shut = holding | (rng.random(count) < 0.25)
    aside, azimuth = sized(0.008, 0.02, 0.04, 0.15, 0.7), rng.uniform(0, np.pi, count)
    goal = rng.uniform(0.01, np.where(holding, 0.3, 0.19))
    above = np.abs(sized(0.02, 0.05, 0.1, 0.35)) - np.abs(sized(0, 0.01, 0.01, 0.2))
    lean, is_open = sized(0.02, 0.05, 0.3), ~holding & (rng.random(count) < 0.6)
    situation = ActorInput(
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
    return torch.from_numpy(np.column_stack(situation).astype("f4"))


METHOD = Method(
    "cggt-pick",
    "CGGT for the task Pick, through a camera that stands anywhere",
    changes={
        "steps": 10_400,
        "look": "deploy",
        "architecture": {"bottleneck": 64, "hidden": 128, "layer_norm": True, "masker": "pyramid"},
        "learning": {"batch": 32, "augmented": 4, "state_batch": 128, "averaging": 0.0}
        | {"rate": 7e-3, "contrastive_rate": 1e-4, "value_weight": 0.002, "masker_batch": None},
        "collection": {"episodes_per_round": 1, "steps_per_update": 1.25, "random_steps": 500}
        | {"episode_steps": 260, "first_noise": 0.05, "last_noise": 0.0, "noise_steps": 5000},
    },
    needs={
        "teacher": "scripted",
        "view": "free",
        "frozen": (),
        "architecture": {"image_size": SIDE, "frames": 1, "action_repeat": 2, "action_history": 0},
        "learning": {"joint_step": True, "critic_input": "state"},
    },
    continued={"steps": 1300, "learning": {"rate": 1e-3}}
    | {"collection": {"random_steps": 260, "steps_per_update": 1.25, "noise_steps": 1}},
    reads=tuple(_READS.split()),
    departures={
        "gaze": "the camera is turned and zoomed to the target",
        "robot_state": "the grip's pose and the fingers' gap",
        "colour": "not used",
        "actor_input": "remembered concepts, not the bottleneck",
        "still_scenes": "they teach the masker and the concepts",
    },
    learner=PickCggt,
    view="gaze",
    networks="pick",
    source="sim_training.pick.collector:PickCollector",
)
ABLATIONS = [
    METHOD.variant(f"pick-no-{part}", f"Pick {how}", networks=f"pick-no-{part}", kind="ablation")
    for part, how in (
        ("zoom", "with a third of the gaze's resolution"),
        ("state", "whose perception is not told where the hand is"),
        ("mask", "whose encoders get every point"),
    )
]
