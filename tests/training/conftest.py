import numpy as np
import pytest


@pytest.fixture(scope="session")
def make_episode():
    def make(length, seed=0, side=32, ended=False):
        rng = np.random.default_rng(seed)

        def numbers(*shape):
            return rng.uniform(-1, 1, (length, *shape)).astype("f4")

        return {
            "rgb": rng.integers(0, 256, (length, side, side, 3), np.uint8),
            "depth_mm": rng.integers(400, 900, (length, side, side), np.int16),
            "true_mask": rng.integers(0, 2, (length, side, side), np.uint8),
            "concepts": numbers(2, 3),
            "state": numbers(5),
            "past_actions": numbers(0, 4),
            **{name: numbers(4) for name in ("action", "policy_action", "teacher_action")},
            "reward": numbers(),
            "ended": (np.arange(length) == length - 1) & ended,
        }

    return make
