import numpy as np
import pytest
import torch

from policy_core import CggtError, Intrinsics, Pose, RobotState, load_policy
from policy_core.geometry.camera import D435I_COLOUR
from policy_core.io.checkpoint import Checkpoint
from policy_core.models.networks import Answer, Networks, PolicyNetworks
from policy_core.runtime.checks.episode import CallChecks
from policy_core.runtime.output import PolicyOutput
from policy_core.runtime.parts import NETWORKS, POLICIES, build_policy
from policy_core.runtime.policy import Policy
from policy_core.runtime.preprocessing import prepare
from policy_core.spec import Architecture


def frame(seed, shape=(84, 84)):
    rng = np.random.default_rng(seed)
    return rng.integers(0, 256, (*shape, 3), np.uint8), rng.uniform(0.4, 0.9, shape).astype("f4")


@pytest.fixture
def policy():
    return load_policy("Lift")


def test_output_contract(policy):
    out = policy.step(*frame(0))
    assert out.action.shape == (7,)
    assert out.action[:3].all()
    assert not out.action[3:6].any()
    assert out.mask.shape == (84, 84)
    assert 0 <= out.mask.min() <= out.mask.max() <= 1
    assert {name: xyz.shape for name, xyz in out.concepts.items()} == {
        "gripper": (3,),
        "cube": (3,),
    }


def test_action_is_repeated_while_perception_stays_fresh(policy):
    first, second, third = (policy.step(*frame(seed)) for seed in range(3))
    assert np.array_equal(first.action, second.action)
    assert not np.array_equal(first.mask, second.mask)
    assert not np.array_equal(first.action, third.action)
    policy.reset()
    assert np.array_equal(policy.step(*frame(0)).action, first.action)


def test_frame_stack_holds_only_the_frames_that_chose_actions(spec):
    policy = build_policy(
        PolicyNetworks(spec.model_copy(update={"architecture": Architecture(hidden=8)}))
    )

    def last_action(*seeds):
        policy.reset()
        return [policy.step(*frame(seed)) for seed in seeds][-1].action

    assert np.array_equal(last_action(0, 1, 2), last_action(0, 9, 2))
    assert not np.array_equal(last_action(0, 1, 2), last_action(9, 1, 2))


@pytest.mark.parametrize("hole", [np.nan, np.inf, -np.inf, -1.0])
@pytest.mark.parametrize("rows", [20, 84])
def test_every_kind_of_hole_reads_as_zero(policy, hole, rows):
    rgb, depth = frame(0)
    depth[:rows] = 0
    expected = policy.step(rgb, depth).action
    policy.reset()
    depth[:rows] = hole
    assert np.isfinite(expected).all()
    assert np.array_equal(policy.step(rgb, depth).action, expected)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda rgb, depth: (rgb, depth * 1000), "millimetres"),
        (lambda rgb, depth: (rgb, (depth * 1000).astype("u2")), "millimetres"),
        (lambda rgb, depth: (rgb.transpose(2, 0, 1), depth), "height x width x 3"),
        (lambda rgb, depth: (rgb[:64, :64], depth[:64, :64]), "trained on 84x84"),
        (lambda rgb, depth: (rgb, depth[:64]), "aligned"),
        (lambda rgb, depth: (rgb / 255, depth), "uint8"),
        (lambda rgb, depth: (rgb, depth, D435I_COLOUR), "intrinsics are for 424x240"),
        (
            lambda rgb, depth: (rgb, depth, [[400, 0, 42], [0, 400, 42], [0, 0, 1]]),
            "does not cover",
        ),
        (lambda rgb, depth: (rgb, depth, np.zeros(9)), "fx"),
        (lambda *images: (*images, None, np.eye(3)), "camera_pose must be 4x4"),
        (lambda *images: (*images, None, np.diag([1, 1, -1, 1])), "must hold a rotation"),
        (lambda *images: (*images, None, np.eye(4)), "from the checkpoint's camera"),
        (lambda *images: (*images, None, None, np.eye(4)), "must be a RobotState"),
        (lambda *images: (*images, None, None, RobotState(Pose(), 80)), "millimetres"),
        (lambda *images: (*images, None, None, RobotState(Pose(), 0, [0] * 6)), "joints must"),
    ],
)
def test_bad_frame_names_the_cause(policy, spoil, cause):
    with pytest.raises(CggtError, match=cause):
        policy.step(*spoil(*frame(0)))


@pytest.mark.parametrize(
    "live", [D435I_COLOUR, Intrinsics(width=640, height=480, fx=612, fy=600, cx=330, cy=245)]
)
def test_mapping_keeps_each_ray(spec, live):
    training = spec.camera.intrinsics(84)
    slant = np.array([0.5, 0.8, 1])
    depth = (live.rays() @ slant).astype("f4")
    mapped = prepare(np.zeros((*depth.shape, 3), "u1"), depth, training, live)
    assert np.abs(mapped.depth_mm / 1000 - training.rays() @ slant).max() < 0.003


def test_a_fixed_view_answers_alike_when_it_is_told_more(policy):
    expected, pose = policy.step(*frame(0)).action, policy.spec.camera.optical_pose
    matrix = np.block([[pose.rotation, pose.position[:, None] + 0.005], [0, 0, 0, 1]])
    policy.reset(target=(0, 0, 0.8))
    out = policy.step(*frame(0), camera_pose=matrix, robot=RobotState(np.eye(4), 0.08, [0] * 7))
    assert np.array_equal(out.action, expected)


@pytest.mark.parametrize(
    ("task", "grippers"), [("Lift", [6]), ("TwoArmLift", [6, 13]), ("TwoArmPegInHole", [])]
)
@pytest.mark.parametrize("steps_before", [0, 1, 2])
def test_a_doubted_answer_moves_no_arm_and_keeps_each_grip(task, grippers, steps_before):
    policy, (rgb, depth) = load_policy(task), frame(0)
    expected = np.zeros(policy.spec.action_size)
    for _ in range(steps_before):
        out = policy.step(rgb, depth)
        assert out.doubt is None and out.action[:3].all() and out.action[grippers].all()
        expected[grippers] = out.action[grippers]
    for _ in range(3):
        out = policy.step(rgb, depth * 0)
        assert "no readings" in out.doubt
        assert np.array_equal(out.action, expected)
    policy.overrule(np.ones(len(policy.spec.free_actions), "f4"))
    assert np.array_equal(policy.hold(), expected)


def test_the_arm_moves_again_when_the_doubt_has_passed(policy):
    rgb, depth = frame(0)
    assert policy.step(rgb, depth * 0).doubt
    policy.hold()
    out = policy.step(rgb, depth)
    assert out.doubt is None and out.action[:3].all()


def test_networks_in_training_act_on_every_frame(policy):
    learner, (rgb, depth) = build_policy(policy.networks), frame(0)
    out = learner.step(rgb, depth * 0)
    assert out.doubt is None and out.action[:3].all()


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_an_answer_that_is_not_finite_is_doubted_and_still(policy, value):
    grip = policy.step(*frame(0)).action[6]
    policy.hold()
    policy.networks.decision[0].weight.data[:] = value
    out = policy.step(*frame(0))
    assert "NaN or infinity" in out.doubt
    assert out.action.tolist() == policy.hold().tolist() == [0] * 6 + [grip]


class FromTheHand(Policy):
    check_cell = None

    def _begin(self, target, place):
        self.target = target
        return CallChecks(self.spec, self._hand, self._caller, self.spec.camera.optical_pose)

    def _respond(self, observation):
        hand = observation.robot.grip_pose.position
        answer = self._infer(self.target - hand)
        concepts = {"it": hand + answer["concepts"][0]}
        return PolicyOutput(answer["action"], answer["mask"], concepts, None)


class Reach(Networks):
    def sense(self, frame):
        return {"offset": torch.tensor(frame).float()}

    def forward(self, offset, past_actions):
        return Answer(torch.ones(1, 1, 1), offset, offset[:, -1])


def test_a_checkpoint_names_its_view_and_networks(spec, monkeypatch, tmp_path):
    parts = {"view": "hand", "networks": "reach", "concepts": ("it",), "free_actions": (0, 1, 2)}
    networks = Reach(spec.model_copy(update=parts))
    weights = {name: value.numpy() for name, value in networks.state_dict().items()}
    Checkpoint(networks.spec, weights, {}).write(tmp_path / "p")
    with pytest.raises(CggtError, match="unknown networks 'reach'"):
        load_policy(tmp_path / "p")
    monkeypatch.setitem(POLICIES, "hand", f"{__name__}:FromTheHand")
    monkeypatch.setitem(NETWORKS, "reach", f"{__name__}:Reach")
    policy = load_policy(tmp_path / "p")
    policy.reset(target=(0.1, 0.2, 0.8))
    out = policy.step(*frame(0), robot=RobotState(Pose(np.array([0, 0, 1.0])), 0.08))
    assert out.action[:3] == pytest.approx([0.1, 0.2, -0.2])
    assert out.concepts["it"] == pytest.approx([0.1, 0.2, 0.8])
