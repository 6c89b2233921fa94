"""Every format that a release has stored still opens. The fixtures are never made anew."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml

from cggt_robot.cli import main as cggt_robot
from cggt_robot.recording.trial_log import TrialLog
from crl_training.checkpoint import Checkpoint
from crl_training.cli import main as crl
from crl_training.games import make_game
from crl_training.rollout import roll_out
from crl_training.text import Corpus
from policy_core import load_policy
from policy_core.io.cell import Cell
from policy_core.runtime.parts import check_fits
from sim_training.cli import main as cggt
from sim_training.studies.sweeps.sweep_file import read_sweep
from sim_training.tasks import TASKS

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def copy(tmp_path):
    return lambda name: str(shutil.copytree(FIXTURES / name, tmp_path / name))


@pytest.mark.parametrize(("task", "folder"), [("Door", "door-run-1"), ("Stack", "stack-run-2")])
def test_a_run_resumes_with_its_own_view_concepts_and_defaults(copy, task, folder):
    run = copy(folder)
    before = load_policy(run).spec
    train = ["train", task, "--config", str(FIXTURES / "door-run-1.yaml"), "--out", run]
    for steps in (48, 64):
        assert cggt([*train, "--steps", str(steps)]) == 0
    after = load_policy(run)
    assert (after.spec, after.training["steps"]) == (before, 64)
    assert before.concepts != tuple(TASKS[task].spatial_concepts)


def test_an_export_acts_as_the_run_that_it_came_from():
    run, export = (load_policy(FIXTURES / name) for name in ("door-run-1", "door-export-1.onnx"))
    rng, size = np.random.default_rng(0), (run.spec.architecture.image_size,) * 2
    frame = rng.integers(256, size=(*size, 3), dtype="u1"), rng.uniform(0.5, 1.2, size)
    assert export.step(*frame).action == pytest.approx(run.step(*frame).action, abs=1e-4)


def test_a_checkpoint_of_version_2_keeps_its_moved_peg_and_answers_as_it_did():
    policy, rng = load_policy(FIXTURES / "nut-checkpoint-2.safetensors"), np.random.default_rng(0)
    out = policy.step(
        rng.integers(256, size=(32, 32, 3), dtype="u1"), rng.uniform(0.5, 1.2, (32, 32))
    )
    assert policy.spec.mounting.moved == (("peg2", (-0.1, 0, 0)),)
    assert out.action == pytest.approx([0.536, 0.340, -0.824, 0, 0, -0.034, 0.221], abs=2e-3)
    assert out.mask.mean() == pytest.approx(0.707, abs=2e-3)
    assert policy.spec.architecture.heat_floor


@pytest.mark.parametrize("name", ["nut-checkpoint-3.safetensors", "nut-export-2.onnx"])
def test_a_policy_with_a_concept_filter_answers_as_it_did(name):
    policy, rng = load_policy(FIXTURES / name), np.random.default_rng(0)
    for _ in range(3):
        rgb = rng.integers(256, size=(32, 32, 3), dtype="u1")
        out = policy.step(rgb, rng.uniform(0.5, 1.2, (32, 32)))
    assert out.action == pytest.approx([-0.0008, -0.0246, -0.0015, 0, 0, 0.0224, -0.0956], abs=2e-4)
    assert out.concepts["nut"] == pytest.approx([-0.0635, -0.1242, 0.8889], abs=2e-4)


def test_a_sweep_knows_its_result_and_reports_it(copy, capsys):
    out = copy("sweep-1")
    assert cggt(["sweep", str(FIXTURES / "sweep-1.yaml"), "--out", out]) == 0
    assert "1 done, 0 to do" in capsys.readouterr().err
    assert cggt(["report", out]) == 0


def test_a_sweep_of_version_2_gives_a_variant_its_own_tasks():
    assert [job.name for job in read_sweep(FIXTURES / "sweep-2.yaml")[1]] == [
        "Door.ablations.no-masking.3",
        "Lift.methods.svea.7",
        "Stack.methods.svea.7",
        "Door.ablations.no-masking.1",
    ]


@pytest.mark.parametrize("version", [1, 2])
def test_a_crl_run_is_evaluated_and_resumes(copy, capsys, version):
    run = copy(f"crl-run-{version}")
    sizes = ["--episodes", "4", "--minibatches", "1", "--width", "2", "--policy-width", "2"]
    steps = []
    for command in (None, ["train", "messenger-s1", "--steps", "200", *sizes, "--out", run]):
        assert command is None or crl(command) == 0
        capsys.readouterr()
        assert crl(["evaluate", run, "--episodes", "4", "--json"]) == 0
        steps.append(json.loads(capsys.readouterr().out)["training"][-1]["steps"])
    assert 100 <= steps[0] < 200 <= steps[1]


def test_a_txt2pi_run_plays_as_it_did_and_resumes_as_it_began(copy):
    run = copy("crl-txt2pi-1")
    stored, game = Checkpoint.read(run), make_game("rtfm", 4, limit=1)
    values = roll_out(stored.agent(), game, Corpus(game, stored.words), explore=False).values
    released = [-0.371748, -0.325686, -0.350474, -0.376426]  # What cf13170 gives.
    assert values.tolist() == pytest.approx(released, abs=1e-5)
    flags = ["--model", "txt2pi", "--scale", "0.04", "--episodes", "16", "--steps", "600"]
    assert crl(["train", "rtfm", *flags, "--out", run]) == 0
    training = Checkpoint.read(run).training
    assert training.steps >= 600
    assert training.settings == stored.training.settings.model_copy(update={"steps": 600})


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_cell_file_opens_with_nothing_fitted_to_a_simulator(spec, version):
    cell = Cell.read(FIXTURES / f"cell-{version}.yaml")
    check_fits(cell, spec)
    assert (cell.format_version, cell.robot, cell.limits.max_force) == (3, "fr3", 25)
    assert cell.dynamics.grasp_force == 30
    assert cell.dynamics.friction == cell.dynamics.rotor_inertia == (0,) * 7


def test_the_cell_that_a_bag_holds_is_migrated_as_its_file_is():
    file = FIXTURES / "cell-2.yaml"
    assert Cell.from_json(json.dumps(yaml.safe_load(file.read_text())), "a bag") == Cell.read(file)


def test_dynamics_that_someone_chose_are_kept(tmp_path):
    text, file = (FIXTURES / "cell-1.yaml").read_text(), tmp_path / "cell.yaml"
    file.write_text(text.replace("0.248", "0.2").replace("grasp_force: 15", "grasp_force: 50"))
    dynamics = Cell.read(file).dynamics
    assert (dynamics.friction[::6], dynamics.grasp_force) == ((1.137, 0.2), 50)
    assert not any(dynamics.rotor_inertia)
    file.write_text(text.replace("format_version: 1", "format_version: 2"))
    assert Cell.read(file).dynamics.friction[::6] == (1.137, 0.248)


def test_trials_open_and_their_bag_replays(tmp_path):
    [trial] = TrialLog(FIXTURES / "trials-1").trials
    assert (trial.scenario, trial.success) == ("red cube", True)
    bag = FIXTURES / "trials-1" / trial.bag
    assert cggt_robot(["replay", str(bag), "--out", str(tmp_path)]) == 0
    [table] = tmp_path.glob("*.csv")
    assert len(table.read_text().splitlines()) == 3


def test_trials_of_version_1_resume_and_are_not_pooled_with_those_of_version_2(tmp_path):
    shutil.copy(FIXTURES / "trials-1/trials.json", tmp_path)
    [newer] = TrialLog(FIXTURES / "trials-2").trials
    TrialLog(tmp_path).add(newer)
    log = TrialLog(tmp_path)
    assert (log.count("red cube", newer.weights), log.count("red cube", "another")) == (2, 1)
    older, later = log.summary().split("\n\n")
    assert older.startswith("red cube: 1/1") and older.endswith("not recorded")
    assert later.startswith("red cube: 0/1") and "external force" in later


def test_trials_of_version_3_say_who_drove_and_older_ones_were_the_policys():
    [older], [corrected] = (TrialLog(FIXTURES / f"trials-{n}").trials for n in (2, 3))
    assert (older.drivers, corrected.drivers) == ({"policy"}, {"policy", "person"})
    assert corrected.success and "all: 0/1" in TrialLog(FIXTURES / "trials-3").summary()
