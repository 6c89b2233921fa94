"""The games, by name."""

from __future__ import annotations

import itertools
from pathlib import Path

from crl_training.errors import CrlError, choose
from crl_training.games.base import Game
from crl_training.games.messenger import Messenger
from crl_training.games.messenger_data import built_in_data, read_data
from crl_training.games.rtfm import Rtfm
from crl_training.games.rtfm_prose import RtfmProse
from crl_training.games.rtfm_skewed import RtfmSkewed

_SWITCHES = ("10x10", "dyna", "groups", "nl")
_RTFM = ["-".join(("rtfm", *on)) for n in range(5) for on in itertools.combinations(_SWITCHES, n)]
GAMES = (
    *_RTFM,
    *(name.replace("-nl", "-prose") for name in _RTFM if name.endswith("-nl")),
    "rtfm-skewed",
    *(f"messenger-s{stage}" for stage in (1, 2, 3)),
)


def make_game(
    name: str,
    batch: int = 1,
    *,
    split: str = "train",
    seed: int = 0,
    data: Path | None = None,
    limit: int | None = None,
) -> Game:
    """`data` is a folder with the original Messenger's games.json and texts."""
    name = choose("game", name, GAMES)
    family, *switches = name.split("-")
    if family == "messenger":
        texts = built_in_data() if data is None else read_data(data)
        return Messenger(int(switches[0][1]), texts, batch, split, seed, limit)
    if data is not None:
        raise CrlError("only Messenger reads a data folder")
    kind = {"prose": RtfmProse, "skewed": RtfmSkewed}.get(name.rpartition("-")[2], Rtfm)
    return kind(frozenset(switches), batch, split, seed, limit)
