"""Generated household objects, the heaps that they lie in, and what Pick learns from them."""

import json

import numpy as np
import pytest
import trimesh
from scipy.spatial import ConvexHull
from trimesh.transformations import rotation_matrix

from benchmarks import pick_doubts
from policy_core.geometry.hand import Hand
from policy_core.geometry.pose import Pose
from policy_core.pick.terms import HEAVIEST, POINTING_DOWN, Kind
from sim_training.cli import main as cggt
from sim_training.pick.batches import augment_pictures
from sim_training.pick.objects import heaps, household, shapes
from sim_training.pick.objects.rigid import RigidObject
from sim_training.pick.synthetic.pictures import Studio
from sim_training.pick.synthetic.prints import any_prints
from sim_training.pick.synthetic.trials import Trials


def box(sizes, at=(0, 0, 0)):
    return heaps.Laid(RigidObject.of_solids("box", [shapes.box(sizes)]), Pose(np.array(at, float)))


def test_generated_objects_span_the_sizes_and_weights_that_pick_takes():
    rng = np.random.default_rng(0)
    objects = [household.generate(rng) for _ in range(250)]
    heights = [each.height for each in objects]
    masses = [
        np.dot(each.densities, [ConvexHull(s).volume for s in each.solids]) for each in objects
    ]
    assert min(heights) < 0.008 and 0.25 < max(heights) <= 0.3001
    assert min(masses) < 0.01 and 1 < max(masses) <= HEAVIEST + 1e-6
    assert {each.name for each in objects} >= {"mug", "bowl", "hammer", "scissors", "spoon"}


@pytest.mark.parametrize(
    ("others", "grasp", "opening", "result"),
    [
        ([], (0, 0, 0.03), 0.08, (True, True)),
        ([], (0, 0.06, 0.03), 0.08, (False, False)),
        ([box((0.03, 0.1, 0.06), (0.056, 0, 0))], (0, 0, 0.03), 0.08, (False, False)),
        ([box((0.03, 0.1, 0.05), (0.066, 0, 0))], (0, 0, 0.035), 0.048, (True, True)),
        ([box((0.025, 0.02, 0.02), (0, 0, 0.0505))], (0, 0, 0.045), 0.08, (False, False)),
    ],
    ids=["good", "on air", "on a neighbour", "narrowed beside it", "with a rider"],
)
def test_a_trial_holds_only_if_the_object_alone_comes_up(others, grasp, opening, result):
    trials = Trials([box((0.03, 0.04, 0.05)), *others], np.random.default_rng(3))
    assert trials.is_steady
    assert trials.run(0, Pose(np.array(grasp), POINTING_DOWN), opening) == result


def test_a_pictures_labels_fit_its_depth_when_it_is_mirrored_too():
    rng, at = np.random.default_rng(0), (0.03, -0.02, 0)
    studio, patterns = Studio([box((0.05, 0.05, 0.06), at)], rng), any_prints(12, rng)
    samples = [studio.sample(patterns) for _ in range(8)]
    batch = {name: np.array([each[name] for each in samples]) for name in samples[0]}
    augment_pictures(batch, rng)
    for labels, (x, _, _, foot, kind) in zip(batch["labels"], batch["objects"][:, 1], strict=True):
        assert (np.nonzero(labels)[1].mean() - 47.5) * 0.0033 == pytest.approx(x, abs=0.008)
        assert (foot, kind) == (0, Kind.OBJECT)


@pytest.mark.parametrize("scene", ["household", "bin"])
def test_evaluate_lifts_from_a_heap_and_counts_failures_by_stage(scene, capsys):
    assert (
        cggt(["evaluate", "Pick", "--scene", scene, "--episodes", "3", "--seed", "2000", "--json"])
        == 0
    )
    report = json.loads(capsys.readouterr().out)
    result = report["looks"]["deploy"]
    assert report["scene"] == scene and result["successes"] >= 1
    assert sum(result["failures_by_stage"].values()) == 3 - result["successes"]


def test_a_lying_pen_is_not_dropped(tmp_path, capsys):
    pen = trimesh.creation.cylinder(0.0085, 0.125, transform=rotation_matrix(np.pi / 2, (1, 0, 0)))
    pen.export(file := tmp_path / "pen.stl")
    flags = ["--things", str(file), "--goal", "place", "--episodes", "3", "--seed", "12", "--json"]
    assert cggt(["evaluate", "Pick", *flags]) == 0
    assert json.loads(capsys.readouterr().out)["looks"]["deploy"]["successes"] == 3


def test_pick_is_judged_on_raw_depth_and_with_the_real_fingers():
    env = pick_doubts.make_env()
    for seed in range(2000, 2004):
        env.begin(seed)
        assert (env.frame().depth == 0).mean() > env.rig.sensor.hole_share
    scene = env.scene
    finger = scene.model.geom("gripper0_right_finger1_collision")
    mesh, placed = scene.model.mesh(finger.dataid[0]), scene.data.geom(finger.id)
    corners = scene.model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]]
    in_grip = scene.grip_pose().inverse() @ Pose(placed.xpos, placed.xmat.reshape(3, 3))
    assert in_grip.apply(corners)[:, 2].max() == pytest.approx(Hand.fingertip_reach, abs=0.001)
    pad = (
        scene.grip_pose()
        .inverse()
        .apply(scene.data.geom("gripper0_right_finger1_pad_collision").xpos)
    )
    assert pad[2] == pytest.approx(-Hand().grip_in_end_effector.position[2], abs=0.001)
