"""Draws docs/images/curves.png from the runs in benchmarks/results."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

_RESULTS = Path(__file__).with_name("results")
_ROUNDS = 10
_RUNS = (
    ("reward-only-*.csv", "fast recipe (3 seeds)", "tab:blue"),
    ("paper-small.csv", "masked RGB, joint step", "tab:orange"),
    ("four-steps-*.csv", "masked RGB, four steps (3 seeds)", "tab:green"),
)


def draw() -> None:
    figure = Figure(figsize=(9, 3.3), layout="constrained")
    success, reward = figure.subplots(1, 2)
    for pattern, label, colour in _RUNS:
        for index, file in enumerate(sorted(_RESULTS.glob(pattern))):
            rows = np.genfromtxt(file, delimiter=",", names=True)
            for axes, column in ((success, "success"), (reward, "reward")):
                smooth = np.convolve(rows[column], np.ones(_ROUNDS) / _ROUNDS, "valid")
                axes.plot(
                    rows["steps"][_ROUNDS - 1 :] / 1000,
                    smooth,
                    color=colour,
                    label=None if index else label,
                )
    for axes, name in ((success, "success while exploring"), (reward, "reward per step")):
        axes.set(xlabel="thousands of control steps", ylabel=name, ylim=(-0.02, 1.02))
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(
        *success.get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False
    )
    figure.savefig(_RESULTS.parents[1] / "docs/images/curves.png", dpi=110)


if __name__ == "__main__":
    draw()
