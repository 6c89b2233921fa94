import pickle
import subprocess
import sys

import numpy as np
import pytest
import safetensors.numpy

from policy_core import CggtError, load_policy
from policy_core.io.checkpoint import FORMAT, VERSION, Checkpoint, locate, write_tensors
from policy_core.models.networks import PolicyNetworks
from policy_core.spec import Architecture
from sim_training import TASKS, env_for

SHIPPED = locate("Lift")


def test_round_trip_by_file_and_by_run_folder(tmp_path):
    shipped = Checkpoint.read("lIfT")
    shipped.write(tmp_path / "policy.safetensors")
    again = Checkpoint.read(tmp_path)
    assert (again.spec, again.training) == (shipped.spec, shipped.training)
    assert all(np.array_equal(again.weights[name], w) for name, w in shipped.weights.items())
    with safetensors.safe_open(tmp_path / "policy.safetensors", "numpy") as file:
        assert file.metadata()["format_version"] == str(VERSION)


def test_shipped_checkpoint_is_small_and_says_how_it_was_trained():
    assert SHIPPED.stat().st_size <= 3_000_000
    assert Checkpoint.read("Lift").training["departures_from_paper"]["teacher"] == "scripted"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "truncated"),
        (SHIPPED.read_bytes()[:100], "truncated"),
        (SHIPPED.read_bytes()[:-1], "truncated"),
        (pickle.dumps({"weights": [1, 2, 3]}), "never unpickles"),
        (b"just some text, and more of it", "not a safetensors file"),
        (safetensors.numpy.save({"w": np.ones(3)}), "not a cggt-policy checkpoint"),
    ],
    ids=["empty", "header", "last byte", "pickle", "text", "foreign"],
)
def test_bad_file_names_the_cause(tmp_path, content, cause):
    (tmp_path / "bad").write_bytes(content)
    with pytest.raises(CggtError, match=cause):
        load_policy(tmp_path / "bad")


def test_newer_version_is_refused(tmp_path):
    write_tensors(tmp_path / "new", FORMAT, VERSION + 1, {}, {})
    with pytest.raises(CggtError, match=r"newer.*Upgrade"):
        load_policy(tmp_path / "new")


@pytest.mark.parametrize(
    ("weight", "cause"), [(np.ones(2), "do not fit"), (np.full((2, 3), np.nan), "NaN")]
)
def test_damaged_weights_are_refused(tmp_path, weight, cause):
    stored = Checkpoint.read("Lift")
    stored.weights["concept_mean"] = weight
    stored.write(tmp_path / "damaged")
    with pytest.raises(CggtError, match=cause):
        load_policy(tmp_path / "damaged")


@pytest.mark.parametrize("task", ["Lift", "Pick"])
@pytest.mark.parametrize(
    ("start", "length", "byte", "cause"),
    [
        (0.5, 2**30, 0x00, "zeros in a row"),
        (0.99, 2**30, 0x00, "zeros in a row"),
        (0.3, 4096, 0x00, "zeros in a row"),
        (0.5, 8, 0xFF, "NaN or infinity"),
        (0.5, 8, 0x7E, "a value of"),
    ],
    ids=["second half", "tail", "one block", "NaN", "huge"],
)
def test_a_file_with_overwritten_bytes_is_refused(tmp_path, task, start, length, byte, cause):
    content = np.fromfile(locate(task), np.uint8)
    content[int(start * len(content)) :][:length] = byte
    content.tofile(tmp_path / "damaged")
    with pytest.raises(CggtError, match=f"is damaged: .* {cause}"):
        load_policy(tmp_path / "damaged")


def test_weights_that_begin_as_zeros_are_no_damage(spec, tmp_path):
    for sizes in (spec.architecture, Architecture(hidden=128, spatial_transformers=True)):
        networks = PolicyNetworks(spec.model_copy(update={"architecture": sizes}))
        weights = {name: value.numpy() for name, value in networks.state_dict().items()}
        Checkpoint(networks.spec, weights, {}).write(tmp_path / "untrained")
        assert load_policy(tmp_path / "untrained").spec == networks.spec


def test_unknown_task_gets_a_suggestion():
    with pytest.raises(CggtError, match="Did you mean 'Lift'"):
        load_policy("Lfit")


def test_the_arm_process_imports_no_torch():
    modules = "cggt_robot.nodes.arm, cggt_robot.arm.franka, cggt_sim.nodes.arm"
    code = f"import sys, {modules}; cggt_robot.launching.graph.load_cell('Lift', '')"
    code += "; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


@pytest.mark.parametrize("task", TASKS)
def test_each_shipped_checkpoint_finds_its_concepts(task):
    policy = load_policy(task)
    seen, _ = env_for(policy.spec).reset(seed=0)
    out = policy.step(seen["rgb"], seen["depth"])
    assert 0 < np.abs(out.action).max() <= 1
    errors = np.linalg.norm(list(out.concepts.values()) - seen["concepts"], axis=1)
    assert np.median(errors) < 0.03
    kept, true = out.mask > 0.5, seen["mask"] > 0
    assert (kept & true).sum() / (kept | true).sum() > 0.6
