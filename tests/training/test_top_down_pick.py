"""What the first release's Pick stored still opens: its checkpoint, its export and its runs."""

from pathlib import Path

import numpy as np
import pytest
import torch

from benchmarks import pick_doubts
from policy_core import load_policy
from policy_core.geometry.virtual_camera import SIDE
from policy_core.io.checkpoint import Checkpoint
from policy_core.runtime.parts import build_networks
from sim_training.cli import main as cggt
from sim_training.evaluation.evaluator import play

RELEASED = Path(__file__).parents[1] / "fixtures/pick-checkpoint-2.safetensors"


@pytest.mark.parametrize(("is_exported", "goal"), [(False, "place"), (True, "lift")])
def test_its_checkpoint_and_its_export_pick_in_todays_pipeline(tmp_path, is_exported, goal):
    file, env = tmp_path / "pick.onnx" if is_exported else RELEASED, pick_doubts.make_env()
    assert not is_exported or cggt(["export", str(RELEASED), "--out", str(file)]) == 0
    policy, env.scenario.table.goal = load_policy(file), goal
    result = play(env, policy, env.look, 2001, until_success=True)
    assert result.success, result
    assert policy.answer(env.frame()).mask.shape == (SIDE, SIDE)


def test_a_run_from_its_checkpoint_goes_on_with_its_method(tmp_path):
    small = ["--collection.episode-steps", "10", "--collection.random-steps", "10"]
    small += ["--collection.steps-per-update", "5", "--stills-per-moment", "2"]
    train = ["train", "Pick", "--start-from", str(RELEASED), *small, "--out", str(tmp_path)]
    assert cggt([*train, "--steps", "20"]) == cggt([*train, "--steps", "30"]) == 0
    before, after = Checkpoint.read(RELEASED), Checkpoint.read(tmp_path)
    assert (after.training["settings"]["method"], after.training["updates"]) == ("cggt-pick", 4)
    changed = {
        name.split(".")[name[0] == "p"]
        for name, weight in after.weights.items()
        if (weight != before.weights[name]).any()
    }
    assert changed >= {"actor", "masker", "target_encoder", "hand_head", "scorer"}


@pytest.mark.parametrize("part", ["zoom", "state", "mask"])
def test_an_ablation_is_blind_to_its_part_alone(part):
    """Each is shown a change that only its missing part would carry."""
    spec, generator = Checkpoint.read(RELEASED).spec, torch.Generator().manual_seed(0)
    depth = 900 + 50 * torch.rand(1, SIDE, SIDE, generator=generator)
    placed = torch.tensor([[1, 0.9, 0.05, 0.08, 0, 0, 0, *np.eye(3).flat]]).float()
    finer, moved, mask = depth.clone(), placed.clone(), torch.ones(1, 1, SIDE, SIDE)
    finer[:, ::3, ::3][:, :-1, :-1] += 20
    moved[0, 4] = 0.05

    def differs(networks):
        sees = build_networks(spec.model_copy(update={"networks": networks})).perception
        cloud = sees.cloud(depth, placed)
        if part == "mask":
            return not torch.equal(*(sees.target(cloud, mask * k).top for k in (1, 0.3)))
        other = sees.cloud(finer, placed) if part == "zoom" else sees.cloud(depth, moved)
        return not torch.equal(sees.masker(cloud)[0], sees.masker(other)[0])

    assert differs("pick") and not differs(f"pick-no-{part}")
