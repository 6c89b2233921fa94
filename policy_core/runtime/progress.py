"""Follows a task's episode by the policy's own concepts: whether it is done, or has gone wrong."""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from policy_core.goal import Goal
from policy_core.reasons import Doubt, Reason

Metres = float
Seconds = float


@dataclass(frozen=True)
class ProgressConfig:
    """Predicted positions are off by 1 to 2 cm, so no distance here is smaller."""

    smoothed: int = 3  # Decisions, whose median a single wrong one does not move.
    set_off: Metres = 0.04  # That the hand moves before anything counts, since the arm may be off.
    in_hand: Metres = 0.04  # From the hand to an object that it holds,
    apart: Metres = 0.05  # and to one that it has left.
    lifted: Metres = 0.04  # Above where the object rested.
    nearer: Metres = 0.015  # Than ever before, which is progress.
    stalled: Seconds = 15.0  # Without any. Many episodes that hover for 10 s still succeed,
    misses: int = 5  # and so do many that miss three times.
    closing: Seconds = 0.3  # For which fingers stay shut in a real try.
    rested: Seconds = 0.8  # For which a fallen or lost object must seem so.
    steady: Metres = 0.001  # By which a measured gap changes in a decision, once the fingers stop.
    narrowed: Metres = 0.02  # From the widest gap so far, before a stop can be on an object.
    emptied: Metres = 0.022  # A gap that holds no task's object, if it is half of what it was.
    confirmed: Seconds = 0.6  # Likewise at the goal. Success must hold for 0.5 s.


class SlipDetector:
    """Fingers that stopped on an object, and have since shut on nothing."""

    def __init__(self, config: ProgressConfig) -> None:
        self._config, self._last, self._widest = config, np.inf, 0.0
        self._gripped = 0.0
        self.has_slipped = False

    @property
    def is_gripping(self) -> bool:
        """Whatever was commanded: an arm keeps an object until it has set it down."""
        return self._gripped > 0

    def see(self, gap: float, is_closing: bool) -> None:
        config, change = self._config, gap - self._last
        self._last, self._widest = gap, max(self._widest, gap)
        is_between = config.emptied < gap < self._widest - config.narrowed
        if is_closing and is_between and abs(change) < config.steady:
            self._gripped = gap
        elif gap > self._gripped + config.steady:
            self._gripped = 0.0
        self.has_slipped = gap < min(config.emptied, self._gripped / 2)


class ProgressMonitor:
    """For one episode. `see` takes each decision, and these are `period` seconds apart."""

    def __init__(self, goal: Goal, period: float, config: ProgressConfig | None = None) -> None:
        self._goal, self._period, self._config = goal, period, config or ProgressConfig()
        self._recent: deque[Mapping[str, np.ndarray]] = deque(maxlen=self._config.smoothed)
        self._streaks: Counter[str] = Counter()
        self._start: np.ndarray | None = None
        self._resting_heights: defaultdict[str, list[float]] = defaultdict(list)
        self._has_set_off = self._was_lifted = self._is_trying = False
        self._misses, self._least_left = 0, np.inf
        self._slip = SlipDetector(self._config)
        self.is_done = False
        self.doubt: Doubt | None = None
        """The first one stands."""

    def see(
        self, concepts: Mapping[str, np.ndarray], is_closing: bool, finger_gap: float | None = None
    ) -> None:
        """The concepts are in the goal's frame. A measured gap shows a slip sooner than they do."""
        goal, config = self._goal, self._config
        if finger_gap is not None:
            self._slip.see(finger_gap, is_closing)
        self._recent.append(concepts)
        seen = {name: np.median([e[name] for e in self._recent], 0) for name in goal.concepts}
        self._start = seen[goal.hand] if self._start is None else self._start
        self._has_set_off |= bool(np.linalg.norm(seen[goal.hand] - self._start) > config.set_off)
        if self._has_set_off and self.doubt is None and not (self.is_done and not goal.is_held):
            self.doubt = self._judge(seen, is_closing)
        self.is_done &= self.doubt is None

    def _judge(self, seen: Mapping[str, np.ndarray], is_closing: bool) -> Doubt | None:
        goal, config = self._goal, self._config
        reach = float(np.linalg.norm(seen[goal.hand] - seen[goal.grasped or goal.carried]))
        is_in_hand, is_apart = is_closing and reach < config.in_hand, reach > config.apart
        left, is_raised = goal.distance(seen), self._is_raised(seen, goal.carried, is_closing)
        if self._has_lasted("lifted", is_in_hand and is_raised, config.closing):
            self._least_left = self._least_left if self._was_lifted else np.inf
            self._was_lifted, self._is_trying = True, False
        has_left = is_apart and not (is_closing or self._slip.is_gripping)
        is_finished = is_in_hand if goal.is_held else has_left
        is_there = self._was_lifted and left == 0 and is_finished
        self.is_done |= self._has_lasted("there", is_there, config.confirmed)
        name = goal.carried.replace("_", " ")
        is_lying = not is_raised and left > 0
        if self._slip.has_slipped and is_lying and reach > config.nearer * 2:
            return Doubt(Reason.DROPPED, f"the {name} has slipped out of the fingers")
        if self._has_lasted("fallen", self._was_lifted and is_lying, config.rested):
            return Doubt(Reason.DROPPED, f"the {name} has fallen from the fingers")
        is_mistaken = is_lying and self._is_in_support(seen)
        is_mistaken |= goal.support is not None and self._is_raised(seen, goal.support, is_closing)
        if self._has_lasted("lost", is_mistaken, config.rested):
            return Doubt(Reason.LOST, f"the {name} has gone, or cannot be told from its support")
        if self._count_misses(is_closing, is_apart) >= config.misses:
            return Doubt(Reason.STALLED, f"the fingers have missed the {name} {self._misses} times")
        if not self.is_done and self._is_stalled(left if self._was_lifted else reach):
            return Doubt(Reason.STALLED, f"the task has got no further for {config.stalled:g} s")
        return None

    def _is_raised(self, seen: Mapping[str, np.ndarray], name: str, is_closing: bool) -> bool:
        height, resting = seen[name][2], self._resting_heights[name]
        if not resting or not (is_closing or self._was_lifted):
            resting.append(height)
        return bool(height > np.median(resting) + self._config.lifted)

    def _is_in_support(self, seen: Mapping[str, np.ndarray]) -> bool:
        """A policy that misses its object finds it in whatever is most like it."""
        goal = self._goal
        level = np.append(seen[goal.carried][:2], goal.low[2])
        return goal.support is not None and goal.distance({**seen, goal.carried: level}) == 0

    def _count_misses(self, is_closing: bool, is_apart: bool) -> int:
        """A try ends when the fingers open again, or leave without the object."""
        has_closed = self._has_lasted("shut", is_closing and not is_apart, self._config.closing)
        if self._is_trying and not has_closed:
            self._misses += 1
        self._is_trying = has_closed and not self._was_lifted
        return self._misses

    def _is_stalled(self, left: float) -> bool:
        is_nearer = left < self._least_left - self._config.nearer
        self._least_left = left if is_nearer else self._least_left
        return self._has_lasted("no nearer", not is_nearer, self._config.stalled)

    def _has_lasted(self, what: str, holds: bool, seconds: float) -> bool:
        self._streaks[what] = (self._streaks[what] + 1) * holds
        return self._streaks[what] >= round(seconds / self._period)
