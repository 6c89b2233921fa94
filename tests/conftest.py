import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from policy_core.io.cell import Cell
from policy_core.io.checkpoint import Checkpoint

os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file's tests share fixtures. Graphs run one at a time, and never beside Ray's cluster."""
    for item in items:
        is_heavy = item.path.parent.name == "graph" or item.path.stem == "test_sweeps"
        item.add_marker(pytest.mark.xdist_group("heavy" if is_heavy else item.path.stem))


@pytest.fixture(scope="session", autouse=True)
def _one_thread_and_no_litter(tmp_path_factory):
    import torch

    torch.set_num_threads(1)
    os.environ["ROS_LOG_DIR"] = str(tmp_path_factory.mktemp("ros"))


@pytest.fixture(autouse=True)
def _denormals_kept():
    """Training flushes them for the whole process, numpy included."""
    yield
    if "torch" in sys.modules:
        sys.modules["torch"].set_flush_denormal(False)


@pytest.fixture(scope="session")
def spec():
    return Checkpoint.read("Lift").spec


@pytest.fixture(scope="session")
def cell(spec):
    return Cell.trained_for(spec)


@pytest.fixture(scope="session")
def workspace(tmp_path_factory, worker_id):
    """The install folder of a copy of ros2_ws, built as `make workspace` builds it.

    That takes minutes, so the workers share it.
    """
    own = tmp_path_factory.getbasetemp()
    root, copy = Path(__file__).parents[1], own if worker_id == "master" else own.parent
    with (copy / "workspace.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (built := copy / "workspace.built").exists():
            for folder in ("ros2_ws/src", "launch", "urdf", "calibration"):
                shutil.copytree(root / folder, copy / folder, symlinks=True)
            build = [root / "tools/workspace", copy / "ros2_ws"]
            done = subprocess.run(build, capture_output=True, text=True)
            assert done.returncode == 0, done.stdout + done.stderr
            built.touch()
    return copy / "ros2_ws/install"


@pytest.fixture(scope="session")
def command():
    """Runs one of the installed commands, which must never print a traceback."""

    def run(name, *arguments, **options):
        program = Path(sys.executable).with_name(name)
        done = subprocess.run(
            [program, *map(str, arguments)], capture_output=True, text=True, timeout=600, **options
        )
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run
