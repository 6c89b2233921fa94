from dataclasses import replace

import mujoco
import numpy as np
import pytest

from policy_core import load_policy
from policy_core.runtime.plausibility import KeypointPlausibility
from sim_training import TASKS, RunPlan, TaskEnv, resolve
from sim_training.collect.collector import Collector
from sim_training.evaluation.evaluator import env_for, play
from sim_training.evaluation.runner import summarise
from sim_training.evaluation.scripts import play_teacher
from sim_training.randomisation import LOOKS
from sim_training.randomisation.clutter import Clutter, shapes
from sim_training.runs.trainer import weights_of
from sim_training.simulator.scene import ELLIPSOIDS


@pytest.fixture(scope="module")
def env():
    return TaskEnv(replace(TASKS["Lift"], things=(shapes(),)), spawn=0.1)


def standing(obstacles, model):
    return [geom for geom in obstacles.geoms(model) if model.geom_pos[geom, 2] > 0]


def touches(env, obstacles):
    return np.isin(env.scene.data.contact.geom, obstacles.geoms(env.scene.model)).any()


def test_training_has_things_beside_the_target_and_none_of_evaluations_shape(env):
    env.reset(seed=0)
    model, rng, kinds, gaps = env.scene.model, np.random.default_rng(0), set(), []
    clutter = Clutter(env.scene, env.camera)
    for _ in range(40):
        clutter.scatter(6, rng)
        geoms = standing(shapes(), model)
        kinds |= {mujoco.mjtGeom(kind).name for kind in model.geom_type[geoms]}
        gaps.append(
            np.linalg.norm(
                (model.geom_pos[geoms] - env.scene.data.body("cube_main").xpos)[:, :2], axis=1
            ).min()
        )
        assert not touches(env, shapes())
    clutter.clear()
    assert kinds == {"mjGEOM_BOX", "mjGEOM_CYLINDER", "mjGEOM_CAPSULE"}
    assert np.median(gaps) < 0.1


@pytest.mark.parametrize("simulator", ["fast", "stock"])
def test_clutter_stops_the_hand(simulator):
    env = TaskEnv("Lift", "clutter", simulator)
    env.reset(seed=0)
    model = env.scene.model
    under_the_hand = env.scene.grip_pose().position * (1, 1, 0) + (0, 0, 0.9)
    ELLIPSOIDS.put(model, standing(ELLIPSOIDS, model)[0], (0.04, 0.04, 0.04), under_the_hand)
    for _ in range(25):
        env.advance(np.array([0, 0, -0.5, 0, 0, 0, -1]))
    assert touches(env, ELLIPSOIDS) and env.scene.grip_pose().position[2] > 0.89


def test_the_teacher_keeps_clear_of_what_training_stands_about(env):
    clutter, rng, bumps = Clutter(env.scene, env.camera), np.random.default_rng(0), []

    def stand_anew():
        bumps.append(touches(env, shapes()))
        clutter.scatter(8, rng)

    env.after_step = stand_anew
    settings = resolve(env.task, "fast", {}, "test")
    successes = [play_teacher(env, LOOKS["train"], seed, settings).success for seed in range(3)]
    env.after_step = lambda: None
    clutter.clear()
    assert all(successes) and np.mean(bumps) < 0.03


def test_an_episode_is_the_same_whichever_others_its_process_played():
    task, short = TASKS["Stack"], {"episode_steps": 16, "episodes_per_round": 3, "clutter_share": 1}
    collector = Collector(
        RunPlan(task, "fast", resolve(task, "fast", {"collection": short}, "test"))
    )
    weights = weights_of(collector.policy.networks)
    [alone], [*_, last] = collector.collect_some(0, weights, [2]), collector.collect(0, weights)
    assert all(np.array_equal(alone[name], last[name]) for name in last)
    cube = last["concepts"][:, 1, :2]
    assert np.linalg.norm(np.diff(cube, axis=0), axis=1).max() > 0.03  # It was laid anew.


@pytest.mark.parametrize("task", ["Lift", "PickPlaceCan"])
def test_a_shipped_policy_works_in_clutter(task):
    policy = load_policy(task)
    env = env_for(policy.spec)
    results = [play(env, policy, "clutter", seed, until_success=True) for seed in range(3)]
    assert sum(result.success for result in results) >= 2


def test_a_policy_doubts_a_cube_that_is_not_there_and_not_one_that_is():
    policy, env = load_policy("Lift"), TaskEnv("Lift", spawn=0.1)

    def doubts(seed, is_there):
        env.reset(seed=seed)
        policy.reset()
        env.scene.data.joint("cube_joint0").qpos[1] += 0 if is_there else 2
        seen, found = env.step(np.zeros(7))[0], set()
        for _ in range(60 if is_there else 10):
            out = policy.step(seen["rgb"], seen["depth"])
            seen = env.step(out.action)[0]
            found.add(out.doubt)
        return found - {None}

    for seed in range(3):
        assert not doubts(seed, is_there=True)
        assert any("shows no cube" in doubt for doubt in doubts(seed, is_there=False))


def test_an_evaluation_ends_at_a_doubt():
    policy, env = load_policy("Lift"), TaskEnv("Lift", spawn=0.1)
    results = [play(env, policy, "train", 0, until_success=True)]

    def take_the_cube():
        env.scene.data.joint("cube_joint0").qpos[1] = 2

    env.after_step = take_the_cube
    results.append(play(env, policy, "train", 1, until_success=True))
    assert summarise(results, until_success=True)["doubted_seeds"] == [1]
    assert "shows no cube" in results[1].doubt
    assert (results[1].success, results[1].steps) == (False, 6)


@pytest.mark.parametrize(
    ("task", "far"), [("NutAssemblyRound", "peg2"), ("PickPlaceCan", "VisualCan_main")]
)
def test_a_cell_has_everything_within_easy_reach_and_robosuites_scene_stays(task, far):
    env = TaskEnv(task)
    scene = env.scene

    def reach():
        return np.linalg.norm((scene.data.body(far).xpos - scene.data.xpos[scene.arms[0].base])[:2])

    env.reset(seed=0)
    stock, home = reach(), scene.grip_pose()
    scene.stand_in_cell(0.0)
    assert reach() < 0.75 < stock
    assert scene.grip_pose().distance_to(home)[0] < 1e-3
    env.reset(seed=0)
    assert reach() == stock


def test_a_covered_concept_is_doubted_only_if_it_was_never_seen():
    spec = load_policy("Lift").spec
    camera, side = spec.camera.optical_pose, (spec.image_size,) * 2
    concepts = np.tile(camera.position + 0.6 * camera.rotation[:, 2], (2, 1))

    def doubts(*millimetres):
        grounding = KeypointPlausibility(spec, {"cube": 0.04})
        frames = [np.full(side, each) for each in millimetres]
        return [grounding.doubt(concepts, np.ones(side), each, True) for each in frames][-1]

    assert not doubts(600, 450, 450, 450)
    assert doubts(450, 450, 450) and doubts(600, 750, 750, 750)


@pytest.mark.parametrize("task", ["Lift", "NutAssemblySquare"])
def test_a_room_deeper_than_robosuites_does_not_move_the_concepts(task):
    policy, (seen, _) = load_policy(task), TaskEnv(task).reset(seed=0)
    usual = policy.step(seen["rgb"], seen["depth"]).concepts
    policy.reset()
    deep = policy.step(seen["rgb"], np.where(seen["depth"] > 2, 9, seen["depth"])).concepts
    assert max(np.linalg.norm(deep[name] - usual[name]) for name in usual) < 0.004
