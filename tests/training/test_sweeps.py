"""`cggt sweep` at tiny sizes, on this machine and on a real Ray cluster of two nodes."""

import contextlib
import os
import re
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest

from policy_core.io.checkpoint import Checkpoint
from sim_training.cli import main
from sim_training.runs.curves import read_curves
from sim_training.studies.sweeps.job import Result
from sim_training.studies.sweeps.mirror import Change, Mirror
from sim_training.studies.sweeps.sweep_file import default_look_notes, read_sweep

BIN, SHIPPED = Path(sys.executable).parent, Path(__file__).parents[2] / "benchmarks" / "sweeps"
TINY = """
tasks: [lift]
methods: [CGGT, sgqn]
settings:
  steps: 320
  look: train
  architecture: {image_size: 32, convolutions: [[8, 4, 4]], hidden: 16}
  learning: {batch: 4, augmented: 2, masker_batch: 2, state_batch: 8}
  collection: {episode_steps: 8, episodes_per_round: 2, random_steps: 16, replay_gigabytes: 2e-4}
evaluation: {looks: [train], episodes: 1}
"""
RUNS = ["Lift.default.cggt.0", "Lift.default.sgqn.0"]


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    file = tmp_path_factory.mktemp("sweep") / "tiny.yaml"
    file.write_text(TINY)
    return file


@pytest.fixture(scope="module")
def finished(tiny, command):
    out = tiny.with_name("résultats 1")
    done = command("cggt", "sweep", tiny, "--out", out)
    assert done.returncode == 0, done.stderr
    return out


def test_a_second_time_it_skips_what_is_done_and_refuses_what_differs(tiny, finished, capsys):
    before = [(finished / run / "result.json").stat().st_mtime_ns for run in RUNS]
    assert main(["sweep", str(tiny), "--out", str(finished)]) == 0
    assert "2 done, 0 to do" in capsys.readouterr().err
    other = tiny.with_name("other.yaml")
    other.write_text(TINY.replace("batch: 4", "batch: 5").replace(", sgqn", ""))
    assert main(["sweep", str(other), "--out", str(finished)]) == 1
    said = capsys.readouterr().err
    assert "its learning.batch is 4, not 5" in said
    assert "Trying again" not in said
    assert before == [(finished / run / "result.json").stat().st_mtime_ns for run in RUNS]
    assert main(["report", str(finished)]) == 0
    assert "| sgqn | 1 |" in (finished / "report" / "report.md").read_text()


def test_a_dry_run_estimates_and_writes_nothing(tiny, tmp_path, capsys):
    assert main(["sweep", str(tiny), "--dry-run", "--out", str(tmp_path / "out")]) == 0
    assert re.search(r"sgqn +1 runs +320 steps.*\nAbout 0\.\d hours", capsys.readouterr().out)
    assert not (tmp_path / "out").exists()


@contextlib.contextmanager
def ray_node(*arguments, **environment):
    """In a process group of its own, which is all that is killed."""
    command = [BIN / "ray", "start", "--block", "--num-cpus=1", "--disable-usage-stats"]
    command += ["--object-store-memory=100000000", "--node-ip-address=127.0.0.1", *arguments]
    node = subprocess.Popen(
        command,
        env=os.environ | environment | {"PYTHONUNBUFFERED": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    )
    try:
        assert any("runtime started" in line for line in node.stdout)
        yield node
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(node.pid, signal.SIGKILL)
        node.wait()


@pytest.mark.skipif(
    len(socket.if_nameindex()) > 1 and len(Path("/proc/net/route").read_text().splitlines()) > 1,
    reason="Ray listens on every interface. Run it on a network with only loopback",
)
@pytest.mark.slow
def test_a_cluster_finishes_though_a_node_is_killed_mid_run(tiny, finished, tmp_path, monkeypatch):
    monkeypatch.setenv("RAY_AUTH_MODE", "token")
    monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(32))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address, out = f"127.0.0.1:{port}", tmp_path / "out"
    with contextlib.ExitStack() as stack:
        # Ray's sockets need short paths. Each node has its own disk.
        state, *disks = (stack.enter_context(tempfile.TemporaryDirectory()) for _ in range(3))
        head = ("--head", f"--port={port}", "--include-dashboard=false", f"--temp-dir={state}")
        stack.enter_context(ray_node(*head, TMPDIR=disks[0]))
        doomed = stack.enter_context(ray_node(f"--address={address}", TMPDIR=disks[1]))
        flags = ["--ray", address, "--out", out, "--save-seconds", "0"]
        sweep = subprocess.Popen(
            [BIN / "cggt", "sweep", tiny, *flags], stderr=subprocess.PIPE, text=True
        )
        stack.callback(sweep.kill)
        victim = None
        while not (victim and (out / victim / "run" / "policy.safetensors").exists()):
            assert sweep.poll() is None, sweep.stderr.read()
            for file in Path(disks[1]).glob("cggt-sweep-*/job.json"):
                victim = next(run for run in RUNS if f'"{run.split(".")[2]}"' in file.read_text())
            time.sleep(0.02)
        os.killpg(doomed.pid, signal.SIGKILL)
        saved = Checkpoint.read(out / victim / "run").training["steps"]
        first_round = read_curves(out / victim / "run")[0]
        said = sweep.communicate(timeout=300)[1]
    assert (sweep.returncode, said.count("Trying again"), 0 < saved < 320) == (0, 1, True), said
    assert sorted(re.findall(r"\] (\S+): done", said)) == RUNS
    assert sorted(folder.name for folder in out.iterdir()) == RUNS
    # The row holds its wall-clock time, so the run went on and did not start anew.
    assert read_curves(out / victim / "run")[0] == first_round
    for run in RUNS:
        ours, unbroken = (Result.read(folder / run / "result.json") for folder in (out, finished))
        assert (ours.curve, ours.looks) == (unbroken.curve, unbroken.looks)
        ours, unbroken = (Checkpoint.read(each / run / "run").weights for each in (out, finished))
        assert all(np.array_equal(ours[name], unbroken[name]) for name in unbroken)


@pytest.mark.parametrize("run", ["run", "run/teacher"])
def test_a_mirror_holds_back_a_resume_file_whose_rounds_may_have_gone(tmp_path, run):
    mirror, resume = Mirror(tmp_path), f"{run}/resume.safetensors"
    for name in ("result.json", resume, f"{run}/replay/1", f"{run}/run.json"):
        Change(name, b"1").apply(tmp_path)
    changes = mirror.changes()
    assert [next(changes).name for _ in range(2)] == [f"{run}/run.json", f"{run}/replay/1"]
    for change in (
        Change(f"{run}/replay/2", b"2"),
        Change(resume, b"2"),
        Change(f"{run}/replay/1", None),
    ):
        change.apply(tmp_path)
    assert list(changes) == []
    assert list(mirror.changes()) == [
        (f"{run}/replay/2", b"2"),
        (resume, b"2"),
        ("result.json", b"1"),
        (f"{run}/replay/1", None),
    ]


def test_a_variant_may_have_seeds_of_its_own(tmp_path):
    file = tmp_path / "s.yaml"
    file.write_text("tasks: [Lift]\nseeds: [3, 1]\nvariants: {a: , b: {seeds: [7]}}")
    jobs = read_sweep(file)[1]
    assert [(job.variant, job.settings["seed"]) for job in jobs] == [("a", 3), ("b", 7), ("a", 1)]


def test_the_papers_grid_is_whole():
    jobs = read_sweep(SHIPPED / "paper.yaml")[1]
    assert len(jobs) == 11 * 15 * 3
    assert {job.settings["steps"] for job in jobs} == {1_000_000, 3_000_000}


@pytest.mark.parametrize(("task", "methods"), [("Lift", 14), ("Door", 5)])
def test_the_comparison_gives_every_method_the_same(task, methods):
    jobs = [job for job in read_sweep(SHIPPED / "comparison.yaml")[1] if job.task == task]
    assert len(jobs) == 3 * methods
    shared = {
        "architecture": ("convolutions", "bottleneck", "hidden", "depth_to_encoder", "keypoints"),
        "learning": ("batch", "rate", "actor_rate", "augmented", "discount", "offset_weight"),
        "collection": ("steps_per_update", "episode_steps", "noise_steps"),
    }
    values = [[job.settings[part][key] for part in shared for key in shared[part]] for job in jobs]
    assert all(each == values[0] for each in values)
    assert len({job.settings["steps"] for job in jobs}) == 1
    learns_from = {(j.settings["teacher"], j.settings["learning"]["critic_input"]) for j in jobs}
    assert learns_from == {("none", "image")}


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        ("tasks: [Lift]\nmethods: [sgnq]", "", "Did you mean 'sgqn'"),
        ("tasks: [Lift]\nseed: [1]", "", "Did you mean 'seeds'"),
        ("tasks: [Lift]\nvariants: {a: {setings: {}}}", "", "Did you mean 'settings'"),
        ("tasks: [Lift]\nvariants: {../a: }", "", "a name must be a letter, followed"),
        ("tasks: [Lift]\nsettings: {learning: {rat: 1}}", "", "Did you mean 'rate'"),
        ("tasks: [Lift]\nsettings: {seed: 1}", "", "List it under 'seeds'"),
        ("tasks: [Lift]\nevaluation: {looks: [hrad]}", "", "Did you mean 'hard'"),
        ("tasks: [Lift, lift]", "", "twice"),
        ("tasks: [Lift]\nformat_version: 3\nnew: 1", "", "Upgrade cggt"),
        (f"tasks: [Lift]\nseeds: {list(range(10_001))}", "", "over the limit of 10,000"),
        ("tasks: [Lift]", "--ray nowhere", "HOST:PORT"),
        ("tasks: [Lift]\nsettings: {steps: 100}", "", "would end with no update"),
        ("tasks: [Lift]\nsettings: {steps: 100}", "--dry-run", "would end with no update"),
        ("tasks: [Lift]\nvariants: {a: , b: {settings: {steps: 100}}}", "", "Lift.b.cggt.0: a run"),
        ("tasks: [Lift]\nsettings: {teacher: learned, teaching: {steps: 1}}", "", "no update"),
        (
            "tasks: [Lift]\nsettings: {steps: 1e9, collection: {replay_gigabytes: 1000}}",
            "",
            "would grow to 1000 GB",
        ),
        ("tasks: Pick\nmethods: cggt-pick\nsettings: {things: [gone.stl]}", "", "does not exist"),
    ],
    ids=range(17),
)
def test_a_bad_sweep_starts_nothing(tmp_path, capsys, text, flags, cause):
    (tmp_path / "s.yaml").write_text(text)
    arguments = ["sweep", str(tmp_path / "s.yaml"), "--out", str(tmp_path / "out")]
    assert main([*arguments, *flags.split()]) == 1
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_sweep_says_which_tasks_workspace_chose_their_look(tmp_path):
    file = tmp_path / "s.yaml"
    file.write_text("tasks: [Lift, Door]\nseeds: [0, 1]")
    (note,) = default_look_notes(*read_sweep(file))
    assert "Lift has a workspace, so its default preset is deploy" in note
    file.write_text("tasks: [Lift]\nsettings: {look: deploy}")
    assert default_look_notes(*read_sweep(file)) == []
