import dataclasses

import numpy as np
import pytest
from PIL import Image

from sim_training.envs.env import TaskEnv
from sim_training.evaluation.evaluator import env_for
from sim_training.randomisation import LOOKS
from sim_training.randomisation.textures import POOLS, draw_texture


@pytest.fixture(scope="module")
def fast():
    return TaskEnv("Lift")


@pytest.fixture(scope="module")
def stock():
    return TaskEnv("Lift", simulator="stock")


def see(env, look, seed=0):
    return env.reset(seed=seed, options={"look": look})[0]


def difference(first, second):
    return np.abs(first["rgb"].astype(int) - second["rgb"]).mean(2)


@pytest.mark.parametrize("look", POOLS)
def test_a_mode_changes_colour_alone_and_alike_in_both_simulators(fast, stock, look):
    plain, ours, theirs = see(fast, "train"), see(fast, look), see(stock, look)
    assert all(np.array_equal(plain[key], ours[key]) for key in ("depth", "mask", "concepts"))
    assert difference(ours, theirs).mean() < 25 < 50 < difference(ours, plain).mean()


@pytest.mark.parametrize("look", POOLS)
def test_a_mode_has_ten_fixed_scenes_under_fresh_noise(fast, look):
    def averaged(first_seed):
        seeds = range(first_seed, first_seed + 80, 10)
        return {"rgb": np.mean([see(fast, look, seed)["rgb"] for seed in seeds], 0)}

    first, again, other = map(averaged, (3, 103, 4))
    assert 1 < np.median(difference(first, again)) < 15 < np.median(difference(first, other))


def test_what_moves_in_each_mode(fast):
    changed = {}
    for look in POOLS:
        before = see(fast, look)
        fast.steps = 40
        changed[look] = difference(before, fast.observe()) > 10
    assert not changed["easy"].any()
    assert changed["medium"][40:].mean() > 0.1
    assert changed["hard"][:15, :15].mean() > 0.3 > changed["medium"][:15, :15].mean()


def test_flat_gives_every_body_one_colour_and_leaves_depth_alone(fast):
    plain, flat, model = see(fast, "train"), see(fast, "flat"), fast.scene.model
    shown = np.flatnonzero((model.geom_group == 1) & (model.geom_rgba[:, 3] == 1))
    colours = {(model.geom_bodyid[geom], *model.geom_rgba[geom]) for geom in shown}
    assert len(colours) == len(set(model.geom_bodyid[shown])) > 10
    assert (model.geom_matid[shown] == -1).all() and np.array_equal(plain["depth"], flat["depth"])


def test_only_medium_recolours_the_arm(fast):
    plain, model = see(fast, "train"), fast.scene.model
    arm = np.isin(model.geom_bodyid, fast.scene.arms[0].bodies)
    stock_colours = model.geom_rgba[arm]
    for look in POOLS:
        see(fast, look)
        assert np.array_equal(model.geom_rgba[arm], stock_colours) == (look != "medium")
    assert np.array_equal(see(fast, "train")["rgb"], plain["rgb"])


def test_clutter_changes_depth_in_both_simulators_and_moves_nothing(fast, stock):
    plain, ours, theirs = see(fast, "train"), see(fast, "clutter"), see(stock, "clutter")
    nearer, also_nearer = (seen["depth"] < plain["depth"] - 0.01 for seen in (ours, theirs))
    assert nearer.mean() > 0.02 and also_nearer[nearer].mean() > 0.85
    assert np.array_equal(plain["concepts"], ours["concepts"])


def test_a_folders_images_are_dealt_to_the_modes(fast, tmp_path):
    for index, colour in enumerate(("red", "lime", "blue")):
        Image.new("RGB", (9, 5), colour).save(tmp_path / f"{index} é.PNG")
    for channel, pool in enumerate(POOLS):
        assert draw_texture(pool, tmp_path, np.random.default_rng(0), 4)[0, 0, channel] == 255
        seen = see(fast, dataclasses.replace(LOOKS[pool], texture_folder=tmp_path))
        assert seen["rgb"][50:].mean((0, 1)).argmax() == channel


def test_clutter_lies_alike_whichever_concepts_a_policy_has(spec):
    def depth(concepts):
        env = env_for(spec.model_copy(update={"concepts": concepts}))
        return env.reset(seed=0, options={"look": "clutter"})[0]["depth"]

    own = depth(spec.concepts)
    for concepts in ((), ("cube",), (*spec.concepts, "base", "elbow", "wrist")):
        assert np.array_equal(depth(concepts), own)
