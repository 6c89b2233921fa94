"""What every command does before its own work."""

import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest

WITHOUT = """
import importlib, sys
class Absent:
    def find_spec(name, path, target=None):
        if name in sys.argv[1].split():
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
sys.meta_path.insert(0, Absent)
sys.exit(importlib.import_module(sys.argv[2]).main(sys.argv[3:]))
"""
HEAVY = "torch robosuite mujoco numba rclpy cv2 scipy.spatial matplotlib ray"


def run_without(modules, program, arguments, folder):
    command = [sys.executable, "-c", WITHOUT, modules, f"{program}.cli", *arguments.split()]
    return subprocess.run(command, capture_output=True, text=True, cwd=folder)


@pytest.mark.parametrize(
    ("program", "command"),
    [
        *(("sim_training", name) for name in ("train", "evaluate", "inspect", "sweep", "report")),
        ("cggt_sim", ""),
        ("cggt_robot", ""),
        ("crl_training", "train"),
    ],
)
def test_help_imports_nothing_slow(program, command, tmp_path):
    done = run_without(HEAVY, program, f"{command} --help", tmp_path)
    assert (done.returncode, done.stdout[:6]) == (0, "usage:"), done.stderr


@pytest.mark.parametrize(
    ("missing", "program", "arguments", "extra"),
    [
        ("torch", "sim_training", "evaluate Lift", "train"),
        ("cv2", "cggt_robot", "replay bag", "robot"),
        ("rclpy", "cggt_robot", "stop", "ros-wheels"),
        ("torch", "crl_training", "evaluate rtfm", "crl"),
    ],
)
def test_a_missing_package_names_its_extra(missing, program, arguments, extra, tmp_path):
    done = run_without(missing, program, arguments, tmp_path)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
    assert f"[{extra}]" in done.stderr


def test_every_package_has_the_changelogs_version():
    root = Path(__file__).parents[2]
    version = re.findall(r"^## ([\d.]+)", (root / "CHANGELOG.md").read_text(), re.MULTILINE)[0]
    files = [root / "pyproject.toml", *root.glob("ros2_ws/src/*/setup.py")]
    for file in [*files, *root.glob("ros2_ws/src/*/package.xml")]:
        assert re.findall(r'version(?: ?= ?"|>)(\d+\.\d+\.\d+)', file.read_text()) == [version]


def test_the_version_needs_no_extra(tmp_path):
    done = run_without(HEAVY, "sim_training", "--version", tmp_path)
    assert done.stdout == f"cggt {metadata.version('cggt')}\n"
