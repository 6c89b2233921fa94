"""The actor's teacher: a script on the actor's input, so it can label any input at all."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from policy_core.safety import METRES_PER_ACTION, RADIANS_PER_ACTION

_GAIN = 0.6  # More would overshoot behind 100 ms of latency.
_BRAKING = 0.5  # Frames of travel that are taken to be under way already.
_MOST_ASIDE, _MOST_TURN = 0.03, 0.16  # Metres and radians by which the spring's target leads.
_SLOWEST = 0.15  # Of its speed, for a hand that is off its path.


def script(inputs: np.ndarray) -> np.ndarray:
    """Six values for each row of `ActorInput.packed`. It goes on only while it is on its path."""
    direction, aside, turn = inputs[:, :3], inputs[:, 3:6], inputs[:, 6:9]
    ahead, travel, lead = inputs[:, 9:].T
    off, askew = np.linalg.norm(aside, axis=1), np.linalg.norm(turn, axis=1)
    astray = np.maximum(off / (0.3 * lead + 0.001), askew / (8 * lead + 0.02))
    pace = np.clip(1.5 - 0.5 * astray, _SLOWEST, 1)
    onwards = np.clip(_pull(ahead - _BRAKING * travel), -lead, lead * pace)
    back = np.minimum(_pull(off), _MOST_ASIDE) / (off + 1e-9)
    spin = np.minimum(0.7 * askew + 0.01 * np.tanh(askew / 0.02), _MOST_TURN) / (askew + 1e-9)
    move = onwards[:, None] * direction + back[:, None] * aside
    return np.hstack([move / METRES_PER_ACTION, spin[:, None] * turn / RADIANS_PER_ACTION])


def _pull(error: np.ndarray) -> np.ndarray:
    """A real arm's joints stick, and the last millimetres need more than their share."""
    return _GAIN * error + 0.002 * np.tanh(error / 0.003)


def any_inputs(count: int, rng: Generator) -> np.ndarray:
    """Inputs at every scale, among them those that a good episode never meets."""

    def sized(*limits: float) -> np.ndarray:
        return (rng.choice(limits, count) * rng.random(count))[:, None]

    direction, aside, turn = rng.normal(size=(3, count, 3))
    aside = np.cross(direction, aside)
    direction, aside, turn = (
        v / np.linalg.norm(v, axis=1, keepdims=True) for v in (direction, aside, turn)
    )
    ahead, lead = sized(-0.02, -0.005, 0.005, 0.02, 0.06, 0.6), 0.002 + sized(0.003, 0.012, 0.035)
    travel = lead * rng.uniform(-0.2, 0.9, (count, 1))
    vectors = [direction, aside * sized(0.002, 0.006, 0.02, 0.1), turn * sized(0.02, 0.08, 0.4, 2)]
    return np.hstack([*vectors, ahead, travel, lead], dtype="f4")
