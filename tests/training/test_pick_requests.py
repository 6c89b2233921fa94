"""What Pick can be asked beyond a point: a region, the object in its hand, and words."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.pick_runs import run
from policy_core import CggtError, Pose, Reason, Region, load_policy
from policy_core.geometry.pose import yawed
from policy_core.io.cell_camera import aimed
from policy_core.pick.request import HELD, Anything
from policy_core.pick.terms import MODEL_VARIABLE
from sim_training.envs.free_rig import FreeRig
from sim_training.pick.env import pick_env
from sim_training.pick.objects import household, shapes
from sim_training.pick.objects.rigid import RigidObject
from sim_training.pick.objects.tabletop import ArrangedTabletop
from sim_training.pick.task import PICK

TRAY = Region.box((-0.14, -0.26), (0.1, -0.08), 0.8).model_copy(update={"rim": 0.83})
SPOTS = [(-0.1, 0.06), (0.04, 0.08), (-0.04, 0.2)]


def env_of(objects, *more):
    laid = [
        (item, Pose(np.array([*at, 0.8]), yawed(0.4)))
        for item, at in zip(objects, SPOTS, strict=False)
    ]
    rig = FreeRig()
    rig.cameras = [aimed((0.5, 0.35, 1.4), (-0.04, 0, 0.82))]
    return pick_env(replace(PICK, things=(ArrangedTabletop([*laid, *more]),)), rig)


@pytest.fixture(scope="module")
def env():
    solids = [shapes.box((0.04, 0.06, 0.03)), shapes.cylinder(0.045, 0.06), shapes.box((0.03,) * 3)]
    tray = household.bin_of((0.12, 0.09), 0.03), Pose(TRAY.middle)
    return env_of([RigidObject.of_solids("part", [each]) for each in solids], tray)


@pytest.fixture
def policy(env):
    env.begin(3000)
    return load_policy("Pick")


def feet(env):
    poses = env.scenario.table.poses(env.scene.data)
    return np.array([poses[index].position for index in range(3)])


def carry_out(env, policy, target, place=None):
    env.steps = 0
    policy.reset(target, place)
    return run(env, policy)


def look(env, policy, target, place=None):
    policy.reset(target, place)
    return [policy.answer(env.frame()) for _ in range(10)][-1]


def test_every_object_goes_into_a_tray_and_none_is_taken_out_again(env, policy):
    wanted = Anything(outside=(TRAY,))
    results = [carry_out(env, policy, wanted, TRAY) for _ in range(4)]
    assert [(each.is_done, each.reason) for each in results] == [
        *[(True, None)] * 3,
        (False, Reason.TABLE_EMPTY),
    ]
    assert (TRAY.outside(feet(env)) < -0.01).all()
    assert feet(env)[:, 2] == pytest.approx(0.802, abs=0.003)
    assert max(each.newtons for each in results) < 25


def test_only_objects_within_a_region_are_candidates_and_the_tray_is_no_object(env, policy):
    out = look(env, policy, Anything(within=(Region.around((*SPOTS[0], 0.8), 0.05),)))
    [chosen] = (each for each in out.objects if each.is_selected)
    assert (out.doubt, len(out.objects)) == (None, 3)
    assert chosen.position[:2] == pytest.approx(SPOTS[0], abs=0.01)
    assert chosen.outline.outside(chosen.point) < 0
    assert out.fixtures and all(TRAY.outside(each.point) < 0.015 for each in out.fixtures)


@pytest.mark.parametrize(
    "region",
    [Region.around((0.08, 0.2, 0.8), 0.015), Region.around((*SPOTS[1], 0.8), 0.05)],
    ids=["too small", "occupied"],
)
def test_a_region_without_room_is_refused(env, policy, region):
    assert look(env, policy, (*SPOTS[0], 0.83), region).reason is Reason.PLACE_FULL


@pytest.mark.parametrize(("half_width", "reason"), [(0.036, Reason.PLACE_NO_ROOM), (0.07, None)])
def test_no_wall_may_stand_between_the_fingers_as_they_open(half_width, reason):
    """The open fingers would straddle the narrow tray, but the closed ones land on its walls."""
    bar = RigidObject.of_solids("bar", [shapes.box((0.11, 0.036, 0.03))])
    place = Pose(np.array([-0.02, -0.15, 0.8]), yawed(0.4))
    env = env_of([bar], (household.bin_of((0.1, half_width), 0.02, wall=0.004), place))
    env.begin(3000)
    assert look(env, load_policy("Pick"), (*SPOTS[0], 0.83), place.position).reason is reason


def test_a_lifted_object_is_placed_by_a_later_request(env, policy):
    out = look(env, policy, HELD, (0.08, 0.2, 0.8))
    assert (out.reason, out.is_planning) == (Reason.NOT_HELD, False)
    assert carry_out(env, policy, (*SPOTS[0], 0.83)).is_done
    refused = look(env, policy, HELD, (*SPOTS[1], 0.8))
    assert refused.reason is Reason.PLACE_OCCUPIED and refused.action[6] >= 0
    result = carry_out(env, policy, HELD, (0.08, 0.2, 0.8))
    assert (result.is_done, result.reason) == (True, None)
    assert feet(env)[0] == pytest.approx((0.08, 0.2, 0.8), abs=0.012)
    assert look(env, policy, HELD, (*SPOTS[0], 0.8)).reason is Reason.NOT_HELD


@pytest.mark.parametrize(
    ("target", "place", "cause"),
    [
        (" ", None, "1 to 100 characters"),
        ("a" * 101, None, "1 to 100 characters"),
        (HELD, None, "needs a place"),
        ("anything", Region.around((0, 0, 0.8), 0.4), "0.6 m across"),
        ("anything", Region.around((0.5, 0, 0), 0.1), "not in the base frame"),
    ],
)
def test_a_bad_request_is_refused_and_leaves_no_target(env, policy, target, place, cause):
    policy.reset("anything")
    with pytest.raises(CggtError, match=cause):
        policy.reset(target, place)
    with pytest.raises(CggtError, match="needs a target"):
        policy.answer(env.frame())


def test_without_the_language_model_it_says_what_to_install(env, policy, monkeypatch, tmp_path):
    monkeypatch.setenv(MODEL_VARIABLE, str(tmp_path))
    out = look(env, policy, "the block")
    assert out.reason is Reason.NO_LANGUAGE_MODEL and "pip install '.[words]'" in out.doubt


def test_words_choose_one_object_and_refuse_none_or_two():
    mug, ball = (household.generate(np.random.default_rng(3), 1, each) for each in ("mug", "fruit"))
    policy, env = load_policy("Pick"), env_of([mug, ball])
    env.begin(3000)
    out = look(env, policy, "the mug")
    [chosen] = (each for each in out.objects if each.is_selected)
    assert out.doubt is None and chosen.outline.outside(SPOTS[0]) < 0
    assert look(env, policy, "the giraffe").reason is Reason.NO_MATCH
    env = env_of([mug, mug])
    env.begin(3000)
    out = look(env, policy, "the mug")
    named = sorted(each.position[0] for each in out.objects if each.reason is Reason.AMBIGUOUS)
    assert (out.reason, named) == (Reason.AMBIGUOUS, pytest.approx([-0.1, 0.04], abs=0.03))
