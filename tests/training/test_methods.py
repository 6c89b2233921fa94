"""What sets each method apart, and that each trains and loads."""

import copy
from typing import Annotated

import numpy as np
import pytest
import torch

from policy_core import CggtError, load_policy
from policy_core.io.checkpoint import Checkpoint
from policy_core.models.encoders import SpatialTransformer
from policy_core.models.networks import PolicyNetworks
from sim_training import Cggt, Settings
from sim_training.collect.collector import Collector
from sim_training.evaluation.evaluator import env_for, play
from sim_training.learning.augment import without_ring
from sim_training.learning.batches import Sampler
from sim_training.methods import METHODS, all_methods
from sim_training.methods.sgqn import SgqnUpdate, guided
from sim_training.runs.plan import RunPlan
from sim_training.runs.resolution import resolve
from sim_training.runs.trainer import weights_of
from sim_training.runs.warm_start import start_from
from sim_training.settings import Idle, overrides
from sim_training.studies.sweeps.sweep_file import read_sweep
from sim_training.tasks import TASKS
from sim_training.tasks.pruning import pruned

BASELINES = ["drqv2", "svea", "sgqn", "madi", "maniwhere"]


@pytest.fixture(scope="module")
def build():
    """A small learner and a batch from a real episode, which each method collects once."""
    collected = {}

    def make(method, recipe="fast", teacher="scripted", **learning):
        sizes = {"batch": 6, "augmented": 4, "masker_batch": 2 if recipe == "fast" else None}
        needed = METHODS[method].needs.get("learning", {})
        changes = {
            "method": method,
            "teacher": teacher,
            "look": "train",
            "steps": 8,
            "architecture": {"image_size": 36, "hidden": 16},
            "learning": sizes | {"multi_view_after": 5} | needed | learning,
            "collection": {"episode_steps": 12, "episodes_per_round": 1},
        }
        plan = RunPlan(TASKS["Lift"], recipe, resolve(TASKS["Lift"], recipe, changes, "test"))
        torch.manual_seed(0)
        if (method, recipe) not in collected:
            collector, replay = Collector(plan), plan.new_replay()
            replay.add(collector.collect(0, weights_of(PolicyNetworks(collector.spec)))[0])
            collected[method, recipe] = collector.spec, collector.state_size(), replay
        spec, state_size, replay = collected[method, recipe]
        learner = METHODS[method].build(PolicyNetworks(spec), plan.settings, state_size)
        learner.steps_done = 5
        sampler = Sampler(replay, plan.settings, torch.device("cpu"))
        return learner, sampler.sample(np.random.default_rng(0))

    return make


def flat(module):
    return torch.nn.utils.parameters_to_vector(module.parameters()).detach()


def after_update(learner, batch, part):
    """The gradient with which an update first steps one of the networks."""
    learner, seen = copy.deepcopy(learner), []
    weights = list(getattr(learner.networks, part).parameters())
    learner.optimisers[part].register_step_pre_hook(
        lambda *_: seen.append(torch.cat([weight.grad.flatten() for weight in weights]))
    )
    torch.manual_seed(1)
    learner.update(batch)
    return seen[0]


@pytest.mark.parametrize(
    ("method", "recipe"),
    [(name, "fast") for name in METHODS] + [(name, "paper") for name in BASELINES],
)
def test_an_update_moves_every_weight_and_the_checkpoint_acts(build, tmp_path, method, recipe):
    learner, batch = build(method, recipe)
    before = copy.deepcopy(learner.networks)
    for _ in range(2):  # A transformer's last layer starts at zero, and hides the rest.
        learner.update(batch)
    pairs = zip(learner.networks.named_parameters(), before.parameters(), strict=True)
    assert [name for (name, now), then in pairs if torch.equal(now, then)] == []
    Checkpoint(before.spec, weights_of(learner.networks), {}).write(tmp_path / "p.safetensors")
    policy = load_policy(tmp_path / "p.safetensors")
    out = policy.step(np.full((36, 36, 3), 99, np.uint8), np.full((36, 36), 0.6, "f4"))
    assert np.isfinite(out.action).all()
    lacks = {"madi": ["concepts"], "no-spatial-alignment": ["concepts"], "no-masking": ["mask"]}
    assert policy.spec.lacks == lacks.get(method, ["mask", "concepts"] * (method in BASELINES))
    assert ((out.mask == 1).all(), not out.concepts) == tuple(
        part in policy.spec.lacks for part in ("mask", "concepts")
    )


@pytest.mark.parametrize(
    ("method", "sees_copies"), [("drqv2", False), ("sgqn", False), ("svea", True), ("madi", True)]
)
def test_whose_critic_and_teacher_reach_the_augmented_copies(build, method, sees_copies):
    learner, batch = build(method)
    for loss in (learner.critic_loss, learner.actor_loss):
        values = []
        for _ in range(2):
            batch.augmented_rgb.uniform_()
            with torch.random.fork_rng():
                torch.manual_seed(0)
                values.append(loss(learner.encode(batch)).item())
        assert (values[0] != values[1]) == sees_copies


def test_guided_backpropagation_drops_negative_gradients_at_each_relu():
    layers = torch.nn.Sequential(torch.nn.ReLU(inplace=True))
    inputs = torch.tensor([1.0, 1.0, -1.0], requires_grad=True)
    weights = torch.tensor([2.0, -3.0, 5.0])
    with guided(layers):
        value = layers(inputs * 1) @ weights
    assert torch.autograd.grad(value, inputs)[0].tolist() == [2, 0, 0]
    assert torch.autograd.grad(layers(inputs * 1) @ weights, inputs)[0].tolist() == [2, -3, 0]


def test_sgqn_keeps_the_pixels_that_the_critic_reads(build):
    learner, batch = build("sgqn")
    assert learner.salient(batch).float().mean().item() == pytest.approx(0.07, abs=0.002)
    with torch.no_grad():  # Now it reads only the last of the 2x2 features, rows 8 to 35.
        learner.networks.embedding[0].weight[:, :-32] = 0
    learner.encode(batch)
    salient = learner.salient(batch)
    assert salient.any()
    assert not salient[..., :8, :].any()


def test_sgqns_decoder_learns_the_saliency_from_the_overlaid_copy(build):
    learner, batch = build("sgqn")
    batch.augmented_rgb.requires_grad_()
    batch.now.rgb.requires_grad_()
    loss = learner.saliency_loss(learner.encode(batch))
    loss.backward()
    assert batch.augmented_rgb.grad.any()
    assert not batch.now.rgb.grad.any()
    assert all(weight.grad is None for weight in learner.critic.parameters())
    assert learner.consistency_loss(learner.encode(batch)) > 0


@pytest.mark.parametrize("method", ["madi", "no-visual-alignment"])
def test_a_masker_learns_from_the_critic_alone(build, method):
    learner, batch = build(method)
    first = after_update(learner, batch, "masker")
    for labels in (batch.teacher_action, batch.true_mask, batch.concepts):
        labels.uniform_()
    assert torch.equal(after_update(learner, batch, "masker"), first)
    batch.transitions.returns.add_(1)
    assert not torch.equal(after_update(learner, batch, "masker"), first)


@pytest.mark.parametrize(("method", "follows_colour"), [("madi", True), ("cggt", False)])
def test_what_a_mask_is_made_from(build, method, follows_colour):
    learner, batch = build(method)
    rgb, depth, mask = batch.now.rgb, batch.now.depth_mm, learner.networks.mask
    assert torch.equal(mask(rgb, depth), mask(1 - rgb, depth)) != follows_colour
    assert torch.equal(mask(rgb, depth), mask(rgb, depth + 50)) == follows_colour


def test_maniwhere_pulls_two_real_views_together_once_its_time_has_come(build):
    learner, batch = build("maniwhere")
    assert (batch.second.depth_mm - batch.now.depth_mm[:4]).abs().mean() > 20
    first = after_update(learner, batch, "transformers")
    batch.transitions.returns.add_(1)
    assert torch.equal(after_update(learner, batch, "transformers"), first)
    apart = learner.multi_view_loss(learner.encode(batch))
    batch.second.rgb.copy_(batch.now.rgb[:4])
    batch.second.depth_mm.copy_(batch.now.depth_mm[:4])
    assert learner.multi_view_loss(learner.encode(batch)) < apart
    learner.steps_done = 4
    learner.update(batch)
    assert learner.losses.keys() == {"critic_loss", "actor_loss"}


def test_a_spatial_transformer_starts_as_the_identity_and_can_shift():
    warp, images = SpatialTransformer(2, 11), torch.rand(3, 2, 11, 11)
    assert torch.allclose(warp(images), images, atol=1e-5)
    warp.homography.bias.data[2] = 0.2  # One pixel of the ten between -1 and 1.
    assert torch.allclose(warp(images)[..., :-1], images[..., 1:], atol=1e-5)


def test_spectrum_masking_removes_only_its_ring():
    waves = [0.2 * torch.sin(2 * torch.pi * f * torch.arange(32.0)) for f in (1 / 16, 1 / 4)]
    images = (0.5 + waves[0][:, None] + waves[1])[None, None, ..., None]
    assert torch.allclose(without_ring(images, 0.2, 0.3)[0, 0, :, 5, 0], 0.5 + waves[0], atol=1e-5)


@pytest.mark.parametrize(
    ("method", "missing"),
    [
        ("no-masking", "mask_loss"),
        ("no-contrastive", "contrastive_loss"),
        ("no-visual-alignment", "mask_loss"),
        ("no-spatial-alignment", "spatial_loss"),
    ],
)
def test_an_ablation_drops_one_loss(build, method, missing):
    (whole, batch), (ablated, own_batch) = build("cggt"), build(method)
    whole.update(batch)
    ablated.update(own_batch)
    assert whole.losses.keys() ^ ablated.losses.keys() == {missing}


def test_direct_alignment_makes_the_bottleneck_the_concepts(build):
    learner, batch = build("direct-alignment")
    bottleneck = learner.encode(batch).bottleneck
    assert torch.equal(learner.networks.concepts(bottleneck).flatten(1), bottleneck)


def test_pruning_changes_the_labels(build):
    pixels = [build(m)[1].true_mask.sum() for m in ("few-visual", "cggt", "many-visual")]
    assert 0 < pixels[0] < pixels[1] < pixels[2]
    few, whole, many = (build(m)[1] for m in ("few-spatial", "cggt", "many-spatial"))
    assert torch.equal(few.concepts, whole.concepts[:, 1:])
    assert torch.equal(many.concepts[:, :2], whole.concepts)
    assert many.concepts.shape[1] == 5
    assert torch.equal(few.state, whole.state)
    for task in TASKS.values():
        assert len(pruned(task, "few", "many").spatial_concepts) > len(task.spatial_concepts)


def test_fingertips_are_concepts_whose_gap_is_the_hands_and_has_a_loss_of_its_own():
    changes = {"concepts": {"fingers": True}, "collection": {"episode_steps": 12}}
    plan = RunPlan(TASKS["Lift"], "paper", resolve(TASKS["Lift"], "paper", changes, "test"))
    spec = Collector(plan).spec
    assert spec.concepts == ("gripper", "cube", "tip_1", "tip_2")
    env = env_for(spec)
    assert env.task.landmarks == TASKS["Lift"].landmarks
    env.begin(0, None)
    gaps = []
    for command in (-1, 1):
        env.repeat([command], [6], 20)
        gaps.append(np.linalg.norm(np.diff(env.scene.concepts()[2:], axis=0)))
    assert gaps[0] - gaps[1] == pytest.approx(0.08, abs=0.005)

    learner = Cggt(PolicyNetworks(spec), plan.settings, state_size=1)
    shifted, parted = torch.zeros(2, 1, 4, 3)
    shifted[0, 2:, 1], parted[0, 2:, 1] = 0.035, torch.tensor([0.035, -0.035])
    assert (learner._misplacement(parted) - learner._misplacement(shifted)) == pytest.approx(1)
    with pytest.raises(CggtError, match="TwoArmPegInHole has no hand"):
        resolve(TASKS["TwoArmPegInHole"], "paper", changes, "test")


@pytest.mark.parametrize("method", ["drqv2", "many-spatial"])
def test_other_concepts_or_none_are_evaluated(build, tmp_path, method):
    networks = build(method)[0].networks
    Checkpoint(networks.spec, weights_of(networks), {}).write(tmp_path / "p.safetensors")
    policy = load_policy(tmp_path / "p.safetensors")
    env = env_for(policy.spec)
    env.horizon = 4
    result = play(env, policy, "train", 0, until_success=False)
    assert tuple(result.concept_error_mm) == policy.spec.concepts
    assert (result.mask_iou is None) == (method == "drqv2")


def test_a_run_starts_from_the_weights_that_fit(build, tmp_path):
    parent, child = build("cggt")[0].networks, build("many-spatial")[0]
    file, head = tmp_path / "p.safetensors", flat(child.networks.concept_head[2])
    Checkpoint(parent.spec, weights_of(parent), {"steps": 7}).write(file)
    assert start_from(file, child) == {"steps": 7}
    assert torch.equal(flat(child.averaged.encoder), flat(parent.encoder))
    assert torch.equal(flat(child.networks.concept_head[2]), head)
    with pytest.raises(CggtError, match="encoder has other sizes"):
        start_from(file, build("svea", "paper")[0])


def test_a_variant_keeps_its_parents_losses():
    with pytest.raises(CggtError, match="must extend Cggt"):
        METHODS["cggt"].variant("mine", "", learner=METHODS["svea"].learner)


def test_a_record_changes_only_the_settings_that_it_is_given():
    laid = overrides({"learning": {"rate": 1, "batch": 9}}, SgqnUpdate(rate=1e-4), steps=5)
    assert laid == {"learning": {"rate": 1e-4, "batch": 9}, "steps": 5}


def test_every_ignored_setting_exists():
    assert {name for each in all_methods().values() for name in each.ignores} < {*Settings.names()}


def test_a_variant_with_code_of_its_own_may_read_what_its_parent_ignores():
    svea = METHODS["svea"]
    assert "learning.temperature" in svea.variant("mine", "").ignores
    assert not svea.variant("mine", "", learner=Cggt).ignores


def test_a_method_declares_when_its_own_setting_is_idle():
    class Own(Settings):
        flavour: Annotated[int, Idle("with seed 0", lambda settings: settings.seed == 0)] = 0

    assert [Own(steps=1, seed=seed).why_idle("flavour") for seed in (0, 1)] == ["with seed 0", None]


def test_a_sweep_gives_a_setting_to_the_methods_that_have_it(tmp_path, monkeypatch):
    class Own(Settings):
        flavour: int = 0

    learner = type("Mine", (Cggt,), {"record": Own})
    monkeypatch.setitem(METHODS, "mine", METHODS["cggt"].variant("mine", "", learner=learner))
    text = "tasks: [Lift]\nsettings: {flavour: 3, learning: {saliency_quantile: 0.5}}\nmethods: "
    (file := tmp_path / "sweep.yaml").write_text(text + "[mine, sgqn]")
    mine, sgqn = (job.settings for job in read_sweep(file)[1])
    assert (mine["flavour"], sgqn["learning"]["saliency_quantile"]) == (3, 0.5)
    assert "flavour" not in sgqn
    assert "saliency_quantile" not in mine["learning"]
    file.write_text(text + "[sgqn]")
    with pytest.raises(CggtError, match="unknown key 'flavour'"):
        read_sweep(file)
