"""Each loss is worked out again in numpy, sample by sample, from the networks' plain outputs."""

import copy

import numpy as np
import pytest
import torch

from policy_core.models.networks import PolicyNetworks
from sim_training.learning.batches import Sampler
from sim_training.learning.forward_pass import ForwardPass
from sim_training.learning.planes import masked
from sim_training.learning.replay import Replay
from sim_training.methods.cggt import Cggt
from sim_training.methods.drqv2 import noisy
from sim_training.runs.resolution import resolve
from sim_training.tasks import TASKS

BATCH, AUGMENTED = 5, 3


@pytest.fixture
def build(spec, make_episode):
    def make(teacher="none", device="cpu", **learning):
        changes = {
            "teacher": teacher,
            "architecture": {"image_size": 32, "hidden": 16, "frames": 2},
            "learning": {"batch": BATCH, "augmented": AUGMENTED, "state_batch": 6, **learning},
        }
        settings = resolve(TASKS["Lift"], "paper", changes, "test")
        torch.manual_seed(0)
        networks = PolicyNetworks(spec.model_copy(update={"architecture": settings.architecture}))
        networks.concept_scale.uniform_(0.5, 2)
        learner = Cggt(networks.to(device), settings, state_size=5)
        with torch.no_grad():
            for weight in learner.target_critic.parameters():
                weight += 0.1 * torch.randn_like(weight)
        replay = Replay(1, 100, 2, 3, 0.9)
        replay.add(make_episode(30))
        return learner, Sampler(replay, settings, torch.device(device)).sample(
            np.random.default_rng(0)
        )

    return make


@pytest.mark.parametrize("masker", ["pyramid", "none"])
@pytest.mark.parametrize("depth", [False, True])
def test_the_compiled_masking_and_its_gradient_are_the_networks_own(spec, masker, depth):
    sizes = spec.architecture.model_copy(update={"masker": masker, "depth_to_encoder": depth})
    networks = PolicyNetworks(spec.model_copy(update={"architecture": sizes}))
    mask = torch.rand(shape := (3, 1, 84, 84))
    frames = torch.rand(*shape, 3), 1500 * torch.rand(shape) * (torch.rand(shape) > 0.2), mask
    assert torch.allclose(masked(networks, *frames), networks.masked(*frames), atol=1e-5)
    if masker != "none":
        mask.requires_grad_()
        ours, theirs = (
            torch.autograd.grad(planes.square().sum(), mask)[0]
            for planes in (masked(networks, *frames), networks.masked(*frames))
        )
        assert torch.allclose(ours, theirs, atol=1e-4)


def loss(learner, batch, name):
    return getattr(learner, name)(ForwardPass(learner.networks, batch))


@torch.no_grad()
def streams(learner, batch):
    """Clean, augmented and next features. The paper's encoder gets colour times mask, stacked."""
    networks = learner.networks

    def features(rgb, depth):
        masked = rgb * networks.mask_logits(depth[: len(rgb)]).sigmoid()[..., None]
        return networks.encoder(masked.movedim(-1, 2).flatten(1, 2)).movedim(1, -1).flatten(1)

    now, later = batch.now, batch.later
    return (
        features(now.rgb, now.depth_mm),
        features(batch.augmented_rgb, now.depth_mm),
        features(later.rgb, later.depth_mm),
    )


def act(learner, features):
    return learner.networks.decision(learner.networks.bottleneck(features)).tanh()


def array(tensor):
    return tensor.detach().double().numpy()


def test_mask_loss(build):
    learner, batch = build()
    predicted = 1 / (1 + np.exp(-array(learner.networks.mask_logits(batch.now.depth_mm))))
    true = array(batch.true_mask)
    expected = -np.mean(true * np.log(predicted) + (1 - true) * np.log(1 - predicted))
    assert loss(learner, batch, "mask_loss").item() == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("offset_weight", [0, 0.5])
def test_spatial_loss(build, offset_weight):
    learner, batch = build(offset_weight=offset_weight)
    networks, scale = learner.networks, array(learner.networks.concept_scale)
    predicted = array(
        networks.concept_head(networks.bottleneck(torch.cat(streams(learner, batch)[:2])))
    )
    true = array(batch.concepts)[[*range(BATCH), *range(AUGMENTED)]]
    errors = predicted.reshape(-1, 2, 3) - true / scale
    offsets = (errors[:, 1] * scale[1] - errors[:, 0] * scale[0]) / 0.03
    expected = np.mean(errors**2) + offset_weight * np.mean(
        np.where(abs(offsets) < 1, offsets**2, 2 * abs(offsets) - 1)
    )
    assert loss(learner, batch, "spatial_loss").item() == pytest.approx(expected, rel=1e-4)


def test_contrastive_loss(build):
    learner, batch = build()
    clean, augmented, later = map(array, streams(learner, batch))

    def weight(a, b):
        return np.exp(a @ b / np.linalg.norm(a) / np.linalg.norm(b) / 0.1)

    terms = []
    for i in range(AUGMENTED):
        positive = weight(clean[i], augmented[i])
        negatives = sum(weight(clean[i], later[j]) for j in range(BATCH) if j != i)
        terms.append(-np.log(positive / (positive + negatives)))
    assert loss(learner, batch, "contrastive_loss").item() == pytest.approx(
        np.mean(terms), rel=1e-4
    )


def bellman(learner, step, inputs, later, next_action):
    values = array(learner.target_critic(later, next_action))
    target = array(step.returns) + array(step.discount) * np.minimum(*values)
    heads = array(learner.critic(inputs, step.action[: len(inputs)]))
    return sum(np.mean((head - target[: len(inputs)]) ** 2) for head in heads)


def test_two_stream_critic_loss(build):
    learner, batch = build(clean_weight=0.3, augmented_weight=0.7)
    clean, augmented, later = streams(learner, batch)
    first, second = (
        bellman(learner, batch.transitions, x, later, act(learner, later))
        for x in (clean, augmented)
    )
    assert loss(learner, batch, "critic_loss").item() == pytest.approx(
        0.3 * first + 0.7 * second, rel=1e-4
    )


def test_state_critic_loss(build):
    learner, batch = build(critic_input="state")
    step = batch.transitions
    expected = bellman(learner, step, step.state, step.next_state, step.stored_next_action)
    assert loss(learner, batch, "critic_loss").item() == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("teacher", ["none", "scripted"])
def test_actor_loss(build, teacher):
    learner, batch = build(teacher)
    clean, augmented, _ = streams(learner, batch)
    expected = -np.minimum(*array(learner.critic(clean, act(learner, clean)))).mean()
    if teacher == "scripted":
        labels = array(batch.teacher_action)[[*range(BATCH), *range(AUGMENTED)]]
        gap = np.abs(array(act(learner, torch.cat([clean, augmented]))) - labels)
        expected = 0.02 * expected + 4 * np.where(gap < 0.1, 5 * gap**2, gap - 0.05).mean()
    assert loss(learner, batch, "actor_loss").item() == pytest.approx(expected, rel=1e-4)


def parts(learner):
    return dict(learner.networks.named_children()) | {
        "critic": learner.critic,
        "target": learner.target_critic,
    }


@pytest.mark.parametrize(
    ("critic_input", "name", "reached"),
    [
        ("image", "mask_loss", {"masker"}),
        ("image", "spatial_loss", {"encoder", "bottleneck", "concept_head"}),
        ("image", "contrastive_loss", {"encoder"}),
        ("image", "critic_loss", {"encoder", "critic"}),
        ("image", "actor_loss", {"bottleneck", "decision"}),
        ("state", "critic_loss", {"critic"}),
        ("state", "actor_loss", {"encoder", "bottleneck", "decision"}),
    ],
)
def test_which_networks_each_gradient_reaches(build, critic_input, name, reached):
    learner, batch = build(critic_input=critic_input)
    loss(learner, batch, name).backward()
    touched = {
        n
        for n, part in parts(learner).items()
        if any(w.grad is not None for w in part.parameters())
    }
    assert touched == reached


cuda = pytest.param(
    "cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
)


@pytest.mark.parametrize("device", ["cpu", cuda])
@pytest.mark.parametrize("joint_step", [False, True])
def test_an_update_moves_every_network_and_the_target_by_its_share(build, joint_step, device):
    learner, batch = build(device=device, joint_step=joint_step, target_rate=0.25)
    before = copy.deepcopy(parts(learner))
    learner.update(batch)

    def flat(part):
        return torch.nn.utils.parameters_to_vector(part.parameters())

    assert all(
        not torch.equal(flat(part), flat(before[name])) for name, part in parts(learner).items()
    )
    expected = 0.75 * flat(before["target"]) + 0.25 * flat(learner.critic)
    assert torch.allclose(flat(learner.target_critic), expected, atol=1e-6)


def test_four_steps_mask_their_batch_once_and_a_later_loss_may_still_train_the_masker(build):
    learner, batch = build()
    passes = []
    learner.networks.masker.register_forward_hook(lambda *_: passes.append(1))
    learner.update(batch)
    assert len(passes) == 2  # The frames, and those that follow.
    steps = learner.steps()
    learner.steps = lambda: [*steps, steps[2]]
    learner.update(batch)
    assert len(passes) == 5


@pytest.mark.parametrize("teacher", ["none", "scripted"])
def test_four_steps_end_where_they_would_if_each_encoded_its_batch_anew(build, teacher):
    (learner, batch), (plain, _) = build(teacher, rate=1e-2), build(teacher, rate=1e-2)
    learner.update(batch)
    for steps in plain.grouped_steps():
        seen = ForwardPass(plain.networks, batch)
        plain.descend(seen, steps)
        if "mask_loss" in plain.losses:  # The masker has moved, and line 15 does not mask again.
            break
    for name, value in plain.losses.items():
        assert learner.losses[name].item() == pytest.approx(value.item(), rel=1e-4)


@pytest.mark.parametrize("joint_step", [False, True])
def test_the_actor_has_a_rate_of_its_own(build, joint_step):
    learner, batch = build(rate=1e-3, actor_rate=1e-5, joint_step=joint_step)
    before = copy.deepcopy(parts(learner))
    learner.update(batch)
    for name, rate in {"decision": 1e-5, "critic": 1e-3}.items():
        pairs = zip(parts(learner)[name].parameters(), before[name].parameters(), strict=True)
        longest = max((now - then).abs().max().item() for now, then in pairs)
        assert longest == pytest.approx(rate, rel=0.02)


def test_noise_is_clipped_and_passes_gradients_through_the_bound():
    action = torch.full((1000,), 0.9, requires_grad=True)
    moved = noisy(action, 5.0)
    moved.sum().backward()
    assert (moved.min().item(), moved.max().item()) == pytest.approx((0.6, 1.0))
    assert (action.grad == 1).all()
