"""The nuts' training reward, beside robosuite's."""

import numpy as np
import pytest

from sim_training.envs.env import TaskEnv
from sim_training.tasks.motions import SHUT, UP, body_pose, is_grasping, move


@pytest.fixture(params=["NutAssemblyRound", "NutAssemblySquare"])
def env(request):
    env = TaskEnv(request.param)
    env.begin(1)
    return env


def rewards(env, action):
    """robosuite's, and the one for training."""
    stock = env.advance(action).reward
    return stock, env.scene.training_reward(stock)


def nut_of(env):
    return env.scene.env.nuts[env.scene.env.nut_id]


def test_neither_the_unused_nut_as_it_falls_nor_a_touch_is_paid_for(env, monkeypatch):
    monkeypatch.setattr(env.scene.env, "_check_grasp", lambda **_: True)
    for _ in range(5):
        stock, trained = rewards(env, np.zeros(7))
    assert trained < 0.05 and stock >= 0.5  # A grasp earns 0.35, and a whole lift 0.5.
    assert not env.is_solved


def test_a_lift_pays_from_its_first_centimetres_and_less_once_it_is_too_high(env):
    while not is_grasping(env.scene, nut_of(env)):
        env.advance(env.task.teacher(env.scene))
        assert env.steps < 150
    paid = {}
    for _ in range(120):
        both = rewards(env, move(env.scene, 0.015 * UP, SHUT))
        height = body_pose(env.scene, nut_of(env).root_body).position[2] - 0.82
        paid.setdefault(int(height * 20) * 5, both)
    stock, trained = np.transpose([paid[centimetres] for centimetres in (0, 5, 15, 30)])
    assert stock[1] - stock[0] < 0.01 and stock[3] > stock[2]
    assert trained[0] >= 0.35 and trained[1] - trained[0] > 0.04
    assert trained[3] < trained[1] < trained[2]


def test_success_earns_the_same_in_both(env):
    while not env.is_solved:
        both = rewards(env, env.task.teacher(env.scene))
        assert env.steps < 300
    assert both == (1, 1)
