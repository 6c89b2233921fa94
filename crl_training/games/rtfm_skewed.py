"""RTFM's base game with an uneven draw of its episodes, as a first lesson."""

from __future__ import annotations

import numpy as np

from crl_training.games import rtfm_text as words
from crl_training.games.rtfm import Rtfm

_ODDS = 4.0 ** -np.arange(len(words.ELEMENTS))


class RtfmSkewed(Rtfm):
    """The target is mostly cold, so it already pays to read what beats that one element."""

    def _draw_elements(self, count: int) -> np.ndarray:
        target = self.rng.choice(len(_ODDS), count, p=_ODDS / _ODDS.sum())
        other = (target + self.rng.integers(1, len(_ODDS), count)) % len(_ODDS)
        return np.stack([target, other], 1)
