"""`cggt report`, on made-up results whose answers are known."""

import csv
import shutil

import numpy as np
import pytest

from sim_training.cli import main
from sim_training.studies.report.claims import PAPER_LOOKS, claims
from sim_training.studies.report.rows import Row
from sim_training.studies.sweeps.job import Evaluation, Job, Played, Result


def result(method, seed, mean, task="Lift", std=10, episodes=20):
    rng = np.random.default_rng([seed, mean])
    looks = {}
    for look in PAPER_LOOKS:
        returns = rng.normal(0, std, episodes)
        returns += mean - returns.mean()
        looks[look] = Played(
            returns=returns,
            successes=(returns > 300).tolist(),
            concept_errors_mm=(500 - returns) / 10 + rng.normal(size=episodes),
            mask_iou=None,
        )
    evaluation = Evaluation(looks=PAPER_LOOKS, episodes=episodes)
    names = {"task": task, "variant": "a", "method": method, "recipe": "fast"}
    return Result(
        job=Job(**names, seed=seed, settings={"steps": 40}, evaluation=evaluation),
        core_seconds=60,
        hardware="a `CPU`\n<b>",
        departures_from_paper={"batch": 48} | ({"keypoints": True} if method == "cggt" else {}),
        looks=looks,
        curve=[(steps, steps / 40, mean / 500) for steps in (10, 20, 30, 40)],
    )


def row(method, *means):
    return Row("a", method, [result(method, seed, mean) for seed, mean in enumerate(means)])


def report_on(folder, results):
    for each in results:
        (folder / each.job.name).mkdir()
        each.write(folder / each.job.name / "result.json")
    assert main(["report", str(folder)]) == 0
    return (folder / "report" / "report.md").read_text()


def test_an_interval_covers_episodes_and_seeds():
    one = Row("a", "cggt", [result("cggt", 0, 200, std=50, episodes=100)]).returns(["train"])
    assert one.interval == pytest.approx([190, 210], abs=2)
    assert row("cggt", 100, 300).returns(["train"]).interval == pytest.approx([100, 300], abs=5)


def test_each_task_counts_once_whatever_its_number_of_runs():
    results = [*row("cggt", 100, 100, 100).results, result("cggt", 0, 300, task="Door")]
    assert Row("a", "cggt", results).returns(["hard"]).mean == pytest.approx(200)


def test_an_own_method_gets_a_verdict_against_each_baseline(tmp_path):
    means = {"mine": (200, 210), "cggt": (290, 310), "svea": (90, 110), "no-masking": (10, 20)}
    page = report_on(tmp_path, [each for name in means for each in row(name, *means[name]).results])
    lines = [each.strip("| ").split(" | ") for each in page.splitlines() if "ahead in" in each]
    assert [(*each[1:3], each[-1]) for each in lines if each[0] == "mine"] == [
        ("cggt", "train", "**earns less**"),
        ("cggt", "easy, medium, hard", "**earns less**"),
        ("svea", "train", "earns more"),
        ("svea", "easy, medium, hard", "earns more"),
    ]


def test_claims_can_agree_disagree_or_stay_open():
    rows = [row("cggt", 290, 310), row("svea", 90, 110), row("sgqn", 400, 420), row("madi", 0, 450)]
    assert [(claim.paper, claim.verdict) for claim in claims(rows)] == [
        ("+173", "agrees"),
        ("+159", "**disagrees**"),
        ("+157", "not shown"),
        ("-0.61", "agrees"),
    ]


def test_a_lead_that_one_seed_makes_is_ahead_in_few_pairs():
    lead = next(claims([row("cggt", 90, 110, 490), row("svea", 100, 120, 130)]))
    assert lead.ours.startswith("+113 (")
    assert lead.ours.endswith("ahead in 4 of 9")


def test_the_report_has_tables_csv_and_plots_and_refuses_a_doubled_run(tmp_path, capsys):
    page = report_on(tmp_path, [*row("cggt", 390, 410).results, *row("no-masking", 100).results])
    assert "Table IV" in page
    assert "`a 'CPU' <b>`" in page
    assert "- every row: `batch=48`.\n  - cggt: `keypoints=True`." in page
    first = next(csv.DictReader((tmp_path / "report" / "results.csv").open()))
    assert (first["method"], float(first["return"]), first["success"]) == ("cggt", 400, "1.000")
    assert (tmp_path / "report" / "a-curves.png").read_bytes().startswith(b"\x89PNG")
    shutil.copytree(tmp_path / "Lift.a.cggt.0", tmp_path / "copy")
    assert main(["report", str(tmp_path)]) == 1
    assert "hold the same run" in capsys.readouterr().err


def test_the_cost_of_runs_on_unlike_machines_is_kept_apart(tmp_path):
    runs = [("cggt", 0, "quick", 600), ("cggt", 1, "slow", 1800), ("svea", 0, "slow", 900)]
    results = [
        result(method, seed, 400).model_copy(update={"hardware": hardware, "core_seconds": seconds})
        for method, seed, hardware, seconds in runs
    ]
    page = report_on(tmp_path, results)
    assert "- Hardware: `quick`, `slow`. Core-minutes are given for each" in page
    assert "| cggt | 2 | 10 / 30 |" in page
    assert "| svea | 1 | - / 15 |" in page
