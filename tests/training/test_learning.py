"""CGGT learns from reward alone to reach for the cube, and each loss is needed for its part."""

import contextlib
import functools
import os
from types import SimpleNamespace

import numpy as np
import pytest

from policy_core import load_policy
from sim_training import TASKS, Cggt, Collector, RunPlan, play, resolve
from sim_training.runs.run_folder import RunFolder
from sim_training.runs.trainer import Trainer, prepare_process

STEPS = 24
SMALL = {
    "teacher": "none",
    "look": "train",
    "steps": 1440,
    "spawn": 0.08,
    "architecture": {"image_size": 32, "convolutions": [[12, 4, 4], [16, 3, 2]]}
    | {"hidden": 48, "bottleneck": 24, "action_history": 0},
    "learning": {"batch": 16, "augmented": 2, "state_batch": 64, "rate": 2e-3, "discount": 0.8}
    | {"masker_batch": 2, "masker_rate": 5e-3, "masker_warmup_steps": 700}
    | {"target_rate": 0.1, "averaging": 0.5},
    "collection": {"episode_steps": STEPS, "random_steps": 192, "steps_per_update": 3}
    | {"noise_steps": 1000},
    "augmentation": {"shift": 0},
}


def scores(folder, seed=0):
    """Of a policy trained here, on episodes that training never drew."""
    plan = RunPlan(
        TASKS["Lift"], "fast", resolve(TASKS["Lift"], "fast", SMALL | {"seed": seed}, "")
    )
    source, rounds = Collector(plan), []
    in_this_process = SimpleNamespace(
        pids=[os.getpid()],
        describe=lambda: (source.spec, source.state_size()),
        begin=lambda *asked: rounds.append(source.collect(*asked)),
        finish=rounds.pop,
    )
    prepare_process()
    with contextlib.closing(RunFolder(folder, plan.describe())) as run:
        trainer = Trainer(plan, run, in_this_process)
        for _ in range(plan.rounds):
            trainer.run_round()
        trainer.save()
    policy = load_policy(folder)
    source.env.horizon = STEPS
    played = [play(source.env, policy, "train", seed, until_success=False) for seed in range(8)]
    return {
        "mask": np.mean([each.mask_iou for each in played]),
        "concepts": np.mean([list(each.concept_error_mm.values()) for each in played]),
        "return": np.mean([each.total_reward for each in played]),
    }


def unlearned(scores):
    """Each bar lies between what training reaches with its loss and without."""
    bars = {
        "mask": scores["mask"] > 0.6,
        "concepts": scores["concepts"] < 65,
        "return": scores["return"] > 1.8,
    }
    return {name for name, is_passed in bars.items() if not is_passed}


def test_the_mask_the_concepts_and_the_return_are_all_learned(tmp_path):
    found = scores(tmp_path)
    assert not unlearned(found), found


@pytest.mark.parametrize(
    ("name", "lost"),
    [("mask_loss", "mask"), ("spatial_loss", "concepts"), ("critic_loss", "return")],
)
@pytest.mark.slow
def test_each_is_lost_with_its_loss(tmp_path, monkeypatch, name, lost):
    loss = getattr(Cggt, name)
    monkeypatch.setattr(Cggt, name, functools.wraps(loss)(lambda *given: 0 * loss(*given)))
    found = scores(tmp_path)
    assert lost in unlearned(found), found
