"""States in replay from which it is worth trying again, such as those before a lucky grasp."""

from __future__ import annotations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sim_training.learning.episodes import Episode
from sim_training.learning.replay import Replay
from sim_training.settings import Settings

NO_LAYOUT = -1
"""In the column `layout`, in place of the scene's seed, where no episode may start."""
PREFIX = "restart/"
_COLUMNS = ("layout", "snapshot", "past_actions")
_LOOK_AHEAD = 10  # Decisions.
_LATEST_FRAMES, _JUDGED_FRAMES = 40_000, 2000
RESTART_STEPS = 36


def whole_episodes_a_round(settings: Settings) -> int:
    episodes = settings.collection.episodes_per_round
    return episodes - int(episodes * settings.teaching.restart_share)


def restarts_a_round(settings: Settings) -> int:
    left = settings.collection.episodes_per_round - whole_episodes_a_round(settings)
    return left * settings.collection.episode_steps // RESTART_STEPS


def with_promise(episode: Episode) -> Episode:
    """Adds the best reward that soon followed each frame, and whether the episode ever solved."""
    rewards = np.pad(episode["reward"][:-1], (0, _LOOK_AHEAD), "edge")
    solves = np.full_like(episode["solved"], episode["solved"].any())
    return episode | {"promise": sliding_window_view(rewards, _LOOK_AHEAD).max(1), "solves": solves}


def choose_restarts(replay: Replay, count: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """As restarts come to solve the task, more are drawn from whole episodes that failed.

    Otherwise they would go on repeating one lucky ending, or the layouts that are easy.
    """
    rows, columns = replay.rows[::-1][:_LATEST_FRAMES], replay.columns
    if not len(rows):
        return {}
    solves = columns["solves"][rows[columns["restarted"][rows]][:_JUDGED_FRAMES]]
    from_whole = rng.binomial(count, solves.mean() if len(solves) else 0)
    rows = rows[columns["layout"][rows] != NO_LAYOUT]
    failed = rows[~columns["restarted"][rows] & ~columns["solves"][rows]]
    pools = ((rows, count - from_whole), (failed if len(failed) else rows, from_whole))
    chosen = np.concatenate([_promising(replay, *pool, rng) for pool in pools])
    return {PREFIX + name: columns[name][chosen] for name in _COLUMNS}


def _promising(
    replay: Replay, rows: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """The best ten frames are drawn as often as the next twenty, and so on.

    So one success among thousands is practised, and so is a gain too faint for a critic to see.
    """
    ranked = rows[np.argsort(-replay.columns["promise"][rows], kind="stable")]
    ranks = _LOOK_AHEAD * ((1 + len(rows) / _LOOK_AHEAD) ** rng.random(count) - 1)
    return ranked[ranks.astype(int)] if len(rows) else rows
