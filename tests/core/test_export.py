import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import gymnasium
import numpy as np
import onnx
import pytest

from policy_core import CggtError, load_policy
from policy_core.io.checkpoint import FREE, SHIPPED, Checkpoint
from policy_core.io.onnx_tensors import float_tensors
from sim_training import env_for
from sim_training.cli import main as cggt

QUICK = ("Lift", "Pick", "Stack-free")
RELEASED = Path(__file__).parents[1] / "fixtures/door-export-1.onnx"
TASKS = [
    pytest.param(file.stem, marks=[] if file.stem in QUICK else [pytest.mark.slow])
    for file in sorted(SHIPPED.glob("*.safetensors"))
]
WITHOUT_TORCH = """
import sys
import cggt_robot.nodes.policy
print(cggt_robot.nodes.policy.load_policy(sys.argv[1]).spec.task)
assert "torch" not in sys.modules
"""


def check_export(checkpoint, env, file):
    assert cggt(["export", str(checkpoint), "--out", str(file)]) == 0
    source, exported = load_policy(checkpoint), load_policy(file)
    assert Checkpoint.read(file).spec == source.spec and b"site-packages" not in file.read_bytes()
    seen, info = env.reset(seed=0)
    for policy in (source, exported):
        policy.reset(info.get("target"))
    for _ in range(12):
        told = info.get("told") or env.unwrapped.told()
        ours, theirs = (p.step(seen["rgb"], seen["depth"], **told) for p in (source, exported))
        assert np.abs(ours.action - theirs.action).max() < 1e-4 and ours.doubt is None
        assert np.allclose([*ours.concepts.values()], [*theirs.concepts.values()], atol=1e-4)
        seen, _, _, _, info = env.step(ours.action)
    assert ours.action[:3].any()


@pytest.mark.parametrize("task", TASKS)
def test_an_export_acts_as_its_source_does(task, tmp_path):
    if task.endswith(FREE):
        env = env_for(Checkpoint.read(task).spec)
    else:
        env = gymnasium.make(f"sim_training:cggt/{task}-v0", render_mode="rgb_array")
    check_export(task, env, file := tmp_path / "policy.ONNX")
    assert env.render().std() > 10
    if task in QUICK:
        command = [sys.executable, "-c", WITHOUT_TORCH, file]
        assert subprocess.check_output(command, text=True) == task.removesuffix(FREE) + "\n"


def test_a_free_views_export_acts_as_its_source_does(tmp_path):
    """None is shipped, so Lift's weights stand in, without their plausibility thresholds."""
    lift, file = Checkpoint.read("Lift"), tmp_path / "free.safetensors"
    spec = lift.spec.model_copy(update={"view": "free"})
    replace(lift, spec=spec, training={}).write(file)
    check_export(file, env_for(spec), tmp_path / "free.onnx")


def test_an_exports_weights_are_read_as_onnx_reads_them():
    theirs = {t.name: onnx.numpy_helper.to_array(t) for t in onnx.load(RELEASED).graph.initializer}
    ours = float_tensors(RELEASED.read_bytes())
    assert ours.keys() == {name for name, value in theirs.items() if value.dtype == "f4"}
    assert all(np.array_equal(value, theirs[name].ravel()) for name, value in ours.items())


@pytest.mark.parametrize(("value", "cause"), [(0, "zeros"), (np.nan, "NaN"), (np.inf, "infinity")])
def test_an_export_with_damaged_weights_is_refused(tmp_path, value, cause):
    content = RELEASED.read_bytes()
    weight = max(float_tensors(content).values(), key=len)
    damaged = weight.copy()
    damaged[len(weight) // 2 :] = value
    (tmp_path / "p.onnx").write_bytes(content.replace(weight.tobytes(), damaged.tobytes()))
    with pytest.raises(CggtError, match=f"is damaged: .*{cause}"):
        load_policy(tmp_path / "p.onnx")


@pytest.mark.parametrize("filler", [b"", b"\0"], ids=["truncated", "zeros"])
def test_an_export_without_its_second_half_is_refused(tmp_path, filler):
    content = RELEASED.read_bytes()
    half = len(content) // 2
    (tmp_path / "p.onnx").write_bytes(content[:half] + filler * (len(content) - half))
    with pytest.raises(CggtError, match="damaged"):
        load_policy(tmp_path / "p.onnx")


def test_a_file_that_is_no_export_is_named(tmp_path, capsys):
    (tmp_path / "other.onnx").write_text("<html>")
    with pytest.raises(CggtError, match="damaged, or not ONNX"):
        load_policy(tmp_path / "other.onnx")
    assert cggt(["export", "Lift", "--out", str(tmp_path / "lift.safetensors")]) == 1
    assert "must end in .onnx" in capsys.readouterr().err
