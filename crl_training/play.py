"""One episode in the terminal, played by a person or by an agent."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from crl_training.games.base import Game, Observation

if TYPE_CHECKING:
    from crl_training.agent import TextAgent

_KEYS = {"w": "up", "s": "down", "a": "left", "d": "right", "": "stay"}

Player = Callable[[Game, Observation], int | None]
"""Gives an action, or None to quit."""


def draw(game: Game, seen: Observation) -> str:
    """Things are lettered by name, so that look-alikes share a letter."""
    cells = range(game.side)
    board = [["." if x in game.floor and y in game.floor else "#" for x in cells] for y in cells]
    letters = dict(zip(sorted(set(seen.entities[0]) - {0}), "ABCDE", strict=False))
    for entity, (x, y) in zip(seen.entities[0], seen.positions[0], strict=True):
        if entity:
            board[y][x] = letters[entity]
    board[seen.agent[0, 1]][seen.agent[0, 0]] = "@"
    legend = ", ".join(f"{letter}: {game.names[entity]}" for entity, letter in letters.items())
    return "\n".join(
        [
            *map(" ".join, board),
            f"@: you, holding {game.names[seen.held[0]] or 'nothing'}. {legend}",
        ]
    )


def person(game: Game, seen: Observation) -> int | None:
    while True:
        try:
            key = input("w, a, s or d, then Enter; Enter alone stays; q quits: ").strip().lower()
        except EOFError:
            key = "q"
        if key == "q":
            return None
        if key in _KEYS:
            return game.actions.index(_KEYS[key])


def shown(agent: TextAgent) -> Player:
    """The agent plays, and prints its concepts whenever they change."""
    last: list[str] = []

    def act(game: Game, seen: Observation) -> int:
        if not game.steps[0]:
            agent.reset(game.text_of(seen.text[0]))
        answer, lines = agent.step(game.board_of(seen)), []
        for name, concepts, read in zip(
            answer.things, answer.concepts, answer.attended, strict=True
        ):
            for concept, sentence in zip(concepts, read, strict=True):
                numbers = " ".join(f"{number:+.1f}" for number in concept)
                lines.append(f"{name:>24}  {numbers}  {_printable(sentence)}")
        print(*(lines if lines != last else ()), f"The agent plays: {answer.direction}", sep="\n")
        last[:] = lines
        return answer.action

    return act


def play(game: Game, player: Player = person) -> None:
    seen, total = game.reset(), 0.0
    print(*(_printable(game.sentences[i]) for i in seen.text[0] if game.sentences[i]), sep="\n")
    while True:
        print(f"\n{draw(game, seen)}")
        if (action := player(game, seen)) is None:
            return
        step = game.step(np.array([action]), restart=False)
        seen, total = step.observation, total + step.reward[0]
        if step.done[0]:
            ending = (
                "You win" if step.won[0] else "Out of time" if step.timed_out[0] else "You lose"
            )
            print(f"{ending}. Return: {total:.2f}")
            return


def _printable(sentence: str) -> str:
    """A data folder's text is not to steer the terminal."""
    return "".join(c if c.isprintable() else " " for c in sentence)
