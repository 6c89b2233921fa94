"""Pick on a table that is higher or lower than the cell says, in the fast simulator's `deploy`.

The objects are generated shapes. The last row has the right table and a wrong calibration, which
looks the same from the table alone.
"""

from collections import Counter
from typing import Any

import torch

from benchmarks.pick_runs import run_on_raised_table
from benchmarks.reporting import main
from policy_core import load_policy
from sim_training.envs.free_rig import WORST_CALIBRATION
from sim_training.pick.env import pick_env
from sim_training.pick.task import to_judge

MILLIMETRES = (-40, -30, -20, -10, 0, 10, 20, 30, 40)


def measure(episodes: int, seed: int) -> dict[str, Any]:
    torch.set_num_threads(1)
    env, policy, report = pick_env(to_judge([], seed)), load_policy("Pick"), {}
    rows = [(f"table {mm:+d} mm", mm, (0.0, 0.0)) for mm in MILLIMETRES]
    for name, mm, env.rig.calibration_error in [
        *rows,
        ("calibration 15 mm off", 0, WORST_CALIBRATION),
    ]:
        runs = [run_on_raised_table(env, policy, seed + n, mm / 1000) for n in range(episodes)]
        report[name] = {
            "outcomes": dict(Counter(each.outcome for each in runs).most_common()),
            "most_newtons": round(max(each.newtons for each in runs), 1),
        }
    return report


if __name__ == "__main__":
    main(measure, episodes=12, seed=4000)
