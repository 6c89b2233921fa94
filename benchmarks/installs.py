"""Installs the last commit outside the checkout, in three ways, and runs each."""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path
from typing import Any
from unittest import mock

from benchmarks.reporting import main
from benchmarks.tables import IN_TRAY
from cggt_sim.episodes import operate
from cggt_sim.graph import sim_graph
from cggt_sim.processes import private_domain
from sim_training.cli import main as cggt

_ROOT = Path(__file__).parents[1]
_URL = f"git+file://localhost{_ROOT}"  # pip 23 wants a host.


def _run(folder: Path, program: str, *arguments: object) -> str:
    command = [str(folder / "bin" / program), *map(str, arguments)]
    return subprocess.check_output(command, cwd=folder, text=True)


def _install(folder: Path, *arguments: str) -> None:
    _run(folder, "pip", "install", "--no-compile", "-c", _ROOT / "constraints.txt", *arguments)


def _megabytes(folder: Path) -> int:
    return int(subprocess.check_output(["du", "-sm", folder], text=True).split()[0])


def _robot_lifts(folder: Path, episodes: int) -> int:
    """Every node but the simulated cell runs on the install's Python."""
    export = str(folder / "lift.onnx")
    cggt(["export", "Lift", "--out", export])
    with operate(sim_graph(checkpoint=export, arm="franky"), folder / "logs") as operator:
        robots = [name for name in operator.graph.nodes if name != "cggt_cell"]
        operator.graph.end(robots)
        operator.client.status.clear()
        with mock.patch.object(sys, "executable", str(folder / "bin/python")):
            for name in robots:
                operator.graph.start(name)
        operator.wait_until_up()
        return sum(operator.run_episode().success for _ in range(episodes))


def _demo_clears(folder: Path) -> str:
    """The tutorial's table, with the install's own commands. A job that fails raises."""
    scene = shutil.copy(_ROOT / "examples/table.yaml", folder)
    domain = os.environ["ROS_DOMAIN_ID"] = str(private_domain())
    command = [str(folder / "bin/cggt-demo"), "--idle", "--domain", domain, "--scene", scene]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        try:
            next(line for line in demo.stdout or () if line.startswith("Open "))
            return _run(folder, "cggt-robot", "clear", "--into", *IN_TRAY).strip()
        finally:
            demo.terminate()


def measure(episodes: int) -> dict[str, Any]:
    os.environ.pop("PYTHONPATH", None)  # The installs must not find the checkout.
    with tempfile.TemporaryDirectory() as name, contextlib.chdir(name):
        folder = Path(name)
        venv.create(folder, with_pip=True)
        _run(folder, "pip", "wheel", "--no-deps", _URL)
        [wheel] = folder.glob("*.whl")
        _install(folder, f"{wheel}[robot-onnx]")
        report: dict[str, Any] = {"robot_onnx_megabytes": _megabytes(folder)}
        _install(folder, f"{wheel}[robot-onnx,ros-wheels]")
        report["has_torch"] = any(folder.glob("lib/*/site-packages/torch"))
        with contextlib.redirect_stdout(sys.stderr):
            report["robot_onnx_lifts"] = _robot_lifts(folder, episodes)
        before = _megabytes(folder)
        _install(folder, f"{wheel}[robot]")
        report["megabytes_that_torch_adds"] = _megabytes(folder) - before
        _install(folder, f"{wheel}[demo]")
        report["wheel_clears"] = _demo_clears(folder)
        _run(folder, "pip", "uninstall", "--yes", "cggt")
        _install(folder, f"cggt[demo] @ {_URL}")
        return report | {"git_clears": _demo_clears(folder)}


if __name__ == "__main__":
    main(measure, episodes=1)
