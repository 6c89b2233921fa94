"""Messenger's games and manuals: the original's, from a folder, or our own."""

from __future__ import annotations

import contextlib
import functools
import itertools
import json
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from crl_training.errors import CrlError, UnknownNameError, choose

MAX_FILE_BYTES = 8 * 2**20
SYNONYMS = {
    "airplane": ("plane", "jet"),
    "mage": ("wizard", "sorcerer"),
    "dog": ("hound", "canine"),
    "bird": ("eagle", "hawk"),
    "fish": ("whale", "shark"),
    "scientist": ("scholar", "researcher"),
    "thief": ("robber", "bandit"),
    "ship": ("ferry", "boat"),
    "ball": ("orb", "sphere"),
    "robot": ("bot", "humanoid"),
    "queen": ("princess", "empress"),
    "sword": ("blade", "saber"),
}
ENTITIES = tuple(SYNONYMS)
_ROLES = {
    "enemy": ("will be the end of you", "is hostile", "must never be touched", "means you harm"),
    "message": (
        "carries the letter",
        "has the dispatch",
        "guards the note",
        "will hand you the news",
    ),
    "goal": (
        "awaits the delivery",
        "is where you must end up",
        "is the recipient",
        "is your destination",
    ),
}
_MOVEMENTS = {
    "chaser": ("that follows you", "on your trail", "that draws nearer"),
    "fleeing": ("that shuns you", "in retreat", "that backs away"),
    "immovable": ("that never budges", "at rest", "that stays put"),
    "unknown": ("over there", "on the board", "that you see"),
}
ROLES, MOVEMENTS = tuple(_ROLES), tuple(_MOVEMENTS)
_FRAMES = ("the {0} {1} {2}.", "remember, the {0} {1} {2}.", "one {0} {1} {2}, they say.")
GAME_LISTS = ("train_multi_comb", "train_single_comb", "val", "test")
TEXT_SPLITS = ("train", "val", "test")

Manuals = dict[tuple[str, str, str], list[str]]
"""Entity, role and movement -> sentences."""


@dataclass(frozen=True)
class MessengerData:
    games: dict[str, list[tuple[str, ...]]]
    """Each game names its enemy, message and goal."""
    manuals: dict[str, Manuals]


@functools.cache
def built_in_data() -> MessengerData:
    """As in the original, no entity has a role in val or test that it has in training."""
    roles = (
        "queen robot ship thief",
        "airplane scientist ship thief",
        "airplane queen robot scientist",
    )
    multi = [game for game in itertools.product(*map(str.split, roles)) if len(set(game)) == 3]
    trios = ("dog fish bird", "fish bird dog", "sword ball mage", "ball mage sword")
    roles = ("airplane bird mage scientist", "dog queen robot sword", "ball fish ship thief")
    unseen = list(itertools.product(*map(str.split, roles)))
    val, test = (
        [g for i, g in enumerate(unseen) if (i + i // 4 + i // 16) % 2 == half] for half in (0, 1)
    )
    games = (multi, [tuple(trio.split()) for trio in trios], val, test)
    manuals: dict[str, Manuals] = {split: {} for split in TEXT_SPLITS}
    for key in itertools.product(ENTITIES, ROLES, MOVEMENTS):
        entity, role, movement = key
        parts = itertools.product((entity, *SYNONYMS[entity]), _MOVEMENTS[movement], _ROLES[role])
        written = [frame.format(*each) for each in parts for frame in _FRAMES]
        written.sort(key=lambda sentence: zlib.crc32(sentence.encode()))
        for split, share in zip(
            TEXT_SPLITS, (written[:20], written[20:28], written[28:36]), strict=True
        ):
            manuals[split][key] = share
    return MessengerData(dict(zip(GAME_LISTS, games, strict=True)), manuals)


def read_data(folder: Path) -> MessengerData:
    """The folder holds games.json, and texts/text_train.json with its val and test."""
    folder = Path(folder).expanduser()
    if not folder.is_dir():
        raise CrlError(f"the data folder {folder} does not exist")
    manuals = {
        split: _read_manuals(folder / "texts" / f"text_{split}.json") for split in TEXT_SPLITS
    }
    return MessengerData(_read_games(folder / "games.json"), manuals)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """json would keep the last of two like keys, and lose the first in silence."""
    for key, times in Counter(key.strip().lower() for key, _ in pairs).most_common(1):
        if times > 1:
            raise ValueError(f"'{key}' is set twice")
    return dict(pairs)


def _read_json(path: Path) -> Any:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise OSError(0, f"it is larger than the limit of {MAX_FILE_BYTES >> 20} MB")
        return json.loads(path.read_bytes(), object_pairs_hook=_without_repeats)
    except OSError as error:
        raise CrlError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise CrlError(f"{path} is not valid JSON: {error}") from None


@contextlib.contextmanager
def _blaming(path: Path) -> Iterator[None]:
    """Add the file to a complaint, and for an unknown name the line on which it first stands."""
    try:
        yield
    except CrlError as error:
        where = str(path)
        if isinstance(error, UnknownNameError):
            before, found, _ = path.read_bytes().partition(f'"{error.name}"'.encode())
            where += f", line {len((before + found).splitlines())}" if found else ""
        raise CrlError(f"{where}: {error}") from None


def _entries(value: Any, kind: str, choices: tuple[str, ...]) -> list[tuple[str, Any]]:
    if not isinstance(value, dict):
        raise CrlError(f"expected an object with a key for each {kind}, not {value!r:.40}")
    return [(choose(kind, key, choices), inner) for key, inner in value.items()]


def _strings(value: Any) -> list[str]:
    if not (isinstance(value, list) and all(isinstance(each, str) for each in value)):
        raise CrlError(f"expected a list of strings, not {value!r:.40}")
    return value


def _read_games(path: Path) -> dict[str, list[tuple[str, ...]]]:
    content, games = _read_json(path), {}
    with _blaming(path):
        lists = dict(_entries(content, "list of games", GAME_LISTS))
        for name in GAME_LISTS:
            if not (isinstance(lists.get(name), list) and lists[name]):
                raise CrlError(f"{name} must be a list of games")
            games[name] = [
                tuple(choose("entity", e, ENTITIES) for e in _strings(game)) for game in lists[name]
            ]
            if any(len(game) != 3 or len(set(game)) != 3 for game in games[name]):
                raise CrlError(f"each game in {name} must name three different entities")
    return games


def _read_manuals(path: Path) -> Manuals:
    content = _read_json(path)
    manuals: Manuals = defaultdict(list)
    with _blaming(path):
        for entity, by_role in _entries(content, "entity", ENTITIES):
            for role, by_movement in _entries(by_role, "role", ROLES):
                for movement, sentences in _entries(by_movement, "movement", MOVEMENTS):
                    manuals[entity, role, movement] += _strings(sentences)
    return dict(manuals)
