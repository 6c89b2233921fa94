import subprocess
import sys

SCORE_BATCHES = """
from pathlib import Path
import numpy as np
from cggt_robot.policy.allocation import bound_memory
from policy_core import load_policy
from policy_core.pick.terms import CONTEXT_SIZE, GRID_SHAPE

bound_memory()
networks, sizes = load_policy("Pick").networks, []
for count in np.random.default_rng(0).integers(20, 400, 70):
    grids, context = np.zeros((count, *GRID_SHAPE)), np.zeros((count, CONTEXT_SIZE))
    networks.call("scorer", grids=grids, context=context)
    sizes.append(int(Path("/proc/self/status").read_text().split("RssAnon:")[1].split()[0]))
print((sizes[-1] - sizes[9]) / 1024)
"""


def test_batches_of_many_sizes_do_not_grow_the_process():
    """Without the bound, it grows by about 200 MB."""
    assert float(subprocess.check_output([sys.executable, "-c", SCORE_BATCHES])) < 20
