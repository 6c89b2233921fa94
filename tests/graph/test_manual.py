"""The command blocks of the README and the three paths, run as they are written.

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

from cggt_sim.episodes import operate
from cggt_sim.graph import sim_graph
from cggt_sim.processes import private_domain

ROOT, BIN = Path(__file__).parents[2], Path(sys.executable).parent
WRAPPERS = {
    "activate": "",
    "make": f'exec {shutil.which("make")} --old-file setup "$@"',
    "pip": f'exec {BIN}/pip "$@" --no-index --no-build-isolation --target site',
    "cggt": f"""
        small="--episodes 1"
        [[ $1 == train ]] && small="--steps 600 --collection.random-steps 200"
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

    def run(page, **environment):
        blocks = re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
        environment["PATH"] = f"{wrappers}:{BIN}:{os.environ['PATH']}"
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
        ("docs/try.md", "preview.png pick.mp4 demo/demo.mp4 inspect.html"),
        ("docs/own-task.md", "preview.png runs/side/policy.safetensors inspect.html"),
    ],
)
def test_a_page_can_be_followed(follow, tmp_path, page, made):
    follow(page)
    assert all((tmp_path / name).stat().st_size for name in made.split())


def test_the_arms_page_can_be_followed(follow, tmp_path):
    shutil.copy(ROOT / "calibration/example.yaml", tmp_path / "cell.yaml")
    domain = private_domain()
    with operate(sim_graph(arm="franky"), tmp_path / "logs", domain) as operator:
        follow("docs/deploy.md", ROS_DOMAIN_ID=str(domain))
        operator.client.wait_for("the stop", lambda: operator.client.arm.mode == "stopped", 10)
    assert (tmp_path / "cggt_policy.yaml").exists()
