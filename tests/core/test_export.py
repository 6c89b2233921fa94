import subprocess
import sys

import gymnasium
import numpy as np
import pytest

from policy_core import CggtError, load_policy
from policy_core.checkpoint import SHIPPED, Checkpoint
from sim_training.cli import main as cggt

QUICK = "Pick"
TASKS = [
    pytest.param(file.stem, marks=[] if file.stem == QUICK else [pytest.mark.slow])
    for file in sorted(SHIPPED.glob("*.safetensors"))
]
WITHOUT_TORCH = """
import sys
sys.modules["torch"] = None
import cggt_robot.nodes.policy
print(cggt_robot.nodes.policy.load_policy(sys.argv[1]).spec.task)
"""


@pytest.mark.parametrize("task", TASKS)
def test_an_export_acts_as_its_source_does(task, tmp_path):
    file = tmp_path / "policy.ONNX"
    assert cggt(["export", task, "--out", str(file)]) == 0
    source, exported = load_policy(task), load_policy(file)
    assert Checkpoint.read(file).spec == source.spec and b"site-packages" not in file.read_bytes()
    env = gymnasium.make(f"sim_training:cggt/{task}-v0", render_mode="rgb_array")
    seen, info = env.reset(seed=0)
    for policy in (source, exported):
        policy.reset(info.get("target"))
    for _ in range(12):
        ours, theirs = (
            policy.step(seen["rgb"], seen["depth"], **info.get("told", {}))
            for policy in (source, exported)
        )
        assert np.abs(ours.action - theirs.action).max() < 1e-4 and ours.doubt is None
        assert np.allclose([*ours.concepts.values()], [*theirs.concepts.values()], atol=1e-4)
        seen, _, _, _, info = env.step(ours.action)
    assert ours.action[:3].any() and env.render().std() > 10
    if task == QUICK:
        command = [sys.executable, "-c", WITHOUT_TORCH, file]
        assert subprocess.check_output(command, text=True) == f"{task}\n"


def test_a_file_that_is_no_export_is_named(tmp_path, capsys):
    (tmp_path / "other.onnx").write_text("<html>")
    with pytest.raises(CggtError, match="damaged, or not ONNX"):
        load_policy(tmp_path / "other.onnx")
    assert cggt(["export", "Lift", "--out", str(tmp_path / "lift.safetensors")]) == 1
    assert "must end in .onnx" in capsys.readouterr().err
