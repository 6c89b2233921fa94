"""A doubt ends an episode as a failure, unless the episode has already succeeded."""

import json
import re

import pytest

from policy_core import load_policy
from policy_core.reasons import Doubt, Reason
from policy_core.runtime.checks.episode import CallChecks
from policy_core.spec import CONTROL_HZ
from sim_training import LOOKS, TaskEnv, play, summarise
from sim_training.cli import main
from sim_training.evaluation.evaluator import Evaluator
from sim_training.evaluation.page import render

DOUBT = "the lens is covered"


@pytest.fixture(scope="module")
def env():
    return TaskEnv("Lift", spawn=0.1, horizon=120)


@pytest.fixture(scope="module")
def undoubted(env):
    result = play(env, load_policy("Lift"), "train", 0, until_success=False)
    assert result.success and result.doubt is None
    return result


def doubting(is_doubted):
    """The shipped Lift with its actions unchanged, so that playing on would lift the cube."""
    policy = load_policy("Lift")
    step = policy.step
    doubt = Doubt(Reason.NO_DEPTH, DOUBT)
    policy.step = lambda *frame: step(*frame).doubted(doubt if is_doubted() else None)
    return policy


@pytest.mark.parametrize("until_success", [False, True])
def test_one_doubt_fails_an_episode_that_would_have_succeeded(env, undoubted, until_success):
    result = play(env, doubting(lambda: env.steps == 6), "train", 0, until_success=until_success)
    assert (result.success, result.doubt, result.steps) == (False, DOUBT, 6)
    assert result.reason == Reason.NO_DEPTH
    short = TaskEnv("Lift", spawn=0.1, horizon=6)
    earned = play(short, load_policy("Lift"), "train", 0, until_success=False).total_reward
    assert 0 < result.total_reward == earned < undoubted.total_reward
    summary = summarise([result], until_success=until_success)
    assert (summary["successes"], summary["failed_seeds"], summary["doubted_seeds"]) == (
        0,
        [0],
        [0],
    )
    assert summary["doubt_reasons"] == ["no_depth"]


def test_a_success_before_the_doubt_stands_with_its_whole_return(env, undoubted):
    result = play(env, doubting(lambda: env.has_succeeded), "train", 0, until_success=False)
    assert result == undoubted


def test_the_page_names_the_doubt_and_opens_at_its_frame(env):
    trace = Evaluator().trace(env, doubting(lambda: env.steps == 6), LOOKS["train"], 0)
    assert trace.seconds == [step / CONTROL_HZ for step in (0, 4, 6)]
    page = render("Lift", [trace], 30)
    assert f"A doubt ended the episode at 0.3 s: {DOUBT}." in page and "control failed" not in page
    [episode] = json.loads(re.search(r"const data = (.*);", page)[1])["episodes"]
    assert (episode["success"], episode["opening"]) == (False, 2)


def test_a_doubt_of_the_first_frame_is_evaluated_and_inspected(monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(CallChecks, "doubt", lambda *_: Doubt(Reason.NO_DEPTH, DOUBT))
    assert main(["evaluate", "Lift", "--episodes", "2"]) == 0
    printed = capsys.readouterr().out
    assert re.search(r"0/2 \(.*\) +0\.0 ", printed) and "as failures: 0, 1" in printed
    page = tmp_path / "page.html"
    assert main(["inspect", "Lift", "--looks", "train", "--episodes", "3", "--out", str(page)]) == 0
    assert f"at 0.0 s: {DOUBT}." in page.read_text()
