import itertools

import numpy as np
import pytest

from sim_training.collect.exploration import HeldActions


@pytest.mark.parametrize("share", [0, 0.2])
def test_entries_are_held_for_their_share_of_the_time_and_in_runs(share):
    hold, wanted = HeldActions(2, share, np.random.default_rng(0)), np.full(2, 2, "f4")
    actions = np.array([hold(wanted) for _ in range(10_000)])
    runs = [len(list(run)) for value, run in itertools.groupby(actions[:, 0]) if value != 2]
    assert (actions != 2).mean() == pytest.approx(share, abs=0.03)
    assert all(3 <= length <= 10 for length in runs[:-1])
