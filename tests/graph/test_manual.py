"""The command and Python blocks of the README and the tutorials, run as they are written.

Wrappers on the PATH add flags that make each run small. `ros2 launch` needs a ROS installation, so
its arguments go to the plan that it would start, and a simulated graph stands in for that.
"""

import os
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from viewed_cell import BRISK

from benchmarks.simulated_cells import running, small_camera_cell, true_centres
from cggt_sim.graph import sim_graph

ROOT, BIN = Path(__file__).parents[2], Path(sys.executable).parent
ONE_BOX = """
objects: [{shape: "box:40x50x40", at: [0.5, 0.08]}]
tray: {at: [0.52, -0.16], size: [0.3, 0.2, 0.02]}
"""
WRAPPERS = {
    "activate": "",
    "make": f'exec {shutil.which("make")} --old-file setup "$@"',
    "pip": f'exec {BIN}/pip "$@" --no-index --no-build-isolation --target site',
    "cggt": f"""
        small="--episodes 1"
        [[ $1 == parts ]] && small=""
        [[ $1 == train ]] && small="--steps 600 --collection.random-steps 200"
        [[ "$1 $2" == "train PushWedge" ]] && small+=" --collection.episode-steps 60"
        # The watchdog would refuse to start a policy that has learned so little.
        [[ "$1 $2" == "train Lift" ]] && small+=" --start-from Lift --learning.rate 1e-5"
        exec {BIN}/cggt "$@" $small""",
    "cggt-demo": f"""
        [[ $1 == --idle ]] || exec {BIN}/cggt-demo "$@" --episodes 1
        coproc {{ exec {BIN}/cggt-demo "$@"; }}
        grep -m 1 http://localhost <&"${{COPROC[0]}}" && kill $COPROC_PID && wait $COPROC_PID""",
    "ros2": f"""
        [[ "${{*:1:3}}" == "launch cggt_bringup real.launch.py" ]] || exit 1
        exec {sys.executable} -c '
import sys
from test_launch import BRINGUP, declared, make_plan, real_cell
given = dict(word.replace("ADDRESS", "127.0.0.1").split(":=") for word in sys.argv[4:])
defaults = {{name: default for name, (default, _) in declared("real")[1].items()}}
make_plan(real_cell, defaults=defaults, given=given, outer_namespace="", share=BRINGUP, out=".")
' "$@" """,
}


@pytest.fixture
def follow(tmp_path):
    wrappers = tmp_path / ".venv/bin"
    wrappers.mkdir(parents=True)
    for name, script in WRAPPERS.items():
        (wrappers / name).write_text(f"#!/bin/bash\n{script}\n")
        (wrappers / name).chmod(0o755)
    shutil.copy(ROOT / "Makefile", tmp_path)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")

    def run(page):
        blocks = re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
        environment = {"PATH": f"{wrappers}:{BIN}:{os.environ['PATH']}"}
        environment["PYTHONPATH"] = f"{tmp_path}/site:{ROOT}/tests/robot"
        script = "".join(map(textwrap.dedent, blocks))
        subprocess.run(
            ["bash", "-exc", script], cwd=tmp_path, env=os.environ | environment, check=True
        )

    return run


@pytest.mark.parametrize(
    ("page", "made"),
    [
        ("README.md", "demo/demo.mp4 runs/Lift-fast-seed0/policy.safetensors"),
        ("docs/tutorials/simulation.md", "preview.png pick.mp4 demo/demo.mp4 inspect.html"),
        pytest.param(
            "docs/tutorials/own-task.md",
            "preview.png runs/side/policy.safetensors inspect.html",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_a_page_can_be_followed(follow, tmp_path, page, made):
    follow(page)
    assert all((tmp_path / name).stat().st_size for name in made.split())


def test_the_arms_pages_and_the_python_jobs_can_be_followed(follow, tmp_path, capfd):
    """One box stands beside the tray of the tutorial's scene."""
    small_camera_cell().model_copy(update={"limits": BRISK}).write(cell := tmp_path / "cell.yaml")
    (scene := tmp_path / "scene.yaml").write_text(ONE_BOX)
    nodes = sim_graph(checkpoint="Pick", cell=str(cell), scene=str(scene), lockstep=True)
    with running(nodes) as operator:
        follow("docs/tutorials/first-pick.md")
        printed = capfd.readouterr().out.splitlines()
        assert (tmp_path / "cggt_policy.yaml").exists()
        assert printed[0] == "ready"
        assert f"```text\n{printed[1]}\n```" in (ROOT / "docs/tutorials/first-pick.md").read_text()
        assert printed[-3:] == ["lifted", "ready", "disarmed"]
        for page, moved in {"docs/tutorials/simulation.md": 1, "README.md": 0}.items():
            [block] = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
            subprocess.run([sys.executable, "-c", block], check=True)
            assert capfd.readouterr().out.splitlines()[-1] == f"{moved} moved, 0 left"
        assert true_centres(operator)[0, 1] < -0.05


def test_the_page_of_the_papers_tasks_can_be_followed(follow, tmp_path):
    shutil.copy(ROOT / "calibration/example.yaml", tmp_path / "cell.yaml")
    with running(sim_graph(arm="franky")) as operator:
        follow("docs/how-to/task-on-arm.md")
        operator.client.wait_for("the stop", lambda: operator.client.arm.mode == "stopped", 10)
    assert (tmp_path / "cggt_policy.yaml").exists() and (tmp_path / "parts/peg1.stl").exists()
