"""Files that robosuite's own recorder wrote, and the same as other writers would have left them."""

import json
import shutil

import h5py
import numpy as np
import pytest

from benchmarks.record_demos import record
from policy_core import CggtError
from sim_training import TASKS, RunPlan, TaskEnv, resolve
from sim_training.demos.files import read_recording
from sim_training.demos.replays import replayable
from sim_training.learning.episodes import is_judged
from sim_training.runs.collector_process import open_source
from sim_training.runs.teachers import teacher_plan
from sim_training.runs.trainer import weights_of

pytestmark = pytest.mark.xdist_group("demos")
# robomimic's description of a robosuite 1.4 controller.
OLD_CONTROLLER = {"type": "OSC_POSE", "input_max": 1, "kp": 150, "control_delta": True}


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    return record("Lift", tmp_path_factory.mktemp("Demos"), episodes=2, seed=0, noise=0.1)


@pytest.fixture(scope="module")
def env():
    return TaskEnv("Lift")


@pytest.fixture
def rewritten(recorded, tmp_path):
    """As robomimic has it, with other options, and `edit` done to each demonstration."""

    def rewrite(version="1.4.1", edit=lambda demo: None, **options):
        with h5py.File(shutil.copy(recorded, tmp_path), "r+") as file:
            options = {"robots": ["Panda"], "controller_configs": OLD_CONTROLLER} | options
            file["data"].attrs.clear()
            file["data"].attrs["env_args"] = json.dumps(
                {"env_name": "Lift", "env_version": version, "type": 1, "env_kwargs": options}
            )
            for demo in file["data"].values():
                demo.attrs["model_file"] = demo.attrs["model_file"].replace("0_right_fi", "0_fi")
                edit(demo)
            return file.filename

    return rewrite


def scaled(key, factor):
    def edit(demo):
        demo[key][...] *= factor

    return edit


def test_a_demonstration_replays_with_its_own_cube_to_its_success(recorded, env):
    recording, sizes = read_recording(str(recorded)), set()
    for demo in replayable(recording, env):
        demo.lay()
        rewards = [shown.reward for shown in demo.show(range(len(demo.actions)))]
        assert rewards[0] < 0.2 and rewards[-1] == 1
        sizes.add(tuple(env.scene.model.geom("cube_g0").size))
    assert sizes == {tuple(demo.layout.box_sizes["cube_g0"]) for demo in recording.demos}
    assert len(sizes) == 2
    assert recording.driven == set("xyz")


def test_an_older_robomimic_file_with_other_units_gives_the_same_steps(recorded, rewritten, env):
    ours = replayable(read_recording(str(recorded)), env)[0]
    controller = OLD_CONTROLLER | {"output_max": [0.1] * 3 + [1] * 3}
    file = rewritten(controller_configs=controller, edit=scaled("actions", [0.5] * 6 + [1]))
    theirs = replayable(read_recording(file), env)[0]
    np.testing.assert_allclose(theirs.actions, ours.actions, atol=1e-6)
    np.testing.assert_array_equal(theirs.snapshots[-1].positions, ours.snapshots[-1].positions)


def renamed_cube(demo):
    demo.attrs["model_file"] = demo.attrs["model_file"].replace("cube_joint0", "ball_joint0")


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"robots": "Sawyer"}, "its robot is Sawyer"),
        ({"gripper_types": "Robotiq85Gripper"}, "its gripper is Robotiq85Gripper"),
        ({"version": "0.3.0"}, "robosuite 0.3.0 wrote it"),
        ({"version": "1.6.0"}, "robosuite 1.6.0 wrote it"),
        ({"control_freq": 10}, "control_freq is 10"),
        ({"controller_configs": {"type": "JOINT_POSITION"}}, "type: JOINT_POSITION"),
        ({"controller_configs": OLD_CONTROLLER | {"control_delta": False}}, "control_delta: False"),
        ({"controller_configs": {"type": "WHOLE_BODY_IK", "body_parts": {}}}, "WHOLE_BODY_IK"),
        ({"edit": scaled("actions", -1)}, "its actions do not lead to its states"),
        ({"edit": scaled("states", np.nan)}, "demo_1 holds a number that is not finite"),
        ({"edit": lambda demo: demo.pop("actions")}, "is not an HDF5 file of robosuite's"),
        ({"edit": renamed_cube}, "the task lacks its joint ball_joint0"),
    ],
)
def test_what_cannot_be_converted_is_refused_by_name(rewritten, env, changes, complaint):
    with pytest.raises(CggtError, match=complaint):
        replayable(read_recording(rewritten(**changes)), env)


@pytest.mark.parametrize(
    ("task", "changes", "complaint"),
    [
        ("Stack", {}, "shows Lift with 1 arm"),
        ("Lift", {"teacher": "scripted"}, "--demos is for the teachers"),
        ("Lift", {"demos": __file__}, "is not an HDF5 file"),
        ("Lift", {"demos": "Nowhere.hdf5"}, "no file of demonstrations at Nowhere.hdf5"),
        ("Lift", {"demos": None, "teacher": "demos"}, "needs --demos FILE"),
    ],
)
def test_settings_that_do_not_fit_the_file_are_refused(recorded, task, changes, complaint):
    with pytest.raises(CggtError, match=complaint):
        resolve(TASKS[task], "fast", {"demos": str(recorded)} | changes, "test")


def plan_for(**changes):
    return RunPlan(TASKS["Lift"], "fast", resolve(TASKS["Lift"], "fast", changes, "test"))


def test_a_student_sees_the_demonstrations_in_other_looks_with_their_actions(recorded):
    sizes = {"image_size": 32, "convolutions": [[8, 4, 4]]}
    source = open_source(
        plan_for(demos=str(recorded), architecture=sizes, collection={"episode_steps": 30})
    )
    episodes = source.collect_some(0, weights_of(source.policy.networks), range(10))
    shown = [each for each in episodes if not is_judged(each)]
    assert 2 < len(shown) < len(episodes)
    assert len({each["rgb"][0].tobytes() for each in shown}) == len(shown)
    assert all(np.isnan(each["teacher_action"]).all() for each in episodes if is_judged(each))
    moves = np.concatenate([np.diff(each["concepts"][:, 0, 2]) for each in shown])
    told = np.concatenate([each["teacher_action"][:-1, 2] for each in shown])
    assert np.corrcoef(moves, told)[0, 1] > 0.8
    assert all(each["true_mask"].any() for each in shown)


def test_demonstrations_give_a_teacher_their_rewards_and_states_to_start_from(recorded):
    plan = teacher_plan(plan_for(demos=str(recorded), teacher="learned", look="train"))
    source = open_source(plan)
    episodes = source.collect(0, weights_of(source.actor))
    shown = [each for each in episodes if np.isfinite(each["teacher_action"]).all()]
    assert [each["reward"].max() for each in shown] == [1, 1]
    assert max(each["state"][0, -1] for each in episodes if is_judged(each)) < 0.2
    assert max(each["state"][0, -1] for each in episodes) > 0.5


def test_a_part_of_a_file_is_taken_and_a_derived_environment_is_vouched_for(rewritten, monkeypatch):
    monkeypatch.setattr("sim_training.demos.files.MOST_DEMOS", 1)
    with h5py.File(name := rewritten(), "r+") as file:
        file["data"].attrs["env_args"] = file["data"].attrs["env_args"].replace("Lift", "Lift_D0")
    changes = {"demos": name}
    for flag, value in {"demos-count": "1", "demos-environment": "Lift_D0"}.items():
        with pytest.raises(CggtError, match=f"--{flag}"):
            resolve(TASKS["Lift"], "fast", changes, "flags")
        changes[flag.replace("-", "_")] = value
    settings = resolve(TASKS["Lift"], "fast", changes, "flags")
    assert len(read_recording(name, settings.demos_count).demos) == 1
