"""The fingers: what they are told, and what their gap says."""

from __future__ import annotations

import enum
from collections import deque

import numpy as np

from policy_core.geometry.hand import Hand
from policy_core.pick.config import FingerConfig

OPEN, KEEP, CLOSE = -1, 0, 1
STROKE_A_FRAME = 0.016
"""Metres by which robosuite's fingers move for a command that is held for one frame."""


class Grip(enum.Enum):
    FIRM = enum.auto()
    UNSURE = enum.auto()
    """The gap no longer fits the object, and does not show that the fingers are empty."""
    SLIPPED = enum.auto()
    """It has been unsure for long."""
    EMPTY = enum.auto()


class Narrowing(enum.Enum):
    """How the fingers' driver opens them part-way."""

    BY_STROKES = enum.auto()
    """They stop where their command does, as robosuite's do."""
    BY_WIDTH = enum.auto()
    """It is told `Fingers.opening`, as a Franka Hand can be."""
    NONE = enum.auto()


class Fingers:
    """A driver that does not narrow them as it should is found out at the first try."""

    def __init__(self, hand: Hand, config: FingerConfig, narrowing: Narrowing) -> None:
        self._hand, self._config, self.narrowing = hand, config, narrowing
        self.opening = hand.opening
        """The gap that is wanted while they are not shut."""
        self._gaps: deque[float] = deque([hand.opening], maxlen=config.steady_frames)
        self._begin(OPEN, None)
        self._unsure_frames, self._held_gap = 0, 0.0

    @property
    def openings(self) -> tuple[float, ...]:
        steps = range(3 * (self.narrowing is not Narrowing.NONE), -1, -1)
        gaps = (self._hand.opening - step * STROKE_A_FRAME for step in steps)
        return tuple(gap for gap in gaps if gap > STROKE_A_FRAME)

    @property
    def gap(self) -> float:
        return self._gaps[-1]

    @property
    def command(self) -> int:
        """The first stroke of a narrowing is a try, after which it waits to see the gap follow."""
        if self._wanted is None:
            return self._direction
        strokes = round(abs(self._wanted - self._from) / STROKE_A_FRAME)
        is_waiting = self._direction == CLOSE and self._strokes == 1 and not self._has_followed
        return self._direction if self._strokes < strokes and not is_waiting else KEEP

    def update(self, gap: float, was_driven: bool = True) -> None:
        """`was_driven` says that the last action was carried out, and not only shown."""
        config = self._config
        self._gaps.append(gap)
        self._frames += 1
        self._driven_frames += was_driven
        if self._wanted is not None and self._direction == CLOSE and self._strokes:
            expected = self._from - self._strokes * STROKE_A_FRAME
            self._has_followed |= self.is_steady and abs(gap - expected) < config.near_wanted
            is_late = not self._has_followed and self._frames > config.hand_delay
            has_failed = is_late or gap < expected - config.near_wanted
        else:
            is_ignored = gap > self._hand.opening - config.stroke > self.opening
            is_ignored &= self._direction == OPEN
            has_failed = is_ignored and self._driven_frames > config.hand_delay
        if has_failed:
            self.narrowing = Narrowing.NONE
            self.open()
        is_wide = gap > self._hand.opening - config.stroke / 2
        is_odd = is_wide or gap < min(config.empty_gap, config.collapsed * self._held_gap)
        self._unsure_frames = (self._unsure_frames + 1) * is_odd

    def acted(self, command: float) -> None:
        self._strokes += command * self._direction > 0

    def open(self, gap: float | None = None) -> None:
        """Fully, or from shut as far as this."""
        self.opening = gap if gap is not None and gap in self.openings else self._hand.opening
        self._begin(OPEN, self.opening if self._strokes_it else None)

    def narrow(self, gap: float) -> None:
        """From fully open."""
        self.open(gap)
        if self._strokes_it:
            self._begin(CLOSE, gap, self._hand.opening)

    @property
    def _strokes_it(self) -> bool:
        return self.narrowing is Narrowing.BY_STROKES and self.opening < self._hand.opening

    def close(self) -> None:
        self._begin(CLOSE, None)

    def keep_hold(self, gap: float, opening: float) -> None:
        """Of an object that an earlier request took, with fingers that were this far open."""
        self.close()
        self._gaps.extend([gap] * self._config.steady_frames)
        self.opening, self._held_gap = opening, gap

    def is_at(self, gap: float) -> bool:
        return abs(self.gap - gap) < self._config.near_wanted and (
            self.is_steady or self.gap > gap - self._config.stroke
        )

    @property
    def has_closed(self) -> bool:
        """A real Hand may take a second to start."""
        config = self._config
        has_moved = self.gap < self._gap_before - config.stroke or self._frames > config.hand_delay
        # An object that is pinched at its corners turns, or is squeezed out while it cannot fall.
        has_settled = self._shrinkage < config.settled or self._frames > config.settling_frames
        return (has_moved and self.is_steady and has_settled) or self._frames > config.stroke_frames

    @property
    def has_let_go(self) -> bool:
        """Round a wide object they read as open while they still press, and only time can tell."""
        config = self._config
        is_open = self.gap > self._hand.opening - config.near_wanted
        if self.gap > self._gap_before + config.stroke:
            return is_open or self.is_steady
        return is_open and self._frames > config.stroke_frames / 2

    @property
    def is_jammed(self) -> bool:
        return self._frames > self._config.release_frames

    def take_hold(self) -> bool:
        """Whether fingers that have closed have something between them."""
        self._held_gap, self._unsure_frames = self.gap, 0
        return self._config.touching_gap < self.gap < self._hand.opening - self._config.stroke

    @property
    def is_creeping(self) -> bool:
        """The object is being squeezed out, and would fall on its way."""
        config = self._config
        has_given = self.gap < self._held_gap - config.given
        return has_given and self._shrinkage > config.creeping and self.grip is Grip.FIRM

    @property
    def _shrinkage(self) -> float:
        """Of the gap, over the last few frames."""
        return self._gaps[0] - self.gap

    @property
    def grip(self) -> Grip:
        """A miss opens the fingers, so in the air it takes proof that they hold nothing."""
        if max(self._gaps) < self._config.touching_gap:
            return Grip.EMPTY
        if self._unsure_frames >= self._config.slipped_frames:
            return Grip.SLIPPED
        return Grip.UNSURE if self._unsure_frames else Grip.FIRM

    def _begin(self, direction: int, wanted: float | None, start: float = 0.0) -> None:
        self._direction, self._wanted = direction, wanted
        self._from, self._gap_before = start, self.gap
        self._frames = self._driven_frames = self._strokes = 0
        self._has_followed = False

    @property
    def is_steady(self) -> bool:
        return self._frames >= self._config.steady_frames and bool(
            np.ptp(self._gaps) < self._config.steady
        )
