import mujoco
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from policy_core import CggtError
from sim_training.envs.env import TaskEnv
from sim_training.evaluation.scripts import play_teacher
from sim_training.randomisation import LOOKS
from sim_training.runs.resolution import resolve
from sim_training.tasks import TASKS
from sim_training.tasks.lift import lift


def assert_same_picture(fast, stock):
    ours, theirs = fast.observe(), stock.observe()
    assert ours["mask"].sum() > 50
    assert (ours["mask"] & theirs["mask"]).sum() / (ours["mask"] | theirs["mask"]).sum() >= 0.9
    assert np.median(np.abs(ours["depth"] - theirs["depth"])) < 0.003
    return np.abs(ours["rgb"].astype(int) - theirs["rgb"]).mean()


@pytest.fixture(scope="module")
def pair():
    return TaskEnv("lift", spawn=0.1), TaskEnv("Lift", simulator="stock", spawn=0.1)


@pytest.mark.parametrize("task", TASKS)
def test_a_task_matches_stock_and_its_teacher_solves_it(task):
    fast, stock = TaskEnv(task), TaskEnv(task, simulator="stock")
    for env in (fast, stock):
        env.reset(seed=3)
    assert_same_picture(fast, stock)
    phases = np.random.default_rng(0).uniform(0, 6, fast.action_space.shape)
    start, furthest = fast.scene.grip_pose(), 0
    for step in range(100):
        action = 0.25 * np.sin(step / 4 + phases)
        assert fast.advance(action).reward == pytest.approx(stock.advance(action).reward, abs=1e-4)
        for arm in range(fast.task.arms):
            assert fast.scene.grip_pose(arm).distance_to(stock.scene.grip_pose(arm))[0] < 0.001
        furthest = max(furthest, start.distance_to(fast.scene.grip_pose())[0])
    assert furthest > 0.015
    settings = resolve(fast.task, "fast", {}, "test")
    assert play_teacher(fast, LOOKS["train"], 3, settings).success


@pytest.mark.parametrize("look", ["train", "deploy"])
def test_reward_and_success_match_stock_through_a_grasp(pair, look):
    fast, stock = pair
    for env in pair:
        env.reset(seed=1, options={"look": look})
    for _ in range(120):
        action = lift(fast.scene)
        ours, theirs = fast.advance(action), stock.advance(action)
        assert ours.reward == pytest.approx(theirs.reward, abs=1e-3)
        assert ours.succeeded == theirs.succeeded
    assert ours.succeeded
    assert assert_same_picture(fast, stock) < 10


def test_success_needs_ten_steps_in_a_row(pair):
    env, lifted = pair[0], 0
    env.reset(seed=2)
    while not (outcome := env.advance(lift(env.scene))).succeeded:
        lifted += outcome.reward == 1
        assert env.steps < 200
    assert lifted == 9


def test_repainting_changes_every_surface_and_no_depth(pair):
    for env in pair:
        plain, _ = env.reset(seed=5)
        painted, _ = env.reset(seed=5, options={"look": "repainted"})
        changed = np.abs(plain["rgb"].astype(int) - painted["rgb"]).max(2) > 20
        assert np.array_equal(plain["depth"], painted["depth"])
        assert min(changed[plain["mask"] == kept].mean() for kept in (0, 1)) > 0.85


def test_an_episode_depends_on_its_seed_alone(pair):
    env = pair[0]

    def play(seed, look):
        env.reset(seed=seed, options={"look": look})
        return [env.step(np.full(7, 0.2))[0] for _ in range(8)][-1]

    for look, between in (("deploy", "repainted"), ("train", "deploy")):
        first, other, again = play(7, look), play(8, between), play(7, look)
        assert all(np.array_equal(first[key], again[key]) for key in first)
        assert not np.array_equal(first["depth"], other["depth"])


def test_deploy_moves_the_base_and_not_the_gripper(pair):
    env, heights = pair[0], []
    for seed in range(30):
        plain, _ = env.reset(seed=seed)
        deployed, _ = env.reset(seed=seed, options={"look": "deploy"})
        assert deployed["concepts"] == pytest.approx(plain["concepts"], abs=1e-4)
        heights.append(env.scene.data.xpos[env.scene.arms[0].base, 2] - 0.8)
    assert 0 <= min(heights) < 0.03
    assert 0.08 < max(heights) <= 0.112


def test_a_hard_contact_ends_a_deploy_episode_as_a_failure(pair):
    env = pair[0]
    env.reset(seed=0, options={"look": "deploy"})
    env.scene.data.xfrc_applied[env.scene.arms[0].bodies[6], 0] = 40
    _, _, terminated, _, info = env.step(np.zeros(7))
    assert terminated
    assert not info["success"]


def test_it_is_a_gymnasium_env(pair):
    check_env(pair[0], skip_render_check=True)
    with pytest.raises(CggtError, match="7 finite numbers"):
        pair[0].step(np.zeros(4))


def test_a_kept_backdrop_is_drawn_anew_when_something_fixed_moves(pair):
    env = pair[0]
    before, _ = env.reset(seed=0)
    model, data = env.scene.model, env.scene.data
    model.body("table").pos[2] -= 0.05
    mujoco.mj_forward(model, data)
    moved = env.observe()
    model.body("table").pos[2] += 0.05
    assert (moved["depth"][-1] > before["depth"][-1] + 0.04).all()


def test_contacts_are_checked_as_robosuite_checks_them():
    env, agreed = TaskEnv("Lift"), set()
    env.reset(seed=0)
    own, hand = env.scene.env, env.scene.arms[0].gripper
    for _ in range(60):
        env.advance(env.task.teacher(env.scene))
        for pair in ((own.cube, hand), ("table_collision", own.cube), (hand.contact_geoms,)):
            agreed.add((own.check_contact(*pair), type(own).check_contact(own, *pair)))
    assert agreed == {(True, True), (False, False)}
