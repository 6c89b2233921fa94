"""Steps a second of the text games on one core, with observations and resets, under random play."""

import time
from typing import Any

import numpy as np

from benchmarks.reporting import main
from crl_training.games import GAMES, make_game


def measure(batch: int, steps: int) -> dict[str, Any]:
    rates = {}
    for name in GAMES:
        game = make_game(name, batch)
        actions = np.random.default_rng(0).integers(5, size=(steps, batch))
        game.reset()
        began = time.perf_counter()
        for each in actions:
            game.step(each)
        rates[name] = round(batch * steps / (time.perf_counter() - began), -3)
    return {"steps_per_second": rates}


if __name__ == "__main__":
    main(measure, batch=512, steps=200)
