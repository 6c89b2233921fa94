import re
import shutil
import subprocess

import numpy as np
import pytest

from sim_training.cli import main
from sim_training.evaluation.page import render
from sim_training.evaluation.traces import Trace, correlation, explain


def trace(errors_mm, title="one", **outcome):
    made = Trace(title, ("gripper", "cube"), **{"success": False, "total_reward": 0.0, **outcome})
    for step, row in enumerate(errors_mm):
        predicted = np.outer(row, (0, 0.001, 0))
        made.add(step / 5, np.zeros((8, 8, 3), np.uint8), np.ones((8, 8)), predicted, 0 * predicted)
    return made


def test_a_failure_is_put_down_to_the_first_lasting_mistake_or_to_control():
    blip, lasting = [(90, 5), (5, 5)], [(5, 50), (99, 60), (99, 70), (99, 70)]
    assert (
        explain(trace(blip + lasting), 30)
        == "Perception went wrong first in cube, at 0.4 s: 50 mm off."
    )
    assert "control failed" in explain(trace(blip * 3), 30)
    assert explain(trace(lasting, success=True), 30) == "Succeeded."


def test_correlation_needs_episodes_that_differ():
    falling = [trace([(error, error)], total_reward=400.0 - error) for error in (5, 20, 90)]
    assert correlation(falling) == pytest.approx(-1)
    assert correlation([trace([(5, 5)])] * 3) is None


def test_a_name_stays_text():
    hostile = trace([(1, 1)], "<img src=x>", group="</script><b>")
    page = render("<i>", [hostile], 30)
    assert "<img" not in page and "<i>" not in page and page.count("</script>") == 1


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_page_plays_in_a_browser(tmp_path):
    page = tmp_path / "page.html"
    assert main(["inspect", "Lift", "--looks", "hard", "--episodes", "1", "--out", str(page)]) == 0
    assert not re.search(r'(src|href)="(?!#|data:)', page.read_text())
    page.write_text(
        page.read_text()
        + """<script>onload = () => {
          document.querySelector("button").click();
          setTimeout(() => {
            const canvas = document.querySelector("canvas");
            const pixels = canvas.getContext("2d").getImageData(0, 0, 84, 84);
            document.title = `lit ${pixels.data.filter((value, at) => at % 4 < 3 && value).length}`;
            document.querySelector("button").click();
          }, 1100);
        }</script>"""
    )
    flags = "--headless --no-sandbox --disable-gpu --disable-background-networking --dump-dom"
    browser = [
        "chromium",
        *flags.split(),
        "--virtual-time-budget=3000",
        f"--user-data-dir={tmp_path}",
    ]
    shown = subprocess.run(
        [*browser, page.as_uri()], capture_output=True, text=True, timeout=120
    ).stdout
    assert int(re.search(r"<title>lit (\d+)", shown)[1]) > 10_000
    assert "<output>1.0 s</output>" in shown
    assert (shown.count("<polyline"), shown.count("<circle")) == (2, 5)
